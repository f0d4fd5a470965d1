"""The chance of aurora: the share of Kp's sample paths that are high enough while it is dark."""

from datetime import datetime

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from maunder.errors import InputError
from maunder.kp.aurora._oval import POLAR_CAP, View, checked_place, kp_needed, magnetic_latitude
from maunder.kp.aurora._sun import DARK_BELOW, sun_altitude

_MINUTE, _INTERVAL, _DAY = np.timedelta64(1, "m"), np.timedelta64(3, "h"), np.timedelta64(1, "D")
_VIEWS: tuple[View, ...] = ("horizon", "overhead")


def paths_of(forecast: xr.DataTree, days: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The sample paths in a result of `kp.forecast`, and their times, perhaps cut to `days`."""
    kp = forecast["posterior_predictive"]["kp"].isel(time=slice(days and 8 * days))
    return kp.to_numpy().reshape(-1, kp.sizes["time"]), kp["time"].to_numpy()


def nights(
    paths: ArrayLike,
    times: ArrayLike,
    latitude: float,
    longitude: float,
    *,
    now: datetime | None = None,
) -> pd.DataFrame:
    """Darkness and the chance of aurora on each night that the paths see to its end.

    `paths` is draws by times of Kp, and `times` the UTC start of each 3-hour interval. A night
    runs from noon to noon in local solar time, and bears the date of its evening. The first is
    that of the paths' first day. Given `now`, it is the night in progress, or else the coming one,
    and only the hours from then on count.

    The columns are `dark_start` and `dark_end` (UTC), `dark_hours`, `p_horizon` and `p_overhead`.
    The chances are NaN in the dark of a polar cap, where the rule does not hold.
    `attrs` holds `magnetic_latitude`, and the Kp needed as `kp_horizon` and `kp_overhead`.
    """
    latitude, longitude = checked_place(latitude, longitude)
    kp, starts = _checked_paths(paths, times)
    magnetic = float(magnetic_latitude(latitude, longitude, _year(starts[0])))
    noon = round(720 - 4 * longitude) * _MINUTE

    def dark_minutes(evening: np.datetime64) -> np.ndarray:
        minutes = evening + noon + np.arange(24 * 60) * _MINUTE
        middles = minutes + np.timedelta64(30, "s")
        dark = sun_altitude(middles, latitude, longitude) < DARK_BELOW
        return minutes[dark & (minutes >= since)]

    since, begin = starts[0], starts[0].astype("M8[D]")
    if now is not None:
        since = max(since, _minutes([now])[0])
        begin = (since - noon).astype("M8[D]")
        if since >= begin + noon + 720 * _MINUTE and not len(dark_minutes(begin)):
            begin += _DAY
    dates = np.arange(begin, (starts[-1] + _INTERVAL - noon).astype("M8[D]"), _DAY)
    if not len(dates):
        raise InputError(f"the paths end before the night of {begin} does")
    dark = [dark_minutes(evening) for evening in dates]
    table = pd.DataFrame(index=pd.DatetimeIndex(dates, name="date"))
    table.attrs["magnetic_latitude"] = magnetic
    spans = [(m[0], m[-1] + _MINUTE) if len(m) else (None, None) for m in dark]
    for name, ends in zip(("dark_start", "dark_end"), zip(*spans, strict=True), strict=True):
        table[name] = pd.to_datetime(list(ends), utc=True)
    table["dark_hours"] = [len(minutes) / 60 for minutes in dark]
    intervals = np.array([np.isin(range(len(starts)), (m - starts[0]) // _INTERVAL) for m in dark])
    for view in _VIEWS:
        table[f"p_{view}"] = _chance(kp, intervals, np.full(len(dates), magnetic), view)
        table.attrs[f"kp_{view}"] = float(kp_needed(magnetic, view))
    return table


def chance_map(
    paths: ArrayLike, times: ArrayLike, latitudes: ArrayLike, longitudes: ArrayLike
) -> xr.Dataset:
    """On a grid, whether it is ever `dark` during the paths, and `p_horizon` over all of them.

    As in `nights`, that is NaN in the dark of a polar cap.
    """
    kp, starts = _checked_paths(paths, times)
    north, east = np.meshgrid(latitudes, longitudes, indexing="ij")
    within = np.arange(5, 180, 10) * _MINUTE
    places = north[..., None], east[..., None]
    lowest = np.stack([sun_altitude(start + within, *places).min(-1) for start in starts], axis=-1)
    dark, magnetic = lowest < DARK_BELOW, magnetic_latitude(north, east, _year(starts[0]))
    chance = _chance(kp, dark.reshape(-1, len(starts)), magnetic.ravel(), "horizon")
    axes = dict(latitude=north[:, 0], longitude=east[0])
    grids = dict(p_horizon=chance.reshape(north.shape), dark=dark.any(axis=-1))
    return xr.Dataset({name: (list(axes), grid) for name, grid in grids.items()}, axes)


def _chance(kp: np.ndarray, dark: np.ndarray, magnetic: np.ndarray, view: View) -> np.ndarray:
    """For each row of `dark` intervals, and its magnetic latitude."""
    needed, chance = kp_needed(magnetic, view), np.empty(len(dark))
    # Few patterns of darkness occur, so each one's peaks are found and sorted once.
    patterns, pattern_of = np.unique(dark, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        peaks, rows = np.sort(kp[:, pattern].max(axis=1, initial=-np.inf)), pattern_of == number
        chance[rows] = (len(peaks) - np.searchsorted(peaks, needed[rows])) / len(peaks)
    return np.where((np.abs(magnetic) > POLAR_CAP) & dark.any(axis=1), np.nan, chance)


def _checked_paths(paths: ArrayLike, times: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    kp = np.asarray(paths, float)
    starts = _minutes(times)
    if kp.ndim != 2 or kp.shape[1] != len(starts) or not kp.size:
        raise InputError(f"paths of shape {kp.shape} are not draws by {len(starts)} times")
    if (np.diff(starts) != _INTERVAL).any():
        raise InputError("the paths' times must be three hours apart")
    if not np.isfinite(kp).all():
        raise InputError("the paths have gaps, so a night's highest Kp is not known")
    return kp, starts


def _minutes(times: ArrayLike) -> np.ndarray:
    return pd.to_datetime(times, utc=True).tz_localize(None).to_numpy().astype("M8[m]")


def _year(time: np.datetime64) -> float:
    return 1970 + (time - np.datetime64("1970")) / _DAY / 365.25
