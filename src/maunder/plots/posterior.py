"""Posterior densities of any `maunder.bayes` result."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from scipy.ndimage import gaussian_filter

from maunder import results
from maunder.errors import InputError
from maunder.plots._style import BLUE, SKY, WIDTH, figure, legend

BINS = 48
MAX_CORNER = 20
LINE_STYLES = ("-", "--", ":")


def corner(result: xr.DataTree, labels: Mapping[str, str] | None = None) -> Figure:
    """Draw a joint posterior.

    Args:
        result: From any sampler of `maunder.bayes`.
        labels: Maps names, such as "rate" or "beta[0]", to axis labels. By default all are drawn.

    Returns:
        The density of each scalar, and each pair's 50% and 90% regions.
    """
    labels = labels or {name: name for name in sampled(result)}
    if len(labels) > MAX_CORNER:
        raise InputError(f"a corner plot takes {MAX_CORNER} scalars, not {len(labels)}; name some")
    draws = list(_draws(result, labels).values())
    ranges = [_range(values) for values in draws]
    count = len(draws)
    height, small = min(0.95 * WIDTH, 1.6 + 1.2 * count), 2 * (count > 3)
    canvas, grid = figure(count, count, height=height, sharex="col", squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        axes.set_visible(column <= row)
        axes.grid(False)
        axes.tick_params(labelsize=9 - small, labelleft=column == 0)
        axes.tick_params("x", rotation=90)
        if column == row:
            (x,), density = _density([draws[row]], [ranges[row]])
            axes.fill_between(x, density, facecolor=SKY, edgecolor=BLUE)
            axes.set(yticks=[], ylim=(0, None))
        elif column < row:
            (x, y), density = _density([draws[column], draws[row]], [ranges[column], ranges[row]])
            levels = [*_enclosing(density, (0.9, 0.5)), density.max() * 1.01]
            axes.contourf(x, y, density.T, levels, colors=(SKY, BLUE))
            _plain_ticks(axes.yaxis)
    for index, label in enumerate(labels.values()):
        grid[-1, index].set_xlabel(label, fontsize=10 - small)
        grid[index, 0].set_ylabel(label if index else "density", fontsize=10 - small)
        _plain_ticks(grid[-1, index].xaxis)
    canvas.align_labels()
    return canvas


def marginals(runs: Mapping[str, xr.DataTree], labels: Mapping[str, str]) -> Figure:
    """Compare several posteriors.

    Args:
        runs: Results of samplers, by their labels.
        labels: Maps the names of the scalars to draw to axis labels.

    Returns:
        The density of each scalar, with one line for each run.
    """
    by_run = {key: _draws(result, labels) for key, result in runs.items()}
    canvas, grid = figure(-(-len(labels) // 2), 2)
    for axes, (name, label) in zip(grid.flat, labels.items(), strict=False):
        draws = {key: scalars[name] for key, scalars in by_run.items()}
        shared = _range(np.concatenate(list(draws.values())))
        for index, (key, values) in enumerate(draws.items()):
            (x,), density = _density([values], [shared])
            axes.plot(x, density, LINE_STYLES[index % len(LINE_STYLES)], label=key)
        axes.set(xlabel=label, ylabel="density", ylim=(0, None))
        _plain_ticks(axes.xaxis)
    grid.flat[-1].set_visible(len(labels) % 2 == 0)
    legend(canvas)
    return canvas


def sampled(result: xr.DataTree) -> list[str]:
    """Name what a sampler moved.

    Args:
        result: From any sampler of `maunder.bayes`.

    Returns:
        The scalars that were sampled, less any that their constraint holds fixed.
    """
    sites = result.attrs["parameters"].split()
    spread = result["summary"]["sd"].to_series()
    return [name for name in spread.index[spread > 1e-12] if name.partition("[")[0] in sites]


def _draws(result: xr.DataTree, names: Collection[str]) -> dict[str, np.ndarray]:
    table = results.to_dataframe(result, "posterior")
    if unknown := [name for name in names if name not in table]:
        raise InputError(f"the posterior has no scalar {unknown[0]!r}; name an element as 'b[0]'")
    return {name: table[name].to_numpy() for name in names}


def _range(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.001, 0.999])
    return low, high


def _density(
    draws: Sequence[np.ndarray], ranges: Sequence[tuple[float, float]]
) -> tuple[list[np.ndarray], np.ndarray]:
    """A histogram smoothed with reflection at its edges, so that a prior's bound stays sharp."""
    heights, edges = np.histogramdd(np.transpose(draws), BINS, ranges, density=True)
    # Scott's rule, in bins.
    widths = (
        np.std(draws, axis=1) * len(draws[0]) ** (-1 / (4 + len(draws))) / np.ptp(ranges, axis=1)
    )
    return [(edge[1:] + edge[:-1]) / 2 for edge in edges], gaussian_filter(heights, BINS * widths)


def _enclosing(density: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    heights = np.sort(density, axis=None)[::-1]
    return heights[np.searchsorted(np.cumsum(heights) / heights.sum(), shares)]


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(ScalarFormatter(useOffset=False))
