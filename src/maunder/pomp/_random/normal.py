"""The normal quantile, which every normal draw and every large count needs."""

from functools import cache
from statistics import NormalDist

import jax.numpy as jnp
import numpy as np
from jax import Array

from maunder._jax.platforms import across_lanes, apart_on
from maunder.pomp._random.densities import polynomial

# With w = -log(4 u (1 - u)), z / (1 - 2 u) is smooth in 1 / (w + shift). For each dtype: the
# shift, w at its smallest uniform, and the degree of a polynomial that is good to 1e-7 or 1e-14.
_FITS = {"float32": (8, 21, 13), "float64": (12, 43, 31)}


def normal_scores(u: Array) -> Array:
    """`upper_normal_score` for a swarm, as one vector: a short last axis would not vectorise."""
    return across_lanes(_flat_scores, u)


def _flat_scores(on_cpu: bool, u: Array) -> Array:
    return apart_on(on_cpu, upper_normal_score(u))


def upper_normal_score(u: Array) -> Array:
    """The z above which a standard normal has probability `u`."""
    # XLA's own erf_inv takes twice as long, and stops short in the tail.
    shift, (offset, scale), coefficients = _fit(u.dtype.name)
    t = offset + scale / (shift - jnp.log(4 * u * (1 - u)))
    # Short chains of arithmetic overlap better than one long one.
    chains = len(coefficients) // 7
    parts = [polynomial(coefficients[i::chains], t**chains) for i in range(chains)]
    return (1 - 2 * u) * polynomial(parts, t)


@cache
def _fit(dtype: str) -> tuple[int, list[float], list[float]]:
    shift, deepest, degree = _FITS[dtype]

    def ratio(reciprocal: np.ndarray) -> np.ndarray:
        w = 1 / reciprocal - shift
        gap = np.sqrt(-np.expm1(-w))
        return -np.vectorize(NormalDist().inv_cdf)(np.exp(-w) / (2 + 2 * gap)) / gap

    series = np.polynomial.Chebyshev.interpolate(ratio, degree, [1 / (deepest + shift), 1 / shift])
    coefficients = np.polynomial.chebyshev.cheb2poly(series.coef).tolist()
    return shift, list(map(float, series.mapparms())), coefficients
