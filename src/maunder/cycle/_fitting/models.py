"""The NumPyro model of one cycle: a shape, its priors and a likelihood.

Every model describes y, the square root of the monthly sunspot number, so evidences compare.
"""

from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from scipy.special import gammaln

from maunder.cycle._fitting.shapes import Parameters, Priors, Shape

# Each with its parameters.
LIKELIHOODS = {"ar": ("sigma", "phi"), "gaussian": ("sigma",), "poisson": ()}
# Months are padded to a multiple of this, which no cycle has reached, so all share a compilation.
PADDED_MONTHS = 168

type Array = jax.Array | np.ndarray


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


def sample_each(priors: Priors) -> dict[str, jax.Array]:
    return {name: numpyro.sample(name, prior) for name, prior in priors.items()}


def observe(likelihood: str, curve: jax.Array, p: Parameters, months: Months) -> None:
    """Score y about `curve`. With "ar", `sigma` is the residuals' stationary sd."""
    numpyro.factor("y", sum(map(jnp.sum, log_terms(likelihood, curve, p, months, jnp))))


def log_terms(
    likelihood: str, curve: Array, p: Parameters, months: Months, xp: ModuleType
) -> list[Array]:
    """Each month's log density given those before it, in pieces to be joined along the last axis.

    `xp` is NumPy or JAX's copy of it.
    """
    residual = months.y - curve
    # Products with `known`, and slices in place of a roll, keep the compiled loops vectorised.
    if likelihood == "poisson":
        return [(months.y * xp.log(curve) - curve - months.log_factorial) * months.known]
    variance = p["sigma"] ** 2
    if likelihood == "gaussian":
        return [_gaussian(residual, variance, xp) * months.known]
    memory = xp.exp(months.gap * xp.log(p["phi"]))
    surprise = residual[..., 1:] - memory * residual[..., :-1]
    later = _gaussian(surprise, variance * (1 - memory**2), xp)
    return [_gaussian(residual[..., :1], variance, xp), later * months.known[1:]]


def given_the_rest(curves: np.ndarray, p: Parameters, months: Months) -> np.ndarray:
    """Under "ar", each month's log density given all the others, for months without padding.

    With the residuals' precision matrix Q, which is tridiagonal, residual i then has the variance
    1 / Q[i, i] and lies (Q r)[i] / Q[i, i] from its mean.
    """
    residual, memory = months.y - curves, p["phi"] ** months.gap
    # Q is the sum of the squares of the standardised innovations. Each holds two months.
    before, after = ((0, 0), (1, 0)), ((0, 0), (0, 1))
    weight = 1 / (1 - memory**2)
    pull = weight * (residual[:, 1:] - memory * residual[:, :-1])
    diagonal = np.pad(weight, before, constant_values=1) + np.pad(weight * memory**2, after)
    product = np.hstack([residual[:, :1], pull]) - np.pad(memory * pull, after)
    return _gaussian(product / diagonal, p["sigma"] ** 2 / diagonal, np)


def _gaussian(residual: Array, variance: Array, xp: ModuleType) -> Array:
    return -(residual**2 / variance + xp.log(2 * np.pi * variance)) / 2


def simulate_months(
    generator: np.random.Generator, likelihood: str, curves: np.ndarray, p: Parameters
) -> np.ndarray:
    """New y for consecutive months about each row of `curves`. Each of `p` is a column."""
    if likelihood == "poisson":
        # Spreading each count over its unit interval follows the extension to real y closely.
        counts = generator.poisson(np.fmax(curves, 0).clip(max=1e9))  # a prior's may be anything
        return np.maximum(counts + generator.uniform(-0.5, 0.5, curves.shape), 0)
    noise = generator.standard_normal(curves.shape)
    if likelihood == "ar":
        phi = np.ravel(p["phi"])
        for month in range(1, curves.shape[1]):
            noise[:, month] = phi * noise[:, month - 1] + np.sqrt(1 - phi**2) * noise[:, month]
    return curves + p["sigma"] * noise
