"""Log densities in Loader's saddle-point form ("Fast and accurate computation of binomial
probabilities", 2000).

The textbook forms subtract log-gammas that grow like n log n, which in float32 leaves an error of
1 at n = 10^6. Here every term stays about as small as the result. An impossible value has density
-inf; an invalid parameter gives NaN.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_STIRLING_SERIES = (
    1 / 12,
    -1 / 360,
    1 / 1260,
    -1 / 1680,
    1 / 1188,
    -691 / 360360,
    1 / 156,
    -3617 / 122400,
)


def is_count(x: Array) -> Array:
    return (x >= 0) & (x == jnp.floor(x)) & (x < jnp.inf)


def is_probability(p: Array) -> Array:
    return (p >= 0) & (p <= 1)


@jax.jit
def binomial(k: Array, n: Array, p: Array) -> Array:
    log_pmf = _saddle_point(k, n - k, p, 1 - p, _stirling_error_whole)
    return _checked(log_pmf, k, is_count(k) & (k <= n), valid=is_count(n) & is_probability(p))


@jax.jit
def binomial_score(k: Array, n: Array, p: Array) -> Array:
    """The terms of the log probability that depend on `p`, which are all that a gradient needs."""
    return _times_log(k, p) + _times_log(n - k, 1 - p)


def poisson_score(k: Array, mean: Array) -> Array:
    return _times_log(k, mean) - mean


def _times_log(k: Array, x: Array) -> Array:
    return lax.stop_gradient(jnp.where(k > 0, k, 0)) * jnp.log(jnp.where(k > 0, x, 1))


@jax.jit
def poisson(k: Array, mean: Array) -> Array:
    safe = jnp.where(k > 0, k, 1)
    scale = _stirling_error_whole(safe) + 0.5 * jnp.log(safe) + _LOG_ROOT_TWO_PI
    log_pmf = -_deviance(k, mean, k - mean) - _apart(jnp.where(k > 0, scale, 0))
    return _checked(log_pmf, k, is_count(k), valid=mean >= 0)


@jax.jit
def negative_binomial(k: Array, mean: Array, size: Array) -> Array:
    total = mean + size
    log_pmf = _saddle_point(k, size, mean / total, size / total, _stirling_error)
    log_pmf -= jnp.log1p(jnp.maximum(k, 0) / size)
    return _checked(log_pmf, k, is_count(k), valid=(mean >= 0) & (size > 0))


@jax.jit
def beta_binomial(k: Array, n: Array, alpha: Array, beta: Array) -> Array:
    # Likelihood times prior over posterior is the same at every p, so take the posterior's mean.
    hits, misses = jnp.maximum(k, 0), jnp.maximum(n - k, 0)
    a, b = alpha + hits, beta + misses
    at_mean = partial(_saddle_point, p=a / (a + b), q=b / (a + b), stirling=_stirling_error)
    log_pmf = at_mean(hits, misses) + at_mean(alpha, beta) - at_mean(a, b)
    log_pmf += jnp.log(1 / a + 1 / b) - jnp.log(1 / alpha + 1 / beta)
    valid = is_count(n) & (alpha > 0) & (beta > 0)
    return _checked(log_pmf, k, is_count(k) & (k <= n), valid=valid)


@jax.jit
def gamma(x: Array, shape: Array, scale: Array) -> Array:
    safe = jnp.where(x > 0, x, 1)
    log_pdf = -_deviance(shape, safe / scale, shape - safe / scale) - _stirling_error(shape)
    log_pdf += 0.5 * jnp.log(shape) - jnp.log(safe) - _LOG_ROOT_TWO_PI
    return _checked(log_pdf, x, x > 0, valid=(shape > 0) & (scale > 0))


def _checked(log_density: Array, value: Array, possible: Array, *, valid: Array) -> Array:
    return jnp.where(valid & ~jnp.isnan(value), jnp.where(possible, log_density, -jnp.inf), jnp.nan)


def _saddle_point(
    x: Array, y: Array, p: Array, q: Array, stirling: Callable[[Array], Array]
) -> Array:
    """The log of (x + y)! / (x! y!) p^x q^y, where p + q = 1."""
    excess = x * q - y * p
    deviance = _deviance(x, (x + y) * p, excess) + _deviance(y, (x + y) * q, -excess)
    inside = (x > 0) & (y > 0)
    x, y = jnp.where(inside, x, 1), jnp.where(inside, y, 1)
    scale = stirling(x + y) - stirling(x) - stirling(y) + 0.5 * jnp.log(1 / x + 1 / y)
    return _apart(jnp.where(inside, scale - _LOG_ROOT_TWO_PI, 0)) - deviance


def _apart(term: Array) -> Array:
    """For one that particles often share. XLA would make a kernel of each of its logs."""
    return lax.optimization_barrier(term)


@jax.custom_jvp
def _deviance(x: Array, mean: Array, excess: Array) -> Array:
    """x log(x / mean) + mean - x, given `excess` = x - mean free of cancellation."""
    v = excess / (x + mean)
    terms = 8 if v.dtype == jnp.float64 else 3
    series = polynomial([1 / (2 * j + 3) for j in range(terms)], v * v)
    near = v * (excess + 2 * x * v * v * series)
    far = x * jnp.log(x / mean) - excess
    return jnp.where(x > 0, jnp.where(jnp.abs(v) < 0.1, near, far), mean)


@partial(_deviance.defjvp, symbolic_zeros=True)
def _deviance_jvp(primals: tuple[Array, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    # Slopes stay finite where the density is zero, so that a weightless particle adds no NaN.
    x, mean, excess = primals
    value = _deviance(x, mean, excess)
    safe_mean = jnp.maximum(mean, jnp.finfo(value.dtype).tiny ** 0.5)
    slopes = (
        jnp.log(jnp.where(x > 0, x / safe_mean, 1)),
        jnp.where(x > 0, -excess / safe_mean, 1),
    )
    moves = zip(slopes, tangents[:2], strict=True)
    return value, sum(
        (slope * tangent for slope, tangent in moves if not isinstance(tangent, SymbolicZero)),
        start=jnp.zeros_like(value),
    )


def _stirling_error(x: Array) -> Array:
    """log(x!) less Stirling's approximation to it, for real x > 0."""
    # Stepped down from where the series holds. XLA's log-gamma does not vectorise.
    start = _series_start(x)
    small = jnp.minimum(x, start)
    raised, rising = small + start, math.prod(small + i for i in range(1, start))
    drop = (small + 0.5) * jnp.log(raised / small) + jnp.log(raised ** (start - 1) / rising) - start
    return _stirling_series(jnp.where(x < start, raised, x)) + jnp.where(x < start, drop, 0)


def _stirling_error_whole(n: Array) -> Array:
    """The same for whole n > 0, where a few constants save the logs."""
    error = _stirling_series(n)
    for i in range(1, _series_start(n)):
        exact = math.lgamma(i + 1) - (i + 0.5) * math.log(i) + i - _LOG_ROOT_TWO_PI
        error = jnp.where(n == i, exact, error)
    return error


def _series_start(x: Array) -> int:
    return 8 if x.dtype == jnp.float64 else 3


def _stirling_series(x: Array) -> Array:
    inverse = 1 / x
    return inverse * polynomial(
        _STIRLING_SERIES[: 8 if x.dtype == jnp.float64 else 5], inverse * inverse
    )


def polynomial(coefficients: Any, x: Array) -> Array:
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total
