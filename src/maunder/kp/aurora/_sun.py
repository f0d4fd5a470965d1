"""The Sun's altitude, for many places and times at once."""

import numpy as np
from numpy.typing import ArrayLike

DARK_BELOW = -12.0  # degrees: the end of nautical twilight


def sun_altitude(times: ArrayLike, latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """Degrees above the horizon, without refraction, at UTC `times`. The arguments broadcast.

    From the Sun's mean orbital elements at the epoch J2000, good to a few hundredths of a degree.
    """
    days = (np.asarray(times, "M8[s]") - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "D")
    anomaly = np.radians(357.528 + 0.9856003 * days)
    ecliptic = np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )
    tilt = np.radians(23.439 - 4e-7 * days)
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
    right_ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    sidereal = 280.46062 + 360.98564737 * days
    hour_angle = np.radians(sidereal + np.asarray(longitude)) - right_ascension
    north = np.radians(np.asarray(latitude))
    sine = np.sin(north) * np.sin(declination)
    sine = sine + np.cos(north) * np.cos(declination) * np.cos(hour_angle)
    return np.degrees(np.arcsin(np.clip(sine, -1, 1)))
