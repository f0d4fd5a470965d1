"""From the record to the coming nights at one place."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data
from maunder._text import percent
from maunder.errors import InputError
from maunder.kp._forecasting.history import DAY, SLOTS
from maunder.kp._forecasting.outlook import MAX_DAYS, forecast
from maunder.kp.aurora import _nights
from maunder.kp.aurora._magnetic import checked_place
from maunder.kp.aurora._oval import POLAR_CAP
from maunder.kp.aurora._visibility import paths_of
from maunder.notes import Note, from_attrs, to_attrs

# The place's date may be a day ahead of UTC's, and a night ends on the day after its date.
_SPARE_DAYS = 2
_USUAL_YEARS, _USUAL_DAYS = 11, 30  # a solar cycle, and the days on either side of the date


class Prospect(NamedTuple):
    """The coming nights at a place, with the forecast behind them.

    Attributes:
        nights: The table of `outlook`.
        forecast: The result of `kp.forecast` that it came from.
    """

    nights: pd.DataFrame
    forecast: xr.DataTree


def outlook(frame: pd.DataFrame, latitude: float, longitude: float, **options: Any) -> pd.DataFrame:
    """The chance of aurora on each coming night at a place.

    Args:
        frame: A table from `data.daily(**kp.FORECAST_DATA)`.
        latitude: In degrees north.
        longitude: In degrees east.
        **options: Those of `prospect`.

    Returns:
        The table of `nights`, from the night in progress.

    Examples:
        >>> aurora.outlook(data.daily(**kp.FORECAST_DATA), 55.95, -3.19, as_of="2024-10-10T18:00")
    """
    return prospect(frame, latitude, longitude, **options).nights


def prospect(
    frame: pd.DataFrame,
    latitude: float,
    longitude: float,
    *,
    as_of: str | date | None = None,
    nights: int = 7,
    timezone: str | None = None,
    official: pd.Series | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Prospect:
    """Forecast Kp, and from it the coming nights at a place.

    Args:
        frame: A table from `data.daily(**kp.FORECAST_DATA)`.
        latitude: In degrees north.
        longitude: In degrees east.
        as_of: The moment, by default now.
        nights: How many, from the one in progress, or else the coming one.
        timezone: A name like `"Europe/Oslo"`; by default the place's own.
        official: NOAA's 3-day forecast, from `data.read_official` or `data.current_official`.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        The table of `nights`, with the `attrs` and notes of the `forecast`, and that forecast.
    """
    place = latitude, longitude = checked_place(latitude, longitude)
    if not _SPARE_DAYS < (days := nights + _SPARE_DAYS) <= MAX_DAYS:
        raise InputError(f"nights must be from 1 to {MAX_DAYS - _SPARE_DAYS}, not {nights}")
    timezone = _nights.zone_of(*place, timezone).key
    kp = forecast(frame, as_of=as_of, days=days, official=official, seed=seed, progress=progress)
    now, notes = pd.Timestamp(kp.attrs["origin"]), from_attrs(kp.attrs)
    usual = _past_paths(frame, now.floor("D"), days)
    if usual is None:
        usual = _past_paths(data.daily(), now.floor("D"), days)
    table = _nights.nights(*paths_of(kp), *place, now=now, timezone=timezone, usual=usual)[:nights]
    if abs(table.attrs["magnetic_latitude"]) > POLAR_CAP:
        text = (
            "This is inside the polar cap. Only the oval counts here, and not the cap's own arcs."
        )
        notes.append(Note("polar_cap", text))
    table.attrs = kp.attrs | table.attrs | dict(lat=latitude, lon=longitude) | to_attrs(notes)
    return Prospect(table, kp)


def describe(table: pd.DataFrame) -> str:
    """Put the first night in words.

    Args:
        table: From `outlook`.

    Returns:
        A few sentences on its chance, its best hours and the Moon.
    """
    night, lat, lon = table.iloc[0], table.attrs["lat"], table.attrs["lon"]
    where = f"{abs(lat):g} {'NS'[lat < 0]}, {abs(lon):g} {'EW'[lon < 0]}"
    when = f"the night of {night.name:%A} {night.name.day} {night.name:%B %Y}"
    if not night["hours"]:
        return f"At {where} the sky stays too light for aurora on {when}."
    chance = percent(night["p_horizon"])
    text = f"At {where} the chance of aurora on {when} is {chance} if the sky is clear"
    text += "." if pd.isna(night["p_usual"]) else f", against {percent(night['p_usual'])} usually."
    if pd.notna(night["best_start"]):
        text += f" Look from {night['best_start']:%H:%M} to {night['best_end']:%H:%M}."
    up = {0: "stays down", 1: "is up throughout"}.get(night["moon_up"], "is up for part of it")
    return f"{text} The Moon is {night['moon_lit']:.0%} lit, and {up}."


def _past_paths(frame: pd.DataFrame, today: pd.Timestamp, days: int) -> np.ndarray | None:
    """Real runs of so many days, from this time of year in the last solar cycle known."""
    kp = (
        frame.reindex(columns=SLOTS)
        .loc[: today - DAY]
        .dropna()
        .tail(365 * _USUAL_YEARS)
        .asfreq("D")
    )
    apart = abs((kp.index.day_of_year - today.day_of_year + 182) % 365 - 182)
    firsts = np.flatnonzero((apart <= _USUAL_DAYS)[: max(len(kp) - days + 1, 0)])
    paths = kp.to_numpy()[firsts[:, None] + np.arange(days)].reshape(len(firsts), 8 * days)
    paths = paths[~np.isnan(paths).any(axis=1)]
    # A few years would show only one phase of the cycle.
    return paths if len(paths) > _USUAL_YEARS * _USUAL_DAYS else None
