"""The forecast of the coming hours and days."""

from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder.data import first_day, last_day, moment
from maunder.errors import InputError
from maunder.kp._forecasting import paths
from maunder.kp._forecasting.cues import DAYS
from maunder.kp._forecasting.evidence import Evidence
from maunder.kp._forecasting.forecaster import for_forecast
from maunder.kp._forecasting.history import DAY, Floats, is_three_hourly
from maunder.kp._forecasting.near_days import SHOWN_SLOTS, near_days
from maunder.kp._forecasting.official import Official
from maunder.kp._scale import KP_VALUES, ROTATION, STORM, STORM_LEVELS
from maunder.kp._tables import TIME
from maunder.notes import Note, to_attrs

MAX_DAYS = 60
MAX_DRAWS = 20_000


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
    """Forecast Kp from any moment: each coming three-hour interval, and each day's maximum.

    Args:
        frame: A table from `data.daily(**FORECAST_DATA)`. Only the intervals of Kp and hours of
            wind that have ended by `as_of` are used. If they end earlier, the state is carried
            across the gap.
        as_of: The moment, by default now. A date alone means the end of that day.
        days: How many UTC days, from the one that the moment lies in.
        official: NOAA's 3-day forecast, from `data.read_official` or `data.current_official`.
        draws: How many joint paths to keep.
        seed: Of the paths. Of the chances, it moves only `p_storm_by`.
        progress: Whether to show progress bars.

    Returns:
        A tree of four groups. `slots` describes the next 24 intervals, from the one in progress.
        `days` describes each day's maximum, given its hours so far. `posterior_predictive` holds
        the paths over those whole days, by the start of each interval. `observed_data` holds the
        last rotation's daily maxima, and the last two days' intervals. Times are UTC.

    Examples:
        >>> result = kp.forecast(data.daily(**kp.FORECAST_DATA), as_of="2024-05-10T21:00")
        >>> kp.storm_chance(result, "2024-05-11", "2024-05-12", level="G3")
    """
    for name, value, most in (("days", days, MAX_DAYS), ("draws", draws, MAX_DRAWS)):
        if not 1 <= value <= most:
            raise InputError(f"{name} must be from 1 to {most}, not {value}")
    known = Evidence.at(frame, moment(as_of))
    dates = pd.date_range(known.history.index[-1], periods=max(days, DAYS))
    times = pd.date_range(dates[0], periods=8 * len(dates), freq="3h")
    noaa = None if official is None else Official.at(official, known)

    model, fitted_to = for_forecast(known.whole_days, known.wind, progress=progress)
    known = known.with_usable_wind(model.intervals.wind_days)
    daily = model.daily.following(known.history)
    near = near_days(daily, model.intervals, known.history, known.wind, known.origin())
    (slots,), (first_days,) = (noaa.blended(near, known) if noaa else near).agreed()
    leads = known.age + 1 + np.arange(len(dates))
    pmf = daily.pmf(np.full(len(dates), len(known.whole_days) - 1), leads)
    pmf[:DAYS] = first_days

    eve = daily.predictors.state[-2], daily.predictors.cov(-2)
    activity = paths.simulate(seed, model.daily.state_space, *eve, dates[:days], draws)
    kp = paths.agreeing(paths.given(activity, times[:8].isin(known.kp.index)), slots, pmf[:days])

    shown = known.now.hour // 3 + np.arange(SHOWN_SLOTS)
    coords = dict(chain=[0], draw=np.arange(draws), time=times[: 8 * days].tz_localize(None))
    groups = dict(
        slots=_describe(
            slots.reshape(8 * DAYS, -1)[shown], "start", times[shown], noaa and noaa.slots
        ),
        days=_describe(pmf[:days], "date", dates[:days], noaa and noaa.days["kp"], kp),
        posterior_predictive=xr.Dataset({"kp": ([*coords], kp.reshape(1, draws, -1))}, coords),
        observed_data=_observed(known),
    )
    result = xr.DataTree.from_dict(groups)
    result.attrs = _facts(known) | dict(fitted_to=str(fitted_to.date()), seed=seed)
    hint = " `maunder data update` fetches a newer record." if known.age and as_of is None else ""
    age = Note("data_age", describe_age(result) + hint, days=known.age)
    result.attrs |= to_attrs([*known.notes, *([noaa.note()] if noaa else []), age])
    return result


def _facts(known: Evidence) -> dict:
    return dict(
        origin=f"{known.now:{TIME}}",
        as_of=str(known.history.index[-2].date()),
        last_datum=str(known.whole_days.index[-1].date()),
        data_age_days=known.age,
        kp_to=f"{known.kp_to:{TIME}}",
        wind_to=f"{known.wind_to:{TIME}}" if known.wind_to else "",
        cadence="3-hourly" if is_three_hourly(known.whole_days) else "daily",
    )


def _observed(known: Evidence) -> xr.Dataset:
    lately = dict(
        kp_max=known.whole_days["kp_max"].tail(ROTATION).rename_axis("date"),
        kp=known.kp[known.kp.index >= known.now - 2 * DAY].rename_axis("time"),
    )
    return xr.Dataset({name: values.tz_localize(None) for name, values in lately.items()})


def storm_chance(
    result: xr.DataTree, start: str | date, end: str | date, level: str = "G1"
) -> float:
    """The chance that Kp reaches a storm level at least once in a span of days.

    Args:
        result: From `forecast`.
        start: The first day.
        end: The last day.
        level: From `"G1"` to `"G5"`.

    Returns:
        A probability.
    """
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
    """Say how old a forecast's data are, and what that does to it.

    Args:
        result: From `forecast`.

    Returns:
        A sentence or two.
    """
    age, last = int(result.attrs["data_age_days"]), result.attrs["last_datum"]
    kp_to, wind_to = (
        result.attrs.get(name, "").replace("T", " ").replace("Z", " UTC")
        for name in ("kp_to", "wind_to")
    )
    if wind_to:
        return f"Kp is known up to {kp_to}, and the solar wind that reaches Earth up to {wind_to}."
    if kp_to and "00:00" not in kp_to and age <= 1:
        return f"Kp is known up to {kp_to}. The data hold no recent solar wind."
    if age == 0:
        return f"The data run to {last}, the day before the forecast starts."
    ending = f"The data end on {last}, {age + 1:,} days before the forecast starts"
    if age < ROTATION:
        return f"{ending}, so it knows nothing of any storm since."
    unaided = "without NOAA's help " if result["days"]["official"].notnull().any() else ""
    return f"{ending}, so {unaided}it gives little more than the usual odds for the time of year."


def _describe(
    pmf: Floats,
    axis: str,
    starts: pd.DatetimeIndex,
    official: pd.Series | None,
    kp: Floats | None = None,
) -> xr.Dataset:
    """Of intervals; or of days, whose paths of `kp` give the chance of a storm by each."""
    tails = [pmf[:, start:].sum(axis=1) for start in STORM_LEVELS.values()]
    columns = dict(mean=pmf @ KP_VALUES)
    for percent in (5, 25, 50, 75, 95):
        columns[f"q{percent:02}"] = KP_VALUES[np.sum(pmf.cumsum(axis=1) < percent / 100, axis=1)]
    p_level = np.column_stack(tails).clip(0, 1)
    columns["p_storm"] = p_level[:, 0]
    if kp is not None:
        columns["p_storm_by"] = _chance_by(kp.max(axis=-1) >= STORM / 3, p_level[:, 0])
    columns["official"] = pd.Series(official, starts, float).to_numpy()
    by_two = dict(pmf=((axis, "kp"), pmf), p_level=((axis, "level"), p_level))
    coords = {axis: starts.tz_localize(None), "kp": KP_VALUES, "level": list(STORM_LEVELS)}
    return xr.Dataset({name: (axis, values) for name, values in columns.items()} | by_two, coords)


def _chance_by(happened: np.ndarray, daily: Floats) -> Floats:
    """The chance of an event by the end of each day, from paths and each day's exact chance.

    The paths say only what share of a day's events are the first, so that the first day is exact
    and a chance too small for any path to show still counts.
    """
    first = happened & (happened.cumsum(axis=1) == 1)
    events = happened.sum(axis=0)
    share = np.where(events > 0, first.sum(axis=0) / np.maximum(events, 1), 1)
    return np.clip(np.cumsum(daily * share), np.maximum.accumulate(daily), 1)
