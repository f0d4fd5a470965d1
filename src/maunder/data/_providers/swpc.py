"""NOAA SWPC's JSON products, and its two 3-day text products, which share a table of Kp."""

import re

import numpy as np
import pandas as pd

from maunder.data._grid import Grid, Provider
from maunder.data._quantities import KP
from maunder.data._source import Source, Standing, tidy
from maunder.data._tables import kp
from maunder.data._tables.rows import PREAMBLE_LINES
from maunder.data._tables.spelling import MONTH_NUMBERS
from maunder.errors import InputError
from maunder.notes import Note

_ESTIMATES = Provider("SWPC Kp", Standing.ESTIMATE, three_hourly=True)
HEADERS = {f"timetag kp {name}": _ESTIMATES for name in ("arunning", "observed", "stationcount")}
HEADERS["timetag ssn"] = Provider("SWPC solar-cycle", Standing.COPY, unflagged=True)

_ISSUED = re.compile(r"issued:? +(\d{4}) +([a-z]{3}) +(\d\d?) +(\d\d):?(\d\d)", re.IGNORECASE)
_HEADS = re.compile(r"\W*" + r"([a-z]{3})\W+(\d\d?)\W*" * 3, re.IGNORECASE)
_ROW = re.compile(r"\W*(\d\d)-\d\d\s?UTC?(.*)", re.IGNORECASE)


def is_forecast(lines: list[str]) -> bool:
    top = lines[:PREAMBLE_LINES]
    return any(map(_HEADS.fullmatch, top)) and any(map(_ROW.match, top))


def forecast(lines: list[str]) -> pd.Series:
    """Forecast Kp by the start of each interval, with the time of issue in attrs["issued"]."""
    if not is_forecast(lines):
        raise InputError("this is not one of NOAA's 3-day text forecasts: it has no table of Kp")
    issued = _issued(lines)
    rows = {place: row for place, line in enumerate(lines, 1) if (row := _ROW.match(line))}
    cells = []
    for interval, (place, row) in enumerate(rows.items()):
        cells.append(re.findall(r"[^\s;|]+", kp.STORM_LEVEL.sub(" ", row[2])))
        if int(row[1]) != 3 * interval:
            raise InputError(f"line {place}: the intervals are not 00-03UT to 21-00UT, once each")
        if len(cells[-1]) != 3:
            raise InputError(f"line {place}: {len(cells[-1])} values of Kp where 3 belong")
    if len(rows) != 8:
        raise InputError(f"line {max(rows)}: the table of Kp stops before 21-00UT")
    grid = Grid([""] * 3, np.array(cells, dtype=object), np.array(list(rows)))
    # A file cut inside its last number would otherwise give 1 for 1.67.
    decimals = np.vectorize(len)(cells) > 2
    grid.refuse(decimals[:-1].all() & ~decimals[:, 2], 2, "is cut short")
    days = [kp.exact(grid, day, grid.numbers(day, KP, kp.kp_number)) for day in range(3)]
    for day, values in enumerate(days):
        grid.refuse(np.isnan(values), day, "is not a forecast of Kp")
    times = pd.date_range(_first_day(lines, min(rows), issued), periods=24, freq="3h", name="time")
    series = pd.Series(np.concatenate(days), times, name="kp")
    series.attrs["issued"] = issued
    return series


def forecast_source(name: str, lines: list[str]) -> Source:
    series = forecast(lines)
    days = pd.DataFrame(series.to_numpy().reshape(3, 8), series.index[::8], KP.intervals)
    frame, issued = tidy(days.assign(kp_provisional=True), "forecast"), series.attrs["issued"]
    text = f"this is a forecast, issued {issued:%Y-%m-%d %H:%M} UTC, which --official takes."
    notes = [Note("forecast", text, issued=issued)]
    return Source(name, "SWPC 3-day forecast", "forecast", Standing.ESTIMATE, frame, notes=notes)


def _issued(lines: list[str]) -> pd.Timestamp:
    for place, line in enumerate(lines, 1):
        if match := _ISSUED.search(" ".join(line.split())):
            year, day, hour, minute = map(int, match.group(1, 3, 4, 5))
            try:
                month = MONTH_NUMBERS[match[2].lower()]
                return pd.Timestamp(year, month, day, hour, minute, tz="UTC")
            except (KeyError, ValueError):
                raise InputError(f"line {place}: the time of issue is not a date") from None
    raise InputError("the ':Issued:' line is missing, and nothing else gives the year")


def _first_day(lines: list[str], first_row: int, issued: pd.Timestamp) -> pd.Timestamp:
    """The column heads have no year, so they are matched to the days around the issue."""
    place = max((n for n in range(1, first_row) if lines[n - 1].strip()), default=1)
    heads = _HEADS.fullmatch(lines[place - 1].lower())
    named = [(MONTH_NUMBERS.get(heads[i]), int(heads[i + 1])) for i in (1, 3, 5)] if heads else []
    for lead in (0, 1):
        days = pd.date_range(issued.normalize() + pd.Timedelta(days=lead), periods=3)
        if named == [(day.month, day.day) for day in days]:
            return days[0]
    raise InputError(f"line {place}: these are not the three days from the issue, {issued.date()}")
