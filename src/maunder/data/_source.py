"""What one file holds once it is read, in the layout that every reader ends in."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

import numpy as np
import pandas as pd

from maunder.data._quantities import COLUMNS, FLAGS, QUANTITIES
from maunder.notes import Note

type Kind = Literal["daily", "monthly", "yearly", "smoothed", "forecast"]
type Flags = dict[str, np.ndarray | bool]  # for each flag, the rows that are provisional
STEPS = {"daily": "D", "forecast": "D", "monthly": "MS", "smoothed": "MS", "yearly": "YS"}


class Standing(IntEnum):
    """Whose value wins where two are equally definitive."""

    ROLLING = 0  # a real-time download, whose first hour is in its archive more fully
    ESTIMATE = 1
    USER = 2
    COPY = 3
    GFZ = 4
    SILSO = 5


@dataclass(frozen=True)
class Source:
    name: str
    format: str
    kind: Kind
    standing: Standing
    frame: pd.DataFrame
    sunspot_scale: int | None = None
    notes: list[Note] = field(default_factory=list)
    chosen: frozenset[str] = frozenset()  # the roles that the user's options filled
    month_means: pd.Series | None = None  # of sunspots, where they stood in for the days' numbers
    measured_to: pd.Timestamp | None = None  # its last row, if that tells of an hour not yet over

    def gives(self, *names: str) -> bool:
        """Whether it has one of the columns, or has begun a day that would give one."""
        begun = [q.columns[0] for q in QUANTITIES if q.intervals and q.intervals[0] in self.frame]
        return any(name in self.frame or name in begun for name in names)


def tidy(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """A row for every step from the first value to the last, with the aggregates of each day."""
    frame, known = frame.copy(), set()
    aggregates = {}
    for quantity in (q for q in QUANTITIES if not set(q.intervals).isdisjoint(frame.columns)):
        intervals = frame.filter(items=quantity.intervals)
        if intervals.empty or not (begun := intervals.notna().any(axis=1)).any():
            continue
        known.update(intervals)  # they come together, even if a short file leaves some empty
        for name, how in quantity.by_day.items():
            derived, stated = getattr(intervals, how)(axis=1, skipna=False), frame.get(name, np.nan)
            if quantity.divisions:
                derived = (quantity.divisions * derived).round() / quantity.divisions
            # Providers round a mean, each in their way. The maximum of part of a day is unknown.
            aggregates[name] = derived.where(pd.isna(stated) | (begun & (how != "mean")), stated)
    frame = frame.assign(**aggregates)
    known.update(frame.dropna(axis=1, how="all"))
    values = frame[[name for name in COLUMNS if name in known]].dropna(how="all")
    if values.empty:
        return values
    steps = pd.date_range(values.index.min(), values.index.max(), freq=STEPS[kind], name="date")
    values = values.reindex(steps)
    for flag in FLAGS:
        if covered := [name for name in known & COLUMNS.keys() if COLUMNS[name].flag == flag]:
            marked = frame[flag].reindex(steps).eq(1) if flag in frame else False
            values[flag] = values[covered].notna().any(axis=1) & marked
    return values


def unsettled(days: pd.DatetimeIndex) -> Flags:
    """What a compilation without flags cannot yet have had in its definitive form."""
    return {flag: days > days.max() - quantity.settles for flag, quantity in FLAGS.items()}
