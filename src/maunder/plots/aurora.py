"""A night's chances by the hour, and maps of how far from the poles aurora may be seen."""

from importlib.resources import files

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from maunder._text import percent
from maunder.kp import aurora
from maunder.plots._style import BLUE, GREY, INK, ORANGE, RED, figure, legend

DAYS = 3
CREDIT = "Coasts and borders: Natural Earth"
_RIM = 30  # the lowest latitude drawn; Kp 9 reaches no further
# Each band's range of chance, its colour, and the style of the line at its lower edge.
_BANDS = {
    "Over 50%": (0.5, 2, "#8fd4c1", "-"),
    "10 to 50%": (0.1, 0.5, "#d6efe8", "--"),
}
_TOO_LIGHT = "#f9e7bf"
_MAPPED_PATHS = 500  # which place a line to within the grid's step
CITIES = {
    "Tromsø": (69.65, 18.96),
    "Anchorage": (61.22, -149.90),
    "Marquette": (46.55, -87.40),
    "Edinburgh": (55.95, -3.19),
    "Reykjavík": (64.15, -21.94),
    "Berlin": (52.52, 13.40),
    "Moscow": (55.76, 37.62),
    "Yakutsk": (62.03, 129.73),
    "Seattle": (47.61, -122.33),
    "New York": (40.71, -74.01),
    "Hobart": (-42.88, 147.33),
    "Dunedin": (-45.87, 170.50),
    "Perth": (-31.95, 115.86),
    "Ushuaia": (-54.80, -68.30),
    "Cape Town": (-33.92, 18.42),
}


def view_line(forecast: xr.DataTree, *, stacked: bool = False) -> Figure:
    """Map the chance of aurora from a forecast's origin to the end of its third day.

    Args:
        forecast: From `kp.forecast`.
        stacked: Whether to put the north above the south, for a narrow page.

    Returns:
        The figure, with both polar regions and their cities.
    """
    canvas, panels = figure(2, height=9.2) if stacked else figure(1, 2, height=4.4)
    for axes, sign, name in zip(panels, (1, -1), ("North", "South"), strict=True):
        paths = aurora.paths_of(forecast, DAYS)
        _draw_map(axes, sign, *paths, start=forecast.attrs.get("origin"))
        axes.set_xlabel(name)
    legend(canvas, 2 if stacked else 4, "Chance of aurora on the horizon")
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
    earth.plot(*place, "*", color=RED, ms=13, mec="white", zorder=5, label=label, clip_on=False)
    earth.set_title(
        "In view during those hours" if len(hours) else "In view in 24 hours", fontsize=10
    )
    earth.set_xlabel(CREDIT, fontsize=7, color=GREY)
    legend(canvas, columns=5)
    return canvas


def _draw_hours(axes: Axes, hours: pd.DataFrame, usual: float) -> None:
    axes.set(ylim=(0, 1.08), ylabel="Chance under a clear sky", xticks=[])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x", visible=False)
    if hours.empty:
        return
    place, moon = np.arange(len(hours)), hours["moon_altitude"].to_numpy() > 0
    axes.bar(place, hours["p_horizon"], 0.85, color=BLUE, alpha=0.45, label="In view")
    axes.bar(place, hours["p_overhead"], 0.85, color=BLUE, label="Overhead")
    if np.isfinite(usual):
        axes.axhline(usual, color=GREY, linestyle=":", label="Usual, over all these hours")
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
    for label, (low, high, colour, style) in _BANDS.items():
        axes.contourf(x, y, chance, [low, high], colors=[colour])
        if chance.min() < low < chance.max():
            axes.contour(x, y, chance, [low], colors=INK, linestyles=style, linewidths=0.8)
        axes.fill([], [], fc=colour, ec=INK, ls=style, lw=0.8, label=label)  # for the key
    axes.fill([], [], fc="white", ec=GREY, lw=0.4, label="Under 10%")
    axes.contourf(x, y, ~grid["dark"], [0.5, 2], colors=[_TOO_LIGHT])
    axes.fill([], [], color=_TOO_LIGHT, linewidth=0, label="Too light")
    _draw_cities(axes, sign, turn)
    _draw_earth(axes, sign, turn)


def _project(latitude: ArrayLike, longitude: ArrayLike, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """Seen from above a pole, with distance in degrees from it."""
    radius = 90 - sign * np.asarray(latitude, float)
    angle = np.radians(np.asarray(longitude, float))
    return radius * np.sin(angle), -sign * radius * np.cos(angle)


def _draw_cities(axes: Axes, sign: int, turn: float) -> None:
    halo = [withStroke(linewidth=2, foreground="white")]
    for name, (latitude, longitude) in CITIES.items():
        if sign * latitude >= _RIM:
            place = _project(latitude, longitude - turn, sign)
            axes.plot(*place, "o", color=INK, markersize=3, mec="white", mew=0.5, zorder=4)
            side = "right" if name == "Edinburgh" else "center"  # clear of Berlin
            look: dict = dict(fontsize=8, ha=side, va="top", path_effects=halo, in_layout=False)
            axes.annotate(name, place, (0, -3), textcoords="offset points", zorder=4, **look)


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
        place = _project(sign * parallel, 85 if sign > 0 else -130, sign)
        axes.text(*place, f"{parallel}°{'NS'[sign < 0]}", fontsize=7, ha="center", va="center")
    reach = 91 - _RIM
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
