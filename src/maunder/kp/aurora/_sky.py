"""Where the Sun and the Moon stand, for many places and times at once."""

import numpy as np
from astral.moon import moon_position
from numpy.typing import ArrayLike

DARK_BELOW = -12.0  # degrees: the end of nautical twilight
DUSK = -4.0  # before which no aurora shows

type Point = tuple[np.ndarray, np.ndarray]  # degrees north and east


def sun_altitude(times: ArrayLike, latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """The Sun's altitude, without refraction. The arguments broadcast.

    From the Sun's mean orbital elements at the epoch J2000, good to a few hundredths of a degree.

    Args:
        times: In UTC.
        latitude: In degrees north.
        longitude: In degrees east.

    Returns:
        Degrees above the horizon.
    """
    return _altitude(below_sun(times), (np.asarray(latitude), np.asarray(longitude)))


def moon(times: ArrayLike, latitude: float, longitude: float) -> tuple[np.ndarray, np.ndarray]:
    """Where the Moon is, and how full.

    Args:
        times: In UTC.
        latitude: In degrees north.
        longitude: In degrees east.

    Returns:
        Its altitude in degrees, and the share of its disc that is lit.
    """
    days = _days(times)
    # Its place among the stars is slow to find, and moves evenly enough within half a day.
    knots = np.unique([np.floor(2 * days), np.ceil(2 * days)]) / 2
    places = np.unwrap(
        [(at.declination, at.right_ascension) for at in map(moon_position, knots)], axis=0
    )
    below = _below(days, *(np.interp(days, knots, angle) for angle in places.T))
    altitude = _altitude(below, (np.asarray(latitude), np.asarray(longitude)))
    parallax = 0.95 * np.cos(np.radians(altitude))
    return altitude - parallax, (1 - np.sin(np.radians(_altitude(below, below_sun(times))))) / 2


def below_sun(times: ArrayLike) -> Point:
    """The place that has the Sun overhead."""
    days = _days(times)
    anomaly = np.radians(357.528 + 0.9856003 * days)
    ecliptic = np.radians(
        280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    )
    tilt = np.radians(23.439 - 4e-7 * days)
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
    right_ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    return _below(days, declination, right_ascension)


def _days(times: ArrayLike) -> np.ndarray:
    return (np.asarray(times, "M8[s]") - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "D")


def _below(days: np.ndarray, declination: np.ndarray, right_ascension: np.ndarray) -> Point:
    sidereal = 280.46062 + 360.98564737 * days
    return np.degrees(declination), np.degrees(right_ascension) - sidereal


def _altitude(below: Point, place: Point) -> np.ndarray:
    (declination, meridian), (north, east) = (map(np.radians, point) for point in (below, place))
    sine = np.sin(north) * np.sin(declination)
    sine = sine + np.cos(north) * np.cos(declination) * np.cos(east - meridian)
    return np.degrees(np.arcsin(np.clip(sine, -1, 1)))
