"""Quantities with a value an hour, from rows an hour apart or closer."""

import re
from functools import partial

import numpy as np
import pandas as pd

from maunder.data._grid import number
from maunder.data._quantities import WIND, Quantity
from maunder.data._tables.table import Table
from maunder.errors import InputError

# From L1 the wind takes 30 to 90 minutes to arrive. An hourly series can show no finer shift.
L1_DELAY = pd.Timedelta(hours=1)
_LEAST_FOR_SCATTER = 10  # rows in the hour
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_hours(table: Table) -> pd.DataFrame:
    """A column for each quantity of wind in the table, by the hour in which it reached Earth."""
    rows = pd.DataFrame(dict(filter(None, (_column(table, q) for q in WIND))), table.starts)
    if table.step == "hourly":
        _refuse_conflict(table, rows)
    by_hour = rows.groupby(table.starts.floor("h") + L1_DELAY * int(table.provider.at_l1))
    hours = by_hour.mean()
    if table.step != "hourly" and {"bx", "by", "bz"} <= set(rows):
        # As in OMNI, it is the scatter of the field's vector within the hour.
        parts = by_hour[["bx", "by", "bz"]]
        variance = parts.var(ddof=0).where(parts.count() >= _LEAST_FOR_SCATTER)
        hours["b_sigma"] = np.sqrt(variance.sum(axis=1, skipna=False))
    elif table.step != "hourly":  # a scatter within minutes is another quantity
        hours = hours.drop(columns="b_sigma", errors="ignore")
    return hours


def by_day(hours: pd.DataFrame) -> pd.DataFrame:
    """In the record's layout, with a row for each day and a column for each hour."""
    days = hours.index.normalize()
    place, distinct = days.factorize(sort=True)
    cells = np.full((len(distinct), hours.shape[1], 24), np.nan)
    cells[place, :, hours.index.hour] = hours
    names = [f"{name}_{hour + 1}" for name in hours for hour in range(24)]
    return pd.DataFrame(cells.reshape(len(distinct), -1), distinct, names)


def _column(table: Table, quantity: Quantity) -> tuple[str, np.ndarray] | None:
    if (role := next((role for role in quantity.aliases if role in table.roles), None)) is None:
        return None
    place = table.place(role)
    factor = quantity.factors.get(role, 1)
    large = factor == 1 and quantity.valid[0] >= 100
    convert = partial(_in_thousands, quantity.valid[1]) if large else number
    values = table.numbers(place, quantity, convert) * factor
    if table.provider.at_l1:  # a live instrument's glitch must not cost the rest of the day
        low, high = quantity.valid
        values[(values < low) | (values > high)] = np.nan
    return quantity.name, table.in_range(place, values, quantity.name)


def _in_thousands(most: float, text: str) -> float:
    """Of a quantity that is never small, 1,023 is a thousand and more, if it can be so large."""
    grouped = _ONE_GROUP.fullmatch(text) and (whole := float(re.sub(r"\D", "", text))) <= most
    return whole if grouped else number(text)


def _refuse_conflict(table: Table, rows: pd.DataFrame) -> None:
    repeats = rows[rows.index.duplicated(keep=False)].groupby(level=0)
    for time, name in (differ := (repeats.max() - repeats.min()).stack() > 1e-6).index[differ][:1]:
        values = np.where(table.starts == time, rows[name], np.nan)
        a, b = sorted([np.nanargmin(values), np.nanargmax(values)])
        both = f"{name} for {time:%Y-%m-%d %H:%M} is both {values[a]:.4g} and {values[b]:.4g}"
        raise InputError(f"{table.where(a)} and {table.where(b)} conflict: {both}")
