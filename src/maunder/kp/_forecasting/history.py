"""What a forecast may know, and how it reads the Sun's activity."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maunder import data
from maunder.errors import InputError
from maunder.notes import Note

type Floats = NDArray[np.float64]
type Days = NDArray[np.int64]

SLOTS = [f"kp_{slot}" for slot in range(1, 9)]
FORECAST_DATA: dict = dict(need=("kp_max", "sunspots", "flux"), sunspot_scale=2, nowcast=True)
"""The arguments of `data.daily` that read what a forecast uses."""
DAY = pd.Timedelta(days=1)
AMPLE_DAYS = 3650  # most of a solar cycle: enough to fit on
BURST = 1.3  # up to 2008, no lasting rise of the flux was by over 1.26 times in a day


def known_by(frame: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """One row a day, from the first whole day of Kp to the last one not after `day`."""
    whole = frame["kp_max"].dropna().index
    if whole.empty:
        raise InputError("the data hold no whole day of Kp")
    if day < whole[0]:
        raise InputError(f"{day.date()} is before the data, which start on {whole[0].date()}")
    return on_days(frame, pd.date_range(whole[0], whole[whole <= day][-1]))


def on_days(frame: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    known = frame.reindex(index=days, columns=["kp_max", *SLOTS, "sunspots", "flux"]).astype(float)
    known.attrs = {}  # the notes speak of later days too
    return known


def is_three_hourly(history: pd.DataFrame) -> bool:
    """Whether the last day is known by more than its maximum."""
    return bool(history[SLOTS].iloc[-1].notna().any())


def lengthened(frame: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """The frame, after the record's earlier days if it holds too few up to `day` to fit well."""
    given = known_by(frame, day)
    if given["kp_max"].count() >= AMPLE_DAYS:
        return frame
    record, first = data.daily(), given.index[0]
    if record.index[0] >= first:
        return frame
    if frame.attrs.get("sunspot_scale") == 1:
        frame = frame.assign(sunspots=record["sunspots"])
    longer = pd.concat([record.loc[: first - DAY], frame.loc[first:]])
    text = (
        f"The data hold under ten years of Kp by {day.date()}, so the days before {first.date()} "
        f"are taken from {' and '.join(record.attrs['sources'])}."
    )
    note = Note("lengthened", text, before=first.date())
    longer.attrs = {**frame.attrs, "notes": [*frame.attrs.get("notes", []), note]}
    return longer


def spottedness(history: pd.DataFrame) -> Floats:
    """The daily sunspot number on a scale from about -2 at solar minimum to 2 at maximum."""
    return np.sqrt(history["sunspots"].to_numpy()) / 4 - 2


def flux_level(history: pd.DataFrame) -> Floats:
    """The 10.7 cm flux, with the last good reading in place of each radio burst.

    A burst is known on its own day, by how far it exceeds the good readings among the last three.
    """
    readings = history["flux"].dropna()
    good = readings.tolist()
    for row in range(1, len(good)):
        highest = max(filter(None, good[max(row - 3, 0) : row]), default=np.inf)
        if good[row] > BURST * highest:
            good[row] = None
    return pd.Series(good, readings.index, float).ffill().reindex(history.index).to_numpy()


def recent(values: Floats, days: float) -> Floats:
    """The mean of about the last `days`, weighted exponentially. It fades to 0 through a gap."""
    both = np.pad(np.column_stack([np.nan_to_num(values), ~np.isnan(values)]), [(1, 0), (0, 0)])
    total, weight = pd.DataFrame(both).ewm(alpha=1 / days, adjust=False).mean().to_numpy()[1:].T
    return total / (weight + 1 / 100)
