"""NOAA's two 3-day text products, which share a table of forecast 3-hourly Kp."""

import re

import numpy as np
import pandas as pd

from maunder.data._grid import Grid
from maunder.data._spelling import MONTH_NUMBERS
from maunder.data._values import STORM_LEVEL, exact_kp, kp_number
from maunder.errors import InputError

_ISSUED = re.compile(r"issued:? +(\d{4}) +([a-z]{3}) +(\d\d?) +(\d\d):?(\d\d)", re.IGNORECASE)
_HEADS = re.compile(r"\W*" + r"([a-z]{3})\W+(\d\d?)\W*" * 3, re.IGNORECASE)
_ROW = re.compile(r"\W*(\d\d)-\d\d\s?UTC?(.*)", re.IGNORECASE)


def is_official(lines: list[str]) -> bool:
    return any(_HEADS.fullmatch(line) for line in lines[:200]) and any(map(_ROW.match, lines[:200]))


def official(lines: list[str]) -> pd.Series:
    """Forecast Kp by the start of each interval, with the time of issue in attrs["issued"]."""
    if not is_official(lines):
        raise InputError("this is not one of NOAA's 3-day text forecasts: it has no table of Kp")
    issued = _issued(lines)
    rows = [(place, row) for place, line in enumerate(lines, 1) if (row := _ROW.match(line))]
    for interval, (place, row) in enumerate(rows):
        if int(row[1]) != 3 * interval:
            raise InputError(f"line {place}: the intervals are not 00-03UT to 21-00UT, once each")
    if len(rows) != 8:
        raise InputError(f"line {rows[-1][0]}: the table of Kp stops before 21-00UT")
    cells = [re.findall(r"[^\s;|]+", STORM_LEVEL.sub(" ", row[2])) for _, row in rows]
    for (place, _), three in zip(rows, cells, strict=True):
        if len(three) != 3:
            raise InputError(f"line {place}: {len(three)} values of Kp where 3 belong")
    grid = Grid([""] * 3, np.array(cells, dtype=object), np.array([place for place, _ in rows]))
    # A file cut inside its last number would otherwise give 1 for 1.67.
    decimals = np.array([[len(cell) > 2 for cell in three] for three in cells])
    grid.refuse(decimals[:-1].all() & ~decimals[:, 2], 2, "is cut short")
    days = [exact_kp(grid, day, grid.parse(day, kp_number)) for day in range(3)]
    for day, values in enumerate(days):
        grid.refuse(np.isnan(values), day, "is not a forecast of Kp")
    times = pd.date_range(_first_day(lines, rows[0][0], issued), periods=24, freq="3h", name="time")
    forecast = pd.Series(np.concatenate(days), times, name="kp")
    forecast.attrs["issued"] = issued
    return forecast


def _issued(lines: list[str]) -> pd.Timestamp:
    for place, line in enumerate(lines, 1):
        if match := _ISSUED.search(" ".join(line.split())):
            year, day, hour, minute = (int(match[group]) for group in (1, 3, 4, 5))
            try:
                month = MONTH_NUMBERS[match[2].lower()]
                return pd.Timestamp(year, month, day, hour, minute, tz="UTC")
            except (KeyError, ValueError):
                raise InputError(f"line {place}: the time of issue is not a date") from None
    raise InputError("the ':Issued:' line is missing, and nothing else gives the year")


def _first_day(lines: list[str], first_row: int, issued: pd.Timestamp) -> pd.Timestamp:
    """The column heads have no year, so they are matched to the days around the issue."""
    place = first_row - 1
    while place > 1 and not lines[place - 1].strip():
        place -= 1
    heads = _HEADS.fullmatch(lines[place - 1])
    words = heads.groups() if heads else ()
    named = [
        (MONTH_NUMBERS.get(m.lower()), int(d)) for m, d in zip(words[::2], words[1::2], strict=True)
    ]
    for lead in (0, 1):
        days = pd.date_range(issued.normalize() + pd.Timedelta(days=lead), periods=3)
        if named == [(day.month, day.day) for day in days]:
            return days[0]
    raise InputError(
        f"line {place}: these are not the three days from the issue on {issued.date()}"
    )
