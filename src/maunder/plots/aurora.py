"""A night's chances by the hour, and maps of how far from the poles aurora may be seen."""

from importlib.resources import files

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from maunder._text import percent
from maunder.kp import aurora
from maunder.plots._style import BLUE, GREEN, GREY, INK, ORANGE, RED, figure, legend

DAYS = 3
CREDIT = "Coasts and borders: Natural Earth"
_RIM = 30  # the lowest latitude drawn; Kp 9 reaches no further
_LINES = {"Even chance": (0.5, INK, "-"), "One in ten": (0.1, RED, "--")}
_MAPPED_PATHS = 500  # which place a line to within the grid's step


def view_line(forecast: xr.DataTree) -> Figure:
    """Both polar regions, with the chance from a forecast's origin to the end of its third day."""
    canvas, panels = figure(1, 2, height=4.3)
    for axes, sign, name in zip(panels, (1, -1), ("North", "South"), strict=True):
        paths = aurora.paths_of(forecast, DAYS)
        _draw_map(axes, sign, *paths, start=forecast.attrs.get("origin"))
        axes.set_xlabel(name)
    legend(canvas, title="Aurora on the horizon")
    canvas.supxlabel(CREDIT, fontsize=7, color=GREY)
    return canvas


def tonight(prospect: aurora.Prospect) -> Figure:
    """Draw the first night at a place.

    Args:
        prospect: From `aurora.prospect`.

    Returns:
        Its chances by the hour, beside the map of those hours.
    """
    table, night = prospect.nights, prospect.nights.iloc[0]
    lat, lon, hours = table.attrs["lat"], table.attrs["lon"], aurora.hours(table[:1])
    canvas, (chances, earth) = figure(1, 2, height=4.2)
    canvas.set_figwidth(9)
    _draw_hours(chances, hours, night["p_usual"])
    chances.set_xlabel(f"Hour from ({table.attrs['timezone']})")
    chances.set_title(
        f"Night of {night.name:%a} {night.name.day} {night.name:%b %Y}: "
        + (percent(night["p_horizon"]) if len(hours) else "too light")
        + f"\nMoon {night['moon_lit']:.0%} lit",
        fontsize=10,
    )
    now, sign = pd.Timestamp(table.attrs["origin"]), -1 if lat < 0 else 1
    # A light night has no hours of its own, so its map is of the next 24.
    starts = hours["start"].tolist() or [now, now + pd.Timedelta(hours=23)]
    start, end = max(starts[0], now), starts[-1] + pd.Timedelta(hours=1)
    _draw_map(earth, sign, *aurora.paths_of(prospect.forecast), start=start, end=end, below=lon)
    place = _project(sign * max(abs(lat), _RIM), 0 if sign > 0 else 180, sign)
    label = f"{abs(lat):g}°{'NS'[lat < 0]} {abs(lon):g}°{'EW'[lon < 0]}"
    label += " (beyond the rim)" * (abs(lat) < _RIM)
    earth.plot(*place, "*", color=BLUE, ms=13, mec="white", label=label, clip_on=False)
    earth.set_title(
        "In view during those hours" if len(hours) else "In view in 24 hours", fontsize=10
    )
    earth.set_xlabel(CREDIT, fontsize=7, color=GREY)
    legend(canvas, columns=4)
    return canvas


def _draw_hours(axes: Axes, hours: pd.DataFrame, usual: float) -> None:
    axes.set(ylim=(0, 1.08), ylabel="Chance under a clear sky", xticks=[])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x", visible=False)
    if hours.empty:
        return
    place, moon = np.arange(len(hours)), hours["moon_altitude"].to_numpy() > 0
    axes.bar(place, hours["p_horizon"], 0.85, color=GREEN, alpha=0.45, label="In view")
    axes.bar(place, hours["p_overhead"], 0.85, color=GREEN, label="Overhead")
    if np.isfinite(usual):
        axes.axhline(usual, color=GREY, linestyle=":", label="A usual whole night")
    if moon.any():
        axes.plot(place[moon], np.full(moon.sum(), 1.04), "o", color=ORANGE, ms=5, label="Moon up")
    step = len(hours) // 13 + 1
    axes.set_xticks(place[::step], [f"{start:%H}" for start in hours["start"][::step]])


def _draw_map(
    axes: Axes,
    sign: int,
    paths: np.ndarray,
    times: np.ndarray,
    below: float | None = None,
    **span: ArrayLike,
) -> None:
    """A polar region, turned so that the meridian `below` runs down from the pole."""
    turn = 0 if below is None else below + 180 * (sign < 0)
    latitudes, longitudes = sign * np.arange(_RIM, 90.1), np.arange(-180, 181, 4)
    grid = aurora.chance_map(paths[:_MAPPED_PATHS], times, latitudes, longitudes, **span)
    x, y = _project(latitudes[:, None], longitudes - turn, sign)
    chance = grid["p_horizon"]
    for label, (level, colour, style) in _LINES.items():
        axes.contourf(x, y, chance, [level, 2], colors=[GREEN], alpha=0.22)
        if chance.min() < level < chance.max():
            axes.contour(x, y, chance, [level], colors=colour, linestyles=style, linewidths=1.3)
        axes.plot([], [], style, color=colour, linewidth=1.3, label=label)  # for the key
    axes.contourf(x, y, ~grid["dark"], [0.5, 2], colors=[ORANGE], alpha=0.25)
    axes.fill([], [], color=ORANGE, alpha=0.25, linewidth=0, label="Too light")
    _draw_earth(axes, sign, turn)


def _project(latitude: ArrayLike, longitude: ArrayLike, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Seen from above a pole, with distance in degrees from it."""
    radius = 90 - sign * np.asarray(latitude, float)
    angle = np.radians(np.asarray(longitude, float))
    return radius * np.sin(angle), -sign * radius * np.cos(angle)


def _draw_earth(axes: Axes, sign: int, turn: float) -> None:
    """Natural Earth's outlines are in the public domain; scripts/make_outlines.py packs them."""
    with (files(__package__) / "outlines.npz").open("rb") as stream:
        outlines = dict(np.load(stream))
    latitude = np.where(sign * outlines["latitude"] >= _RIM, outlines["latitude"], np.nan)
    axes.plot(*_project(latitude, outlines["longitude"] - turn, sign), color=GREY, linewidth=0.5)
    around = np.arange(361)
    axes.plot(*_project(sign * _RIM, around, sign), color=GREY, linewidth=0.8)
    for parallel in (45, 60, 75):
        axes.plot(*_project(sign * parallel, around, sign), ":", color=GREY, linewidth=0.4)
        place = _project(sign * parallel, 180 if sign > 0 else -130, sign)
        axes.text(*place, f"{parallel}°{'NS'[sign < 0]}", fontsize=7, ha="center", va="center")
    reach = 91 - _RIM
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
