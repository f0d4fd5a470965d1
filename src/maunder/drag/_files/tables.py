"""Tables of many past issues, a row for each issue and day or month forecast."""

import csv
import re
from collections.abc import Sequence

import pandas as pd

from maunder.data._tables.dates import times_in
from maunder.drag._files.issued import issued
from maunder.drag._indices import DAY
from maunder.errors import InputError

_HEADER_LINES = 50  # of titles, at most, above the header
# Columns' names, in lower case without spaces or punctuation.
_ISSUES = ("issuedate", "issued", "issue", "updated")
_TARGETS = ("targetdate", "date", "month")
_QUANTITIES = {"flux": ("flux", "f107"), "flux_adjusted": ("fluxadjusted",), "ap": ("ap",)}
_STATISTICS = {"mean": "", "q05": "p05", "q50": "p50", "q95": "p95"}


def read(lines: list[str]) -> pd.DataFrame | None:
    if (table := cut(lines, _ISSUES)).columns.intersection(_TARGETS).empty:
        return None
    issue, target = (next(n for n in names if n in table) for names in (_ISSUES, _TARGETS))
    if "observed" in table:
        table = table[~table["observed"].str.strip().str.lower().isin(["1", "true"])]
    table = table.loc[dates(table, issue, target).sort_values(kind="stable").index]
    values = {
        quantity: {
            statistic: numbers(table, name + ending)
            for name in names
            for statistic, ending in _STATISTICS.items()
            if name + ending in table
        }
        for quantity, names in _QUANTITIES.items()
    }
    if not (values := {quantity: given for quantity, given in values.items() if given}):
        raise InputError("it has no column of flux or Ap")
    cadence, before = ("month", pd.DateOffset(months=1)) if target == "month" else ("day", DAY)
    origins = dates(table, issue, target) - before
    return issued(cadence, origins, dates(table, target, issue), values)


def cut(lines: list[str], keys: Sequence[str]) -> pd.DataFrame:
    """The cells, by line number, under the first header that has one of the `keys`."""
    for number, line in enumerate(lines[:_HEADER_LINES], start=1):
        delimiter = max(",;\t|", key=line.count)
        if set(keys) & set(names := _plain(line.split(delimiter))):
            return _body(lines, number, delimiter, names)
    return pd.DataFrame()


def _plain(names: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", name.lower()) for name in names]


def _body(lines: list[str], first: int, delimiter: str, names: list[str]) -> pd.DataFrame:
    rows: dict[int, list[str]] = {}
    body = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    for number, cells in enumerate(body, start=first + 1):
        # A remark or a total has no date, or little else.
        if (
            sum(map(bool, cells)) < 3
            or _plain(cells[:1]) == names[:1] != [""]
            or re.match(r"#|(total|sum|mean|average)\W*$", cells[0], re.IGNORECASE)
            or not (rows or any(re.match(r"\W*\d", cell) for cell in cells[:3]))  # units
        ):
            continue
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise InputError(f"line {number} has {len(cells)} fields, not {len(names)}")
        rows[number] = cells[: len(names)]
    table = pd.DataFrame(rows.values(), list(rows), names, dtype=str)
    return table.loc[:, ~table.columns.duplicated()]


def numbers(table: pd.DataFrame, name: str) -> pd.Series:
    cells = _column(table, name).str.replace(",", ".")
    values = pd.to_numeric(cells, errors="coerce")
    refuse(cells[values.isna() & ~cells.str.upper().isin(["", "NA", "NAN", "#N/A"])], "a number")
    return values


def dates(table: pd.DataFrame, name: str, *beside: str) -> pd.Series:
    """The columns `beside` it help to show whether the day or the month comes first."""
    cells = pd.concat([_column(table, other) for other in (name, *beside)])
    times = (
        times_in(cells.rename(" or ".join(sorted([name, *beside]))))[: len(table)]
        if len(table)
        else []
    )
    return pd.Series(times, table.index, "M8[us]")


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table:
        raise InputError(f"it lacks the column {name}")
    return table[name].str.strip()


def refuse(cells: pd.Series, wanted: str) -> None:
    if len(cells):
        raise InputError(f"line {cells.index[0]}: {cells.iloc[0][:40]!r} is not {wanted}")
