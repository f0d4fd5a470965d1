"""The forecast of the coming days."""

from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder.data import first_day, last_day
from maunder.errors import InputError
from maunder.kp._forecasting import paths
from maunder.kp._forecasting.forecaster import Distributions, fitted
from maunder.kp._forecasting.history import AMPLE_DAYS, DAY, SLOTS, Floats, known_by, lengthened
from maunder.kp._forecasting.official import blend, daily_maxima
from maunder.kp._forecasting.predictors import Predictors
from maunder.kp._scale import KP_VALUES, ROTATION, STORM, STORM_LEVELS
from maunder.notes import Note, to_attrs

MAX_DAYS = 60
MAX_DRAWS = 20_000
MAX_GAP_YEARS = 100


def forecast(
    frame: pd.DataFrame,
    *,
    as_of: str | date | None = None,
    days: int = 7,
    official: pd.Series | None = None,
    draws: int = 2000,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast Kp on the `days` UTC days after `as_of`, by default from today.

    Nothing in `frame`, a table from `data.daily`, is used after `as_of`. If the data end earlier,
    the state is carried across the gap. `official` is NOAA's 3-day forecast, from
    `data.read_official`.

    The result has three groups, with times in UTC. `days` describes each day's maximum; `seed`
    moves only its `p_storm_by`. `posterior_predictive` holds `draws` joint paths of Kp, at the
    start of each three hours. `observed_data` holds the maxima of the last rotation in the data.
    """
    now = pd.Timestamp.now("UTC") if as_of is None else last_day(as_of) + DAY
    origin = now.floor("D") - DAY
    for name, value, most in (("days", days, MAX_DAYS), ("draws", draws, MAX_DRAWS)):
        if not 1 <= value <= most:
            raise InputError(f"{name} must be from 1 to {most}, not {value}")
    frame = lengthened(frame, origin)
    history = known_by(frame, origin)
    last = history.index[-1]
    age = (origin - last).days
    if age > 365 * MAX_GAP_YEARS:
        raise InputError(f"{origin.date()} is over {MAX_GAP_YEARS} years after the data's end")
    dates = pd.date_range(origin + DAY, periods=days)
    noaa = None if official is None else daily_maxima(official, dates, now)

    training = _training_days(history)
    model = fitted(training, progress=progress)
    to_origin = history.reindex(pd.date_range(history.index[0], origin))
    predictors = Predictors(model.state_space, to_origin)
    leads = age + np.arange(1, days + 1)
    daily = Distributions(model.daily_maximum, predictors)
    pmf = daily.pmf(np.full(days, len(history) - 1), leads)
    noaa_kp, notes = pd.Series(np.nan, dates), list(frame.attrs.get("notes", []))
    if official is not None and noaa is not None:
        rows = dates.get_indexer(noaa.index)
        pmf[rows] = blend(pmf[rows], leads[rows], noaa, origin)
        noaa_kp.iloc[rows] = noaa["kp"]
        issued, (start, end) = official.attrs["issued"], noaa.index[[0, -1]].date
        text = f"NOAA's forecast of {issued:%Y-%m-%d %H:%M} UTC is taken in from {start} to {end}."
        notes.append(Note("official", text, issued=issued, start=start, end=end))
    state = predictors.state[-1], predictors.cov[-1]
    kp = paths.with_maxima(paths.simulate(seed, model.state_space, *state, dates, draws), pmf)

    times = pd.date_range(dates[0].tz_localize(None), periods=8 * days, freq="3h")
    coords = dict(chain=[0], draw=np.arange(draws), time=times)
    lately = history[["kp_max"]].tail(ROTATION).tz_localize(None).rename_axis("date")
    drawn = xr.Dataset({"kp": ([*coords], kp.reshape(1, draws, -1))}, coords)
    groups = dict(days=_describe_days(pmf, kp, noaa_kp), posterior_predictive=drawn)
    result = xr.DataTree.from_dict(groups | dict(observed_data=lately.to_xarray()))
    result.attrs = dict(
        as_of=str(origin.date()),
        last_datum=str(last.date()),
        data_age_days=age,
        fitted_to=str(training.index[-1].date()),
        cadence="3-hourly" if history[SLOTS].iloc[-1].notna().any() else "daily",
        seed=seed,
    )
    hint = " `maunder data update` fetches a newer record." if age and as_of is None else ""
    result.attrs |= to_attrs([*notes, Note("data_age", describe_age(result) + hint, days=age)])
    return result


def storm_chance(
    result: xr.DataTree, start: str | date, end: str | date, level: str = "G1"
) -> float:
    """The chance that Kp reaches a storm level at least once from day `start` to day `end`."""
    if level not in STORM_LEVELS:
        raise InputError(f"level must be one of {', '.join(STORM_LEVELS)}, not {level!r}")
    first, last = first_day(start).tz_localize(None), last_day(end).tz_localize(None)
    dates = result["days"].dataset.indexes["date"]
    if not dates[0] <= first <= last <= dates[-1]:
        raise InputError(
            f"{first.date()} to {last.date()} is not a span within the forecast, "
            f"which runs from {dates[0].date()} to {dates[-1].date()}"
        )
    kp = result["posterior_predictive"]["kp"].sel(time=slice(first, last + DAY * 7 / 8))
    daily = result["days"]["p_level"].sel(level=level, date=slice(first, last))
    reached = 3 * kp.to_numpy()[0].reshape(-1, len(daily), 8).max(axis=-1)
    return float(_chance_by(reached > STORM_LEVELS[level] - 0.5, daily.to_numpy())[-1])


def describe_age(result: xr.DataTree) -> str:
    """A sentence on how old a forecast's data are, and what that does to it."""
    age, last = int(result.attrs["data_age_days"]), result.attrs["last_datum"]
    if age == 0:
        return f"The data run to {last}, the day before the forecast starts."
    ending = f"The data end on {last}, {age + 1:,} days before the forecast starts"
    if age < ROTATION:
        return f"{ending}, so it knows nothing of any storm since."
    unaided = "without NOAA's help " if result["days"]["official"].notnull().any() else ""
    return f"{ending}, so {unaided}it gives little more than the usual odds for the time of year."


def _training_days(history: pd.DataFrame) -> pd.DataFrame:
    """Whole years where they are ample, so that one fit serves for a year."""
    whole_years = history[history.index.year < (history.index[-1] + DAY).year]
    if whole_years["kp_max"].count() < AMPLE_DAYS:
        return history
    return known_by(whole_years, whole_years.index[-1])


def _describe_days(pmf: Floats, kp: Floats, official: pd.Series) -> xr.Dataset:
    p_level = np.column_stack([pmf[:, start:].sum(axis=1) for start in STORM_LEVELS.values()])
    quantiles = {
        f"q{percent:02}": ("date", KP_VALUES[np.sum(pmf.cumsum(axis=1) < percent / 100, axis=1)])
        for percent in (5, 25, 50, 75, 95)
    }
    return xr.Dataset(
        dict(
            pmf=(("date", "kp"), pmf),
            mean=("date", pmf @ KP_VALUES),
            **quantiles,
            p_storm=("date", p_level[:, 0]),
            p_level=(("date", "level"), p_level),
            p_storm_by=("date", _chance_by(kp.max(axis=-1) >= STORM / 3, p_level[:, 0])),
            official=("date", official.to_numpy()),
        ),
        coords=dict(date=official.index.tz_localize(None), kp=KP_VALUES, level=list(STORM_LEVELS)),
    )


def _chance_by(happened: np.ndarray, daily: Floats) -> Floats:
    """The chance of an event by the end of each day, from paths and each day's exact chance.

    The paths say only what share of a day's events are the first, so that the first day is exact
    and a chance too small for any path to show still counts.
    """
    first = happened & (happened.cumsum(axis=1) == 1)
    events = happened.sum(axis=0)
    share = np.where(events > 0, first.sum(axis=0) / np.maximum(events, 1), 1)
    return np.clip(np.cumsum(daily * share), np.maximum.accumulate(daily), 1)
