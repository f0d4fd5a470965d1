"""Forecasts of past 3-hour intervals, scored beside the baselines."""

from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder.errors import InputError
from maunder.kp._forecasting.cues import Origins, cues_at
from maunder.kp._forecasting.daily_maximum import Distributions
from maunder.kp._forecasting.forecaster import fitted, fitted_intervals
from maunder.kp._forecasting.history import SLOTS, Days, Floats
from maunder.kp._forecasting.intervals import Intervals, scaling, standardised
from maunder.kp._forecasting.near_days import SHOWN_SLOTS, near_days
from maunder.kp._forecasting.verification import (
    BLOCK,
    Period,
    errors_of,
    reliability_of,
    score_table,
)
from maunder.kp._scale import KP_VALUES, STORM_LEVELS
from maunder.notes import to_attrs
from maunder.progress import bar

_LEADS = np.arange(SHOWN_SLOTS)
_RIDGE_DAYS = 4018  # a solar cycle
_AT_ONCE = 4000  # origins


def hindcast_slots(
    frame: pd.DataFrame,
    *,
    train_end: str | date,
    start: str | date,
    end: str | date,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast the next 24 intervals from every 3-hour boundary of some past days, and score that.

    An origin sees the Kp intervals and the hours of wind that have ended by it. It is scored if all
    its intervals were observed.

    Args:
        frame: A table from `data.daily`.
        train_end: The last day that may be fitted.
        start: The first day of origins.
        end: The last.
        seed: Of the scores' bootstrap intervals.
        progress: Whether to show progress bars.

    Returns:
        A tree like that of `hindcast`, but by `origin` and by `lead`, the hours to the end of the
        target interval. `reliability` is for G1 and G3.
    """
    period = Period.of(frame, train_end, start, end, reach=3)
    history, wind, training = period.history, period.wind, period.training()
    daily = fitted(training, progress=progress).following(history)
    model = fitted_intervals(training, wind, progress=progress)
    origins = np.arange(8 * period.rows[0], 8 * period.rows[-1] + 8)
    kp = np.append(history[SLOTS].to_numpy(), np.full(SHOWN_SLOTS, np.nan))
    observed = np.rint(3 * kp[origins + _LEADS[:, None]])
    if not (seen := ~np.isnan(observed).any(axis=0)).any():
        raise InputError("the data have no three days of 3-hourly Kp from start to end")

    pmf = np.empty((SHOWN_SLOTS, len(origins), len(KP_VALUES)))
    with bar("Hindcasts" if progress else None, len(origins)) as shown:
        for rows in np.array_split(np.arange(len(origins)), len(origins) // _AT_ONCE + 1):
            at = Origins.on_boundaries(origins[rows])
            pmf[:, rows] = coming_slots(daily, model, history, wind, at)
            shown.update(len(rows))

    scored, outcomes = origins[seen], observed[:, seen]
    ours = pmf if seen.all() else pmf[:, seen]
    usual = np.broadcast_to(_trailing_year(kp)[scored - 1], ours.shape)
    points = dict(
        persistence=pd.Series(kp).ffill().to_numpy()[scored - 1],
        regression=regression(daily, history, wind, len(training), scored),
    )
    errors = {
        "maunder": errors_of(ours @ KP_VALUES, ours, outcomes),
        "climatology": errors_of(usual @ KP_VALUES, usual, outcomes),
    }
    for name, point in points.items():  # which have no distribution to score
        errors[name] = np.array(np.broadcast_arrays(np.nan, np.nan, (point - outcomes / 3) ** 2))
    days = np.arange(0, len(scored), 8)
    by_day = {n: np.add.reduceat(e, days, -1) * len(days) / len(scored) for n, e in errors.items()}
    levels = pd.Index(["G1", "G3"], name="level")
    tables = [reliability_of(ours, outcomes, STORM_LEVELS[g], 8 * BLOCK) for g in levels]

    times = history.index[0].tz_localize(None) + pd.to_timedelta(3 * origins, unit="h")
    forecasts = xr.Dataset(
        dict(pmf=(("lead", "origin", "kp"), pmf), observed=(("lead", "origin"), observed / 3)),
        coords=dict(origin=times, kp=KP_VALUES),
    )
    groups = dict(
        forecasts=forecasts, scores=score_table(by_day, seed), reliability=xr.concat(tables, levels)
    )
    result = xr.DataTree.from_dict(
        {name: group.assign_coords(lead=3 * _LEADS + 3) for name, group in groups.items()}
    )
    result.attrs = period.attrs() | dict(scored_origins=len(scored), lead_unit="hours", seed=seed)
    result.attrs |= to_attrs([*period.notes, *period.wind_notes(model)])
    return result


def coming_slots(
    daily: Distributions, model: Intervals, history: pd.DataFrame, wind: pd.DataFrame, at: Origins
) -> Floats:
    """The pmfs by lead and origin."""
    slots = near_days(daily, model, history, wind, at).agreed()[0]
    slots = slots.reshape(len(slots), -1, len(KP_VALUES))
    return slots[np.arange(len(slots)), at.interval % 8 + _LEADS[:, None]]


def _trailing_year(kp: Floats) -> Floats:
    hits = pd.DataFrame(np.rint(3 * kp)[:, None] == np.arange(len(KP_VALUES)))[~np.isnan(kp)]
    return hits.rolling(8 * 365, min_periods=1).mean().reindex(range(len(kp))).ffill().to_numpy()


def regression(
    daily: Distributions, history: pd.DataFrame, wind: pd.DataFrame, trained: int, origins: Days
) -> Floats:
    """A ridge regression for each lead, on all that the networks are given."""
    kp = history[SLOTS].to_numpy().ravel()
    past = np.arange(8 * max(trained - _RIDGE_DAYS, 30), 8 * trained - SHOWN_SLOTS + 1)
    outcomes = kp[past[:, None] + _LEADS]
    if not (whole := ~np.isnan(outcomes).any(axis=1)).any():
        return np.full((SHOWN_SLOTS, len(origins)), np.nan)
    known, wanted = (
        cues_at(daily, history, wind, Origins.on_boundaries(rows)).values
        for rows in (past[whole], origins)
    )
    known, wanted = (standardised(*scaling(known), values) for values in (known, wanted))
    mean = outcomes[whole].mean(axis=0)
    precision = known.T @ known + 300 * np.eye(known.shape[1])
    return (mean + wanted @ np.linalg.solve(precision, known.T @ (outcomes[whole] - mean))).T
