"""The state-space model of 3-hourly Kp, which steps a day at a time.

    activity = season + sunspot effect + level + recurrence + disturbance + noise

The disturbance is a 3-hourly autoregression, and the state holds its eight values of the day. The
level drifts over months. The recurrence is a pattern that turns with the Sun and slowly changes: a
sum of damped harmonics of the rotation. Storms are jumps in the disturbance's shocks. Fitting and
filtering use only the shocks' variance, and the Kalman filter is the best linear one for them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.linalg import block_diag
from scipy.optimize import minimize

from maunder import pomp
from maunder.errors import FitError
from maunder.kp._forecasting.history import SLOTS, Floats, recent, spottedness
from maunder.kp._scale import to_activity

HARMONICS = 6
STATES = 9 + 2 * HARMONICS
DISTURBANCE, LEVEL, RECURRENCE = slice(0, 8), slice(8, 9), slice(9, STATES)
JUMP_CHANCE = 1 / 50  # in three hours

# For each parameter, the centre of its prior and a rough standard error that scales the search.
# The prior is 15 such errors wide, so it matters only for short or daily-only records.
_PRIOR = dict(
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
_CENTRE, _ERROR = np.array(list(_PRIOR.values())).T
# One solar cycle pins these down well enough, and the fit's time grows with the days.
FITTED_DAYS = 4018
# A day known only by its maximum is a noisy view of the mean of its eight values.
_MAXIMUM_EXCESS, _MAXIMUM_NOISE = 0.8, 0.35


class StateSpace(NamedTuple):
    """The fitted model."""

    params: Floats  # in the order of _PRIOR
    season: Floats  # (5, 8): each 3-hour slot's mean, and its annual and semiannual waves
    jump_size: Floats  # the mean jump, in standard deviations of the shocks


class System(NamedTuple):
    """The matrices that the parameters give."""

    transition: jax.Array
    observation: jax.Array  # (8, STATES)
    shock_effect: jax.Array  # (8, 8): of the day's standard shocks on the disturbance
    slow_shock: jax.Array  # standard deviations for the other states
    slow_spread: jax.Array  # their stationary standard deviations
    noise: jax.Array


def fit(history: pd.DataFrame) -> StateSpace:
    """Maximise the Kalman likelihood times a weak prior."""
    season = _fit_season(history)
    y, spots = _padded(*(part[-FITTED_DAYS:] for part in _inputs(season, history)))
    with jax.enable_x64(True):
        found = minimize(_loss, 0 * _CENTRE, (y, spots), "BFGS", jac=True, options=dict(gtol=0.3))
        if not np.isfinite(found.fun):
            raise FitError("the Kp state-space model has no finite likelihood on these data")
        params = _CENTRE + _ERROR * found.x
        run, shock_effect = jax.device_get((_filter(params, y, spots), system(params).shock_effect))
    # The filter's estimates of each day's eight shocks.
    shocks = np.linalg.solve(shock_effect, (run.mean - run.predicted_mean)[:, DISTURBANCE].T).T
    return StateSpace(params, season, _jump_size(shocks[~np.isnan(y[:, :8])]))


def filtered(model: StateSpace, history: pd.DataFrame) -> tuple[Floats, Floats]:
    """The mean and covariance of the state at the end of each day, given the days so far."""
    with jax.enable_x64(True):
        run = _filter(model.params, *_padded(*_inputs(model.season, history)))
    return np.asarray(run.mean)[: len(history)], np.asarray(run.cov)[: len(history)]


def loadings(model: StateSpace, leads: int) -> Floats:
    """Row h, of shape (8, STATES), turns a state into its forecast of the day h days later."""
    with jax.enable_x64(True):
        transition, observation = map(np.asarray, system(model.params)[:2])
    rows = [observation]
    for _ in range(leads):
        rows.append(rows[-1] @ transition)
    return np.array(rows)


def seasonal(season: Floats, dates: pd.DatetimeIndex) -> Floats:
    """The usual activity in each 3-hour slot of those dates."""
    return _waves(dates) @ season


def sunspot_effect(model: StateSpace, history: pd.DataFrame) -> Floats:
    """What the last months' sunspots add to each day's activity."""
    return _named(model.params)["sunspot_effect"] * recent(spottedness(history), 81)


@jax.jit
def system(params: Floats) -> System:
    p = _named(params)
    coefficients = jnp.zeros(0)
    for partial in (jnp.tanh(p[f"partial_{lag}"]) for lag in (1, 2, 3)):
        coefficients = jnp.append(coefficients - partial * coefficients[::-1], partial)
    three_hours = jnp.eye(8, k=1).at[-1, -3:].set(coefficients[::-1])
    day, shock_effect = jax.lax.scan(
        lambda power, _: (three_hours @ power, power[:, -1]), jnp.eye(8), length=8
    )

    harmonic = jnp.arange(1, HARMONICS + 1)
    turn = 2 * jnp.pi * harmonic / p["period"]
    rotations = jnp.array([[jnp.cos(turn), -jnp.sin(turn)], [jnp.sin(turn), jnp.cos(turn)]])
    phase = (jnp.arange(8)[:, None] - 3.5) / 8 * turn
    within_day = jnp.stack([jnp.cos(phase), -jnp.sin(phase)], axis=-1).reshape(8, -1)

    size = p["log_recurrence"] - p["recurrence_taper"] * (harmonic - 1) / 2
    spread = jnp.exp(jnp.append(p["log_level"], jnp.repeat(size, 2)))
    rate = jnp.append(p["log_level_rate"], jnp.full(2 * HARMONICS, p["log_recurrence_rate"]))
    kept = jnp.exp(-jnp.exp(rate))
    slow = kept[:, None] * block_diag(jnp.eye(1), *jnp.moveaxis(rotations, -1, 0))
    return System(
        transition=block_diag(day, slow),
        observation=jnp.column_stack([jnp.eye(8), jnp.ones(8), within_day]),
        shock_effect=jnp.exp(p["log_shock"]) * shock_effect[::-1].T,
        slow_shock=spread * jnp.sqrt(1 - kept**2),
        slow_spread=spread,
        noise=jnp.exp(p["log_noise"]),
    )


def _named(params: Floats) -> dict:
    return dict(zip(_PRIOR, params, strict=True))


@jax.jit
def _filter(params: Floats, y: Floats, spots: Floats) -> pomp.KalmanFilterResult:
    s = system(params)
    shocks = s.shock_effect @ s.shock_effect.T
    model = pomp.LinearGaussian(
        initial_mean=jnp.zeros(STATES),
        initial_cov=block_diag(shocks, jnp.diag(s.slow_spread**2)),
        transition=s.transition,
        transition_cov=block_diag(shocks, jnp.diag(s.slow_shock**2)),
        observation=jnp.vstack([s.observation, s.observation.mean(axis=0)]),
        observation_cov=jnp.diag(jnp.append(jnp.full(8, s.noise), _MAXIMUM_NOISE) ** 2),
        observation_offset=jnp.outer(_named(params)["sunspot_effect"] * spots, jnp.ones(9)),
    )
    return pomp.kalman_filter(model, y)


@jax.jit
@jax.value_and_grad
def _loss(steps: jax.Array, y: Floats, spots: Floats) -> jax.Array:
    return jnp.sum((steps / 15) ** 2) / 2 - _filter(_CENTRE + _ERROR * steps, y, spots).loglik


def _padded(y: Floats, spots: Floats) -> tuple[Floats, Floats]:
    """With days unseen after the last, so that one more day of data needs no compiling."""
    spare = (0, -len(y) % 1024)
    return np.pad(y, [spare, (0, 0)], constant_values=np.nan), np.pad(spots, spare)


def _jump_size(shocks: Floats) -> Floats:
    """The size at which exponential jumps give the shocks their skewness."""
    # As if 1,000 more shocks had the usual skewness, which is all that daily-only data have.
    second, third = (np.sum(shocks**n) + 1000 * usual for n, usual in ((2, 1), (3, 0.15)))
    skewness = third / second**1.5 * np.sqrt(len(shocks) + 1000)
    return np.asarray(np.cbrt(np.clip(skewness, 0, 2) / (6 * JUMP_CHANCE)))


def _activity(history: pd.DataFrame) -> Floats:
    """The eight values of each day and, only where all are missing, their mean by the maximum."""
    slots = to_activity(history[SLOTS])
    mean = to_activity(history["kp_max"]) - _MAXIMUM_EXCESS
    return np.column_stack([slots, np.where(np.isnan(slots).all(axis=1), mean, np.nan)])


def _inputs(season: Floats, history: pd.DataFrame) -> tuple[Floats, Floats]:
    usual = seasonal(season, pd.DatetimeIndex(history.index))
    y = _activity(history) - np.column_stack([usual, usual.mean(axis=1)])
    return y, recent(spottedness(history), 81)


def _waves(dates: pd.DatetimeIndex) -> Floats:
    angle = 2 * np.pi * dates.day_of_year.to_numpy()[:, None] / 365.25 * [1, 2]
    return np.column_stack([np.ones(len(dates)), np.cos(angle), np.sin(angle)])


def _fit_season(history: pd.DataFrame) -> Floats:
    activity = _activity(history)
    slots = np.where(np.isnan(activity[:, :8]), activity[:, 8:], activity[:, :8])
    whole = ~np.isnan(slots).any(axis=1)
    waves = _waves(pd.DatetimeIndex(history.index))[whole]
    # A year or two cannot tell the season from the drifting level, so the waves are shrunk.
    return np.linalg.solve(waves.T @ waves + np.diag([0, *[400] * 4]), waves.T @ slots[whole])
