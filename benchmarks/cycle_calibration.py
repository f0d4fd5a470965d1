"""Simulation-based calibration (Talts et al. 2018) of the default model of `maunder cycle fit`.

python benchmarks/cycle_calibration.py [SIMULATIONS]

Parameters are drawn from the priors and an 11-year cycle from them. If the posterior is right, each
true value's rank among the posterior's draws is uniform.
"""

import sys

import jax
import numpy as np
from scipy import stats

from maunder import bayes, pomp
from maunder.cycle._fitting import models, shapes
from maunder.cycle._fitting.priors import choose_priors
from maunder.errors import FitError

MINIMUM, MONTHS, RANKS, BINS = 2000.0, 132, 100, 10

pomp.use_all_cores()
count = int((sys.argv[1:] or [200])[0])
shape, t = shapes.SHAPES["two-piece"], MINIMUM + np.arange(MONTHS) / 12
with jax.enable_x64(True):
    priors = choose_priors(shape, "ar", MINIMUM)
    truth = {
        name: np.asarray(prior.sample(jax.random.key(index), (count, 1)))
        for index, (name, prior) in enumerate(priors.items())
    }
    truth |= shape.derived(truth)
    series = models.simulate_months(
        np.random.default_rng(0), "ar", np.asarray(shape.curve(t, truth)), truth
    )

ranks, reruns = {name: [] for name in truth}, 0
for index, y in enumerate(series):
    arguments = shape, "ar", priors, models.pack(t, y)
    try:
        fit = bayes.nuts(
            jax.random.key(100 + index),
            models.cycle_model,
            *arguments,
            draws=2500,
            target_accept=0.9,
            extra_groups=(),
        )
    except FitError as error:
        print(f"simulation {index}: {error}")
        continue
    reruns += fit.attrs["attempts"] > 1
    for name in truth:
        draws = fit["posterior"][name].to_numpy().ravel()
        thinned = draws[:: len(draws) // RANKS][: RANKS - 1]
        ranks[name].append(np.sum(thinned < truth[name][index]))

print(f"{len(ranks['c'])} of {count} fits passed their checks, {reruns} after a rerun")
print("parameter  uniform p  in 90% interval  ranks by tenth")
for name, values in ranks.items():
    counts = np.bincount(np.array(values) * BINS // RANKS, minlength=BINS)
    inside = np.mean([0.05 * RANKS <= value < 0.95 * RANKS for value in values])
    print(f"{name:9}  {stats.chisquare(counts).pvalue:9.2f}  {inside:15.1%}  {counts}")
