"""A place's corrected geomagnetic (AACGM) latitude, and its magnetic local time."""

from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from maunder.errors import InputError
from maunder.kp.aurora._sky import below_sun

_POLE = np.radians([80.8, -72.8])  # of the centred dipole, in 2025


def checked_place(latitude: float, longitude: float) -> tuple[float, float]:
    """A place on Earth, with its longitude from -180 to 180 though it was given up to 360."""
    if not -90 <= latitude <= 90:
        raise InputError(f"the latitude must be from -90 to 90 degrees north, not {latitude:g}")
    if not -180 <= longitude <= 360:
        raise InputError(f"the longitude must be from -180 to 360 degrees east, not {longitude:g}")
    return latitude, longitude - 360 if longitude > 180 else longitude


def magnetic_latitude(latitude: ArrayLike, longitude: ArrayLike, year: float = 2026) -> np.ndarray:
    """Corrected geomagnetic (AACGM) latitude, at a height of 110 km. The arguments broadcast.

    Args:
        latitude: In degrees north.
        longitude: In degrees east.
        year: Of the magnetic field.

    Returns:
        Degrees, negative in the south.

    Examples:
        >>> print(aurora.magnetic_latitude(55.95, -3.19).round())
        53.0
    """
    place = np.broadcast_arrays(latitude, (np.asarray(longitude) + 180) % 360 - 180, year)
    axes, values = _grid()
    rows = [np.interp(at, axis, range(len(axis))) for at, axis in zip(place, axes, strict=True)]
    # Linear between the eight corners of the cell. SciPy's interpolators are slow to import.
    sides = [[(np.floor(row), 1 - row % 1), (np.ceil(row), row % 1)] for row in rows]
    corners = (zip(*corner, strict=True) for corner in product(*sides))
    return np.sum([values[*np.array(at, int)] * np.prod(share, 0) for at, share in corners], axis=0)


def magnetic_time(times: ArrayLike, latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """Magnetic local time, by the centred dipole. The arguments broadcast.

    Args:
        times: In UTC.
        latitude: In degrees north.
        longitude: In degrees east.

    Returns:
        Hours from magnetic midnight, from 0 to 24.
    """
    beyond_noon = _dipole_longitude(latitude, longitude) - _dipole_longitude(*below_sun(times))
    return (12 + beyond_noon * 12 / np.pi) % 24


def _dipole_longitude(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    north, east = np.radians(latitude), np.radians(longitude) - _POLE[1]
    along = np.sin(_POLE[0]) * np.cos(north) * np.cos(east) - np.cos(_POLE[0]) * np.sin(north)
    return np.arctan2(np.cos(north) * np.sin(east), along)


@cache
def _grid() -> tuple[list[np.ndarray], np.ndarray]:
    """Made by scripts/make_magnetic_grid.py with aacgmv2, which needs a compiler to install."""
    with (files(__package__) / "magnetic_latitudes.npz").open("rb") as stream:
        grid = np.load(stream)
        return [grid[name] for name in ("latitude", "longitude", "year")], grid["hundredths"] / 100
