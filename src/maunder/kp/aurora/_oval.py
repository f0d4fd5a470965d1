"""The auroral oval at each Kp, and the chance of seeing it from a place under a clear sky."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maunder.kp.aurora._magnetic import magnetic_latitude, magnetic_time
from maunder.kp.aurora._sky import DUSK, sun_altitude

View = Literal["horizon", "overhead"]

QUIET_EDGE = 66.5  # the oval's equatorward edge near magnetic midnight at Kp 0
DEGREES_PER_KP = 2.045
_SEEN_BEYOND_EDGE = {"horizon": 4.5, "overhead": 0.0}
# Round figures for the day side, and for the poleward edge, which moves little with Kp. They are
# degrees, and no sighting here tests them.
_EDGE_AT_NOON = 9.0
_POLEWARD_EDGE, _POLEWARD_AT_NOON, _POLEWARD_WIDTH = 73.0, 6.0, 2.0
POLAR_CAP = 78  # beyond it the oval lies to one side, day and night
_NO_TWILIGHT, _FADING = -15.0, 2.0  # the Sun's altitude, and its last degrees before `DUSK`


class Curve(NamedTuple):
    """How sightings thin out. All but the last are in degrees of magnetic latitude."""

    offset: float  # poleward of the horizon line, where the chance is half its ceiling
    width: float  # over which the odds change by a factor of e
    at_dusk: float  # how much further poleward the edge lies at 18 and 06 magnetic time
    twilight: float  # how much nearer the oval must be at dusk than in the dark
    overhead_offset: float  # likewise, for the share of sightings that are overhead
    overhead_width: float
    ceiling: float  # under the oval, as log odds


# From scripts/fit_aurora.py, on the reports of Aurorasaurus's volunteers in 2015.
FITTED = Curve(-0.47, 1.54, 1.43, 4.1, 7.78, 1.71, 4.35)


class Sky(NamedTuple):
    """All that matters at a place and time, but Kp."""

    magnetic: np.ndarray  # degrees from the magnetic equator
    daytime: np.ndarray  # from 0 at magnetic midnight to 1 at magnetic noon
    sun: np.ndarray

    @classmethod
    def at(cls, times: np.ndarray, latitude: ArrayLike, longitude: ArrayLike) -> "Sky":
        magnetic = magnetic_latitude(latitude, longitude, year_of(times.min()))
        daytime = np.sin(np.pi * magnetic_time(times, latitude, longitude) / 24) ** 2
        return cls(
            *np.broadcast_arrays(
                np.abs(magnetic), daytime, sun_altitude(times, latitude, longitude)
            )
        )

    def chance(self, kp: ArrayLike, view: View, curve: Curve = FITTED) -> np.ndarray:
        line = QUIET_EDGE - _SEEN_BEYOND_EDGE["horizon"] - DEGREES_PER_KP * np.asarray(kp)
        day_side = (_EDGE_AT_NOON - 2 * curve.at_dusk) * np.maximum(2 * self.daytime - 1, 0) ** 2
        within = self.magnetic - line - 2 * curve.at_dusk * self.daytime - day_side
        glow = np.clip((self.sun - _NO_TWILIGHT) / (DUSK - _NO_TWILIGHT), 0, 1)
        far_side = _POLEWARD_EDGE + _POLEWARD_AT_NOON * self.daytime + _SEEN_BEYOND_EDGE[view]
        most = float(expit(curve.ceiling)) * expit((far_side - self.magnetic) / _POLEWARD_WIDTH)
        most *= np.clip((DUSK - self.sun) / _FADING, 0, 1)
        seen = most * expit((within - curve.twilight * glow - curve.offset) / curve.width)
        if view == "overhead":
            seen *= expit((within - curve.overhead_offset) / curve.overhead_width)
        return seen


def chance(
    kp: ArrayLike,
    times: ArrayLike,
    latitude: ArrayLike,
    longitude: ArrayLike,
    view: View = "horizon",
) -> np.ndarray:
    """The chance of seeing aurora under a clear sky, if Kp is known. The arguments broadcast.

    Args:
        kp: From 0 to 9.
        times: In UTC.
        latitude: In degrees north.
        longitude: In degrees east.
        view: `"horizon"`, which is anywhere in the sky, however low; or `"overhead"`.

    Returns:
        The probability at each moment.
    """
    return Sky.at(utc_minutes(times), latitude, longitude).chance(kp, view)


def kp_needed(magnetic: ArrayLike, view: View) -> np.ndarray:
    """The Kp that brings the oval's midnight edge into view.

    Args:
        magnetic: The place's `magnetic_latitude`.
        view: `"horizon"`, which is anywhere in the sky, however low; or `"overhead"`.

    Returns:
        That Kp. Above 9, no storm does.
    """
    short_by = QUIET_EDGE - _SEEN_BEYOND_EDGE[view] - np.abs(np.asarray(magnetic))
    return np.maximum(short_by / DEGREES_PER_KP, 0)


def expit(log_odds: ArrayLike) -> np.ndarray:
    """SciPy's, which is slow to import."""
    return (1 + np.tanh(np.asarray(log_odds) / 2)) / 2


def utc_minutes(times: ArrayLike) -> np.ndarray:
    flat = pd.to_datetime(np.ravel(times), utc=True).tz_localize(None)
    return flat.to_numpy().astype("M8[m]").reshape(np.shape(times))


def year_of(time: np.datetime64) -> float:
    return 1970 + (time - np.datetime64("1970")) / np.timedelta64(1, "D") / 365.25
