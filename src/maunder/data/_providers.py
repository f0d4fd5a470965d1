"""The providers' layouts. Each is cut into a Grid with names, and then read like any table."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from maunder.data._grid import (
    PREAMBLE_LINES,
    SEPARATORS,
    Grid,
    cut,
    filled_width,
    is_content,
    split,
)
from maunder.data._names import squash
from maunder.data._source import AP, KP, Standing
from maunder.data._values import number, number_or_nan
from maunder.errors import InputError


@dataclass(frozen=True)
class Provider:
    """What is known of a table from whose it is."""

    name: str
    standing: Standing
    kp_in_tenths: bool = False
    three_hourly: bool = False
    unflagged: bool = False  # its latest values are provisional, but it does not mark them
    sunspot_scale: int | None = 2


OWN = Provider("table", Standing.OWN, sunspot_scale=None)
SILSO = Provider("SILSO", Standing.SILSO)
GFZ = Provider("GFZ", Standing.GFZ)
GFZ_3H = Provider("GFZ", Standing.GFZ, three_hourly=True)
WDC = Provider("WDC", Standing.GFZ, kp_in_tenths=True)
NGDC = Provider("NGDC", Standing.COPY, kp_in_tenths=True, sunspot_scale=1)
CELESTRAK = Provider("CelesTrak", Standing.COPY, kp_in_tenths=True, unflagged=True)
SWPC_KP = Provider("SWPC Kp", Standing.ESTIMATE, three_hourly=True)
SWPC_CYCLE = Provider("SWPC solar-cycle", Standing.COPY, unflagged=True)

HP_REFUSAL = (
    "this is the Hp30 or Hp60 index, which is open-ended and is not Kp; "
    "GFZ's Kp files are called Kp_ap_*"
)
_SIGNATURES = (
    ({"daysm", "hhh"}, GFZ_3H),
    ({"daysm", "kp1"}, GFZ),
    ({"bsrn", "kp1"}, CELESTRAK),
    ({"f107datatype"}, CELESTRAK),
    ({"timetag", "kp", "arunning"}, SWPC_KP),
    ({"timetag", "kp", "observed"}, SWPC_KP),
    ({"timetag", "kp", "stationcount"}, SWPC_KP),
    ({"timetag", "ssn"}, SWPC_CYCLE),
)
_DATE = ["year", "month", "day"]
_GFZ_DAILY = [
    *_DATE,
    "days",
    "days_m",
    "Bsr",
    "dB",
    *KP,
    *AP,
    "Ap",
    "SN",
    "F10.7obs",
    "F10.7adj",
    "D",
]
_GFZ_3H = [*_DATE, "hh.h", "hh._m", "days", "days_m", "Kp", "ap", "D"]
_CELESTRAK = [
    *(*_DATE, "BSRN", "ND", *KP, "Kp sum", *AP, "Ap", "Cp", "C9", "ISN"),
    *("F10.7 adj", "Q", "adj Ctr81", "adj Lst81", "F10.7 obs", "obs Ctr81", "obs Lst81"),
]
_CELESTRAK_KEYWORD = re.compile(r"\W*(DATATYPE|VERSION|UPDATED|NUM_\w+|BEGIN|END)\b", re.IGNORECASE)
_WDC_WIDTHS = [2, 2, 2, 4, 2, *[2] * 8, 3, *[3] * 8, 3, 3, 1, 3, 5, 1]
_WDC_NAMES = [
    *(*_DATE, "rotation", "day in rotation", *KP, "Kp sum", *AP),
    *("Ap", "Cp", "C9", "sunspots", "F10.7 adj", "qualifier"),
]
_WDC_START = re.compile(r"[ \d]\d[ 01]\d[ 0-3]\d[ \d]{3}\d[ 0-2]\d[- \d]{16}")
_WDC_ROW = re.compile(
    r"[ \d]{12}[- \d]{46}([ \d][.,]\d|   | -1)[- \d]{4}([- \d]{3}[.,]\d| {5}|   -1)[ \d]", re.ASCII
)
_FIRST_ROTATION_OF_2032 = 2705
_MAX_KEYS = 200


def provider_of(names: Sequence[str]) -> Provider:
    plain = set(map(squash, names))
    return next((provider for signature, provider in _SIGNATURES if signature <= plain), OWN)


def headerless(lines: list[str]) -> Callable[[], tuple[Grid, Provider]] | None:
    """The reader of the layout that a file's first rows have, if it is a provider's."""
    for index, line in enumerate(lines[:PREAMBLE_LINES]):
        if not is_content(line):
            continue
        if _WDC_START.match(line.strip('"')) and _WDC_ROW.fullmatch(_wdc_padded(line)):
            return partial(_wdc, lines)
        for separator in SEPARATORS:
            cells = split(line, separator)
            for added in ([], ["row number"]):  # as R and pandas save it again
                if layout := _layout(cells[len(added) : filled_width(cells)]):
                    names, provider = layout
                    return partial(_separated, lines, index, separator, added + names, provider)
    return None


def _layout(cells: list[str]) -> tuple[list[str], Provider] | None:
    width = len(cells)
    if width < 4:
        return None
    n = [number_or_nan(cell) for cell in cells[:7]]
    if not 1000 <= n[0] < 3000:
        return None
    if n[0] % 1 == 0.5 and width <= 5:
        return _silso(["decimal year"], cells)
    if not 1 <= n[1] <= 12:
        return None
    if 0 <= n[2] - n[0] < 1 and width <= 7:
        return _silso(["year", "month", "decimal year"], cells)
    if 0 <= n[3] - n[0] < 1 and 5 <= width <= 8:
        return _silso([*_DATE, "decimal year"], cells)
    if width == len(_GFZ_DAILY) and n[4] - n[3] == 0.5:
        return _GFZ_DAILY, GFZ
    if width == len(_GFZ_3H) and n[4] - n[3] in (0.25, 0.5) and 0 < n[6] - n[5] < 0.1:
        raise InputError(HP_REFUSAL)
    if width == len(_GFZ_3H) and n[4] - n[3] == 1.5:
        return _GFZ_3H, GFZ_3H
    if width == len(_CELESTRAK) and n[3] >= 1 and 1 <= n[4] <= 27:
        return _CELESTRAK, CELESTRAK
    return None


def _silso(time: list[str], cells: list[str]) -> tuple[list[str], Provider]:
    """The .csv files end each row with 1 or 0; the .txt files add * to a provisional row."""
    names = [*time, "sunspots", "deviation", "observations"]
    if len(cells) > len(names) and cells[-1].strip() != "*":
        return [*names, "definitive"], SILSO
    return [*names, ""] if len(cells) >= len(names) else names[: len(cells)], SILSO


def _separated(
    lines: list[str], start: int, separator: str, names: list[str], provider: Provider
) -> tuple[Grid, Provider]:
    if provider is CELESTRAK:
        grid = cut(_observed_section(lines), start, separator, names)
        # Without the section marks, a forecast still shows: it has a flux but no qualifier.
        blank = {n: grid.parse(names.index(n), lambda text: not text) for n in ("Q", "F10.7 adj")}
        return grid.rows(~blank["Q"] | blank["F10.7 adj"]), provider
    grid = cut(lines, start, separator, names)
    if provider is SILSO and "observations" in names:
        # A field lost or split in two would put the wrong number under "sunspots".
        grid.parse(names.index("observations"), number)
        marks = ("", "*") if names[-1] == "" else ("", "0", "1", "0.0", "1.0", "0,0", "1,0")
        unknown = grid.parse(len(names) - 1, lambda text: text not in marks)
        grid.refuse(unknown, len(names) - 1, "is not SILSO's mark of a provisional value")
        grid = replace(grid, names=[*names[:-1], names[-1] or "provisional"])
    return grid, provider


def _observed_section(lines: list[str]) -> list[str]:
    """CelesTrak's text file with its keywords and its forecasts blanked."""
    kept, observed = [], True
    for line in lines:
        keyword = _CELESTRAK_KEYWORD.match(line)
        if keyword and keyword[1].upper() in ("BEGIN", "END"):
            observed = squash(line) == "beginobserved"
        kept.append(line if observed and not keyword else "")
    return kept


def _wdc_padded(line: str) -> str:
    return line.strip('"').rstrip().ljust(sum(_WDC_WIDTHS))


def _wdc(lines: list[str]) -> tuple[Grid, Provider]:
    """Fixed-width rows whose fields touch. NGDC's go on to a sunspot number and a flux."""
    ends = np.cumsum(_WDC_WIDTHS)
    rows: list[str] = []
    numbers = []
    for place, line in enumerate(lines, 1):
        is_title = not rows and len(re.findall(r"\d", line)) < 20
        if is_title or not is_content(line):
            continue
        padded = _wdc_padded(line)
        whole = len(line) >= 62 and len(padded.rstrip()) in ends
        if not (whole and _WDC_ROW.fullmatch(padded)):
            raise InputError(f"line {place}: the row is cut short or out of its fixed columns")
        rows.append(padded)
        numbers.append(place)
    layout = np.dtype([(f"f{i}", f"S{width}") for i, width in enumerate(_WDC_WIDTHS)])
    fields = np.frombuffer("".join(rows).encode(), layout)
    cells = np.empty((len(rows), len(ends)), object)
    for column, name in enumerate(layout.names or ()):
        texts, codes = np.unique(fields[name], return_inverse=True)
        cells[:, column] = texts.astype(str).astype(object)[codes]
    grid = Grid(_WDC_NAMES, cells, np.array(numbers))
    for column in range(len(ends)):
        shifted = grid.parse(column, len) > 0
        shifted &= np.char.endswith(cells[:, column].astype(str), " ")
        grid.refuse(shifted, column, "is out of its fixed columns")
    years = grid.parse(0, number)
    recent = (years < 32) | (grid.parse(3, number) >= _FIRST_ROTATION_OF_2032)
    cells[:, 0] = (years + np.where(recent, 2000, 1900)).astype(str)
    return grid, NGDC if any(len(row.rstrip()) > 62 for row in rows) else WDC


def from_json(text: str) -> Grid:
    """A list of objects, a list of arrays below their names, or an object of equal arrays."""
    try:
        document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: the JSON is damaged or cut short "
            f"({error.msg})"
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply to be a table") from None
    remarks: list[str] = []
    if isinstance(document, dict):
        arrays = {name: item for name, item in document.items() if isinstance(item, list)}
        if len({len(array) for array in arrays.values()}) != 1:
            raise InputError("the JSON object does not hold a table of equally long arrays")
        columns = list(arrays.values())
        remarks = [_about(name, item) for name, item in document.items() if name not in arrays]
        remarks += list(arrays) if len(arrays) == 1 else []
        document = (
            columns[0]
            if len(columns) == 1
            else [list(arrays), *map(list, zip(*columns, strict=True))]
        )
    if not document or not isinstance(document[0], dict | list):
        raise InputError("the JSON holds no rows")
    if isinstance(document[0], dict):
        names = list({key: 0 for record in document if isinstance(record, dict) for key in record})
        if len(names) > _MAX_KEYS:
            raise InputError(f"the records have more than the limit of {_MAX_KEYS} different keys")
        records = [
            list(map(record.get, names)) if isinstance(record, dict) else None
            for record in document
        ]
    else:
        names, *records = document
    flat: list[str] = []
    for place, record in enumerate(records, 1):
        if not isinstance(record, list) or len(record) != len(names):
            raise InputError(f"record {place}: it lacks the fields that the others have")
        flat.extend(map(_text, record))
    cells = np.array(flat, dtype=object).reshape(len(records), len(names))
    places = np.arange(1, len(records) + 1)
    return Grid(list(map(_text, names)), cells, places, "record", tuple((0, r) for r in remarks))


def _about(name: str, item: Any) -> str:
    """What a key beside the rows says of them, as a title would."""
    return "" if item in (None, False) else f"{name}: {item}"


def _text(value: Any) -> str:
    return "" if value is None else str(value)
