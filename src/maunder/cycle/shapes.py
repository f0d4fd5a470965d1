"""Curves that describe one sunspot cycle. Times are decimal years; arguments broadcast."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

# The least value of a curve on the square-root scale. It is a maximum, not a replacement of
# negative values, because that would put a wall in the likelihood at every data point.
FLOOR = 0.1

HATHAWAY_C = 0.70
# Where x^3 / (exp(x^2) - HATHAWAY_C) is greatest, and its value there.
HATHAWAY_PEAK_AT = 1.0844790978
HATHAWAY_PEAK = 0.5018118512


def two_piece(
    t: ArrayLike,
    c: ArrayLike,
    a1: ArrayLike,
    a2: ArrayLike,
    t0: ArrayLike,
    tmax: ArrayLike,
    t1: ArrayLike,
) -> jax.Array:
    """The square root of the sunspot number: up from `t0` to `c` at `tmax`, and down to `t1`.

    The curvatures `a1` and `a2` are at least 1, which is a straight line.
    """
    after_peak = jnp.subtract(t, tmax)
    rising = after_peak < 0
    distance = after_peak * jnp.where(
        rising, 1 / jnp.subtract(t0, tmax), 1 / jnp.subtract(t1, tmax)
    )
    # exp and log cost less than a power, and the bound keeps the gradient finite at the peak.
    drop = jnp.exp(jnp.where(rising, a1, a2) * jnp.log(jnp.maximum(distance, 1e-12)))
    return jnp.maximum(c * (1 - drop), FLOOR)


def two_peaks(
    t: ArrayLike,
    c: ArrayLike,
    c2: ArrayLike,
    dip: ArrayLike,
    a1: ArrayLike,
    a2: ArrayLike,
    t0: ArrayLike,
    tmax: ArrayLike,
    tmax2: ArrayLike,
    t1: ArrayLike,
) -> jax.Array:
    """`two_piece` with its top pulled apart: peaks of `c` at `tmax` and of `c2` at `tmax2`.

    Midway between them the curve lies the fraction `dip` below the line that joins them.
    """
    gap = jnp.subtract(tmax2, tmax)
    across = jnp.clip(jnp.subtract(t, tmax) / gap, 0, 1)
    height = (c + jnp.subtract(c2, c) * across) * (1 - dip * (4 * across * (1 - across)) ** 2)
    return two_piece(t - across * gap, height, a1, a2, t0, tmax, t1 - gap)


def hathaway(t: ArrayLike, peak: ArrayLike, b: ArrayLike, t0: ArrayLike) -> jax.Array:
    """The sunspot number itself: a u^3 / (exp(u^2 / b^2) - 0.7), u months after the onset `t0`.

    `a` is set so that the curve's maximum is `peak`. It comes `HATHAWAY_PEAK_AT * b` months in.
    """
    x = jnp.maximum(12 * jnp.subtract(t, t0) / b, 0)
    decay = jnp.exp(-(x**2))  # the reciprocal of the usual form, so that it cannot overflow
    return x**3 * decay / (1 - HATHAWAY_C * decay) * peak / HATHAWAY_PEAK
