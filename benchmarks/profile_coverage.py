"""How often the 95% profile interval covers the truth, over series simulated from the SIR example.

python -m benchmarks.profile_coverage [SERIES]
"""

import sys
import warnings

import jax
import numpy as np
from scipy import stats
from tqdm import tqdm

from examples import sir
from maunder import pomp

START = dict(beta=2.0, gamma=0.5, rho=0.5)


def interval(key):
    """Nothing here knows the truth: the profile is laid around the series' own estimate."""
    keys = iter(jax.random.split(key, 3))
    data = sir.weekly(pomp.simulate(next(keys), sir.model, sir.TRUTH, sir.weekly(None)).y)
    search = pomp.If2(sir.model, data, 500, rw_sd=0.02, fixed="gamma")
    best = pomp.iterate(next(keys), search, START, 100).params
    values = best["beta"] * np.linspace(0.88, 1.12, 16)
    return pomp.profile(next(keys), search, best, "beta", values, 50).interval()


def main(series=100):
    pomp.use_all_cores()
    warnings.simplefilter("ignore")  # cautions are counted below
    found = [interval(key) for key in tqdm(jax.random.split(jax.random.key(0), int(series)))]
    covered = sum(one.lower <= sir.TRUTH["beta"] <= one.upper for one in found)
    low, high = stats.binomtest(covered, len(found)).proportion_ci()
    print(f"covered {covered} of {len(found)} (95% interval {low:.0%} to {high:.0%})")
    print(f"with a caution: {sum(bool(one.caution) for one in found)}")
    print(f"mean width: {np.nanmean([one.upper - one.lower for one in found]):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
