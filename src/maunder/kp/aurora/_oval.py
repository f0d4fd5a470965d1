"""How far the auroral oval reaches at each Kp, in corrected geomagnetic (AACGM) latitude."""

from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RegularGridInterpolator

from maunder.errors import InputError

View = Literal["horizon", "overhead"]

QUIET_EDGE = 66.5  # the oval's equatorward edge near magnetic midnight at Kp 0
DEGREES_PER_KP = 2.045
_SEEN_BEYOND_EDGE = {"horizon": 4.5, "overhead": 0.0}
POLAR_CAP = 78  # beyond it the oval usually lies to one side, so its equatorward edge says nothing


def checked_place(latitude: float, longitude: float) -> tuple[float, float]:
    """A place on Earth, with its longitude from -180 to 180 though it was given up to 360."""
    if not -90 <= latitude <= 90:
        raise InputError(f"the latitude must be from -90 to 90 degrees north, not {latitude:g}")
    if not -180 <= longitude <= 360:
        raise InputError(f"the longitude must be from -180 to 360 degrees east, not {longitude:g}")
    return latitude, longitude - 360 if longitude > 180 else longitude


def magnetic_latitude(latitude: ArrayLike, longitude: ArrayLike, year: float = 2026) -> np.ndarray:
    """AACGM latitude at a height of 110 km. Degrees north and east broadcast together."""
    east = (np.asarray(longitude) + 180) % 360 - 180
    places = np.broadcast_arrays(latitude, east, np.clip(year, *_grid().grid[2][[0, -1]]))
    return _grid()(np.stack(places, axis=-1)).reshape(places[0].shape)


def kp_needed(magnetic: ArrayLike, view: View) -> np.ndarray:
    """The least Kp that brings aurora into view. Above 9, no Kp does."""
    short_by = QUIET_EDGE - _SEEN_BEYOND_EDGE[view] - np.abs(np.asarray(magnetic))
    return np.maximum(short_by / DEGREES_PER_KP, 0)


@cache
def _grid() -> RegularGridInterpolator:
    """Made by scripts/make_magnetic_grid.py with aacgmv2, which needs a compiler to install."""
    with (files(__package__) / "magnetic_latitudes.npz").open("rb") as stream:
        grid = np.load(stream)
        axes = grid["latitude"], grid["longitude"], grid["year"]
        return RegularGridInterpolator(axes, grid["hundredths"] / 100)
