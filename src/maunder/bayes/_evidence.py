"""The evidence from a nested sampler's points, and its refinement by importance sampling."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from maunder.bayes._target import Target, log_parts

FREEDOM = 4  # of the importance sampler's Student t
MAX_ERROR = 0.1  # past this a few weights dominate, and their variance is itself unknown


class Evidence(NamedTuple):
    log: float
    se: float


def integrate(death: np.ndarray, birth: np.ndarray) -> tuple[Evidence, np.ndarray]:
    """The evidence, and each point's posterior weight.

    Points are given by their log likelihood and that of the contour they were drawn within (NaN for
    the whole prior). Counting the live points from these is right for merged runs and for plateaus.
    """
    order = np.argsort(death)
    level = death[order]
    born = np.searchsorted(np.sort(birth), level) + np.isnan(birth).sum()
    live = born - np.arange(len(level))
    log_volume = -np.cumsum(1 / live)
    log_weight = level + log_volume + np.log(np.expm1(1 / live))
    log_weight[-1] = level[-1] + log_volume[-2]
    log_evidence = logsumexp(log_weight)
    weight = np.exp(log_weight - log_evidence)
    # Each shrinkage has sd 1 / live on the log scale, and moves the evidence by this much.
    sensitivity = 1 - np.cumsum(weight) - np.exp(level + log_volume - log_evidence)
    error = np.sqrt(np.sum((sensitivity / live)[:-1] ** 2))
    return Evidence(float(log_evidence), float(error)), weight[np.argsort(order)]


def refine(
    generator: np.random.Generator,
    target: Target,
    rough: Evidence,
    positions: np.ndarray,
    log_density: np.ndarray,
    weights: np.ndarray,
    count: int,
) -> Evidence:
    """Combine `rough`, by precision, with `count` importance draws from a fit to weighted points.

    An importance sampler cannot see what its proposal misses, so its variance is also measured on
    the posterior's own points. Where the fit is poor that is large, and `rough` stands.
    """
    centre = weights @ positions
    covariance = np.atleast_2d(np.cov(positions, rowvar=False, aweights=weights, bias=True))
    factor = np.linalg.cholesky(covariance)
    standard = multivariate_t(np.zeros(target.size), df=FREEDOM)
    log_determinant = np.log(np.diag(factor)).sum()

    def log_ratio(standardised: np.ndarray, log_density: np.ndarray) -> np.ndarray:
        return log_density - standard.logpdf(standardised) + log_determinant

    drawn = standard.rvs(count, generator).reshape(count, -1)
    proposed = log_ratio(drawn, np.add(*log_parts(target, centre + drawn @ factor.T)))
    log_evidence = logsumexp(proposed) - np.log(count)

    # Two estimates of the log mean square of the normalised ratios.
    by_proposal = logsumexp(2 * (proposed - log_evidence)) - np.log(count)
    seen = log_ratio(np.linalg.solve(factor, (positions - centre).T).T, log_density)
    by_posterior = logsumexp(seen - log_evidence, b=weights)
    variance = np.expm1(max(by_proposal, by_posterior)) / count
    if not variance < MAX_ERROR**2:
        return rough
    share = rough.se**2 / (rough.se**2 + variance)
    return Evidence(
        float(rough.log + share * (log_evidence - rough.log)), float(np.sqrt(share * variance))
    )
