"""Values that no mark gives away, but that cannot have been observed."""

import time

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from maunder.data._source import AP, KP, STEPS, Kind

# The quiet Sun has kept one sunspot number for 11 days, and one whole number of flux for 16.
# Above these levels no value has lasted more than 7.
_QUIET = {"sunspots": 30, "flux": 80, "flux_adjusted": 80}
_LONGEST_ACTIVE, _LONGEST_QUIET = 9, 19


def now() -> pd.Timestamp:
    return pd.Timestamp(time.time(), unit="s", tz="UTC")


def premature(rows: pd.DataFrame, kind: Kind, when: pd.Timestamp) -> pd.DataFrame:
    """The values of intervals that have not begun, and of summaries of a span that is not over."""
    due = dict.fromkeys(rows, rows.index + to_offset(STEPS[kind]))
    if kind == "daily":
        # The sunspots and the flux are read once, at some time in the day.
        due |= dict.fromkeys(_QUIET, rows.index)
        for eight in (KP, AP):
            due |= {name: rows.index + pd.Timedelta(hours=3 * i) for i, name in enumerate(eight)}
    return pd.DataFrame({name: due[name] > when for name in rows}, rows.index) & rows.notna()


def standing_in(rows: pd.DataFrame) -> pd.DataFrame:
    """The values that repeat for longer than the Sun keeps still: a mean, or one carried on."""
    found = pd.DataFrame(False, rows.index, rows.columns)
    for name in _QUIET.keys() & set(rows):
        values = rows[name].dropna()
        lengths = run_lengths(values)
        longest = np.where(values > _QUIET[name], _LONGEST_ACTIVE, _LONGEST_QUIET)
        # A column that is constant throughout was set so, as for a simulation.
        deliberate = (lengths == len(values)) & ~fills_month(values)
        found.loc[values.index, name] = (values > 0) & (lengths > longest) & ~deliberate
    return found


def fills_month(values: pd.Series) -> pd.Series:
    """Whether each day's value is repeated on just the days of its month."""
    days = values.index.days_in_month
    same = values.groupby([values.index.year, values.index.month, values]).transform("size")
    return (same == days) & (run_lengths(values) == days)


def run_lengths(values: pd.Series) -> pd.Series:
    """The length of the run of equal values that each belongs to."""
    return values.groupby((values != values.shift()).cumsum()).transform("size")
