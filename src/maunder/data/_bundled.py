"""The record that ships with the package. bundled/NOTICE.md gives its sources and terms."""

from functools import cache
from importlib.resources import files

import pandas as pd

KP = [f"kp_{i}" for i in range(1, 9)]


@cache
def bundled(name: str) -> pd.DataFrame:
    with (files(__package__) / "bundled" / f"{name}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip", index_col="date", parse_dates=True)
    frame = frame.astype(float).tz_localize("UTC")
    if name == "daily":
        frame[KP] /= 3
        frame.insert(0, "kp_max", frame[KP].max(axis=1))
    return frame
