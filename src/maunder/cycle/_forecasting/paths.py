"""Possible futures of the sunspot number, and the minima and maxima along each."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from maunder._jax.compiling import jit
from maunder.cycle._forecasting import hierarchy, precursors, scatter
from maunder.cycle._forecasting.conditioning import BATCH, condition
from maunder.cycle._forecasting.hierarchy import Shared
from maunder.cycle._forecasting.learning import MARGIN, Learned
from maunder.cycle.dates import number_from
from maunder.data.smoothing import HALF_WINDOW, SMOOTHING_WEIGHTS
from maunder.errors import InputError

# Where a cycle may or may not have begun, one point of probability moves a 95% limit by 8 or more.
DRAWS = 12 * BATCH
# Months before and after the origin that hold the turning points of the current and next cycles.
BACK, HORIZON = 204, 360
# Cycles simulated after the next one, enough to fill the horizon.
LATER_CYCLES = 3
# Years from the last month learned until another cycle is known to have ended: 16 at most so far.
_LONGEST_WAIT = 20
# The precursors' curves reach this many years further on both sides, where they have no weight.
_SPARE_YEARS = 10
# Kind and cycle, counted from the last finished one, of the turning points that could come next.
TURNS = (("maximum", 1), ("minimum", 2), ("maximum", 2), ("minimum", 3))


class Paths(NamedTuple):
    """Draws, by month after the origin or by turning point."""

    monthly: np.ndarray
    smoothed: np.ndarray
    cycles: np.ndarray  # (draw, cycle, parameter), from the last finished cycle on
    turn_lead: np.ndarray  # months from the origin to each of TURNS
    turn_height: np.ndarray
    ess: float
    learned_ess: float


def simulate(
    seed: int,
    learned: Learned,
    evidence: pd.DataFrame,
    ahead: int,
    *,
    turns: bool = False,
    draws: int = DRAWS,
) -> Paths:
    """Paths over `ahead` months after the `evidence` ends. `turns` also finds turning points."""
    sunspots = evidence["sunspots"]
    origin, last = sunspots.index[-1], sunspots.last_valid_index()
    if last <= origin - pd.DateOffset(months=BACK // 2):
        raise InputError(f"the data have no sunspot number from {last:%Y-%m} to {origin:%Y-%m}")
    if origin > learned.until + pd.DateOffset(years=_LONGEST_WAIT):
        raise InputError(
            f"no minimum can be found from {learned.until.year + 2} to {origin:%Y-%m}, which is "
            "longer than any cycle; is one lost in a gap in the data?"
        )
    past = sunspots.iloc[-BACK - HALF_WINDOW :]
    length = len(past) + (HORIZON if turns else ahead) + HALF_WINDOW
    time = scatter.years(past.index[:1]) + np.arange(length) / 12
    # The paths share the months up to a year before the first that is missing or yet to come.
    common = max(int(np.append(past.isna(), True).argmax()) - 12, 0)
    known = past[:last].to_numpy(float)
    recent = scatter.pack(past[:last].iloc[common:], 1)
    first = learned.until - pd.DateOffset(years=_SPARE_YEARS)
    current = number_from(learned.until + pd.DateOffset(months=MARGIN))
    signs = precursors.pack(evidence, first, 12 * (_LONGEST_WAIT + 2 * _SPARE_YEARS), current)

    rng = np.random.default_rng([seed, origin.year, origin.month])
    batches = []
    with jax.enable_x64(True):
        posterior = condition(rng, learned, sunspots, signs, draws)
        # A stream for each batch, drawn by month, so that `ahead` changes no earlier month.
        for index, stream in enumerate(rng.spawn(draws // BATCH)):
            rows = slice(index * BATCH, (index + 1) * BATCH)
            shared = Shared(*(values[rows] for values in posterior.shared))
            shocks = stream.standard_normal((LATER_CYCLES, BATCH, len(hierarchy.PARAMETERS)))
            noise = stream.standard_normal((len(recent.missing) + length - len(known), BATCH))
            monthly, smoothed, *rest = jax.device_get(
                _simulate(
                    shared,
                    posterior.cycles[rows],
                    shocks,
                    signs.later(2).odd * (-1) ** np.arange(LATER_CYCLES),
                    noise,
                    time,
                    known,
                    common,
                    recent,
                    turns,
                )
            )
            batches.append((monthly[:, :ahead].copy(), smoothed[:, :ahead].copy(), *rest))
    return Paths._make(
        [*map(np.concatenate, zip(*batches, strict=True)), posterior.ess, posterior.learned_ess]
    )


def months_after(origin: pd.Timestamp, leads: np.ndarray) -> np.ndarray:
    """The months so many after `origin`, without a time zone."""
    return (np.datetime64(f"{origin:%Y-%m}") + leads * np.timedelta64(1, "M")).astype("M8[us]")


@jit
def _simulate(
    shared: Shared,
    fitted: jax.Array,
    shocks: jax.Array,
    odd: jax.Array,
    noise: jax.Array,
    time: jax.Array,
    known: jax.Array,
    common: int,
    recent: scatter.Months,
    turns: bool,
) -> tuple[jax.Array, ...]:
    """The arrays of `Paths`, for one batch. `recent` is `known` from position `common` on."""

    def follow(cycle: jax.Array, later: tuple) -> tuple[jax.Array, jax.Array]:
        shock, odd = later
        return (
            hierarchy.successor(shared, cycle, shock, precursors.UNKNOWN._replace(odd=odd)),
        ) * 2

    cycles = [*fitted.swapaxes(0, 1), *jax.lax.scan(follow, fitted[:, -1], (shocks, odd))[1]]
    pulses = [cycle[:, None] for cycle in cycles]
    missing, coming = jnp.split(noise, [len(recent.missing)])
    before = jax.vmap(scatter.fill, (0, 0, None, 0, 1), 1)(
        shared.persistence, shared.noise, recent, hierarchy.overlay(recent.time, pulses), missing
    )[: len(known) - common]
    after = scatter.carry_on(shared.persistence, shared.noise, before[-12:], coming)
    root = scatter.to_root(hierarchy.overlay(time[common:], pulses)) + jnp.vstack([before, after]).T
    monthly = jnp.hstack([jnp.tile(known[:common], (len(root), 1)), scatter.from_root(root)])

    size = len(time) - 2 * HALF_WINDOW
    terms = (w * monthly[:, at : at + size] for at, w in enumerate(SMOOTHING_WEIGHTS))
    smoothed = jnp.asarray(sum(terms))
    inner = slice(HALF_WINDOW, -HALF_WINDOW)
    found = [_turn(kind, cycles[at - 1 :], time[inner], smoothed) for kind, at in TURNS if turns]
    position, height = jnp.array(found).reshape(len(found), 2, len(root)).transpose(1, 2, 0)
    return (
        monthly[:, inner][:, BACK:],
        smoothed[:, BACK:],
        jnp.stack(cycles, axis=1),
        position.astype(int) + 1 - BACK,
        height,
    )


def _turn(
    kind: str, cycles: list[jax.Array], time: jax.Array, smoothed: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Each path's position and height of the maximum of `cycles[1]`, or the minimum before it."""
    if kind == "maximum":
        sign, start, stop = 1, cycles[1][:, 0], cycles[2][:, 0]
    else:
        sign, start, stop = -1, hierarchy.peak_time(cycles[0]), hierarchy.peak_time(cycles[1])
    # Clipped, so that a stretch beyond the paths' end still holds a month.
    start = jnp.minimum(start, time[-1])
    inside = (time >= start[:, None]) & (time <= jnp.maximum(stop, start + 1)[:, None])
    values = jnp.where(inside, sign * smoothed, -jnp.inf)
    return values.argmax(axis=1), sign * values.max(axis=1)
