"""The record that ships with the package. bundled/NOTICE.md gives its sources and terms."""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from maunder.data._quantities import KP
from maunder.data._source import Kind, Source, Standing, tidy, unsettled


@cache
def bundled(kind: Kind) -> Source:
    """The daily or the monthly record."""
    with (files("maunder.data") / "bundled" / f"{kind}.csv.gz").open("rb") as stream:
        frame = pd.read_csv(stream, compression="gzip", index_col="date", parse_dates=True)
    frame = frame.astype(float).tz_localize("UTC")
    if kind == "daily":
        frame[KP.intervals] /= KP.divisions
    frame = tidy(frame.assign(**unsettled(frame.index)), kind)
    return Source("the bundled record", "bundled", kind, Standing.COPY, frame, sunspot_scale=2)


def closest[T](values: pd.Series, candidates: dict[T, pd.Series], tolerance: float) -> T | None:
    """The record's series that most of the values equal, if it knows five of them, or all."""
    shares, least = {}, np.clip(values.count(), 1, 5)
    for name, candidate in candidates.items():
        misses = (values - candidate.reindex(values.index)).abs().dropna()
        shares[name] = (misses <= tolerance).mean() if len(misses) >= least else 0.0
    best = max(shares, key=shares.__getitem__)  # a tie goes to the first
    return best if shares[best] >= 0.8 else None
