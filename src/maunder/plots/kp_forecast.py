"""Figures of a Kp forecast, and of a hindcast's skill and reliability."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from maunder.kp._scale import KP_VALUES, STORM, STORM_LEVELS
from maunder.plots._style import BLUE, GREY, INK, ORANGE, PURPLE, RED, date_axis, figure, legend

_DAY = np.timedelta64(1, "D")


def fan_chart(result: xr.DataTree) -> Figure:
    """The range of each day's maximum Kp, after the last days observed, and the storm chances."""
    days = result["days"].dataset
    # Each day is centred on its date's tick, so that no bar stands between two labels.
    dates = days["date"].to_numpy()
    edges = np.append(dates, dates[-1] + _DAY) - np.timedelta64(12, "h")
    canvas, (fan, storms) = figure(2, height=4.8, sharex=True, height_ratios=[2, 1])

    for low, high, share, alpha in (("q05", "q95", 90, 0.2), ("q25", "q75", 50, 0.45)):
        band = dict(fill=True, color=BLUE, alpha=alpha, linewidth=0, label=f"{share}% range")
        fan.stairs(days[high].to_numpy(), edges, baseline=days[low].to_numpy(), **band)
    fan.plot(dates, days["mean"], color=BLUE, marker=".", label="Mean")
    if days["official"].notnull().any():
        fan.plot(dates, days["official"], "D", color=PURPLE, markersize=5, label="NOAA")
    shown = np.timedelta64(max(len(dates) // 2, 5), "D")
    seen = result["observed_data"]["kp_max"].sel(date=slice(dates[0] - shown, None))
    if seen.size:
        fan.plot(seen["date"], seen, color=INK, marker=".", linewidth=0.8, label="Observed")
    fan.set(ylim=(0, 9.2), yticks=range(10), ylabel="Daily maximum Kp")
    fan.axhline(STORM / 3, color=GREY, linestyle="--", linewidth=0.8)
    levels = fan.secondary_yaxis("right")
    levels.set_yticks(KP_VALUES[list(STORM_LEVELS.values())], list(STORM_LEVELS), fontsize=9)
    levels.spines["right"].set_visible(False)

    for level, colour in (("G1", ORANGE), ("G3", RED)):
        chance = days["p_level"].sel(level=level)
        storms.bar(dates, chance, width=0.8, color=colour, label=f"{level} or more")
    storms.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    storms.set(ylabel="Storm chance", xlabel=f"Date (UTC). Data to {result.attrs['last_datum']}")
    storms.set_ylim(0, min(1, max(0.2, 1.15 * float(days["p_storm"].max()))))
    date_axis(storms)
    legend(canvas)
    return canvas


def skill_by_lead(result: xr.DataTree) -> Figure:
    """Each model's RPS skill against the trailing year, with 95% intervals for our own."""
    scores = result["scores"].dataset
    canvas, axes = figure(height=3.8)
    ours = scores.sel(model="maunder")
    axes.fill_between(ours["lead"], ours["rps_skill_low"], ours["rps_skill_high"], alpha=0.2, lw=0)
    others = [name for name in scores.indexes["model"] if name != "climatology"]
    for name, marker in zip(others, "o^sDvx", strict=False):
        skill, label = scores["rps_skill"].sel(model=name), name.replace("_", " ")
        axes.plot(scores["lead"], skill, marker=marker, markersize=3, label=label)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Lead (days)", ylabel="RPS skill against the trailing year")
    legend(canvas)
    return canvas


def reliability_diagram(result: xr.DataTree, leads: tuple[int, ...] = (1, 2, 7, 27)) -> Figure:
    """How often storms followed each forecast chance, at those of `leads` that were scored."""
    table = result["reliability"].dataset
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
        axes.text(0.04, 0.92, f"Day {lead}", transform=axes.transAxes)
        axes.set(xlim=(0, top), ylim=(0, top))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    canvas.supxlabel("Forecast chance of a storm", fontsize=10)
    canvas.supylabel("Share of days with a storm", fontsize=10)
    legend(canvas)
    return canvas
