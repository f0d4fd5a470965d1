"""Values that no mark gives away, but that cannot have been observed when the table says."""

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from maunder.data._bundled import bundled, closest
from maunder.data._quantities import COLUMNS, KP, WIND
from maunder.data._source import STEPS, Kind
from maunder.data._tables.table import Table
from maunder.errors import InputError

# The quiet Sun has kept one sunspot number for 11 days, and one whole number of flux for 16.
# Above a quantity's quiet level no value has lasted more than 7.
_LONGEST_ACTIVE, _LONGEST_QUIET = 9, 19
# The wind's rows are judged by their own times, and the wind from L1 is known before it is due.
_CHECKED = [name for name, quantity in COLUMNS.items() if quantity not in WIND]


def blank(table: Table, rows: pd.DataFrame, kind: Kind) -> pd.Series | None:
    """Blank them in `rows`. Return the months' mean sunspot numbers that stood in for days."""
    values, written = rows.filter(items=_CHECKED), table.options.written
    if values.empty:
        return None
    early = values.notna() & np.transpose([_due(values[name], kind) > written for name in values])
    repeated = values.notna() & np.transpose([_standing_in(values[name]) for name in values])
    for wrong, note, why in (
        (early, "premature_values", "are for a time that is not over"),
        (repeated, "stand_in_values", "repeat one number that stands in for the observations"),
    ):
        if len(days := rows.index[wrong.any(axis=1)].date):
            count, names = wrong.sum(axis=None), list(wrong.columns[wrong.any()])
            text = f"{count} value(s) of {', '.join(names)} from {days[0]} to {days[-1]} {why}"
            facts = {"count": count, "columns": names, "first": days[0], "last": days[-1]}
            table.note(note, f"{text}, and count as missing.", **facts)
    rows[values.columns] = values.mask(early | repeated)
    if "sunspots" not in values or not repeated["sunspots"].any():
        return None
    stood = values.loc[repeated["sunspots"], "sunspots"]
    return stood[_fills_month(stood) & (stood.index.day == 1)]


def refuse_shifted(frame: pd.DataFrame, kind: Kind) -> None:
    """Values that are the record's but for a shift in time are dated by another convention."""
    record, step = bundled(kind).frame.reindex(frame.index), "day" if kind == "daily" else "month"
    for columns in (KP.intervals, ["kp_max"], ["sunspots"]):
        if columns[0] in frame:
            values, known = (pd.Series(t[columns].to_numpy().ravel()) for t in (frame, record))
            unit, reach = ("interval", 4) if len(columns) > 1 else (step, 1)
            shifts = sorted(range(-reach, reach + 1), key=abs)
            shift = closest(values, {n: known.shift(n) for n in shifts}, 0.051)
            if shift and values.nunique() >= 6:
                dated = f"dated {abs(shift)} {unit}(s) {'late' if shift > 0 else 'early'}"
                problem = f"the values of {COLUMNS[columns[0]].label} are the record's, but {dated}"
                raise InputError(f"{problem}; date each row by its start in UT")


def run_lengths(values: pd.Series) -> pd.Series:
    """The length of the run of equal values that each belongs to."""
    return values.groupby((values != values.shift()).cumsum()).transform("size")


def _due(column: pd.Series, kind: Kind) -> pd.DatetimeIndex:
    """An interval's value may be known once it begins, but an aggregate only after its span."""
    quantity = COLUMNS[column.name]
    if kind != "daily" or column.name in quantity.by_day:
        return column.index + to_offset(STEPS[kind])
    place = (quantity.intervals or quantity.columns).index(column.name)
    return column.index + pd.Timedelta(hours=place * quantity.hours)


def _standing_in(column: pd.Series) -> np.ndarray:
    """The values that repeat for longer than the Sun keeps still: a mean, or one carried on."""
    if (quiet := COLUMNS[column.name].quiet) is None:
        return np.zeros(len(column), bool)
    values = column.dropna()
    long = run_lengths(values) > np.where(values > quiet, _LONGEST_ACTIVE, _LONGEST_QUIET)
    # A column that is constant throughout was set so, as for a simulation.
    deliberate = values.nunique() == 1 and not _fills_month(values).all()
    return column.index.isin(values.index[(values > 0) & long]) & (not deliberate)


def _fills_month(values: pd.Series) -> pd.Series:
    """Whether each day's value is repeated on just the days of its month."""
    days = values.index.days_in_month
    same = values.groupby([values.index.year, values.index.month, values]).transform("size")
    return (same == days) & (run_lengths(values) == days)
