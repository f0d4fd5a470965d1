"""Curves for one sunspot cycle, and their priors. Times are decimal years; arguments broadcast."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import log
from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax.typing import ArrayLike
from numpyro.distributions import constraints, transforms

from maunder.errors import InputError

type Parameters = Mapping[str, Any]  # by name: numbers, arrays of draws, or JAX's tracers
type Priors = dict[str, dist.Distribution]
type Curve = Callable[[ArrayLike, Parameters], jax.Array]

# The least value of a curve on the square-root scale. It is a maximum, not a replacement of
# negative values, because that would put a wall in the likelihood at every data point.
FLOOR = 0.1

HATHAWAY_C = 0.70
# Where x^3 / (exp(x^2) - HATHAWAY_C) is greatest, and its value there.
HATHAWAY_PEAK_AT = 1.0844790978
HATHAWAY_PEAK = 0.5018118512


@dataclass(frozen=True)
class Shape:
    """A family of curves for y.

    Attributes:
        name: What results call it.
        curve: `curve(t, p)` gives y at the decimal years `t` for the parameters `p`, by name.
        priors: `priors(minimum)` gives each parameter's NumPyro distribution, for a cycle whose
            minimum is at that decimal year.
        derived: `derived(p)` names further quantities to report, which `curve` also finds in `p`.
    """

    name: str
    curve: Curve
    priors: Callable[[float], Priors]
    derived: Callable[[Parameters], Parameters] = lambda p: {}


def two_piece(t: ArrayLike, p: Parameters) -> jax.Array:
    """The square root of the sunspot number: up from `t0` to `c` at `tmax`, and down to `t1`.

    The curvatures `a1` and `a2` are at least 1, which is a straight line.
    """
    t0, tmax, t1 = p["t0"], p["tmax"], p["t1"]
    after_peak = jnp.subtract(t, tmax)
    rising = after_peak < 0
    distance = after_peak * jnp.where(
        rising, 1 / jnp.subtract(t0, tmax), 1 / jnp.subtract(t1, tmax)
    )
    # exp and log cost less than a power, and the bound keeps the gradient finite at the peak.
    drop = jnp.exp(jnp.where(rising, p["a1"], p["a2"]) * jnp.log(jnp.maximum(distance, 1e-12)))
    return jnp.maximum(p["c"] * (1 - drop), FLOOR)


def _two_piece_priors(minimum: float) -> Priors:
    above_one = transforms.AffineTransform(1.0, 1.0, domain=constraints.positive)
    curvature = dist.TransformedDistribution(dist.HalfNormal(1.0), above_one)
    # The curve reaches zero before one minimum and after the next, where the number does not.
    return {
        "c": dist.LogNormal(log(13), 0.3),
        "a1": curvature,
        "a2": curvature,
        "t0": dist.Normal(minimum - 0.5, 0.75),
        "rise": dist.LogNormal(log(4.5), 0.3),
        "fall": dist.LogNormal(log(8), 0.25),
    }


def _two_piece_derived(p: Parameters) -> Parameters:
    tmax = p["t0"] + p["rise"]
    return {"tmax": tmax, "t1": tmax + p["fall"], "peak": p["c"] ** 2}


def two_peaks(t: ArrayLike, p: Parameters) -> jax.Array:
    """`two_piece` with its top pulled apart: peaks of `c` at `tmax` and of `c2` at `tmax2`.

    Midway between them the curve lies the fraction `dip` below the line that joins them.
    """
    c, c2, dip, tmax = p["c"], p["c2"], p["dip"], p["tmax"]
    gap = jnp.subtract(p["tmax2"], tmax)
    across = jnp.clip(jnp.subtract(t, tmax) / gap, 0, 1)
    height = (c + jnp.subtract(c2, c) * across) * (1 - dip * (4 * across * (1 - across)) ** 2)
    return two_piece(t - across * gap, {**p, "c": height, "t1": p["t1"] - gap})


def _two_peaks_priors(minimum: float) -> Priors:
    return _two_piece_priors(minimum) | {
        "rise": dist.LogNormal(log(3.7), 0.3),
        "fall": dist.LogNormal(log(6.8), 0.25),
        "gap": dist.LogNormal(log(2), 0.3),
        "ratio": dist.LogNormal(0.0, 0.1),
        "dip": dist.Kumaraswamy(1.0, 9.0),
    }


def _two_peaks_derived(p: Parameters) -> Parameters:
    tmax, c2 = p["t0"] + p["rise"], p["c"] * p["ratio"]
    return {
        "c2": c2,
        "tmax": tmax,
        "tmax2": tmax + p["gap"],
        "t1": tmax + p["gap"] + p["fall"],
        "peak": jnp.maximum(p["c"], c2) ** 2,
    }


def hathaway(t: ArrayLike, peak: ArrayLike, b: ArrayLike, t0: ArrayLike) -> jax.Array:
    """The sunspot number itself: a u^3 / (exp(u^2 / b^2) - 0.7), u months after the onset `t0`.

    `a` is set so that the curve's maximum is `peak`. It comes `HATHAWAY_PEAK_AT * b` months in.
    """
    x = jnp.maximum(12 * jnp.subtract(t, t0) / b, 0)
    decay = jnp.exp(-(x**2))  # the reciprocal of the usual form, so that it cannot overflow
    return x**3 * decay / (1 - HATHAWAY_C * decay) * peak / HATHAWAY_PEAK


def _hathaway_curve(t: ArrayLike, p: Parameters) -> jax.Array:
    return jnp.sqrt(jnp.maximum(hathaway(t, p["peak"], p["b"], p["t0"]), FLOOR**2))


def _hathaway_priors(minimum: float) -> Priors:
    return {
        "peak": dist.LogNormal(2 * log(13), 0.6),
        "b": dist.LogNormal(log(52), 0.2),
        "t0": dist.Normal(minimum - 0.5, 0.75),
    }


def _hathaway_derived(p: Parameters) -> Parameters:
    return {"tmax": p["t0"] + HATHAWAY_PEAK_AT * p["b"] / 12}


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("two-piece", two_piece, _two_piece_priors, _two_piece_derived),
        Shape("hathaway", _hathaway_curve, _hathaway_priors, _hathaway_derived),
        Shape("two-peaks", two_peaks, _two_peaks_priors, _two_peaks_derived),
    )
}
"""The built-in shapes by name: "two-piece", "hathaway" and "two-peaks"."""


def find_shape(shape: str | Shape) -> Shape:
    if isinstance(shape, Shape):
        return shape
    if shape not in SHAPES:
        raise InputError(f"no shape is called {shape!r}; use {', '.join(SHAPES)}")
    return SHAPES[shape]
