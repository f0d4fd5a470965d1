"""Figures of `drag.forecast` and `drag.hindcast` results."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maunder.drag import compare
from maunder.drag._forecasting.verification import ALL, OURS
from maunder.plots._style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    date_axis,
    figure,
    legend,
)

_LABELS = {
    "day": {"flux": "Flux (sfu)", "ap": "Daily Ap"},
    "month": {"flux": "Smoothed flux (sfu)", "ap": "Smoothed Ap"},
}
# The group and dimension of the past, and how many days or months to show of it and of the future.
_SPANS = {"day": ("observed_data", "date", 40, 90), "month": ("observed_months", "month", 150, 181)}

type Others = Sequence[pd.DataFrame]


def days(forecast: xr.DataTree, others: Others = ()) -> Figure:
    """Draw the first 90 days.

    Args:
        forecast: From `drag.forecast`.
        others: Tables from `drag.read`, to draw too.

    Returns:
        Flux above Ap, with their bands and one path.
    """
    return _outlook(forecast, others, ["day"])


def months(forecast: xr.DataTree, others: Others = ()) -> Figure:
    """Draw the smoothed months, after the last cycle's.

    Args:
        forecast: From `drag.forecast`.
        others: Tables from `drag.read`, to draw too.

    Returns:
        Flux above Ap, with their bands.
    """
    return _outlook(forecast, others, ["month"])


def overview(forecast: xr.DataTree, others: Others = ()) -> Figure:
    """Draw the whole of a drag forecast.

    Args:
        forecast: From `drag.forecast`.
        others: Tables from `drag.read`, to draw too.

    Returns:
        `days` above `months`.
    """
    return _outlook(forecast, others, ["day", "month"])


def skill(scores: pd.DataFrame) -> Figure:
    """Draw the drag forecast's scores.

    An issued product is shown by its error over ours on its own dates, and each baseline likewise.

    Args:
        scores: From `drag.scores_table`, or one cadence of `drag.verified_skill`.

    Returns:
        Error and coverage, by lead.
    """
    canvas, grid = figure(3, 2, height=6, sharex=True, height_ratios=(3, 3, 2))
    for (error, ratio, coverage), (quantity, name) in zip(
        grid.T, (("flux", "Flux"), ("ap", "Ap")), strict=True
    ):
        table = scores[scores["quantity"] == quantity].set_index("lead")
        colours = dict(zip(scores["model"].unique(), cycle((BLUE, GREY, INK, ORANGE, GREEN, RED))))
        for (cases, model), rows in table.groupby(["cases", "model"], sort=False):
            if cases not in (ALL, model):
                continue
            look = dict(color=colours[model], linestyle="-" if model in (OURS, cases) else ":")
            ours = table[(table["cases"] == cases) & (table["model"] == OURS)]
            ratio.plot(rows["rmse"] / ours["rmse"], label=_plain(model), **look)
            coverage.plot(100 * rows["coverage"], **look)
            if cases == ALL:
                error.plot(rows["rmse"], **look)
        coverage.axhline(90, color=INK, linewidth=0.6)
        error.set(title=name, ylim=(0, None))
        coverage.set_xlabel("".join(f"{n.capitalize()}s ahead" for n in scores["cadence"][:1]))
    for axes, label in zip(grid[:, 0], ("RMSE", "RMSE over ours", "In 90% band (%)"), strict=True):
        axes.set_ylabel(label)
    legend(canvas)
    return canvas


def _outlook(forecast: xr.DataTree, others: Others, cadences: list[str]) -> Figure:
    canvas, grid = figure(2 * len(cadences), height=0.6 + 4 * len(cadences))
    compared = compare(forecast, others) if others else None
    for cadence, pair in zip(cadences, grid.reshape(-1, 2), strict=True):
        pair[1].sharex(pair[0])
        for axes, quantity in zip(pair, ("flux", "ap"), strict=True):
            last = _draw(axes, forecast, cadence, quantity)
            if compared is not None:
                _draw_others(axes, compared[compared["date"] <= last], cadence, quantity)
        pair[1].set_ylim(0, None)
    legend(canvas)
    return canvas


def _draw(axes: Axes, forecast: xr.DataTree, cadence: str, quantity: str) -> np.datetime64:
    """Returns the last date drawn."""
    group, dim, back, count = _SPANS[cadence]
    ahead = forecast[f"{cadence}s"].to_dataset().sel(quantity=quantity).head({dim: count})
    past = forecast[group].dataset[quantity]
    if cadence == "day":
        past = past.sel(date=slice(ahead["date"][0].values - np.timedelta64(back, "D"), None))
        path = forecast["posterior_predictive"].dataset[quantity][0, 0, :count]
        axes.plot(path["date"], path, color=ORANGE, linewidth=0.9, label="One path", zorder=3)
    else:
        earlier = forecast["margins/months"].to_dataset().sel(quantity=quantity)
        ahead = xr.concat([earlier, ahead], dim)
    if past.size:
        axes.plot(past[dim][-back:], past[-back:], color=INK, linewidth=1, label="Observed")
    axes.plot(ahead[dim], ahead["mean"], color=BLUE, label="Mean")
    for low, high, share, alpha in (("q05", "q95", 90, 0.18), ("q25", "q75", 50, 0.3)):
        band: dict = dict(color=BLUE, alpha=alpha, linewidth=0, label=f"{share}% band")
        axes.fill_between(ahead[dim], ahead[low], ahead[high], **band)
    axes.set_ylabel(_LABELS[cadence][quantity])
    axes.margins(x=0)
    date_axis(axes)
    return ahead[dim].values[-1]


def _draw_others(axes: Axes, compared: pd.DataFrame, cadence: str, quantity: str) -> None:
    for product, colour in zip(compared["product"].unique(), cycle((RED, GREEN, PURPLE, GREY))):
        rows = compared[
            compared[["product", "cadence", "quantity"]]
            .eq([product, cadence, quantity])
            .all(axis=1)
        ]
        if len(rows):
            axes.plot(rows["date"], rows["mean"], "--", color=colour, label=_plain(product))


def _plain(name: str) -> str:
    """A file's name as a label, which matplotlib would otherwise read as mathematics."""
    return name.replace("$", r"\$").lstrip("_")
