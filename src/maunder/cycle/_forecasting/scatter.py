"""How months scatter about the expected sunspot number: an autoregression of the root's residuals.

An innovation is linear in the residuals, so those of missing months are Gaussian given the rest.
They are integrated out of the likelihood exactly, and drawn for the paths.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.typing import ArrayLike

type Array = jax.Array | np.ndarray  # on the host, or being traced

# A residual is regressed on the means of the residuals of this many months before it.
SPANS = (1, 3, 12)

# An innovation is a residual less its regression. For each of those terms, the weight of lags 0
# to 12; and the matrix that turns two years of residuals into the second year's terms.
_LAGS = np.arange(13)
_TERMS = np.array([_LAGS == 0, *(((_LAGS >= 1) & (span >= _LAGS)) / -span for span in SPANS)])
_BY_YEAR = np.array([sum(w * np.eye(24, 12, lag - 12) for lag, w in enumerate(t)) for t in _TERMS])


class Months(NamedTuple):
    """Consecutive months, in whole years. The first year's are only conditioned on."""

    time: np.ndarray
    root: np.ndarray  # 0 where unknown
    known: np.ndarray
    counted: np.ndarray  # whether the month's innovation is part of the density
    missing: np.ndarray  # positions of the unknown months before the last known one
    # (term, term, missing, 13): what each shares with itself and the next twelve, summed over the
    # innovations that both enter. No innovation reaches further.
    overlap: np.ndarray


def to_root(sunspots: ArrayLike) -> jax.Array:
    """The scale on which the scatter is even. Adding one keeps the slope finite at zero."""
    return jnp.sqrt(sunspots + 1)


def from_root(root: ArrayLike) -> jax.Array:
    return jnp.maximum(root, 1) ** 2 - 1


def years(months: pd.DatetimeIndex) -> np.ndarray:
    """The middle of each month, with all months taken as equally long."""
    return np.asarray(months.year + (months.month - 0.5) / 12)


def pack(sunspots: pd.Series, step: int) -> Months:
    """The months of `sunspots`, padded with unknown ones to a multiple of `step` years."""
    size = -(-len(sunspots) // (12 * step)) * 12 * step
    values = np.pad(sunspots.to_numpy(float), (0, size - len(sunspots)), constant_values=np.nan)
    known, position = np.isfinite(values), np.arange(size)
    reached = position <= position[known].max(initial=-1)
    missing = position[reached & ~known]
    counted = reached & ((position >= 12) | ~known)
    later = np.pad(missing, (0, 12), constant_values=size)[np.arange(len(missing))[:, None] + _LAGS]
    entered = np.pad(counted, (0, 13))[later[..., None] + _LAGS]
    lag = (later - missing[:, None])[..., None] + _LAGS
    shifted = np.pad(_TERMS, ((0, 0), (0, 1)))[:, lag.clip(max=13)]
    overlap = np.einsum("amnl,bl->abmn", shifted * entered, _TERMS)
    time = years(sunspots.index[:1]) + position / 12
    return Months(time, np.sqrt(np.nan_to_num(values) + 1), known, counted, missing, overlap)


def log_likelihood(persistence: Array, noise: Array, months: Months, level: jax.Array) -> jax.Array:
    """The log density, less a constant, of the known months about one expected curve."""
    innovations = _innovations(persistence, months, _residuals(months, level))
    squares, log_determinant = jnp.sum(innovations**2), jnp.zeros(())
    if len(months.missing):
        factor, explained = _regress_on_missing(persistence, months, innovations)
        squares -= jnp.sum(explained**2)
        log_determinant = jnp.log(factor[:, 0]).sum()
    return -squares / (2 * noise**2) - months.known[12:].sum() * jnp.log(noise) - log_determinant


def fill(
    persistence: Array, noise: Array, months: Months, level: jax.Array, shocks: jax.Array
) -> jax.Array:
    """The residuals, with a draw for the missing ones given a standard normal number for each."""
    residuals = _residuals(months, level)
    if not len(months.missing):
        return residuals
    innovations = _innovations(persistence, months, residuals)
    factor, explained = _regress_on_missing(persistence, months, innovations)

    def solve(later: jax.Array, item: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        column, value = item
        residual = (value - jnp.sum(column[1:] * later)) / column[0]
        return jnp.append(residual, later[:-1]), residual

    _, drawn = jax.lax.scan(
        solve, jnp.zeros(12), (factor, noise * shocks - explained), reverse=True
    )
    return residuals.at[months.missing].set(drawn)


def carry_on(persistence: Array, noise: Array, year: jax.Array, shocks: jax.Array) -> jax.Array:
    """The residuals that follow a `year` of them, given a standard normal number for each.

    Every argument but `persistence` has a last axis of draws.
    """
    weights = -(persistence @ _TERMS[1:, :0:-1]).T

    def step(recent: list[jax.Array], shock: jax.Array) -> tuple[list[jax.Array], jax.Array]:
        new = sum(map(jnp.multiply, weights, recent)) + noise * shock
        return [*recent[1:], new], new

    return jax.lax.scan(step, list(year), shocks)[1]


def _residuals(months: Months, level: jax.Array) -> jax.Array:
    # Without the barrier XLA works the curve out again for each use, at three times the cost.
    return jax.lax.optimization_barrier(months.known * (months.root - to_root(level)))


def _innovations(persistence: jax.Array, months: Months, residuals: jax.Array) -> jax.Array:
    return months.counted * _less_regression(persistence, residuals)


@jax.custom_jvp
def _less_regression(persistence: jax.Array, residuals: jax.Array) -> jax.Array:
    """As one pass of shifted sums, which is fastest for many draws. The barriers keep it one."""
    weights = jnp.append(1, persistence) @ _TERMS
    padded = jax.lax.optimization_barrier(jnp.pad(residuals, (12, 0)))
    terms = (weights[lag] * padded[12 - lag : len(padded) - lag] for lag in range(len(_LAGS)))
    return jax.lax.optimization_barrier(sum(terms))


@_less_regression.defjvp
def _less_regression_jvp(values: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    """A matrix product, a year at a time, differentiates several times faster."""

    def by_year(persistence: jax.Array, residuals: jax.Array) -> jax.Array:
        rows = jnp.pad(residuals, (12, 0)).reshape(-1, 12)
        matrix = jnp.tensordot(jnp.append(1, persistence), _BY_YEAR, 1)
        return (jnp.hstack([rows[:-1], rows[1:]]) @ matrix).ravel()

    return jax.jvp(by_year, values, tangents)


def _regress_on_missing(
    persistence: jax.Array, months: Months, innovations: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Least squares of the innovations on the missing residuals.

    Returns the band of the normal equations' Cholesky factor, by column, and the part of the
    innovations that they explain, in orthonormal coordinates. The cost is linear in their number.
    """
    weights = jnp.append(1, persistence)
    band = jnp.tensordot(jnp.outer(weights, weights), months.overlap, 2)
    products = jnp.pad(innovations, (0, 12))[months.missing[:, None] + _LAGS] @ (weights @ _TERMS)

    def eliminate(taken: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        """`taken` is what earlier rows take from this one and the next twelve."""
        row -= taken[0]
        row /= jnp.sqrt(row[1])
        taken += row[1:, None] * row
        return jnp.pad(jnp.delete(taken[1:], 1, axis=1), (0, 1)), row

    _, rows = jax.lax.scan(eliminate, jnp.zeros((13, 14)), jnp.column_stack([products, band]))
    return rows[:, 1:], rows[:, 0]
