"""What one file holds once it is read, and the columns that every reader shares."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import pandas as pd

KP = [f"kp_{i}" for i in range(1, 9)]
AP = [f"ap_{i}" for i in range(1, 9)]
VALUES = ["kp_max", *KP, "kp_sum", "ap", *AP, "sunspots", "flux", "flux_adjusted"]
FLAGS = ["kp_provisional", "sunspots_provisional"]
FLAG_OF = {
    **dict.fromkeys(["kp_max", *KP, "kp_sum", "ap", *AP], "kp_provisional"),
    "sunspots": "sunspots_provisional",
}

Kind = Literal["daily", "monthly", "yearly", "smoothed", "forecast"]
STEPS = {"daily": "D", "forecast": "D", "monthly": "MS", "smoothed": "MS", "yearly": "YS"}


class Standing(IntEnum):
    """Whose value wins where two are equally definitive."""

    ESTIMATE = 0
    OWN = 1
    COPY = 2
    GFZ = 3
    SILSO = 4


@dataclass(frozen=True)
class Source:
    name: str
    format: str
    kind: Kind
    standing: Standing
    frame: pd.DataFrame
    sunspot_scale: int | None = None
    notes: tuple[str, ...] = ()
    chosen: frozenset[str] = frozenset()  # the roles that the user's options filled
    month_means: pd.Series | None = None  # of sunspots, where they stood in for the days' numbers


@dataclass(frozen=True)
class Cutoffs:
    """The times at which a file is cut as it is read. None leaves it whole."""

    as_of: pd.Timestamp | None = None  # the last day that is read
    judged_by: pd.Timestamp | None = None  # the last day with a say in what a column is
    written: pd.Timestamp | None = None  # nothing later was observed; by default, the present


WHOLE = Cutoffs()


def tidy(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """A row for every step from the first value to the last, with the daily summaries of Kp."""
    frame = frame.copy()
    for summary, eight, how in (("kp_max", KP, "max"), ("kp_sum", KP, "sum"), ("ap", AP, "mean")):
        if eight[0] not in frame:
            continue
        derived = getattr(frame[eight], how)(axis=1, skipna=False)
        stated = frame.get(summary, pd.Series(float("nan"), frame.index))
        if summary == "ap":  # providers round it, and not all in the same way
            frame[summary] = stated.fillna(derived.round())
        else:  # the maximum of part of a day is not the day's
            begun = frame[eight].notna().any(axis=1)
            frame[summary] = ((3 * derived).round() / 3).where(begun, stated)
    known = {name for name in VALUES if name in frame and frame[name].notna().any()}
    for eight in (KP, AP):  # they come together, even if a short file leaves some empty
        if known.intersection(eight):
            known.update(eight)
    held = [name for name in VALUES if name in known]
    values = frame[held].dropna(how="all")
    if values.empty:
        return values
    steps = pd.date_range(values.index.min(), values.index.max(), freq=STEPS[kind], name="date")
    values = values.reindex(steps)
    for flag in FLAGS:
        if covered := [name for name in held if FLAG_OF.get(name) == flag]:
            marked = frame[flag].reindex(steps).eq(1) if flag in frame else False
            values[flag] = values[covered].notna().any(axis=1) & marked
    return values


def flag_latest(frame: pd.DataFrame) -> pd.DataFrame:
    """Mark what a compilation without flags cannot yet have had in its definitive form."""
    last = frame.index.max()
    return frame.assign(
        kp_provisional=frame.index > last - pd.DateOffset(days=45),
        sunspots_provisional=frame.index > last - pd.DateOffset(months=7),
    )


def whole_months(sunspots: pd.Series) -> pd.Series:
    """Monthly means of daily numbers; NaN for a month that lacks a day."""
    months = sunspots.resample("MS")
    means = months.mean()
    return means.where(months.count() == means.index.days_in_month)
