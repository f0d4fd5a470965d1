"""The state-space model of 3-hourly Kp, which steps a day at a time.

    activity = season + sunspot effect + level + recurrence + disturbance + noise

The disturbance is a 3-hourly autoregression, and the state holds its eight values of the day. The
level drifts over months. The recurrence is a pattern that turns with the Sun and slowly changes: a
sum of damped harmonics of the rotation. Storms are jumps in the disturbance's shocks. Fitting and
filtering use only the shocks' variance, and the Kalman filter is the best linear one for them.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting.history import SLOTS, Days, Floats, recent, spottedness
from maunder.kp._scale import to_activity

HARMONICS = 6
STATES = 9 + 2 * HARMONICS
DISTURBANCE, LEVEL, RECURRENCE = slice(0, 8), slice(8, 9), slice(9, STATES)
JUMP_CHANCE = 1 / 50  # in three hours

# For each parameter, the centre of its prior and a rough standard error that scales the search.
# The prior is 15 such errors wide, so it matters only for short or daily-only records.
PRIOR = dict(
    partial_1=(0.9, 0.015),  # the disturbance's partial autocorrelations, through tanh
    partial_2=(0.0, 0.01),
    partial_3=(0.0, 0.01),
    log_shock=(-0.7, 0.01),
    log_noise=(-1.5, 0.05),
    log_level=(-1.1, 0.15),
    log_level_rate=(-4.7, 0.3),  # rates are per day
    period=(27.2, 0.05),  # days
    log_recurrence=(-1.3, 0.06),
    recurrence_taper=(0.5, 0.03),  # fall of the log variance from one harmonic to the next
    log_recurrence_rate=(-3.7, 0.1),
    sunspot_effect=(0.2, 0.05),
)
# A day known only by its maximum is a noisy view of the mean of its eight values.
_MAXIMUM_EXCESS, _MAXIMUM_NOISE = 0.8, 0.35


class StateSpace(NamedTuple):
    """The fitted model."""

    params: Floats  # in the order of PRIOR
    season: Floats  # (5, 8): each 3-hour slot's mean, and its annual and semiannual waves
    jump_size: Floats  # the mean jump, in standard deviations of the shocks


class System(NamedTuple):
    """The matrices that the parameters give."""

    transition: Floats
    observation: Floats  # (8, STATES)
    shock_effect: Floats  # (8, 8): of the day's standard shocks on the disturbance
    slow_shock: Floats  # standard deviations for the other states
    slow_spread: Floats  # their stationary standard deviations
    noise: Floats


class Filtered(NamedTuple):
    """The state at the end of each day, given the days so far."""

    mean: Floats
    covs: Floats  # the covariance soon settles, so only the distinct ones are held
    cov_of: Days  # the place of each day's among them


def filtered(model: StateSpace, history: pd.DataFrame) -> Filtered:
    """As `pomp.kalman_filter`, but with nothing to compile, and the gain reused once it settles."""
    y, spots = inputs(model.season, history)
    y -= named(model.params)["sunspot_effect"] * spots[:, None]
    m, seen = matrices(model.params), ~np.isnan(y)
    transition, cov, mean = m["transition"], m["initial_cov"], np.zeros(STATES)
    means, covs, cov_of = np.empty((len(y), STATES)), [], np.empty(len(y), int)
    like_last = np.append(False, (seen[1:] == seen[:-1]).all(axis=1))
    settled = False
    for day, datum in enumerate(np.nan_to_num(y)):
        if not (settled and like_last[day]):
            prior = transition @ cov @ transition.T + m["transition_cov"]
            view = m["observation"] * seen[day, :, None]
            gain = np.linalg.solve(view @ prior @ view.T + m["observation_cov"], view @ prior).T
            kept = np.eye(STATES) - gain @ view
            cov, last = kept @ prior @ kept.T + gain @ m["observation_cov"] @ gain.T, cov
            settled, carried = np.abs(cov - last).max() < 1e-13, kept @ transition
            covs.append(cov)
        mean = means[day] = carried.dot(mean) + gain.dot(datum)
        cov_of[day] = len(covs) - 1
    return Filtered(means, np.array(covs), cov_of)


def loadings(model: StateSpace, leads: int) -> Floats:
    """Row h, of shape (8, STATES), turns a state into its forecast of the day h days later."""
    transition, observation = system(model.params)[:2]
    rows = [observation]
    for _ in range(leads):
        rows.append(rows[-1] @ transition)
    return np.array(rows)


def seasonal(season: Floats, dates: pd.DatetimeIndex) -> Floats:
    """The usual activity in each 3-hour slot of those dates."""
    return waves(dates) @ season


def sunspot_effect(model: StateSpace, history: pd.DataFrame) -> Floats:
    """What the last months' sunspots add to each day's activity."""
    return named(model.params)["sunspot_effect"] * recent(spottedness(history), 81)


def system(params: Floats) -> System:
    """In NumPy or in JAX, as `params` are."""
    xp, p = params.__array_namespace__(), named(params)
    coefficients = xp.zeros(0)
    for partial in (xp.tanh(p[f"partial_{lag}"]) for lag in (1, 2, 3)):
        coefficients = xp.append(coefficients - partial * coefficients[::-1], partial)
    three_hours = xp.vstack([np.eye(7, 8, 1), xp.append(np.zeros(5), coefficients[::-1])])
    day = xp.eye(8)
    effects: list[Floats] = []
    for _ in range(8):
        effects.insert(0, day[:, -1])
        day = three_hours @ day

    harmonic = np.repeat(np.arange(1, HARMONICS + 1), 2)
    turn = 2 * np.pi * harmonic / p["period"]
    quarter_turns = np.kron(np.eye(HARMONICS), [[0, -1], [1, 0]])
    rotations = xp.diag(xp.cos(turn)) + xp.sin(turn) * quarter_turns
    phase = (np.arange(8)[:, None] - 3.5) / 8 * turn
    within_day = xp.cos(phase + np.tile([0, np.pi / 2], HARMONICS))

    size = p["log_recurrence"] - p["recurrence_taper"] * (harmonic - 1) / 2
    spread = xp.exp(xp.append(p["log_level"], size))
    rate = xp.append(p["log_level_rate"], xp.full(2 * HARMONICS, p["log_recurrence_rate"]))
    kept = xp.exp(-xp.exp(rate))
    return System(
        transition=_diagonal(day, kept[:, None] * _diagonal(xp.eye(1), rotations)),
        observation=xp.column_stack([np.eye(8), np.ones(8), within_day]),
        shock_effect=xp.exp(p["log_shock"]) * xp.column_stack(effects),
        slow_shock=spread * xp.sqrt(1 - kept**2),
        slow_spread=spread,
        noise=xp.exp(p["log_noise"]),
    )


def matrices(params: Floats) -> dict[str, Floats]:
    """Fields of a `pomp.LinearGaussian` whose data are the eight values and their mean."""
    xp, s = params.__array_namespace__(), system(params)
    shocks = s.shock_effect @ s.shock_effect.T
    return dict(
        initial_mean=xp.zeros(STATES),
        initial_cov=_diagonal(shocks, xp.diag(s.slow_spread**2)),
        transition=s.transition,
        transition_cov=_diagonal(shocks, xp.diag(s.slow_shock**2)),
        observation=xp.vstack([s.observation, s.observation.mean(axis=0)]),
        observation_cov=xp.diag(xp.append(xp.full(8, s.noise), _MAXIMUM_NOISE) ** 2),
    )


def _diagonal(first: Floats, second: Floats) -> Floats:
    zeros = np.zeros((len(first), len(second)))
    return first.__array_namespace__().block([[first, zeros], [zeros.T, second]])


def named(params: Floats) -> dict:
    return dict(zip(PRIOR, params, strict=True))


def activity_of(history: pd.DataFrame) -> Floats:
    """The eight values of each day and, only where all are missing, their mean by the maximum."""
    slots = to_activity(history[SLOTS])
    mean = to_activity(history["kp_max"]) - _MAXIMUM_EXCESS
    return np.column_stack([slots, np.where(np.isnan(slots).all(axis=1), mean, np.nan)])


def inputs(season: Floats, history: pd.DataFrame) -> tuple[Floats, Floats]:
    usual = seasonal(season, pd.DatetimeIndex(history.index))
    y = activity_of(history) - np.column_stack([usual, usual.mean(axis=1)])
    return y, recent(spottedness(history), 81)


def waves(dates: pd.DatetimeIndex) -> Floats:
    angle = 2 * np.pi * dates.day_of_year.to_numpy()[:, None] / 365.25 * [1, 2]
    return np.column_stack([np.ones(len(dates)), np.cos(angle), np.sin(angle)])
