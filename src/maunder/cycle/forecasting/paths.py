"""Possible futures of the sunspot number, and the minima and maxima along each."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from maunder.cycle.forecasting import hierarchy
from maunder.cycle.forecasting.conditioning import condition
from maunder.cycle.forecasting.hierarchy import Shared
from maunder.cycle.forecasting.learning import Learned, years
from maunder.data.smoothing import HALF_WINDOW, SMOOTHING_WEIGHTS
from maunder.errors import InputError

DRAWS = 4000
# Months before and after the origin that hold the turning points of the current and next cycles.
BACK, HORIZON = 204, 360
# Cycles simulated after the next one, enough to fill the horizon.
LATER_CYCLES = 3


class Paths(NamedTuple):
    """Draws by month. Months that are known hold their observed values in every draw."""

    months: pd.DatetimeIndex
    monthly: np.ndarray
    smoothed: np.ndarray
    cycles: np.ndarray  # (draw, cycle, parameter), from the last finished cycle on
    ess: float
    learned_ess: float


def simulate(seed: int, learned: Learned, sunspots: pd.Series, ahead: int = HORIZON) -> Paths:
    """Paths over the last `BACK` months of `sunspots` and `ahead` more."""
    origin = sunspots.index[-1]
    rng = np.random.default_rng([seed, origin.year, origin.month])
    first = sunspots.index[-BACK - HALF_WINDOW]
    months = pd.date_range(first, periods=BACK + ahead + 2 * HALF_WINDOW, freq="MS")
    last = sunspots.last_valid_index()
    if last <= origin - pd.DateOffset(months=BACK // 2):
        raise InputError(f"the data have no sunspot number from {last:%Y-%m} to {origin:%Y-%m}")
    known = sunspots.reindex(months).to_numpy(float)
    unknown = np.isnan(known)  # gaps are simulated, like the future
    with jax.enable_x64(True):
        posterior = condition(rng, learned, sunspots, DRAWS)
        shocks = rng.normal(size=(LATER_CYCLES, DRAWS, len(hierarchy.PARAMETERS)))
        noise = np.zeros((len(months), DRAWS))
        noise[unknown] = rng.normal(size=(unknown.sum(), DRAWS))
        monthly, cycles = jax.device_get(
            _simulate(posterior.shared, posterior.cycles, shocks, noise, years(months), known)
        )
    windows = np.lib.stride_tricks.sliding_window_view(monthly, len(SMOOTHING_WEIGHTS), axis=1)
    inner = slice(HALF_WINDOW, -HALF_WINDOW)
    smoothed = windows @ SMOOTHING_WEIGHTS
    return Paths(
        months[inner], monthly[:, inner], smoothed, cycles, posterior.ess, posterior.learned_ess
    )


@jax.jit
def _simulate(
    shared: Shared,
    fitted: jax.Array,
    shocks: jax.Array,
    noise: jax.Array,
    time: jax.Array,
    known: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    def follow(cycle: jax.Array, shock: jax.Array) -> tuple[jax.Array, jax.Array]:
        return (hierarchy.successor(shared, cycle, shock),) * 2

    def carry_on(recent: jax.Array, month: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        unknown, observed, shock = month
        drawn = jnp.sum(lag_weights * recent, axis=1) + shared.noise * shock
        new = jnp.where(unknown, drawn, observed)
        return jnp.column_stack([recent[:, 1:], new]), new

    cycles = [*fitted.swapaxes(0, 1), *jax.lax.scan(follow, fitted[:, -1], shocks)[1]]
    level = hierarchy.overlay(time, (cycle[:, None] for cycle in cycles))
    lag_weights = shared.persistence @ hierarchy.AVERAGING[:, :12, 0]
    by_month = jnp.isnan(known), hierarchy.residuals(known, level).T, noise
    residuals = jax.lax.scan(carry_on, jnp.zeros_like(lag_weights), by_month)[1].T
    return hierarchy.from_root(hierarchy.to_root(level) + residuals), jnp.stack(cycles, axis=1)


def maximum(paths: Paths, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Each path's month (a position in `paths.months`) and height of the maximum of a cycle."""
    return _highest(paths, paths.smoothed, *paths.cycles[:, index : index + 2, 0].T)


def minimum(paths: Paths, index: int) -> tuple[np.ndarray, np.ndarray]:
    """As `maximum`, for the minimum that starts the cycle."""
    peaks = hierarchy.peak_time(paths.cycles[:, index - 1 : index + 1])
    position, depth = _highest(paths, -paths.smoothed, *peaks.T)
    return position, -depth


def _highest(
    paths: Paths, values: np.ndarray, start: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    time = years(paths.months)
    # Clipped, so that a stretch beyond the paths' end still holds a month.
    start = np.minimum(start, time[-1])
    inside = (time >= start[:, None]) & (time <= np.maximum(stop, start + 1)[:, None])
    values = np.where(inside, values, -np.inf)
    return values.argmax(axis=1), values.max(axis=1)
