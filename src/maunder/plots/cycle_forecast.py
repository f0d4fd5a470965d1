"""Figures of `cycle.forecast` and `cycle.hindcast` results."""

from datetime import date

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from maunder.cycle._forecasting import tables
from maunder.cycle._forecasting.verification import MODELS
from maunder.cycle._record import Group
from maunder.plots._style import BLUE, GREY, INK, ORANGE, RED, SKY, date_axis, figure, legend

_MONTHS_BACK = 17 * 12


def outlook(forecast: xr.DataTree, today: date | None = None, *, brief: bool = False) -> Figure:
    """Draw the recent record, and the forecast with its bands and its next maximum.

    Args:
        forecast: From `cycle.forecast`.
        today: A day to mark, if the forecast reaches it. The months before it are drawn faint.
        brief: Whether to make it small, by leaving out the monthly numbers.

    Returns:
        The figure.
    """
    canvas, axes = figure(height=3.1 if brief else 4)
    _draw_outlook(axes, forecast, monthly=not brief)
    first, last = date2num(forecast["months"]["month"].to_numpy()[[0, -1]])
    if today and first - 31 <= (now := date2num(today)) <= last:
        axes.axvspan(min(first, now), now, color="white", alpha=0.55, linewidth=0, zorder=2.5)
        axes.axvline(now, color=INK, linestyle=":", linewidth=1, zorder=3)
        axes.text(now, 1, "Today", ha="center", va="bottom", transform=axes.get_xaxis_transform())
    legend(canvas, 2, below=brief)
    return canvas


def turning_points(forecast: xr.DataTree) -> Figure:
    """Draw the next minimum and maximum.

    Args:
        forecast: From `cycle.forecast`.

    Returns:
        The distributions of their dates, above that of the maximum's height.
    """
    canvas, (dates, heights) = figure(2)
    _draw_turning_points(dates, heights, forecast)
    legend(canvas, 2)
    return canvas


def overview(forecast: xr.DataTree) -> Figure:
    """Draw the whole of a cycle forecast.

    Args:
        forecast: From `cycle.forecast`.

    Returns:
        `outlook` above `turning_points`.
    """
    canvas, (axes, dates, heights) = figure(3, height=7.5, height_ratios=(2, 1, 1))
    _draw_outlook(axes, forecast)
    _draw_turning_points(dates, heights, forecast)
    legend(canvas)
    return canvas


def skill(scores: Group) -> Figure:
    """Draw the cycle forecast's scores beside the baselines'.

    Args:
        scores: A hindcast's `scores`, or a forecast's `skill`.

    Returns:
        Error above coverage, by lead.
    """
    table = tables.scores_table(scores)
    canvas, (error, coverage) = figure(2, sharex=True, height_ratios=(2, 1))
    for model, color, line in zip(MODELS, (BLUE, ORANGE, GREY), ("-", "--", ":"), strict=True):
        error.plot(table.loc[model, "rmse"], line, color=color, label=model)
        coverage.plot(100 * table.loc[model, "coverage"], line, color=color)
    coverage.axhline(90, color=INK, linewidth=0.6)
    error.set(ylabel="RMSE (sunspot number)", ylim=(0, None))
    coverage.set_ylim(min(coverage.get_ylim()[0], 80), 100)
    coverage.set(xlabel="Months ahead", ylabel="In 90% band (%)")
    legend(canvas)
    return canvas


def _draw_outlook(axes: Axes, forecast: xr.DataTree, monthly: bool = True) -> None:
    past = forecast["observed_data"].to_dataset().isel(month=slice(-_MONTHS_BACK, None))
    ahead = forecast["months"]
    bands = [("q05", "q95", SKY, 0.7, "Smoothed, 90%")]
    if monthly:
        axes.plot(past["month"], past["monthly"], color=GREY, linewidth=0.6, label="Monthly")
        widest = ("monthly_q05", "monthly_q95", SKY, 0.25, "Monthly, 90%")
        bands = [widest, *bands, ("q25", "q75", BLUE, 0.9, "Smoothed, 50%")]
    axes.plot(past["month"], past["smoothed"], color=INK, label="Smoothed")
    axes.plot(ahead["month"], ahead["mean"], color=ORANGE, label="Forecast mean")
    for low, high, color, alpha, name in bands:
        axes.fill_between(
            ahead["month"], ahead[low], ahead[high], color=color, alpha=alpha, lw=0, label=name
        )
    for turn in tables.turning_points(forecast):
        when, height = turn["date"], turn["height"]
        early, middle, late = (np.datetime64(when[q], "D") for q in ("q05", "q50", "q95"))
        if turn["next"] and turn["kind"] == "maximum" and middle <= ahead["month"].max():
            axes.plot([middle] * 2, [height["q05"], height["q95"]], color=RED, linewidth=1)
            axes.plot([early, late], [height["q50"]] * 2, color=RED, linewidth=1)
            axes.plot(middle, height["q50"], "D-", color=RED, ms=5, lw=1, label="Next peak, 90%")
    axes.set(ylabel="Sunspot number", ylim=(0, None))
    axes.margins(x=0)
    date_axis(axes)


def _draw_turning_points(dates: Axes, heights: Axes, forecast: xr.DataTree) -> None:
    turns = forecast["turning_points"].to_dataset()
    for index in np.flatnonzero(turns["next"]):
        turn = turns.isel(turn=index)
        kind, cycle = turn["kind"].item(), turn["cycle"].item()
        color = RED if kind == "maximum" else GREY
        share = np.full(turn.sizes["draw"], 100 / turn.sizes["draw"])
        year = turn["date"].dt.year.values
        bins = range(int(np.quantile(year, 0.002)), int(np.quantile(year, 0.998)) + 2)
        name = tables.turn_name(kind, cycle)
        dates.hist(year, bins, weights=share, color=color, alpha=0.7, label=name)
        if kind == "maximum":
            bins = range(0, int(turn["height"].quantile(0.999)) + 10, 10)
            heights.hist(turn["height"], bins, weights=share, color=color, alpha=0.7)
    dates.set(xlabel="Year", ylabel="Chance (% a year)")
    dates.locator_params(axis="x", integer=True, nbins=7)
    heights.set(xlabel="Maximum of the smoothed sunspot number", ylabel="Chance (% per 10)")
