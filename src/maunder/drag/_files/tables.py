"""Tables of many past issues, a row for each issue and day or month forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data._grid import Grid, number, squash
from maunder.data._tables import rows
from maunder.data._tables.dates import times_in
from maunder.drag._files.issued import issued
from maunder.drag._indices import DAY
from maunder.errors import InputError

# Columns' names, in lower case without spaces or punctuation.
_ISSUES = ("issuedate", "issued", "issue", "updated")
_TARGETS = ("targetdate", "date", "month")
_QUANTITIES = {"flux": ("flux", "f107"), "flux_adjusted": ("fluxadjusted",), "ap": ("ap",)}
_STATISTICS = {"mean": "", "q05": "p05", "q50": "p50", "q95": "p95"}


def read(lines: list[str]) -> pd.DataFrame | None:
    if not (table := under_header(lines, _ISSUES, _TARGETS)):
        return None
    issue, target = (next(n for n in names if n in table.names) for names in (_ISSUES, _TARGETS))
    if "observed" in table.names and len(table.lines):
        seen = table.matches(place(table, "observed"), lambda text: text.lower() in ("1", "true"))
        table = table.rows(~seen)
    values = {
        quantity: {
            statistic: numbers(table, name + ending)
            for name in names
            for statistic, ending in _STATISTICS.items()
            if name + ending in table.names
        }
        for quantity, names in _QUANTITIES.items()
    }
    if not (values := {quantity: given for quantity, given in values.items() if given}):
        raise InputError("it has no column of flux or Ap")
    cadence, before = ("month", pd.DateOffset(months=1)) if target == "month" else ("day", DAY)
    issues, targets = dates(table, issue, target)
    order = issues.argsort(kind="stable")  # of two issues on one day, the later comes last
    values = {q: {name: v[order] for name, v in given.items()} for q, given in values.items()}
    return issued(cadence, issues[order] - before, targets[order], values)


def under_header(lines: list[str], *wanted: Sequence[str]) -> Grid | None:
    """The table, with plain names, under the first line that has a name of each `wanted` set."""
    for index, separator, cells in rows.splittings(lines):
        names = list(map(squash, cells))
        if all(set(some) & set(names) for some in wanted) and not _is_title(names):
            table = rows.cut(lines, rows.Header(index + 1, separator, cells))
            return replace(table, names=names)
    return None


def _is_title(names: list[str]) -> bool:
    """Whether it has a year or a date among its words, as in 'Issue date: 2024-05-03'."""
    return any(name.isdecimal() and len(name) >= 4 for name in names)


def place(table: Grid, name: str) -> int:
    if name not in table.names:
        raise InputError(f"it lacks the column {name}")
    return table.names.index(name)


def numbers(table: Grid, name: str) -> np.ndarray:
    return table.parse(place(table, name), number)


def dates(table: Grid, *names: str) -> list[pd.DatetimeIndex]:
    """Columns that are read together, as any may show whether the day or the month comes first."""
    cells = table.cells[:, [place(table, name) for name in names]].T.ravel()
    together = pd.Series(cells, np.tile(table.lines, len(names)), name=" or ".join(names))
    times = times_in(together.str.strip()) if len(cells) else np.array([], "M8[us]")
    return list(map(pd.DatetimeIndex, np.split(times, len(names))))
