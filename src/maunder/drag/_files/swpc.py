"""NOAA's 27-day outlook, its 45-day forecast, and its prediction of the solar cycle."""

import json
import re

import pandas as pd

from maunder.data.smoothing import HALF_WINDOW
from maunder.drag._files.issued import issued
from maunder.drag._indices import DAY
from maunder.errors import InputError

_OUTLOOK_ROW = re.compile(
    r"^\s*(\d{4})\s+([a-z]{3})\s+(\d\d?)\s+(\d+)\s+(\d+)\s+\d\s*$", re.I | re.M
)
_HEADING = re.compile(r"^\s*45-DAY\s+(AP|F10\.7\s+CM\s+FLUX)\s+FORECAST", re.I | re.M)
_PAIR = re.compile(r"\b(\d\d[a-z]{3}\d\d)\s+(\d+)\b", re.I)


def read(lines: list[str]) -> pd.DataFrame | None:
    text = "\n".join(line for line in lines if line.strip())
    try:
        if rows := _OUTLOOK_ROW.findall(text):
            return _outlook(rows)
        if len(parts := _HEADING.split(text)) > 1:
            return _forty_five_days(parts[1::2], parts[2::2])
        if '"predicted_f10.7"' in text:
            return _cycle(pd.DataFrame(json.loads(text)))
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        reason = str(error).split(". ")[0]
        raise InputError(f"it is laid out as NOAA's forecast, but is damaged: {reason}") from None
    return None


def _outlook(rows: list[tuple[str, ...]]) -> pd.DataFrame:
    dates = pd.to_datetime([" ".join(row[:3]) for row in rows], format="%Y %b %d")
    *_, flux, ap = zip(*rows, strict=True)
    values = {"flux": {"mean": flux}, "ap": {"mean": ap}}
    return issued("day", dates.min() - DAY, dates, values).assign(product="SWPC 27-day")


def _forty_five_days(headings: list[str], bodies: list[str]) -> pd.DataFrame:
    tables = []
    for heading, body in zip(headings, bodies, strict=True):
        days, values = zip(*_PAIR.findall(body), strict=True)
        dates, name = pd.to_datetime(days, format="%d%b%y"), "ap" if len(heading) == 2 else "flux"
        tables.append(issued("day", dates.min() - DAY, dates, {name: {"mean": values}}))
    return pd.concat(tables).assign(product="SWPC 45-day")


def _cycle(table: pd.DataFrame) -> pd.DataFrame:
    """Its range is not a pair of percentiles, and is left out."""
    months = pd.to_datetime(table["time-tag"], format="%Y-%m")
    origin = months.min() + pd.DateOffset(months=HALF_WINDOW - 1)
    values = {"flux": {"mean": table["predicted_f10.7"]}}
    return issued("month", origin, months, values).assign(product="SWPC cycle")
