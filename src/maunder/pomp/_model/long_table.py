"""A long DataFrame, with a row for each unit and time, cut into each unit's arguments of `Data`."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np

from maunder.errors import InputError
from maunder.pomp._model.covariates import Covariates
from maunder.pomp._trees import as_names, not_among
from maunder.pomp._types import Table


def split_units(
    frame: Table,
    unit: str,
    time: str,
    y: str | Iterable[str],
    t0: Table,
    covariates: Table,
    interpolation: Literal["linear", "constant"],
) -> Iterator[tuple[Hashable, Callable[[], dict[str, Any]]]]:
    """Each unit's name, and a function that gives its arguments or says what is wrong with them."""
    observed = y if isinstance(y, str) else list(y)
    frame = _with_columns(frame, "the table", unit, time, *as_names(observed))
    if frame.empty:
        raise InputError("the table has no rows")
    common = covariates if isinstance(covariates, Covariates) else None
    if common is not None:
        covariates = None
    elif hasattr(covariates, "columns"):
        covariates = _with_columns(covariates, "the covariates", time)
    elif covariates is not None:
        columns = as_names(covariates)
        covariates = _with_columns(frame, "the table", *columns)[[unit, time, *columns]]
    tables = _by_unit(covariates, unit) if covariates is not None and unit in covariates else None

    def arguments(name: Hashable, rows: Table) -> dict[str, Any]:
        rows, table = rows.sort_values(time), covariates
        if tables is not None and (table := tables.get(name)) is None:
            raise InputError("the covariates have no rows")
        if table is not None:
            table = table.sort_values(time)
            table = Covariates(table[time], table.drop(columns=time), interpolation)
        start = _start(t0, name, rows[time])
        return dict(y=rows[observed], times=rows[time], t0=start, covariates=table or common)

    units = _by_unit(frame, unit)
    require_index_of_units(t0, len(units), "t0")
    for name, rows in units.items():
        yield name, partial(arguments, name, rows)


def require_index_of_units(values: Table, count: int, what: str) -> None:
    """For `count` units that have numbers as names, a long table's column would seem to serve."""
    if not hasattr(values, "iloc"):
        return
    index = values.index
    numbered = index.name is None and index.dtype.kind == "i" and len(index) != count
    if numbered or index.has_duplicates:
        found = "looks like row numbers" if numbered else "repeats a unit"
        raise InputError(
            f"the index of {what} {found}; give one row for each unit, indexed by a column that "
            "names it, as table.groupby(unit).first() does"
        )


def _with_columns(frame: Table, what: str, *names: str) -> Table:
    if not hasattr(frame, "columns"):
        raise InputError(f"{what} must be a DataFrame, not a {type(frame).__name__}")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    for name in names:
        if name not in frame:
            known = list(map(str, frame.columns))
            raise InputError(f"{what} must have the column {name!r}, {not_among(str(name), known)}")
    return frame


def _by_unit(frame: Table, unit: str) -> dict[Hashable, Table]:
    if len(nameless := np.flatnonzero(frame[unit].isna())):
        raise InputError(f"row {nameless[0]} has no {unit}")
    return {name: rows.drop(columns=unit) for name, rows in frame.groupby(unit, sort=False)}


def _start(t0: Table, name: Hashable, times: Table) -> Table:
    if callable(t0):
        return t0(times.array)
    if not isinstance(t0, Mapping) and not hasattr(t0, "iloc"):
        return t0
    if name not in t0:
        raise InputError("t0 has no value")
    return t0[name]
