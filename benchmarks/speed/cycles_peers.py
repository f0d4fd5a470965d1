"""zeus, Nestle and dynesty on the problems of cycles_maunder.py, with NumPy likelihoods.

python cycles_peers.py zeus|nestle|dynesty FILE      FILE is from `cycles_maunder.py export`

Each has the fastest settings found for it: one bounding ellipsoid takes dynesty a third of the time
of its defaults, and zeus gains nothing from more walkers or its light mode.
Needs zeus-mcmc, nestle, dynesty and arviz-stats.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
from cycles_shared import PARAMETERS, score_evidence, score_posterior
from scipy.special import gammaln, ndtri
from timing import measure

WALKERS, STEPS, BURN_IN = 100, 1000, 100
LIVE = 1024


class Problem:
    """Each method takes one point, or a batch of them in rows."""

    def __init__(self, t, y, c_mean, low, high):
        self.t, self.y, self.low, self.high = map(np.array, (t, y, low, high))
        self.c_mean, self.constant = c_mean, gammaln(self.y + 1).sum()

    def from_unit(self, unit):
        point = np.empty_like(unit)
        point[..., 0] = self.c_mean + ndtri(unit[..., 0])
        point[..., 1:] = self.low + (self.high - self.low) * unit[..., 1:]
        return point

    def log_likelihood(self, point):
        c, a1, a2, t0, tmax, t1 = point if point.ndim == 1 else point.T[..., None]
        after_peak = self.t - tmax
        rising = after_peak < 0
        distance = after_peak / np.where(rising, t0 - tmax, t1 - tmax)
        mean = np.maximum(c * (1 - distance ** np.where(rising, a1, a2)), 0.1)
        return np.log(mean) @ self.y - mean.sum(axis=-1) - self.constant

    def log_posterior(self, points):
        allowed = ((self.low < points[:, 1:]) & (points[:, 1:] < self.high)).all(axis=1)
        result, kept = np.full(len(points), -np.inf), points[allowed]
        result[allowed] = self.log_likelihood(kept) - (kept[:, 0] - self.c_mean) ** 2 / 2
        return result


def run_zeus(problem, seed):
    import zeus

    random.seed(seed)
    np.random.seed(seed)
    # The likeliest of many prior draws, as maunder starts.
    candidates = problem.from_unit(np.random.random((32 * WALKERS, len(PARAMETERS))))
    start = candidates[np.argsort(-problem.log_posterior(candidates))[:WALKERS]]
    sampler = zeus.EnsembleSampler(
        WALKERS, len(PARAMETERS), problem.log_posterior, vectorize=True, verbose=False
    )
    sampler.run_mcmc(start, STEPS, progress=False)
    return sampler.get_chain(discard=BURN_IN).T


def run_nestle(problem, seed):
    import nestle

    result = nestle.sample(
        problem.log_likelihood,
        problem.from_unit,
        len(PARAMETERS),
        npoints=LIVE,
        method="single",
        rstate=np.random.RandomState(seed),
    )
    return result.logz, result.logzerr


def run_dynesty(problem, seed):
    import dynesty

    sampler = dynesty.NestedSampler(
        problem.log_likelihood,
        problem.from_unit,
        len(PARAMETERS),
        nlive=LIVE,
        rstate=np.random.default_rng(seed),
        bound="single",
        bootstrap=0,
    )
    sampler.run_nested(print_progress=False)
    return sampler.results.logz[-1], sampler.results.logzerr[-1]


CASES = {
    "zeus": (run_zeus, "first", score_posterior),
    "nestle": (run_nestle, "direct", score_evidence),
    "dynesty": (run_dynesty, "direct", score_evidence),
}

if __name__ == "__main__":
    case, path = sys.argv[1:]
    run, fit, score = CASES[case]
    problem = Problem(**json.loads(Path(path).read_text())[fit])
    measure(case, lambda seed: run(problem, seed), score, repeats=2)
