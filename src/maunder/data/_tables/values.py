"""Each quantity's values from the columns that claim it, by the table of quantities."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from maunder.data._bundled import bundled, closest
from maunder.data._quantities import FLUX, KP, QUANTITIES, SUNSPOTS, WIND, Quantity
from maunder.data._tables import hours, kp
from maunder.data._tables.table import HOURS, Table
from maunder.errors import InputError

_ADJUSTED = r"\b1 ?AU\b|adjusted (flux|f10)|(flux|f10\.7)\W+adjusted"


def read_values(table: Table) -> list[pd.Series | pd.DataFrame]:
    """A series for each of the record's columns that the table has, by day, month or year."""
    roles = table.roles
    if "plain_flux" in roles and "flux" not in roles:
        flux, record = table.numbers(table.place("plain_flux"), FLUX), bundled("daily").frame
        name = closest(table.judged(flux), dict(record[["flux", "flux_adjusted"]].items()), 0.3)
        by_title = "flux_adjusted" if table.titles_say(_ADJUSTED) else "flux"
        roles.setdefault(name or by_title, roles["plain_flux"])
    if "smoothed" in roles and table.step == "monthly":
        roles.setdefault("sunspots", roles["smoothed"])
    named = [q for q in QUANTITIES if roles.keys() & {*q.aliases, f"{q.name}_interval"}]
    found = []
    if table.has_wind and HOURS.get(table.step, np.inf) <= 1:
        found, named = [hours.by_day(hours.read_hours(table))], [q for q in named if q not in WIND]
    found += [_merged(table, *column) for quantity in named for column in _columns(table, quantity)]
    if "value" in roles and not found:  # sunspot numbers, if the record bears that out
        roles["sunspots"] = roles["value"]
    return found or [_merged(table, *column) for column in _columns(table, SUNSPOTS)]


def _columns(table: Table, quantity: Quantity) -> Iterator[tuple[str, np.ndarray]]:
    """The name of each of a quantity's columns in the record, with a value for each row."""
    # A day's "temperature" or "speed" is no use to a forecast, and may well not be the wind's.
    lone = quantity in WIND and f"{quantity.name}_interval" not in table.roles
    if (table.step == "daily" and not lone) or not quantity.intervals:
        if places := table.intervals(quantity):
            values = _numbers(table, quantity, places, np.array([quantity.intervals]))
            yield from zip(quantity.intervals, values, strict=True)
        elif quantity is KP:
            kp.settle_meaning(table)
        for name, how in (quantity.by_day or {quantity.name: "mean"}).items():
            if name in table.roles and (how == "mean" or not places):  # the rest are derived
                yield name, _numbers(table, quantity, [table.place(name)], np.array([[name]]))[0]
    elif HOURS.get(table.step, np.inf) > quantity.hours:
        text = f"{quantity.label} is left out, as the rows are {table.step}."
        table.note("quantity_left_out", text, quantity=quantity.name)
    elif roles := [role for role in (quantity.name, quantity.columns[0]) if role in table.roles]:
        interval, names = table.starts.hour.to_numpy() // quantity.hours, quantity.intervals
        (values,) = _numbers(table, quantity, [table.place(roles[0])], np.c_[names][interval])
        yield from ((name, np.where(interval == i, values, np.nan)) for i, name in enumerate(names))


def _numbers(table: Table, quantity: Quantity, places: list[int], names: np.ndarray) -> np.ndarray:
    """The values in each place. `names` are the record's columns for them, row by row or once."""
    if quantity is KP:
        scaled = zip(places, kp.on_usual_scale(table, places, names).T, strict=True)
        return np.array([kp.exact(table, place, values, names[0, 0]) for place, values in scaled])
    return np.array([table.in_range(p, table.numbers(p, quantity), names[0, 0]) for p in places])


def _merged(table: Table, name: str, values: np.ndarray) -> pd.Series:
    """Sort by day and merge repeats, which must agree."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(table.days.asi8[rows], kind="stable")]
    repeat = np.diff(table.days.asi8[rows], prepend=np.nan) == 0
    for at in np.flatnonzero(repeat & (abs(np.diff(values[rows], prepend=0)) > 1e-6)):
        a, b = rows[at - 1 : at + 1]
        both = f"{name} for {table.days[a].date()} is both {values[a]:.4g} and {values[b]:.4g}"
        raise InputError(f"{table.where(a)} and {table.where(b)} conflict: {both}")
    return pd.Series(values[rows[~repeat]], table.days[rows[~repeat]], name=name)
