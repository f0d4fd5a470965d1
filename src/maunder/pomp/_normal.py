"""The normal quantile, which every normal draw and every large count needs."""

import math
from statistics import NormalDist

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder.pomp._densities import polynomial

# With w = -log(4 u (1 - u)), z / (1 - 2 u) is smooth in 1 / (w + 8): a polynomial of degree 13
# is good to 1e-7 out to the smallest float32 uniform, where w is 21.
_SHIFT, _DEEPEST, _DEGREE = 8, 21, 13


def _ratio(reciprocal: np.ndarray) -> np.ndarray:
    w = 1 / reciprocal - _SHIFT
    gap = np.sqrt(-np.expm1(-w))
    return -np.vectorize(NormalDist().inv_cdf)(np.exp(-w) / (2 + 2 * gap)) / gap


_SERIES = np.polynomial.Chebyshev.interpolate(
    _ratio, _DEGREE, [1 / (_DEEPEST + _SHIFT), 1 / _SHIFT]
)
_COEFFICIENTS = np.polynomial.chebyshev.cheb2poly(_SERIES.coef).tolist()
_OFFSET, _SCALE = map(float, _SERIES.mapparms())


def upper_normal_score(u: Array) -> Array:
    """The z above which a standard normal has probability `u`."""
    if u.dtype == jnp.float64:
        return math.sqrt(2) * lax.erf_inv(jnp.minimum(1 - 2 * u, np.nextafter(1, 0)))
    # XLA's own erf_inv takes nearly twice as long, and stops short in the tail.
    t = _OFFSET + _SCALE / (_SHIFT - jnp.log(4 * u * (1 - u)))
    even, odd = (polynomial(_COEFFICIENTS[start::2], t * t) for start in (0, 1))
    return (1 - 2 * u) * (even + t * odd)
