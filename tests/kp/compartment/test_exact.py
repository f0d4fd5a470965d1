from collections import defaultdict
from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest
from scipy import stats

from maunder import data
from maunder.errors import FitError
from maunder.kp.compartment._exact import ExactLikelihood, exact_loglik, kp_pmf
from maunder.kp.compartment._simple_models import fit_simple_models
from tests.kp.compartment.cases import BEST, BUSY, GUESS, RATES, SUNSPOTS, record


def enumerated(params, frame):
    """The model's equations as written, summed over every path."""

    def outcomes(n, rate):
        return list(enumerate(stats.binom.pmf(range(n + 1), n, -np.expm1(-rate))))

    spots = frame["sunspots"].to_numpy()
    *line, s7, s8, active = (int(params[f"init{s}"] * spots[0] + 0.5) for s in "12345678I")
    states = {(s7, s8, active): 1.0}
    births = np.diff(spots, prepend=spots[0]).clip(min=0).astype(int)
    for k, born in zip(np.rint(3 * frame["kp_max"]), births, strict=True):
        after = defaultdict(float)
        counts = {n for state in states for n in (*state, line[5])}
        draws = {(n, rate): outcomes(n, params[rate]) for n in counts for rate in RATES[:4]}
        p = -np.expm1(-params["base"] - params["rho"] * np.arange(max(counts) + 1))
        density = np.ones_like(p) if np.isnan(k) else stats.binom.pmf(k, 27, p)
        for (s7, s8, active), mass in states.items():
            sizes = zip((line[5], s7, s8, active), RATES[:4], strict=True)
            for (d6, a), (d7, b), (d8, c), (r, d) in product(*(draws[key] for key in sizes)):
                state = (line[5] - d6, s7 - d7, active + d6 + d7 + d8 - r)
                after[state] += mass * density[active] * a * b * c * d
        states, line = after, [born, *line[:5]]
    return np.log(sum(states.values()))


@pytest.mark.parametrize("seed", range(3))
def test_equals_the_sum_over_every_path(seed):
    rng = np.random.default_rng(seed)
    params = {name: value * rng.uniform(0.1, 2) for name, value in BUSY.items()}
    assert exact_loglik(params, record()) == pytest.approx(enumerated(params, record()), abs=1e-5)


def test_spots_that_are_sure_to_become_active_have_a_likelihood():
    at_once = BUSY | dict(Beta_6=1e3, Beta_7=1e3)
    assert exact_loglik(at_once, record()) == pytest.approx(enumerated(at_once, record()), abs=1e-5)


@pytest.mark.parametrize("dispersion", [1e-6, 0.05, 10.0])
def test_dispersion_makes_kp_beta_binomial(dispersion, x64):
    found = jax.jit(kp_pmf, static_argnums=1)(BUSY | dict(dispersion=dispersion), 64)
    spared = np.exp(-BUSY["base"] - BUSY["rho"] * np.arange(64))
    law = stats.betabinom(27, (1 - spared) / dispersion, spared / dispersion)
    np.testing.assert_allclose(found, law.pmf(np.arange(28)[:, None]), rtol=1e-7)


def test_reference_values(window):
    assert exact_loglik(GUESS, window) == pytest.approx(-638.736, abs=5e-4)
    assert exact_loglik(BEST, window) == pytest.approx(-523.105, abs=5e-4)
    simple = fit_simple_models(window)["loglik"].tolist()
    assert simple == pytest.approx([-689.59, -546.86, -514.59], abs=0.005)


def test_the_cut_suffices_at_the_highest_solar_maximum(x64):
    frame = data.window(data.daily(need=("kp_max", "sunspots")), "1957-12-20", "1957-12-31")
    likelihood = ExactLikelihood.of(frame).covering(GUESS)
    wider = replace(likelihood, size=2 * likelihood.size)
    assert likelihood.size > 64
    assert abs(likelihood(GUESS) - wider(GUESS)) < 1e-4


def test_parameters_out_of_reach_are_refused(x64):
    crowded = ExactLikelihood.of(record(sunspots=np.multiply(SUNSPOTS, 40)))
    with pytest.raises(FitError, match="out of reach"):
        crowded.covering(BUSY, widest=16)
