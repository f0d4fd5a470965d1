"""From the record to the coming nights at one place."""

from datetime import UTC, date, datetime

import pandas as pd

from maunder.errors import InputError
from maunder.kp._forecasting.outlook import MAX_DAYS, forecast
from maunder.kp.aurora import _visibility
from maunder.kp.aurora._oval import checked_place
from maunder.notes import Note, from_attrs, to_attrs

# The place's date may be a day ahead of UTC's, and a night ends on the day after its date.
_SPARE_DAYS = 2


def outlook(
    frame: pd.DataFrame,
    latitude: float,
    longitude: float,
    *,
    as_of: str | date | None = None,
    nights: int = 7,
    official: pd.Series | None = None,
    seed: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """The table of `aurora.nights`, from the night in progress now, or at the end of `as_of`.

    The other arguments are those of `kp.forecast`, whose `attrs` and notes join the table's.
    """
    latitude, longitude = checked_place(latitude, longitude)
    if not _SPARE_DAYS < (days := nights + _SPARE_DAYS) <= MAX_DAYS:
        raise InputError(f"nights must be from 1 to {MAX_DAYS - _SPARE_DAYS}, not {nights}")
    kp = forecast(frame, as_of=as_of, days=days, official=official, seed=seed, progress=progress)
    (paths, times), notes = _visibility.paths_of(kp), from_attrs(kp.attrs)
    now = datetime.now(UTC) if as_of is None else times[0]
    table = _visibility.nights(paths, times, latitude, longitude, now=now)[:nights]
    if table["p_horizon"].hasnans:
        text = "No chance is given inside the polar cap, where Kp does not say if aurora shows."
        notes.append(Note("polar_cap", text))
    table.attrs = kp.attrs | table.attrs | dict(lat=latitude, lon=longitude) | to_attrs(notes)
    return table
