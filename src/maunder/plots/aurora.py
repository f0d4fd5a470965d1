"""The view line: how far from the poles aurora may be seen on the horizon."""

from importlib.resources import files

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from maunder.kp import aurora
from maunder.plots._style import GREEN, GREY, INK, ORANGE, RED, figure, legend

DAYS = 3
CREDIT = "Coasts and borders: Natural Earth"
_RIM = 30  # the lowest latitude drawn; Kp 9 reaches no further
_LINES = {"Even chance": (0.5, INK, "-"), "One in ten": (0.1, RED, "--")}


def view_line(forecast: xr.DataTree) -> Figure:
    """Both polar regions, with the chance during the dark hours of a forecast's first `DAYS`."""
    paths, times = aurora.paths_of(forecast, DAYS)
    canvas, panels = figure(1, 2, height=4.3)
    for axes, sign, name in zip(panels, (1, -1), ("North", "South"), strict=True):
        latitudes, longitudes = sign * np.arange(_RIM, 90.1, 0.5), np.arange(-180, 181, 2)
        grid = aurora.chance_map(paths, times, latitudes, longitudes)
        x, y = _project(latitudes[:, None], longitudes, sign)
        # Masked, so that the edge of the light nights is not drawn as a view line.
        chance = grid["p_horizon"].where(grid["dark"])
        for label, (level, colour, style) in _LINES.items():
            axes.contourf(x, y, grid["p_horizon"], [level, 2], colors=[GREEN], alpha=0.22)
            if chance.min() < level < chance.max():
                axes.contour(x, y, chance, [level], colors=colour, linestyles=style, linewidths=1.3)
            axes.plot([], [], style, color=colour, linewidth=1.3, label=label)  # for the key
        axes.contourf(x, y, ~grid["dark"], [0.5, 2], colors=[ORANGE], alpha=0.25)
        axes.fill([], [], color=ORANGE, alpha=0.25, linewidth=0, label="Never dark")
        _draw_earth(axes, sign)
        axes.set_xlabel(name)
    legend(canvas, title="Aurora on the horizon")
    canvas.supxlabel(CREDIT, fontsize=7, color=GREY)
    return canvas


def _project(latitude: ArrayLike, longitude: ArrayLike, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Seen from above a pole, with distance in degrees from it."""
    radius = 90 - sign * np.asarray(latitude, float)
    angle = np.radians(np.asarray(longitude, float))
    return radius * np.sin(angle), -sign * radius * np.cos(angle)


def _draw_earth(axes: Axes, sign: int) -> None:
    """Natural Earth's outlines are in the public domain; scripts/make_outlines.py packs them."""
    with (files(__package__) / "outlines.npz").open("rb") as stream:
        outlines = dict(np.load(stream))
    latitude = np.where(sign * outlines["latitude"] >= _RIM, outlines["latitude"], np.nan)
    axes.plot(*_project(latitude, outlines["longitude"], sign), color=GREY, linewidth=0.5)
    around = np.arange(361)
    axes.plot(*_project(sign * _RIM, around, sign), color=GREY, linewidth=0.8)
    for parallel in (45, 60, 75):
        axes.plot(*_project(sign * parallel, around, sign), ":", color=GREY, linewidth=0.4)
        place = _project(sign * parallel, 180 if sign > 0 else -130, sign)
        axes.text(*place, f"{parallel}°{'NS'[sign < 0]}", fontsize=7, ha="center", va="center")
    reach = 91 - _RIM
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
