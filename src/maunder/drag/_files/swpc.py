"""NOAA's 27-day outlook, its 45-day forecast, and its prediction of the solar cycle."""

import re

import pandas as pd

from maunder.data._grid import Grid
from maunder.data.smoothing import HALF_WINDOW
from maunder.drag._files import tables
from maunder.drag._files.issued import issued
from maunder.drag._indices import DAY
from maunder.errors import InputError

CYCLE_FLUX = "predicted_f10.7"
_OUTLOOK_DAY = re.compile(r"\s*(\d{4})\s+([a-z]{3})\s+(\d\d?)\s", re.I)
_OUTLOOK_ROW = re.compile(rf"{_OUTLOOK_DAY.pattern}\s*(\d+)\s+(\d+)\s+\d\s*", re.I)
_HEADING = re.compile(r"^[ \t]*45-DAY\s+(AP|F10\.7\s+CM\s+FLUX)\s+FORECAST", re.I | re.M)
_PAIR = re.compile(r"\b(\d\d[a-z]{3}\d\d)\s+(\d+)\b", re.I)


def read(lines: list[str]) -> pd.DataFrame | None:
    text = "\n".join(lines)
    try:
        if any(map(_OUTLOOK_ROW.fullmatch, lines)):
            return _outlook(lines)
        if len(parts := _HEADING.split(text)) > 1:
            return _forty_five_days(parts[1::2], parts[2::2])
    except InputError:
        raise
    except ValueError as error:
        reason = str(error).split(". ")[0]
        raise InputError(f"it is laid out as NOAA's forecast, but is damaged: {reason}") from None
    return None


def _outlook(lines: list[str]) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(lines, start=1):
        if row := _OUTLOOK_ROW.fullmatch(line):
            rows.append(row.groups())
        elif _OUTLOOK_DAY.match(line):
            raise InputError(f"line {number} is not a date with whole numbers of flux, Ap and Kp")
    dates = pd.to_datetime([" ".join(row[:3]) for row in rows], format="%Y %b %d")
    *_, flux, ap = zip(*rows, strict=True)
    values = {"flux": {"mean": flux}, "ap": {"mean": ap}}
    return issued("day", dates.min() - DAY, dates, values).assign(product="SWPC 27-day")


def _forty_five_days(headings: list[str], bodies: list[str]) -> pd.DataFrame:
    parts = []
    for heading, body in zip(headings, bodies, strict=True):
        days, values = zip(*_PAIR.findall(body), strict=True)
        dates, name = pd.to_datetime(days, format="%d%b%y"), "ap" if len(heading) == 2 else "flux"
        parts.append(issued("day", dates.min() - DAY, dates, {name: {"mean": values}}))
    return pd.concat(parts).assign(product="SWPC 45-day")


def cycle(table: Grid) -> pd.DataFrame:
    """Its range is not a pair of percentiles, and is left out."""
    (months,) = tables.dates(table, "time-tag")
    origin = months.min() + pd.DateOffset(months=HALF_WINDOW - 1)
    values = {"flux": {"mean": tables.numbers(table, CYCLE_FLUX)}}
    return issued("month", origin, months, values).assign(product="SWPC cycle")
