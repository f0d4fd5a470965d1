"""The look that every figure shares. Nothing here touches pyplot or matplotlib's settings."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)

INK = "#1a1a1a"  # data
GREY = "#767676"  # baselines and reference lines

WIDTH = 7.0  # inches: 10-point text matches the report's own on a laptop


def figure(
    rows: int = 1, columns: int = 1, *, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots(**options)` gives. `height` is in inches."""
    canvas = Figure(figsize=(WIDTH, height or 1.4 + 1.6 * rows), layout="constrained")
    grid = canvas.subplots(rows, columns, **options)
    for axes in canvas.axes:
        axes.set_prop_cycle(color=PALETTE)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY, labelsize=9)
        axes.grid(color="#e6e6e6", linewidth=0.6)
        axes.set_axisbelow(True)
    return canvas, grid


def legend(canvas: Figure, columns: int = 3, title: str | None = None, below: bool = False) -> None:
    """One key above or `below` the figure, clear of the data, with each label of its axes once."""
    entries: dict[str, Artist] = {}
    for axes in canvas.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    look = dict(ncols=columns, title=title, frameon=False, fontsize=9, columnspacing=1.2)
    place: Any = "outside lower center" if below else "outside upper center"
    canvas.legend(entries.values(), entries.keys(), loc=place, **look)


def date_axis(axes: Axes) -> None:
    """Short date labels along x that do not run into each other."""
    locator = AutoDateLocator(minticks=3, maxticks=8)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
