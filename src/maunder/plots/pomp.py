"""Diagnostic figures for any model, from the trees that `maunder.results.to_datatree` makes.

Where a function takes `names`, they choose and order the variables; a dict also gives their axis
labels. An element of an array is named like `beta[0]`, and a unit's own value like `rho[Leeds]`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from maunder.errors import InputError
from maunder.plots._style import BLUE, GREY, INK, PALETTE, SKY, WIDTH, date_axis, figure, legend
from maunder.results import to_dataframe

type Names = Iterable[str] | Mapping[str, str] | None

MOST_PANELS = 40
MOST_PAIRED = 10
_MOST_POINTS = 1000
_MARKERS = "o^sDvP"
_DIMS = ("search", "iteration", "chain", "draw", "path", "time", "replicate", "unit", "observation")


def trace(result: xr.DataTree, names: Names = None, by: Collection[str] | None = None) -> Figure:
    """The log-likelihood and each moving parameter, by iteration or draw.

    Args:
        result: The tree of a `Fit` or a `Chain`.
        names: The variables to draw, in order; a dict also gives their labels. By default, all that
            vary.
        by: A label for each search or chain, to colour it by.

    Returns:
        A plot for each variable. A specific parameter has a line for every unit.
    """
    chains = "posterior" in result
    run, step = ("chain", "draw") if chains else ("search", "iteration")
    groups = ("posterior", "sample_stats") if chains else ("trace", "trace_stats")
    table, stats = (to_dataframe(result, group) for group in groups)
    specific = _unit_columns(result[groups[0]])
    labels = _labels(table, names, MOST_PANELS, specific)
    if "loglik" in stats:
        table, labels = table.assign(loglik=stats["loglik"]), {"loglik": "log-likelihood"} | labels
    canvas, panels = _panels(len(labels), step, sharex=True)
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        columns = specific.get(name, [name])
        lines = table.pivot(index=step, columns=run, values=columns)
        for index, (kind, chosen) in enumerate(_kinds(by, table[run].nunique())):
            chosen = np.tile(chosen, len(columns))
            colour = PALETTE[index % len(PALETTE)] if by is not None or not chains else None
            drawn = axes.plot(lines.loc[:, chosen], color=colour, linewidth=0.8, alpha=0.6)
            drawn[0].set_label(kind)
        axes.set_ylabel(label)
        if name == "loglik" and not chains:
            _skip_the_climb(axes, lines)
        elif _spans_decades(lines.to_numpy()):
            axes.set_yscale("log")
            axes.tick_params(which="minor", labelleft=False)
    if by is not None:
        legend(canvas)
    return canvas


def ess(result: xr.DataTree) -> Figure:
    """The effective sample size and the conditional log-likelihood at each observation.

    Args:
        result: The tree of a `FilterResult`, or of an IF2 `Fit`, whose last pass is drawn.

    Returns:
        Two plots, with a line for each run and unit.
    """
    table = to_dataframe(result, "filter")
    runs = [dim for dim in ("replicate", "search", "unit") if dim in table]
    table = _timed(table)
    canvas, panels = figure(2, sharex=True)
    labels = dict(ess="effective sample size", cond_loglik="conditional\nlog-likelihood")
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        for _, line in table.groupby(runs) if runs else [(None, table)]:
            axes.plot(line["time"], line[name], color=BLUE, linewidth=1, alpha=0.4 if runs else 1)
        axes.set_ylabel(label)
    panels[0].set_yscale("log")
    _time_axis(panels[1], table["time"])
    canvas.align_ylabels()
    return canvas


def pairs(
    result: xr.DataTree,
    names: Names = None,
    by: Collection[str] | None = None,
    loglik: Sequence[float] | None = None,
) -> Figure:
    """Each parameter against each other.

    Args:
        result: The tree of a `Fit`, whose ends are drawn, or of a `Chain`.
        names: The variables to draw, in order; a dict also gives their labels. By default, all that
            vary.
        by: A label for each point, to colour it by.
        loglik: Such as `pomp.evaluate` gives for the searches, to draw as one more variable.

    Returns:
        A triangle of scatter plots.
    """
    table = to_dataframe(result, "posterior" if "posterior" in result else "params")
    labels = _labels(table, names, MOST_PAIRED)
    if loglik is not None:
        table, labels = table.assign(loglik=np.asarray(loglik)), labels | {"loglik": "log-lik."}
    if len(labels) < 2:
        raise InputError("a pairs plot needs two parameters that vary, or one and loglik")
    order, count = list(labels), len(labels) - 1
    kinds, stride = _kinds(by, len(table)), -(-len(table) // _MOST_POINTS)
    size, small = 12 if len(table) < 200 else 2, 2 * (count > 3)
    height = min(0.95 * WIDTH, 2.0 + 1.5 * count)
    canvas, grid = figure(count, count, height=height, sharex="col", sharey="row", squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        axes.set_visible(column <= row)
        axes.tick_params(labelsize=9 - small)
        axes.tick_params("x", rotation=90)
        for index, (kind, chosen) in enumerate(kinds if column <= row else ()):
            x, y = table.loc[chosen, [order[column], order[row + 1]]][::stride].to_numpy().T
            marker = _MARKERS[index % len(_MARKERS)]
            axes.scatter(x, y, size, marker=marker, alpha=0.7, linewidths=0, label=kind)
    for index in range(count):
        for axes, axis, name in (
            (grid[-1, index], "x", order[index]),
            (grid[index, 0], "y", order[index + 1]),
        ):
            log = _spans_decades(table[name])
            axes.set(**{f"{axis}scale": "log" if log else "linear"})
            ruler = getattr(axes, f"{axis}axis")
            ruler.set_major_locator(LogLocator(numticks=4) if log else MaxNLocator(3))
            ruler.set_minor_locator(NullLocator())
            ruler.set_label_text(labels[name], fontsize=10 - small)
    if by is not None:
        legend(canvas)
    canvas.align_labels()
    return canvas


def profile(*results: xr.DataTree, labels: Mapping[str, str] | None = None) -> Figure:
    """Profiles' points, their smooth, the cut-off and the interval.

    Args:
        *results: The tree of each `Profile`.
        labels: Axis labels, by parameter.

    Returns:
        A plot for each profile.
    """
    canvas, panels = _panels(len(results), None)
    for axes, result in zip(panels, results, strict=True):
        points, interval = to_dataframe(result, "profile"), result["interval"]
        name, facts = result["profile"].attrs["parameter"], interval.attrs
        axes.errorbar("value", "loglik", "se", data=points, fmt="o", color=INK, ms=3, label="")
        axes.plot(interval["grid"], interval["smooth"], color=BLUE)
        axes.axhline(float(interval["smooth"].max()) - facts["drop"], color=GREY, linestyle="--")
        ends = np.clip([facts["lower"], facts["upper"]], *points["value"].agg(["min", "max"]))
        if np.isfinite(ends).all():
            label = f"{facts['level']:.0%} interval"
            axes.axvspan(*ends, color=SKY, alpha=0.25, linewidth=0, label=label)
        axes.set_xlabel((labels or {}).get(name, name))
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=4)
    canvas.supylabel("profile log-likelihood", fontsize="medium")
    legend(canvas)
    return canvas


def simulation(
    result: xr.DataTree, names: Names = None, paths: int = 3, units: Iterable[str] | None = None
) -> Figure:
    """The data over the 90% band and median of simulations.

    Args:
        result: The tree of a `Simulation` of many paths.
        names: Observed series or states; a dict also gives their labels. By default, each observed
            series.
        paths: How many single paths to draw too.
        units: Those of a panel to draw; by default all.

    Returns:
        A plot for each variable and unit.
    """
    table = _timed(to_dataframe(result, "simulated"))
    if names is not None and "states" in result:
        states = to_dataframe(result, "states")
        table = table.join(states.drop(columns=states.columns.intersection(table.columns)))
    observed = (
        to_dataframe(result, "observed_data") if "observed_data" in result else pd.DataFrame()
    )
    labels = _labels(table, names, MOST_PANELS)
    if "unit" not in table:
        height = 1.6 + 1.8 * len(labels)
        canvas, grid = figure(len(labels), sharex=True, squeeze=False, height=height)
        for axes, (name, label) in zip(grid.flat, labels.items(), strict=True):
            _band(axes, table, observed, name, paths)
            axes.set_ylabel(label)
        _time_axis(grid[-1, 0], table["time"])
        legend(canvas, 4)
        return canvas

    known = table["unit"].unique()
    shown = _labels(pd.DataFrame(columns=known), units, MOST_PANELS // len(labels))
    canvas, panels = _panels(len(shown) * len(labels), None, sharex=True)
    for axes, (unit, name) in zip(panels, product(shown, labels), strict=True):
        own = observed[observed["unit"] == unit] if len(observed) else observed
        _band(axes, table[table["unit"] == unit], own, name, paths)
        axes.set_title(shown[unit], loc="left", fontsize="medium")
        axes.set_ylabel(labels[name])
    for axes in panels[-2:]:
        axes.xaxis.set_major_locator(MaxNLocator(4))
        _time_axis(axes, table["time"])
    legend(canvas, 4)
    return canvas


def units(result: xr.DataTree, names: Names = None) -> Figure:
    """A panel's units side by side.

    Args:
        result: The tree of a `Fit`, `Chain` or `PanelEstimate`, made with the panel as its data.
        names: The variables to draw, in order; a dict also gives their labels. By default, all that
            vary.

    Returns:
        A plot for each specific parameter, or one of the units' log-likelihoods.
    """
    group = next((name for name in ("by_unit", "posterior", "params") if name in result), None)
    if group is None or "unit" not in result[group].dims:
        raise InputError("the result has no units; make it by to_datatree(result, panel)")
    order, table = list(np.asarray(result[group]["unit"])), to_dataframe(result, group)
    if group == "by_unit":
        values = {"log-likelihood": np.reshape(result[group]["loglik"].data, (-1, len(order)))}
    else:
        values = {name: table[own].to_numpy() for name, own in _unit_columns(result[group]).items()}
    varying = [name for name, x in values.items() if np.ptp(x) != 0]
    labels = _labels(pd.DataFrame(columns=list(values)), names or varying or None, MOST_PANELS)
    columns = min(len(labels), 4)
    rows = -(-len(labels) // columns)
    height = rows * (1.0 + 0.17 * len(order))
    canvas, grid = figure(rows, columns, height=height, sharey=True, squeeze=False)
    for axes in grid.flat[len(labels) :]:
        axes.set_visible(False)
    for axes, (name, label) in zip(grid.flat, labels.items(), strict=False):
        x, places = values[name], np.arange(len(order))
        if group == "posterior":
            axes.hlines(places, *np.quantile(x, [0.05, 0.95], axis=0), color=SKY)
            x = np.median(x, axis=0, keepdims=True)
        axes.plot(x.T, places, "o", color=BLUE, ms=4, alpha=1 if len(x) == 1 else 0.5)
        axes.set(xlabel=label, xscale="log" if _spans_decades(x) else "linear")
    grid[0, 0].set_yticks(range(len(order)), order)
    grid[0, 0].set_ylim(len(order) - 0.5, -0.5)
    return canvas


def probes(result: xr.DataTree, names: Names = None) -> Figure:
    """The simulations' probes against the data's.

    Args:
        result: The tree of `Probes`.
        names: The probes to draw; a dict also gives their labels. By default all.

    Returns:
        A histogram for each, with the data's value and its p-value.
    """
    facts = to_dataframe(result, "probes").set_index("probe")
    each = to_dataframe(result, "simulated_probes").pivot(index="path", columns="probe")
    labels = _labels(pd.DataFrame(columns=facts.index), names, MOST_PANELS)
    canvas, panels = _panels(len(labels), None)
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        values = each["simulated", name]
        axes.hist(values[np.isfinite(values)], bins=30, color=SKY, label="simulations")
        axes.axvline(facts.loc[name, "observed"], color=INK, label="data")
        axes.set(xlabel=f"{label} (p = {facts.loc[name, 'p_value']:.2g})", yticks=[])
        axes.locator_params("x", nbins=5)
    legend(canvas)
    return canvas


def _band(axes: Axes, table: pd.DataFrame, observed: pd.DataFrame, name: str, paths: int) -> None:
    lines = table.pivot(index="time", columns="path", values=name)
    low, median, high = np.quantile(lines, [0.05, 0.5, 0.95], axis=1)
    axes.fill_between(lines.index, low, high, color=SKY, alpha=0.3, lw=0, label="90% of paths")
    for path in lines.columns[:paths]:
        axes.plot(lines[path], color=SKY, linewidth=0.6, label="one path")
    axes.plot(lines.index, median, color=BLUE, label="median")
    if name in observed:
        style = ".-" if len(observed) <= 200 else "-"
        axes.plot(observed["time"], observed[name], style, color=INK, lw=0.7, ms=3, label="data")


def _timed(table: pd.DataFrame) -> pd.DataFrame:
    """A panel's result has no times unless it was made with the panel."""
    return table if "time" in table else table.assign(time=table["observation"])


def _unit_columns(group: Any) -> dict[str, list[str]]:
    """For each specific parameter, or element of one, the table's column for every unit."""
    found = {}
    for name, variable in group.data_vars.items():
        if "unit" in variable.dims:
            for index in np.ndindex(variable.shape[variable.dims.index("unit") + 1 :]):
                within = "".join(f", {i}" for i in index)
                columns = [f"{name}[{unit}{within}]" for unit in group["unit"].values]
                found[f"{name}{list(index) or ''}"] = columns
    return found


def _labels(
    table: pd.DataFrame, names: Names, most: int, sets: Mapping[str, list[str]] | None = None
) -> dict[str, str]:
    """The axis label of each variable, or of each of the `sets` of them, to draw. By default,
    of all those that vary."""
    sets = sets or {}
    within = {column for columns in sets.values() for column in columns}
    usual = {name: [name] for name in table if name not in (*_DIMS, *within)} | dict(sets)
    known = [*usual, *(name for name in table if name in within)]
    if names is None:
        names = [name for name in usual if table[usual[name]].nunique().max() > 1] or list(usual)
    names = [names] if isinstance(names, str) else names
    labels = dict(names) if isinstance(names, Mapping) else {name: name for name in names}
    if unknown := [name for name in labels if name not in known]:
        raise InputError(f"the result has no {unknown[0]!r}, only {', '.join(known)}")
    if len(labels) > most:
        raise InputError(f"{len(labels)} variables are too many to draw; name {most} at most")
    return labels


def _kinds(by: Collection[str] | None, count: int) -> list[tuple[str | None, np.ndarray]]:
    """Each label in `by`, with the mask of the runs that have it."""
    if by is None:
        return [(None, np.ones(count, bool))]
    if len(by) != count:
        raise InputError(f"by has {len(by)} labels, but the result has {count} runs or points")
    return [(str(kind), np.asarray(by) == kind) for kind in pd.unique(np.asarray(by))]


def _panels(count: int, xlabel: str | None, **options: Any) -> tuple[Figure, list[Axes]]:
    """`count` panels in up to two columns, with `xlabel` under each column."""
    columns = min(count, 2)
    rows = -(-count // columns)
    canvas, grid = figure(rows, columns, height=1.5 + 1.3 * rows, squeeze=False, **options)
    grid.flat[-1].set_visible(count == grid.size)
    panels = list(grid.flat[:count])
    for axes in panels[-columns:]:
        axes.set_xlabel(xlabel)
        axes.tick_params(labelbottom=True)
    return canvas, panels


def _spans_decades(values: Any) -> bool:
    return bool(values.min() > 0 and values.max() > 30 * values.min())


def _skip_the_climb(axes: Axes, lines: pd.DataFrame) -> None:
    """Leave out the depths of the first passes, which would flatten all that follows."""
    later = lines.iloc[len(lines) // 10 :].to_numpy()
    later = later[np.isfinite(later)]
    if later.size and (span := np.ptp(later)) > 0:
        axes.set_ylim(later.min() - 0.5 * span, later.max() + 0.1 * span)


def _time_axis(axes: Axes, times: pd.Series) -> None:
    if pd.api.types.is_datetime64_any_dtype(times):
        date_axis(axes)
    else:
        axes.set_xlabel("time")
