"""Figures of a `kp.fit` or `kp.fit_years` result."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from maunder.kp._tables import frame_of
from maunder.kp.compartment._checks import DAY_KINDS
from maunder.kp.compartment._variants import VARIANTS
from maunder.plots import pomp
from maunder.plots._style import BLUE, GREY, INK, ORANGE, SKY, date_axis, figure, legend

LABELS = {name: f"{name} (/day)" for name in ("Beta_6", "Beta_7", "Beta_8", "gamma")}
LABELS["rho"] = "rho (/spot)"


def record(fit: xr.DataTree) -> Figure:
    """Draw the data.

    Args:
        fit: From `kp.fit`.

    Returns:
        Kp, the sunspot number, and its daily change.
    """
    days = frame_of(fit, "record")
    change = days["sunspots"].diff()
    canvas, (kp, sunspots, changes) = figure(3, sharex=True, height=5)
    kp.plot(days["kp_max"], color=INK, linewidth=1)
    kp.set(ylabel="daily\nmaximum Kp", ylim=(0, 9.3), yticks=range(0, 10, 3))
    sunspots.plot(days["sunspots"], color=INK, linewidth=1)
    sunspots.set(ylabel="sunspot\nnumber", ylim=(0, None))
    for part, colour, label in (
        (change.clip(lower=0), ORANGE, "rise (births)"),
        (change.clip(upper=0), GREY, "fall"),
    ):
        changes.fill_between(days.index, part, step="mid", color=colour, linewidth=0, label=label)
    changes.set_ylabel("change\n(spots/day)")
    date_axis(changes)
    legend(canvas)
    canvas.align_ylabels()
    return canvas


def correlations(fit: xr.DataTree) -> Figure:
    """Draw the data's correlations by lag.

    Args:
        fit: From `kp.fit`.

    Returns:
        Both autocorrelations and the cross-correlation, over the band that white noise keeps to.
    """
    table = frame_of(fit, "correlations")
    noise = 1.96 / np.sqrt(fit.attrs["days"])
    canvas, panels = figure(3, height=5.4)
    labels = dict(kp="Kp with\nitself", sunspots="sunspots\nwith itself", cross="sunspots\nwith Kp")
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        values = table[name] if name == "cross" else table.loc[0:, name]
        axes.axhspan(-noise, noise, color=SKY, alpha=0.3, lw=0, label="95% band of white noise")
        axes.bar(values.index, values, 0.6, color=BLUE)
        lag = "days by which Kp is later" if name == "cross" else "lag (days)"
        axes.set(xlabel=lag, ylabel=label)
    canvas.supylabel("correlation", fontsize="medium")
    legend(canvas)
    canvas.align_ylabels()
    return canvas


def simulation(fit: xr.DataTree) -> Figure:
    """Draw simulations from the best point.

    Args:
        fit: From `kp.fit`.

    Returns:
        The daily maximum Kp over their band.
    """
    in_kp = {name: group.to_dataset() / 3 for name, group in fit["simulation"].children.items()}
    return pomp.simulation(xr.DataTree.from_dict(in_kp), {"y": "daily maximum Kp"}, paths=2)


def traces(fit: xr.DataTree) -> Figure:
    """Draw the searches by iteration.

    Args:
        fit: From `kp.fit`.

    Returns:
        The rates, and the initial value that acts soonest.
    """
    labels = rate_labels(fit) | {"initI": "initI (share)"}
    return pomp.trace(fit.children["searches"], labels, by=fit["searches/likelihood/kind"].data)


def ess(fit: xr.DataTree) -> Figure:
    """Draw one filter at the best point.

    Args:
        fit: From `kp.fit`.

    Returns:
        Its effective sample size and conditional log-likelihood, by day.
    """
    return pomp.ess(fit.children["filter"])


def pairs(fit: xr.DataTree, names: Iterable[str] | None = None) -> Figure:
    """Draw where the searches ended.

    Args:
        fit: From `kp.fit`.
        names: The rates to draw, by default all.

    Returns:
        Each against each other and the log-likelihood.
    """
    judged = frame_of(fit, "searches/likelihood")
    loglik = judged["exact"].fillna(judged["loglik"])
    labels = {name: LABELS.get(name, name) for name in names or rate_labels(fit)}
    return pomp.pairs(fit.children["searches"], labels, by=judged["kind"], loglik=loglik)


def profiles(fit: xr.DataTree) -> Figure:
    """Draw the profile likelihoods.

    Args:
        fit: From `kp.fit`.

    Returns:
        A plot for each rate, with its interval.
    """
    by_rate = fit.children["profiles"].children
    return pomp.profile(*(by_rate[name] for name in rate_labels(fit)), labels=LABELS)


def check(fit: xr.DataTree) -> Figure:
    """Count disturbed and calm days in the simulations of the best fits.

    Args:
        fit: From `kp.fit`.

    Returns:
        Those counts against the data's.
    """
    counts = fit["check"].to_dataset()
    canvas, panels = figure(1, 2)
    for axes, (days, label) in zip(panels, DAY_KINDS.items(), strict=True):
        simulated = counts["simulated"].sel(days=days)
        low, high = simulated.quantile([0.05, 0.95], "path")
        axes.vlines(counts["rank"], low, high, color=SKY, linewidth=4, label="90% of simulations")
        axes.plot(counts["rank"], simulated.mean("path"), "o", color=BLUE, label="mean")
        axes.axhline(counts["observed"].sel(days=days), color=INK, linestyle="--", label="data")
        axes.set(xlabel="rank of the fit", ylabel=label, xticks=counts["rank"], ylim=(0, None))
    legend(canvas)
    return canvas


def years(result: xr.DataTree) -> Figure:
    """Draw each year's fit.

    Args:
        result: From `kp.fit_years`.

    Returns:
        The fits through time, over the sunspot number, and against it.
    """
    table = frame_of(result, "years")
    table["activated"] *= 100
    labels = dict(activated="spots ever\nactive (%)", life="active life\n(days)")
    labels |= dict(rho=LABELS["rho"], base="base")
    canvas, grid = figure(len(labels), 2, sharex="col", sharey="row", width_ratios=[2, 1], height=7)
    cycle = 0.9 * table["sunspots"] / table["sunspots"].max()
    for (by_year, by_sunspots), (name, label) in zip(grid, labels.items(), strict=True):
        behind = dict(transform=by_year.get_xaxis_transform(), linewidth=0, alpha=0.25)
        by_year.fill_between(table.index, cycle, color=ORANGE, label="sunspot number", **behind)
        by_year.plot(table[name], ".-", color=BLUE, linewidth=0.7, label="fit to one year")
        by_year.set(ylabel=label, ylim=(0, 1.08 * table[name].max()))
        by_sunspots.plot(table["sunspots"], table[name], ".", color=BLUE)
    grid[-1, 0].set_xlabel("year")
    grid[-1, 0].locator_params("x", integer=True, min_n_ticks=1)
    grid[-1, 1].set_xlabel("mean sunspot number")
    legend(canvas)
    canvas.align_ylabels()
    return canvas


def rate_labels(fit: xr.DataTree) -> dict[str, str]:
    """Label each parameter but the initial values.

    Args:
        fit: From `kp.fit`.

    Returns:
        Axis labels by name, in the model's order.
    """
    return {name: LABELS.get(name, name) for name in VARIANTS[fit.attrs["model"]].rates}
