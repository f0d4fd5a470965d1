"""The WDC format, whose fixed-width fields touch. NGDC's rows add a sunspot number and a flux."""

import re
import sys

import numpy as np

from maunder.data._grid import Grid, Provider, number
from maunder.data._source import Standing
from maunder.data._tables.rows import PREAMBLE_LINES, is_content
from maunder.errors import InputError

WDC = Provider("WDC", Standing.GFZ, kp_in_tenths=True)
NGDC = Provider("NGDC", Standing.COPY, kp_in_tenths=True, sunspot_scale=1)

_WIDTHS = {"year": 2, "month": 2, "day": 2, "rotation": 4, "day in rotation": 2}
_WIDTHS |= {f"kp_{i}": 2 for i in range(1, 9)} | {"Kp sum": 3} | {f"ap_{i}": 3 for i in range(1, 9)}
_WIDTHS |= {"Ap": 3, "Cp": 3, "C9": 1, "sunspots": 3, "F10.7 adj": 5, "qualifier": 1}
# Each field is blank, or runs up to its right edge.
_FIELDS = re.compile("".join(rf"(.{{{n - 1}}}\S| {{{n}}})" for n in _WIDTHS.values()))
_ROW = re.compile(
    r"(?a)[ \d]\d[ 01]\d[ 0-3]\d[ \d]{3}\d[ 0-2]\d[- \d]{46}([ \d][.,]\d|   | -1)[- \d]{4}"
    r"([- \d]{3}[.,]\d| {5}|   -1)[ \d]"
)
_FIRST_ROTATION_OF_2032 = 2705


def read(lines: list[str]) -> Grid | None:
    if not any(_ROW.fullmatch(_padded(line)) for line in lines[:PREAMBLE_LINES]):
        return None
    rows: dict[int, list[str]] = {}
    for place, line in enumerate(lines, 1):
        is_title = not rows and len(re.findall(r"\d", line)) < 20
        if is_content(line) and not is_title:
            fields = _FIELDS.fullmatch(_padded(line))
            if not (fields and len(line) >= 62 and _ROW.fullmatch(fields[0])):
                raise InputError(f"line {place}: the row is cut short or out of its fixed columns")
            rows[place] = list(map(sys.intern, fields.groups()))
    cells = np.array(list(rows.values()), object)
    provider = NGDC if "".join(cells[:, -3:].flat).strip() else WDC
    grid = Grid(list(_WIDTHS), cells, np.array(list(rows)), provider=provider)
    years = grid.parse(0, number)
    recent = (years < 32) | (grid.parse(3, number) >= _FIRST_ROTATION_OF_2032)
    cells[:, 0] = (years + np.where(recent, 2000, 1900)).astype(str)
    return grid


def _padded(line: str) -> str:
    return line.strip('"').rstrip().ljust(sum(_WIDTHS.values()))
