"""Dates written as one number: a spreadsheet's count of days, Unix time, or 2004070103."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from maunder.data._bundled import bundled, closest
from maunder.data._grid import Convert, number
from maunder.data._source import Kind
from maunder.data._tables.spelling import LOOKS_DATED
from maunder.data._tables.table import Table
from maunder.errors import InputError

_ORIGIN = np.datetime64("1899-12-30", "s")
# What else counts days in five digits.
_OTHER_ORIGINS = {
    "1904-01-01": "as older Mac spreadsheets do",
    "1970-01-01": "as R does",
    "1858-11-17": "as modified Julian dates do",
}
_DAYS = re.compile(r"-?\d{5}([.,]\d+)?")
_ANY_DAYS = re.compile(r"-?\d{1,5}([.,]\d+)?")
_UNIX = re.compile(
    r"-?\d{9,19}([.,]\d+)?|-\d{6,8}([.,]\d+)?|-?\d[.,]\d{8,}e\+?(0?9|1\d)", re.IGNORECASE
)
_PACKED = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)([0-2]\d)(?:([0-5]\d)(?:[0-5]\d)?)?")
_MOST_SECONDS = 1e10  # from 1970, which reaches from 1653 to 2286


def spelt_out(table: Table) -> Table:
    """The table with such dates as text, in a column named for them, unless another spells them."""
    # Beside a date's other parts, a time of 30000 is 03:00:00.
    alone = not table.roles.keys() & {"year", "day"}
    roles = ["date"] if "date" in table.roles else ["day", "month", *["time"] * alone]
    for place in (place for role in roles for place in table.roles.get(role, ())):
        if not (convert := _converter(set(table.sample(place)))):
            continue
        others = (other for other in table.roles.get("date", ()) if other != place)
        if not any(_is_spelt(table.sample(other)) for other in others):
            cells = table.cells.copy()
            cells[:, place] = table.parse(place, convert)
            return replace(table, cells=cells, counts_days=convert is _from_days)
    return table


def check_origin(table: Table, frame: pd.DataFrame, kind: Kind) -> None:
    """Refuse counts of days whose values are the record's under another origin, or note a doubt."""
    record = bundled("daily" if kind == "daily" else "monthly").frame
    shifts = {"": np.timedelta64(0, "s")} | {
        day: np.datetime64(day) - _ORIGIN for day in _OTHER_ORIGINS
    }
    for name in record.select_dtypes(float).columns.intersection(frame.columns):
        # A month's shifted date may have fallen into the month before.
        candidates = {
            (origin, method): record[name]
            .reindex(
                frame.index + shift, method=method, tolerance="31D" if kind != "daily" else "0D"
            )
            .set_axis(frame.index)
            for origin, shift in shifts.items()
            for method in ("nearest", "bfill")
        }
        if frame[name].nunique() >= 4 and (found := closest(frame[name], candidates, 0.051)):
            if origin := found[0]:
                how = f"its dates count days from {origin}, {_OTHER_ORIGINS[origin]}"
                raise InputError(f"the record shows that {how}; write them like 2004-12-31")
            return
    first = frame.index[0].date()
    text = f"the dates are taken as a spreadsheet's count of days, so they begin on {first}."
    table.note("serial_dates", text, first=first)


def _is_spelt(sample: list[str]) -> bool:
    return any(LOOKS_DATED.fullmatch(text.lower()) for text in sample)


def _converter(sample: set[str]) -> Convert | None:
    """Three cells show the kind, as one may be mistyped, and Excel's counts begin only in 1900."""
    if not (enough := min(3, len(sample))):
        return None
    if all(map(_PACKED.fullmatch, sample)):
        return _from_packed
    if len(times := list(filter(_UNIX.fullmatch, sample))) >= enough:
        usual = np.median(np.abs(list(map(number, times))))
        unit = next((unit for unit in (1, 1e3, 1e6) if usual < unit * _MOST_SECONDS), 1e9)
        return partial(_from_unix, unit)
    return _from_days if len(list(filter(_DAYS.fullmatch, sample))) >= enough else None


def _from_days(text: str) -> str:
    if not _ANY_DAYS.fullmatch(text):
        return text
    days = number(text)
    days += 0 < days < 60  # Excel counts a 29 February 1900
    # Saved with few decimals, a time of day is seconds out.
    return str(_ORIGIN + np.timedelta64(round(1440 * days), "m"))


def _from_unix(per_second: float, text: str) -> str:
    if not text:
        return text
    if not abs(seconds := number(text) / per_second) < _MOST_SECONDS:
        raise ValueError("is not a Unix time like the others")
    return f"{np.datetime64(round(seconds), 's')}Z"


def _from_packed(text: str) -> str:
    parts = _PACKED.fullmatch(text)
    return f"{parts[1]} {parts[2]}:{parts[3] or '00'}" if parts else text
