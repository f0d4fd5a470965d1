"""The record that ships with the package. bundled/NOTICE.md gives its sources and terms."""

from functools import cache
from importlib.resources import files

import pandas as pd

from maunder.data._source import KP, Kind, Source, Standing, flag_latest, tidy


@cache
def bundled(kind: Kind) -> Source:
    """The daily or the monthly record."""
    with (files("maunder.data") / "bundled" / f"{kind}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip", index_col="date", parse_dates=True)
    frame = frame.astype(float).tz_localize("UTC")
    if kind == "daily":
        frame[KP] /= 3
    frame = tidy(flag_latest(frame), kind)
    return Source("the bundled record", "bundled", kind, Standing.COPY, frame, sunspot_scale=2)
