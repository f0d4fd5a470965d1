"""The state-space model, by its Kalman likelihood."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.optimize import minimize

from maunder import pomp
from maunder.errors import FitError
from maunder.kp._forecasting.history import Floats
from maunder.kp._forecasting.state_space import (
    DISTURBANCE,
    JUMP_CHANCE,
    PRIOR,
    StateSpace,
    activity_of,
    inputs,
    matrices,
    named,
    system,
    waves,
)

_CENTRE, _ERROR = np.array(list(PRIOR.values())).T
# One solar cycle pins these down well enough, and the fit's time grows with the days.
FITTED_DAYS = 4018


def fit(history: pd.DataFrame) -> StateSpace:
    """Maximise the Kalman likelihood times a weak prior."""
    season = _fit_season(history)
    y, spots = _padded(*(part[-FITTED_DAYS:] for part in inputs(season, history)))
    with jax.enable_x64(True):
        found = minimize(_loss, 0 * _CENTRE, (y, spots), "BFGS", jac=True, options=dict(gtol=0.3))
        if not np.isfinite(found.fun):
            raise FitError("the Kp state-space model has no finite likelihood on these data")
        params = _CENTRE + _ERROR * found.x
        run, shock_effect = jax.device_get(_filter(params, y, spots)), system(params).shock_effect
    # The filter's estimates of each day's eight shocks.
    shocks = np.linalg.solve(shock_effect, (run.mean - run.predicted_mean)[:, DISTURBANCE].T).T
    return StateSpace(params, season, _jump_size(shocks[~np.isnan(y[:, :8])]))


@jax.jit
def _filter(params: Floats, y: Floats, spots: Floats) -> pomp.KalmanFilterResult:
    offset = jnp.outer(named(params)["sunspot_effect"] * spots, jnp.ones(9))
    model = pomp.LinearGaussian(**matrices(params), observation_offset=offset)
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


def _fit_season(history: pd.DataFrame) -> Floats:
    activity = activity_of(history)
    slots = np.where(np.isnan(activity[:, :8]), activity[:, 8:], activity[:, :8])
    whole = ~np.isnan(slots).any(axis=1)
    design = waves(pd.DatetimeIndex(history.index))[whole]
    # A year or two cannot tell the season from the drifting level, so the waves are shrunk.
    return np.linalg.solve(design.T @ design + np.diag([0, *[400] * 4]), design.T @ slots[whole])
