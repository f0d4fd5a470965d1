"""NASA's OMNI: the hourly OMNI2 files, and OMNIWeb's listings of chosen columns."""

import re

from maunder.data._grid import Grid, Provider
from maunder.data._source import Standing
from maunder.data._tables.rows import cut, find_layout
from maunder.errors import InputError

OMNI2 = Provider("OMNI2", Standing.COPY, kp_in_tenths=True, unflagged=True)
OMNIWEB = Provider("OMNIWeb", Standing.COPY, kp_in_tenths=True, unflagged=True, chosen_columns=True)

_WORDS = {1: "year", 2: "doy", 3: "hour", 9: "bt", 13: "bx", 16: "by", 17: "bz", 19: "b_sigma"}
_WORDS |= {23: "temperature", 24: "density", 25: "speed", 26: "flow_angle", 39: "kp"}
_WIDTHS = (55, 57)  # the extended files add two columns
_ITEM = re.compile(r"\s*\d+ +(.*?) +[IF]\d+(?:\.\d+)?\s*")
_DATED = re.compile(r"\s*(19|20)\d\d +[1-3]?\d?\d +[12]?\d( +-?\d+\.?\d*)+\s*")


def read(lines: list[str]) -> Grid | None:
    header = find_layout(lines, _names)
    return cut(lines, header).of(OMNI2) if header else None


def _names(cells: list[str], n: list[float]) -> list[str] | None:
    fits = len(cells) in _WIDTHS and 1 <= n[1] <= 366 and 0 <= n[2] <= 23 and 1000 <= n[3] <= 9999
    return [_WORDS.get(word + 1, "") for word in range(len(cells))] if fits else None


def is_listing(lines: list[str]) -> bool:
    """Whether rows begin with the year, its day and the hour, under no header."""
    rows = [line for line in lines[:30] if line.strip()]
    if len(rows) < 2 or not all(map(_DATED.fullmatch, rows)) or len(rows[0].split()) in _WIDTHS:
        return False
    hours = [int(row.split()[2]) for row in rows]
    return max(hours) <= 23 and (hours[1] - hours[0]) % 24 <= 1


def listing(lines: list[str], legend: list[str]) -> Grid:
    """A listing's table. `legend` holds the lines of its .fmt file."""
    if not (names := [item[1] for item in map(_ITEM.fullmatch, legend) if item]):
        raise InputError("its .fmt file names no columns")
    if not (
        header := find_layout(lines, lambda cells, _: names if len(cells) == len(names) else None)
    ):
        raise InputError(f"its .fmt file names {len(names)} columns, which its rows do not have")
    return cut(lines, header).of(OMNIWEB)


def is_legend(lines: list[str]) -> bool:
    return any("FORMAT OF THE SUBSETTED FILE" in line for line in lines[:5])
