"""The hours of a daily table: its wind as a series, and its last day as known at a moment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data._quantities import COLUMNS, QUANTITIES, WIND
from maunder.data._source import Source, tidy

WIND_COLUMNS = [column for quantity in WIND for column in quantity.columns]


def wind(frame: pd.DataFrame) -> pd.DataFrame:
    """The solar wind in a table, with a row for every hour.

    Args:
        frame: A table from `read`, or from `daily` with `nowcast=True`.

    Returns:
        A column for each of the wind's quantities, with NaN in the gaps. The index is the UTC start
            of the hour in which the wind reached Earth, from the first known hour to the last.
    """
    held = frame.filter(items=WIND_COLUMNS).dropna(how="all")
    columns = {q.name: held.reindex(columns=q.intervals).to_numpy(float).ravel() for q in WIND}
    times = held.index.repeat(24) + pd.to_timedelta(np.tile(np.arange(24), len(held)), unit="h")
    return pd.DataFrame(columns, times.rename("time")).dropna(how="all").asfreq("h")


def has_wind(source: Source) -> bool:
    return not source.frame.columns.intersection(WIND_COLUMNS).empty


def known_at(source: Source, moment: pd.Timestamp) -> Source:
    """Less the values of the moment's own day whose span had not ended. It may be left empty."""
    day, frame = moment.floor("D"), source.frame
    if frame.index[-1] < day:
        return source
    if source.measured_to is not None:  # its rows were cut as they were read
        frame = frame.copy()
        quantities = [quantity for quantity in QUANTITIES if quantity not in WIND]
    else:
        frame, quantities = frame.loc[:day].copy(), list(QUANTITIES)
    hours = (moment - day) / pd.Timedelta(hours=1)
    ended = {name for q in quantities for name in q.intervals[: int(hours // q.hours)]}
    later = [n for n in frame if n in COLUMNS and COLUMNS[n] in quantities and n not in ended]
    frame.loc[day:, later] = np.nan
    return replace(source, frame=tidy(frame, source.kind))
