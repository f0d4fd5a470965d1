"""Figures of a Kp forecast, and of a hindcast's skill and reliability."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from maunder._text import percent
from maunder.kp._scale import KP_VALUES, STORM, STORM_LEVELS
from maunder.plots._style import BLUE, GREY, INK, ORANGE, PURPLE, RED, date_axis, figure, legend

WEEK = 7
_DAY = np.timedelta64(1, "D")


def fan_chart(result: xr.DataTree) -> Figure:
    """The range of each day's maximum Kp, after the last days observed, and the storm chances.

    Args:
        result: From `kp.forecast`.

    Returns:
        The figure. Above the days are the 3-hour intervals, unless the result was stored without
        any.
    """
    days = result["days"].dataset
    # Each day is centred on its date's tick, so that no bar stands between two labels.
    dates = days["date"].to_numpy()
    edges = np.append(dates, dates[-1] + _DAY) - np.timedelta64(12, "h")
    heights = [1.6, 2, 1] if "slots" in result else [2, 1]
    canvas, (*above, fan, storms) = figure(
        len(heights), height=1.6 * sum(heights) - 0.4, height_ratios=heights
    )
    fan.sharex(storms)
    fan.tick_params(labelbottom=False)
    for axes in above:
        _draw_slots(axes, result)

    _draw_fan(fan, days, edges, "Daily maximum Kp")
    shown = np.timedelta64(max(len(dates) // 2, 5), "D")
    seen = result["observed_data"]["kp_max"].sel(date=slice(dates[0] - shown, None))
    if seen.size:
        fan.plot(seen["date"], seen, color=INK, marker=".", linewidth=0.8, label="Observed")

    for level, colour in (("G1", ORANGE), ("G3", RED)):
        chance = days["p_level"].sel(level=level)
        storms.bar(dates, chance, width=0.8, color=colour, label=f"{level} or more")
    last = result.attrs.get("kp_to", result.attrs["last_datum"]).replace("T", " ").rstrip("Z")
    storms.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    storms.set_ylabel("Storm chance")
    storms.set_xlabel(f"Date (UTC). Data to {last}", loc="left")  # clear of the year, on a phone
    storms.set_ylim(0, min(1, max(0.2, 1.15 * float(days["p_storm"].max()))))
    date_axis(storms)
    legend(canvas)
    return canvas


def week(result: xr.DataTree, outcome: pd.Series | None = None) -> Figure:
    """Draw the first seven days in one small panel, each under its chance of a storm.

    Args:
        result: From `kp.forecast`.
        outcome: The maxima that were later observed, by date.

    Returns:
        The figure.
    """
    days = result["days"].to_dataset().head(date=WEEK)
    dates, place = days.indexes["date"], np.arange(days.sizes["date"])
    canvas, axes = figure(height=3.1)
    _draw_fan(axes, days, np.append(place, len(place)) - 0.5, "Day's highest Kp")
    if outcome is not None:
        axes.plot(place, outcome.reindex(dates), "o", color=INK, markersize=5, label="Observed")
    axes.set_xticks(place, [f"{day:%a}\n{day.day} {day:%b}" for day in dates])
    axes.grid(axis="x", visible=False)
    axes.margins(x=0)
    chances = axes.secondary_xaxis("top")
    chances.set_xticks(place, map(percent, days["p_storm"].to_numpy()), fontsize=9)
    chances.set_xlabel("Chance of a storm")
    chances.tick_params(length=0)
    chances.spines["top"].set_visible(False)
    legend(canvas, columns=4, below=True)
    return canvas


def _draw_slots(axes: Axes, result: xr.DataTree) -> None:
    starts, step = result["slots"]["start"].to_numpy(), np.timedelta64(180, "m")
    _draw_fan(axes, result["slots"].dataset, np.append(starts, starts[-1] + step), "3-hourly Kp")
    seen = result["observed_data"]["kp"].sel(time=slice(starts[0] - _DAY, None))
    if seen.size:
        axes.plot(seen["time"] + step / 2, seen, color=INK, marker=".", lw=0.8, label="Observed")
    date_axis(axes)


def _draw_fan(axes: Axes, steps: xr.Dataset, edges: np.ndarray, name: str) -> None:
    middles = edges[:-1] + np.diff(edges) / 2
    for low, high, share, alpha in (("q05", "q95", 90, 0.2), ("q25", "q75", 50, 0.45)):
        band: dict = dict(fill=True, color=BLUE, alpha=alpha, linewidth=0, label=f"{share}% range")
        axes.stairs(steps[high].to_numpy(), edges, baseline=steps[low].to_numpy(), **band)
    axes.plot(middles, steps["mean"], color=BLUE, marker=".", label="Mean")
    if steps["official"].notnull().any():
        axes.plot(middles, steps["official"], "D", color=PURPLE, markersize=4, label="NOAA")
    axes.set(ylim=(0, 9.2), yticks=range(10), ylabel=name)
    axes.axhline(STORM / 3, color=GREY, linestyle="--", linewidth=0.8)
    levels = axes.secondary_yaxis("right")
    levels.set_yticks(KP_VALUES[list(STORM_LEVELS.values())], list(STORM_LEVELS), fontsize=9)
    levels.spines["right"].set_visible(False)


def skill_by_lead(result: xr.DataTree) -> Figure:
    """Each model's RPS skill against the trailing year.

    Args:
        result: From `kp.hindcast` or `kp.hindcast_slots`.

    Returns:
        The figure, with 95% intervals for our own model.
    """
    scores = result["scores"].dataset
    canvas, axes = figure(height=3.8)
    ours = scores.sel(model="maunder")
    axes.fill_between(ours["lead"], ours["rps_skill_low"], ours["rps_skill_high"], alpha=0.2, lw=0)
    others = [name for name in scores.indexes["model"] if name != "climatology"]
    others = [name for name in others if scores["rps_skill"].sel(model=name).notnull().any()]
    for name, marker in zip(others, "o^sDvx", strict=False):
        skill, label = scores["rps_skill"].sel(model=name), name.replace("_", " ")
        axes.plot(scores["lead"], skill, marker=marker, markersize=3, label=label)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(
        xlabel=f"Lead ({result.attrs.get('lead_unit', 'days')})",
        ylabel="RPS skill against the trailing year",
    )
    legend(canvas)
    return canvas


def reliability_diagram(result: xr.DataTree, leads: tuple[int, ...] | None = None) -> Figure:
    """How often storms followed each forecast chance.

    Args:
        result: From `kp.hindcast` or `kp.hindcast_slots`.
        leads: In the hindcast's unit; by default four from near to far.

    Returns:
        The figure, for those of the leads that were scored.
    """
    table, by_hour = result["reliability"].dataset, "lead_unit" in result.attrs
    table = table.sel(level="G1") if by_hour else table
    leads = leads or ((3, 6, 12, 24) if by_hour else (1, 2, 7, 27))
    shown = [lead for lead in leads if lead in table["lead"]] or [int(table["lead"][0])]
    columns = min(len(shown), 2)
    rows = -(-len(shown) // columns)
    canvas, grid = figure(rows, columns, height=0.6 + 2.7 * rows, squeeze=False)
    for axes, lead in zip(grid.flat, shown, strict=False):
        bins = table.sel(lead=lead).to_dataframe().query("count >= 20")
        top = min(1, 1.1 * max([0.1, *bins["high"], *bins["observed"]]))
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        band = dict(color=BLUE, alpha=0.3, linewidth=5, label="95% range if calibrated")
        axes.vlines(bins["forecast"], bins["low"], bins["high"], **band)
        axes.plot(bins["forecast"], bins["observed"], "o", color=INK, ms=4, label="Observed")
        axes.text(
            0.04, 0.92, f"{lead} hours" if by_hour else f"Day {lead}", transform=axes.transAxes
        )
        axes.set(xlim=(0, top), ylim=(0, top))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    canvas.supxlabel("Forecast chance of a storm", fontsize=10)
    canvas.supylabel(f"Share of {'intervals' if by_hour else 'days'} with a storm", fontsize=10)
    legend(canvas)
    return canvas
