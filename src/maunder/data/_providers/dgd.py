"""SWPC's daily geomagnetic data: A and eight K for two stations, then the planetary estimates."""

import re

import numpy as np

from maunder.data._grid import Grid, Provider
from maunder.data._quantities import KP
from maunder.data._source import Standing
from maunder.data._tables.rows import PREAMBLE_LINES, is_content
from maunder.errors import InputError

DGD = Provider("SWPC geomagnetic", Standing.ESTIMATE)

_NAMES = ["year", "month", "day", "Ap", *KP.intervals]
# A missing value, -1, touches the one before it.
_GAP = r'(?:[\s;,|"]+|(?=-))'
_STATIONS = rf"(?:{_GAP}-?\d{{1,3}}(?:{_GAP}(?:-1|\d)){{8}}){{2}}"
_DATE = rf'[\s"]*(\d{{4}}){_GAP}(\d\d?){_GAP}(\d\d?)'
_PLANETARY = rf"{_GAP}(-?\d{{1,3}})" + rf"{_GAP}(-?\d(?:\.\d+|,\d\d+)?)" * 8
_ROW = re.compile(rf'{_DATE}{_STATIONS}{_PLANETARY}[\s;,|"]*')


def read(lines: list[str]) -> Grid | None:
    if not any(map(_ROW.fullmatch, lines[:PREAMBLE_LINES])):
        return None
    rows = {}
    for place, line in enumerate(lines, 1):
        if row := _ROW.fullmatch(line):
            rows[place] = row.groups()
        elif is_content(line) and (re.match(r'[\s"]*\d{4}', line) or _is_numbers(line)):
            raise InputError(f"line {place}: it is not a date with three sets of A and eight K")
    grid = Grid(_NAMES, np.array(list(rows.values()), object), np.array(list(rows)), provider=DGD)
    # Until the day is over, its A is a running one.
    grid.cells[np.isnan(grid.numbers(len(_NAMES) - 1, KP)), _NAMES.index("Ap")] = ""
    return grid


def _is_numbers(line: str) -> bool:
    return len(re.findall(r"\d+", line)) > 10
