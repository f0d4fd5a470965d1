"""The daily and monthly records that the analyses take."""

from collections.abc import Sequence
from datetime import date
from os import PathLike

import pandas as pd

from maunder.data._bundled import bundled
from maunder.errors import InputError

Files = Sequence[str | PathLike[str]]


def daily(files: Files = (), *, need: Sequence[str] = ("kp_max",)) -> pd.DataFrame:
    """One row for every UTC day, with NaN in the gaps."""
    frame = bundled("daily").copy()
    frame.attrs = {"sunspot_scale": 2, "sources": ["the bundled record"], "notes": []}
    if files:
        table = pd.read_csv(files[0], index_col="Date", parse_dates=True).tz_localize("UTC")
        table = table.rename(columns={"Kp_max": "kp_max", "Rz": "sunspots", "Ap": "ap"})
        frame = table.rename_axis("date").reindex(columns=frame.columns).astype(float)
        frame.attrs = {"sunspot_scale": 1, "sources": [str(files[0])], "notes": []}
    return frame


def monthly(files: Files = ()) -> pd.DataFrame:
    """One row for every month, dated by its first day, with NaN in the gaps."""
    frame = bundled("monthly").copy()
    if files:
        table = pd.read_csv(files[0], sep=";", header=None)
        months = pd.to_datetime(dict(year=table[0], month=table[1], day=1), utc=True)
        frame = pd.DataFrame({"sunspots": table[3].array}, pd.Index(months, name="date"))
    index = frame.index
    middle = index.day_of_year - 1 + index.days_in_month / 2
    frame["decimal_year"] = (index.year + middle / (365 + index.is_leap_year)).round(3)
    sources = [str(file) for file in files] or ["the bundled record"]
    frame.attrs = {"sunspot_scale": 2, "sources": sources, "notes": []}
    return frame


def window(
    frame: pd.DataFrame, start: str | date | None = None, end: str | date | None = None
) -> pd.DataFrame:
    """The rows from `start` to `end`, both included. None is the data's own end."""
    first, last = frame.index[0], frame.index[-1]
    try:
        low = first if start is None else pd.to_datetime(start, utc=True, format="ISO8601")
        high = last if end is None else pd.to_datetime(end, utc=True, format="ISO8601")
    except ValueError:
        raise InputError(f"{start} to {end} is not a range of ISO dates") from None
    if not first <= low <= high <= last:
        raise InputError(
            f"{low.date()} to {high.date()} is not within the data, "
            f"which run from {first.date()} to {last.date()}"
        )
    return frame.loc[low:high]
