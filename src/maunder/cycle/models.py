"""NumPyro models of one cycle: a shape, its priors and a likelihood.

Every model describes y, the square root of the monthly sunspot number, so evidences compare.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import log
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.distributions import Distribution, constraints, transforms
from scipy.special import gammaln

from maunder.cycle import shapes
from maunder.errors import InputError

Parameters = Mapping[str, Any]
Priors = dict[str, Distribution]

# Months are padded to a multiple of this, which no cycle has reached, so all share a compilation.
PADDED_MONTHS = 168


@dataclass(frozen=True)
class Shape:
    """A family of curves for y.

    `curve(t, p)` gives y at the decimal years `t` for the parameters `p`, by name.
    `priors(minimum)` gives each one's prior for a cycle whose minimum is at that decimal year.
    `derived(p)` names further quantities to report, which `curve` also finds in `p`.
    """

    name: str
    curve: Callable[[Any, Parameters], jax.Array]
    priors: Callable[[float], Priors]
    derived: Callable[[Parameters], Parameters] = lambda p: {}


class Months(NamedTuple):
    """The known months of a window, then padding."""

    t: np.ndarray
    y: np.ndarray
    known: np.ndarray  # 1 for data, 0 for padding
    gap: np.ndarray  # months from each to the next
    log_factorial: np.ndarray  # of y; a constant that would cost more than the rest of the model


def roots(window: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each month's t and y."""
    return window["decimal_year"].to_numpy(), np.sqrt(window["sunspots"].to_numpy())


def pack(t: np.ndarray, y: np.ndarray, size: int | None = None) -> Months:
    """Drop the months whose y is NaN, and pad what is left to `size`."""
    kept = np.flatnonzero(~np.isnan(y))
    size = size or -(-len(kept) // PADDED_MONTHS) * PADDED_MONTHS
    padding = 0, size - len(kept)
    t, y = np.pad(t[kept], padding, "edge"), np.pad(y[kept], padding)
    gap = np.pad(np.diff(kept).astype(float), padding, constant_values=1)
    return Months(t, y, np.pad(np.ones(len(kept)), padding), gap, gammaln(np.abs(y) + 1))


def cycle_model(shape: Shape, likelihood: str, priors: Priors, months: Months) -> None:
    """The NumPyro model. `priors` are those of the shape and of the likelihood together."""
    p = sample_each(priors)
    p |= {name: numpyro.deterministic(name, value) for name, value in shape.derived(p).items()}
    observe(likelihood, shape.curve(months.t, p), p, months)


def sample_each(priors: Priors) -> dict[str, Any]:
    return {name: numpyro.sample(name, prior) for name, prior in priors.items()}


def observe(likelihood: str, curve: jax.Array, p: Parameters, months: Months) -> None:
    """Score y about `curve`. With "ar", `sigma` is the residuals' stationary sd."""
    residual = months.y - curve
    # Products with `known`, and slices in place of a roll, keep the compiled loops vectorised.
    if likelihood == "poisson":
        total = jnp.sum((months.y * jnp.log(curve) - curve - months.log_factorial) * months.known)
    elif likelihood == "gaussian":
        total = jnp.sum(_gaussian(residual, p["sigma"] ** 2) * months.known)
    else:
        memory = jnp.exp(months.gap * jnp.log(p["phi"]))
        later = _gaussian(residual[1:] - memory * residual[:-1], p["sigma"] ** 2 * (1 - memory**2))
        total = _gaussian(residual[0], p["sigma"] ** 2) + jnp.sum(later * months.known[1:])
    numpyro.factor("y", total)


def _gaussian(residual: jax.Array, variance: jax.Array) -> jax.Array:
    return -(residual**2 / variance + jnp.log(2 * np.pi * variance)) / 2


def replicate(
    generator: np.random.Generator, likelihood: str, curves: np.ndarray, p: Parameters
) -> np.ndarray:
    """New y for consecutive months about each row of `curves`. Each of `p` is a column."""
    if likelihood == "poisson":
        # Spreading each count over its unit interval follows the extension to real y closely.
        return np.maximum(generator.poisson(curves) + generator.uniform(-0.5, 0.5, curves.shape), 0)
    noise = generator.standard_normal(curves.shape)
    if likelihood == "ar":
        phi = np.ravel(p["phi"])
        for month in range(1, curves.shape[1]):
            noise[:, month] = phi * noise[:, month - 1] + np.sqrt(1 - phi**2) * noise[:, month]
    return curves + p["sigma"] * noise


def default_priors(shape: Shape, likelihood: str, minimum: float) -> Priors:
    """The shape's priors for a cycle that starts at `minimum`, then the likelihood's."""
    if likelihood not in LIKELIHOODS:
        raise InputError(f"no likelihood is called {likelihood!r}; use {', '.join(LIKELIHOODS)}")
    noise = {"sigma": dist.LogNormal(log(1.4), 0.4), "phi": dist.Kumaraswamy(2.0, 3.0)}
    priors = shape.priors(minimum)
    if taken := priors.keys() & {*noise, "y"}:
        raise InputError(f"the shape's parameter {taken.pop()!r} has a name the likelihood uses")
    return priors | {name: noise[name] for name in LIKELIHOODS[likelihood]}


def find_shape(shape: str | Shape) -> Shape:
    if isinstance(shape, Shape):
        return shape
    if shape not in SHAPES:
        raise InputError(f"no shape is called {shape!r}; use {', '.join(SHAPES)}")
    return SHAPES[shape]


def two_piece_curve(t: Any, p: Parameters) -> jax.Array:
    return shapes.two_piece(t, p["c"], p["a1"], p["a2"], p["t0"], p["tmax"], p["t1"])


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


def _two_peaks_curve(t: Any, p: Parameters) -> jax.Array:
    names = "c", "c2", "dip", "a1", "a2", "t0", "tmax", "tmax2", "t1"
    return shapes.two_peaks(t, *(p[name] for name in names))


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


def _hathaway_curve(t: Any, p: Parameters) -> jax.Array:
    return jnp.sqrt(jnp.maximum(shapes.hathaway(t, p["peak"], p["b"], p["t0"]), shapes.FLOOR**2))


def _hathaway_priors(minimum: float) -> Priors:
    return {
        "peak": dist.LogNormal(2 * log(13), 0.6),
        "b": dist.LogNormal(log(52), 0.2),
        "t0": dist.Normal(minimum - 0.5, 0.75),
    }


def _hathaway_derived(p: Parameters) -> Parameters:
    return {"tmax": p["t0"] + shapes.HATHAWAY_PEAK_AT * p["b"] / 12}


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("two-piece", two_piece_curve, _two_piece_priors, _two_piece_derived),
        Shape("hathaway", _hathaway_curve, _hathaway_priors, _hathaway_derived),
        Shape("two-peaks", _two_peaks_curve, _two_peaks_priors, _two_peaks_derived),
    )
}
# Each with its parameters.
LIKELIHOODS = {"ar": ("sigma", "phi"), "gaussian": ("sigma",), "poisson": ()}
