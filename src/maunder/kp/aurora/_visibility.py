"""The chance of aurora over a span of time, from sample paths of Kp.

What the curve leaves to chance, such as the observer and the storm's own shape, is taken to last
the span. So a path's chance is that of its best moment, and the span's is the mean over paths.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from maunder.errors import InputError
from maunder.kp.aurora._oval import Sky, View, utc_minutes
from maunder.kp.aurora._sky import DUSK

MINUTE, INTERVAL = np.timedelta64(1, "m"), np.timedelta64(3, "h")
_MAP_STEP = 30  # minutes
_AT_ONCE = 2_000_000  # paths times places


class Paths(NamedTuple):
    """Kp takes few values, so chances are found for each value and then looked up."""

    values: np.ndarray
    places: np.ndarray  # (draws, intervals), among the values
    start: np.datetime64

    @classmethod
    def checked(cls, paths: ArrayLike, times: ArrayLike) -> "Paths":
        kp, starts = np.asarray(paths, float), utc_minutes(times)
        if kp.ndim != 2 or kp.shape[1] != len(starts) or not kp.size:
            raise InputError(f"paths of shape {kp.shape} are not draws by {len(starts)} times")
        if (np.diff(starts) != INTERVAL).any():
            raise InputError("the paths' times must be three hours apart")
        if not np.isfinite(kp).all():
            raise InputError("the paths have gaps, so a night's highest Kp is not known")
        values, places = np.unique(np.rint(30 * kp.clip(0, 9)), return_inverse=True)
        return cls(values / 30, places, starts[0])

    @property
    def end(self) -> np.datetime64:
        return self.start + self.places.shape[1] * INTERVAL

    def chance(self, minutes: np.ndarray, sky: Sky, view: View) -> np.ndarray:
        """At some one of the `minutes`, which are the first axis of `sky`."""
        intervals = (minutes - self.start) // INTERVAL
        best = np.zeros((len(self.places), *sky.sun.shape[1:]), np.float32)
        # In float32 the curve is several times faster, and a map is little else.
        values = self.values.astype(np.float32).reshape(-1, *[1] * sky.sun.ndim)
        for interval in np.unique(intervals):
            during = Sky(*(part[intervals == interval].astype(np.float32) for part in sky))
            if (during.sun < DUSK).any():
                table = during.chance(values, view).max(axis=1)
                np.maximum(best, table[self.places[:, interval]], out=best)
        return best.mean(axis=0, dtype=float)


def paths_of(forecast: xr.DataTree, days: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Take the sample paths from a forecast, as `nights` and `chance_map` need them.

    Args:
        forecast: From `kp.forecast`.
        days: How many to keep; by default all.

    Returns:
        Kp by [draw, interval], and the UTC start of each interval.
    """
    kp = forecast["posterior_predictive"]["kp"].isel(time=slice(days and 8 * days))
    return kp.to_numpy().reshape(-1, kp.sizes["time"]), kp["time"].to_numpy()


def chance_map(
    paths: ArrayLike,
    times: ArrayLike,
    latitudes: ArrayLike,
    longitudes: ArrayLike,
    *,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> xr.Dataset:
    """The chance of aurora in view at some time, on a grid of places.

    Args:
        paths: Kp, by [draw, interval].
        times: The UTC start of each 3-hour interval.
        latitudes: Of the grid, in degrees north.
        longitudes: In degrees east.
        start: Of the span, in UTC; by default the paths' own.
        end: Likewise.

    Returns:
        `p_horizon`, and `dark`, which says whether the Sun is ever low enough for any chance.
    """
    kp = Paths.checked(paths, times)
    first = kp.start if start is None else max(kp.start, utc_minutes(start)[()])
    last = kp.end if end is None else min(kp.end, utc_minutes(end)[()])
    if first >= last:
        raise InputError(f"the paths, from {kp.start} to {kp.end}, hold none of that span")
    minutes = np.arange(first, last, _MAP_STEP * MINUTE)
    north, east = np.meshgrid(latitudes, longitudes, indexing="ij")
    chance, dark = np.empty(north.size), np.empty(north.size, bool)
    size = max(len(kp.places), len(minutes))
    for cells in np.array_split(np.arange(north.size), north.size * size // _AT_ONCE + 1):
        sky = Sky.at(minutes[:, None], north.flat[cells], east.flat[cells])
        chance[cells], dark[cells] = (
            kp.chance(minutes, sky, "horizon"),
            (sky.sun < DUSK).any(axis=0),
        )
    axes = dict(latitude=north[:, 0], longitude=east[0])
    grids = dict(p_horizon=chance, dark=dark)
    return xr.Dataset(
        {name: (list(axes), g.reshape(north.shape)) for name, g in grids.items()}, axes
    )
