"""SWPC's real-time solar wind, measured by the minute at L1."""

from dataclasses import replace

import numpy as np

from maunder.data._grid import USER, Grid, Provider, squash
from maunder.data._source import Standing
from maunder.errors import InputError

_KEPT = ("timetag", "bt", "bxgsm", "bygsm", "bzgsm", "speed", "density", "temperature")


def _operational(grid: Grid) -> Grid:
    """The feed mixes spacecraft. Keep the one in use, less the minutes that it marks as wrong."""
    names = [squash(name).removeprefix("proton") for name in grid.names]
    used = np.ones(len(grid.lines), bool)
    if "active" in names:
        used = grid.matches(names.index("active"), lambda text: text.lower() in ("true", "1"))
    if "overallquality" in names:
        used &= ~grid.matches(names.index("overallquality"), "2".__eq__)
    if len(used) and not used.any():
        raise InputError("no row is from the active spacecraft, and of usable quality")
    places = [place for place, name in enumerate(names) if name in _KEPT]
    kept = [grid.names[place] for place in places]
    return replace(grid, names=kept, cells=grid.cells[:, places]).rows(used)


def _alone(grid: Grid) -> Grid:
    """The older feed of plasma has such plain names that, with any more, the table is a user's."""
    return grid if len(grid.names) == 4 else grid.of(USER)


_RTSW = Provider("SWPC real-time wind", Standing.ESTIMATE, at_l1=True, sifted=_operational)
HEADERS = dict.fromkeys(
    ("timetag active bzgsm", "timetag active protonspeed", "timetag longsm bzgsm"), _RTSW
)
HEADERS["timetag density speed temperature"] = replace(_RTSW, sifted=_alone)
