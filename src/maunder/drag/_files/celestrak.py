"""CelesTrak's space weather files: the observed days, and then the predicted ones."""

import re

import numpy as np
import pandas as pd

from maunder import __version__
from maunder.drag._files import tables
from maunder.drag._files.issued import issued
from maunder.drag._indices import DAY, HALF_MEAN, SLOTS, kp_of, running_means
from maunder.errors import InputError

_KP, _AP = ([f"{name}{slot}" for slot in range(1, 9)] for name in ("KP", "AP"))
_INDICES = ["BSRN", "ND", *_KP, "KP_SUM", *_AP, "AP_AVG", "CP", "C9", "ISN"]
_OBSERVED, _ADJUSTED = (
    [f"F10.7_{kind}{mean}" for mean in ("", "_CENTER81", "_LAST81")] for kind in ("OBS", "ADJ")
)
_TYPE = "F10.7_DATA_TYPE"
_CSV = ["DATE", *_INDICES, _OBSERVED[0], _ADJUSTED[0], _TYPE, *_OBSERVED[1:], *_ADJUSTED[1:]]
_CSV_ROW = "%s," + "%d," * 20 + "%.1f,%d,%d,%.1f,%.1f,%s" + ",%.1f" * 4
_TEXT = ["YEAR", "MONTH", "DAY", *_INDICES, _ADJUSTED[0], "Q", *_ADJUSTED[1:], *_OBSERVED]
_TEXT_ROW = "%4d %02d %02d%5d" + "%3d" * 9 + "%4d" * 10 + "%4.1f%2d%4d%6.1f%2d" + "%6.1f" * 5
_TEXT_HEADER = """\
DATATYPE CssiSpaceWeather
VERSION 1.2
UPDATED {updated:%Y %b %d} 00:00:00 UTC
# Written by maunder {version} in CelesTrak's layout. It is not CelesTrak's forecast.
# The predicted days are {what} of a forecast.
# Sunspot numbers: WDC-SILSO, CC BY-NC 4.0. Kp and ap: GFZ Potsdam, CC BY 4.0.
# Flux: Natural Resources Canada. Observed days as compiled at https://celestrak.org/SpaceData/
#
# FORMAT(I4,I3,I3,I5,I3,8I3,I4,8I4,I4,F4.1,I2,I4,F6.1,I2,5F6.1)
#"""

_FIRST_ROTATION = pd.Timestamp("1832-02-08")  # Bartels's
# The highest sum of a day's ap for Cp 0.0, 0.1, ... 2.4, and the lowest tenths of Cp for C9 1 to 9.
_CP_LIMITS = [22, 34, 44, 55, 66, 78, 90, 104, 120, 139, 164, 190, 228, 273, 320, 379, 453, 561]
_CP_LIMITS += [729, 1119, 1399, 1699, 1999, 2399, 3199]
_C9_STARTS = (2, 4, 6, 8, 10, 12, 15, 19, 20)


def columns(days: pd.DataFrame) -> pd.DataFrame:
    """Every field of both layouts, from consecutive days' fluxes, ap, sunspots and `kind`."""
    slots = days[SLOTS].to_numpy(float).round()
    rotations, day = np.divmod((days.index - _FIRST_ROTATION).days, 27)
    kp, cp = kp_of(slots), np.searchsorted(_CP_LIMITS, slots.sum(axis=1))
    fields = {
        "DATE": np.datetime_as_string(days.index.to_numpy(), "D"),
        **dict(YEAR=days.index.year, MONTH=days.index.month, DAY=days.index.day),
        **dict(BSRN=rotations + 1, ND=day + 1),
        **dict(zip(_KP, np.rint(10 * kp.T), strict=True)),
        **dict(zip(_AP, slots.T, strict=True)),
        **dict(KP_SUM=np.rint(10 * kp.sum(axis=1)), AP_AVG=days["ap"].round(), CP=cp / 10),
        **dict(C9=np.digitize(cp, _C9_STARTS), ISN=days["sunspots"].fillna(0).round()),
        _TYPE: days["kind"],
        "Q": np.where(days["kind"] == "INT", 4, 0),
    }
    for names, flux in ((_OBSERVED, days["flux"]), (_ADJUSTED, days["flux_adjusted"])):
        fields |= dict(zip(names, (flux, *running_means(flux.to_numpy())), strict=True))
    return pd.DataFrame(fields, days.index)


class Writer:
    """Files in one of the two layouts, which all start with the same `observed` days.

    Days are tables as `columns` takes them, without the `kind`; `filled` marks an interpolated one.
    """

    def __init__(self, observed: pd.DataFrame, *, text: bool) -> None:
        observed = observed.assign(kind=np.where(observed["filled"], "INT", "OBS"))
        self._text, self._count = text, len(observed)
        # All but the last days, whose centred means depend on what follows.
        self._settled = self._rows(columns(observed)[:-HALF_MEAN])
        self._recent = observed[-3 * HALF_MEAN :]

    def lines(self, ahead: pd.DataFrame, what: str) -> list[str]:
        """`what` the days `ahead` are. Their last 40 serve only for the centred means."""
        fields = columns(pd.concat([self._recent, ahead.assign(kind="PRD")]))
        rows = self._settled + self._rows(fields[2 * HALF_MEAN : -HALF_MEAN])
        if not self._text:
            return [",".join(_CSV), *rows]
        lines = [_TEXT_HEADER.format(updated=ahead.index[0], version=__version__, what=what)]
        sections = dict(OBSERVED=rows[: self._count], DAILY_PREDICTED=rows[self._count :])
        # Orekit finds the last daily row by the headings that follow it.
        sections.update(MONTHLY_PREDICTED=[], MONTHLY_FIT=[])
        for name, some in sections.items():
            lines += [f"NUM_{name}_POINTS {len(some)}", f"BEGIN {name}", *some, f"END {name}", ""]
        return lines[:-1]

    def _rows(self, fields: pd.DataFrame) -> list[str]:
        names, form = (_TEXT, _TEXT_ROW) if self._text else (_CSV, _CSV_ROW)
        return [form % row for row in zip(*(fields[name].tolist() for name in names), strict=True)]


def read(lines: list[str]) -> pd.DataFrame | None:
    if table := tables.under_header(lines, ["f107datatype"]):
        values = {name: tables.numbers(table, name) for name in ("f107obs", "f107adj", "apavg")}
        kinds = table.parse(tables.place(table, "f107datatype"), _kind)
        rows = pd.DataFrame(values | dict(date=tables.dates(table, "date")[0], kind=kinds))
    elif any(re.match(r"\s*BEGIN\s+(OBSERVED|\w+_PREDICTED)", line) for line in lines):
        rows = _text_rows(lines)
    else:
        return None
    ahead = rows[rows["kind"].isin(["PRD", "PRM"])]
    if ahead.empty:
        raise InputError("it has no predicted rows; give observations as --data")
    origin, parts = ahead["date"].min() - DAY, []
    for kind, cadence, last in (
        ("PRD", "day", origin),
        ("PRM", "month", (origin + DAY).replace(day=1) - DAY),
    ):
        some = ahead[ahead["kind"] == kind]
        values = dict(flux=some["f107obs"], flux_adjusted=some["f107adj"], ap=some["apavg"])
        parts.append(issued(cadence, last, some["date"], {q: {"mean": values[q]} for q in values}))
    return pd.concat(parts).assign(product="CelesTrak")


def _kind(text: str) -> str:
    if (kind := text.rstrip(".").upper()) not in ("OBS", "INT", "PRD", "PRM", ""):
        raise ValueError("is not OBS, INT, PRD or PRM")
    return kind


def _text_rows(lines: list[str]) -> pd.DataFrame:
    kinds = {"DAILY_PREDICTED": "PRD", "MONTHLY_PREDICTED": "PRM"}
    rows, kind = [], None
    for number, line in enumerate(lines, start=1):
        cells = line.split()
        if cells[:1] in (["BEGIN"], ["END"]):
            kind = kinds.get(cells[-1]) if cells[0] == "BEGIN" else None
        elif kind and cells and not cells[0].startswith("#"):
            # Only the qualifier may be blank, and in monthly rows all of Kp and ap.
            try:
                adjusted = {12: -6, 13: -7, 32: -6, 33: -7}[len(cells)]
                ap = cells[22] if len(cells) >= 32 else "nan"
                date = pd.Timestamp(*map(int, cells[:3]))
                rows.append((date, kind, float(cells[-3]), float(cells[adjusted]), float(ap)))
            except (KeyError, ValueError):
                raise InputError(f"line {number} is not a row of CelesTrak's layout") from None
    return pd.DataFrame(rows, columns=["date", "kind", "f107obs", "f107adj", "apavg"])
