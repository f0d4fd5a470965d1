"""Joint 3-hourly sample paths whose intervals and daily maxima have given distributions."""

import numpy as np
import pandas as pd

from maunder.kp._forecasting import state_space
from maunder.kp._forecasting.history import Floats
from maunder.kp._forecasting.state_space import JUMP_CHANCE, STATES, StateSpace
from maunder.kp._scale import KP_VALUES, TOP, to_activity, to_kp


def simulate(
    seed: int, model: StateSpace, mean: Floats, cov: Floats, dates: pd.DatetimeIndex, draws: int
) -> Floats:
    """Activity, of shape (draws, days, 8), from the state's distribution on the eve of `dates`.

    It leaves out the sunspots' effect, which is the same in every path.
    """
    rng, s, days = np.random.default_rng(seed), state_space.system(model.params), []
    state = rng.multivariate_normal(mean, cov, draws, method="cholesky")
    # With their jumps the shocks keep the mean of 0 and the variance of 1 that the filter assumes.
    calm = np.sqrt(1 - JUMP_CHANCE * (2 - JUMP_CHANCE) * model.jump_size**2)
    for _ in dates:
        normal = rng.normal(size=(draws, STATES))
        jumps = (rng.random((draws, 8)) < JUMP_CHANCE) * rng.exponential(size=(draws, 8))
        shocks = calm * normal[:, :8] + model.jump_size * (jumps - JUMP_CHANCE)
        change = np.hstack([shocks @ s.shock_effect.T, s.slow_shock * normal[:, 8:]])
        state = state @ s.transition.T + change
        days.append(state @ s.observation.T + s.noise * rng.normal(size=(draws, 8)))
    return np.stack(days, axis=1) + state_space.seasonal(model.season, dates)


def given(activity: Floats, seen: np.ndarray) -> Floats:
    """Less the scatter that the first day's `seen` intervals explain, as they are now known."""
    if len(activity) < 100 or not seen.any():  # too few paths to regress on
        return activity
    flat, known = activity.reshape(len(activity), -1), activity[:, 0, seen]
    known = known - known.mean(axis=0)
    return (flat - known @ np.linalg.lstsq(known, flat)[0]).reshape(activity.shape)


def agreeing(activity: Floats, slots: Floats, maxima: Floats) -> Floats:
    """Kp whose daily maxima follow `maxima`, and whose first days' intervals follow `slots`."""
    kp = with_maxima(activity, maxima)
    for day, pmfs in enumerate(zip(slots, maxima, strict=False)):
        kp[:, day] = with_intervals(activity[:, day], *pmfs)
    return kp


def with_maxima(activity: Floats, pmf: Floats) -> Floats:
    """Kp in thirds, with each day of each path moved so that the day's maxima follow `pmf`.

    The paths keep their order within each day, and so their dependence from day to day (ensemble
    copula coupling). Their maxima become evenly spaced quantiles, right to one part in `draws`.
    """
    highest = activity.max(axis=-1)
    wanted = KP_VALUES[_quantiles(_levels(highest), pmf)]
    return to_kp(activity + (to_activity(wanted) - highest)[..., None])


def with_intervals(activity: Floats, slots: Floats, day: Floats) -> Floats:
    """One day of Kp, whose intervals follow `slots` and whose maximum follows `day`.

    Both hold to a few parts in `draws`, if some joint distribution has them. From Kp 9 down, each
    value goes first to the paths whose maximum it is, and then to those next in order.
    """
    levels = _levels(activity)
    bounds = np.pad(slots.cumsum(axis=1), [(0, 0), (1, 0)])
    height = np.column_stack(
        [np.interp(u, cdf, range(TOP + 2)) for u, cdf in zip(levels.T, bounds, strict=True)]
    )
    peak = _quantiles(_levels(height.max(axis=1)), day)
    thirds, order = np.full(activity.shape, -1), np.argsort(-height, axis=0)
    for value in range(TOP, -1, -1):
        room = np.rint(len(levels) * (1 - bounds[:, value])).astype(int) - (thirds >= 0).sum(axis=0)
        waiting = np.flatnonzero(peak == value)
        while len(waiting):
            # Rounding may leave a path no room, and it then takes an interval that could have it.
            crowded = (room <= 0).all()
            open_slots = slots[:, value] > 0 if crowded else room > 0
            choice = np.where(open_slots, height[waiting], -1).argmax(axis=1)
            for slot in np.unique(choice):
                rows = waiting[choice == slot]
                rows = rows[np.argsort(-height[rows, slot])][: None if crowded else room[slot]]
                thirds[rows, slot], room[slot] = value, room[slot] - len(rows)
            waiting = waiting[(thirds[waiting] < 0).all(axis=1)]
        for slot in np.flatnonzero(room > 0):
            rows = order[:, slot]
            thirds[rows[(thirds[rows, slot] < 0) & (peak[rows] >= value)][: room[slot]], slot] = (
                value
            )
    return KP_VALUES[thirds]


def _levels(values: Floats) -> Floats:
    """Each path's place among the others, evenly spaced between 0 and 1."""
    return (values.argsort(axis=0).argsort(axis=0) + 0.5) / len(values)


def _quantiles(levels: Floats, pmf: Floats) -> np.ndarray:
    return np.sum(levels[..., None] > pmf.cumsum(axis=-1)[..., :-1], axis=-1)
