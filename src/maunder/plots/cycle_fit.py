"""Figures of `cycle.fit`, `cycle.compare` and `cycle.study` results."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maunder.cycle._study.predictor import WINDOWS
from maunder.errors import InputError
from maunder.plots import posterior
from maunder.plots._style import BLUE, GREY, INK, ORANGE, PALETTE, SKY, figure, legend

ROOT = "√(sunspot number)"
UNITS = {
    **dict.fromkeys(("t0", "tmax", "tmax2", "t1", "smoothed_tmax"), "year"),
    **dict.fromkeys(("rise", "fall", "gap", "d0"), "years"),
    **dict.fromkeys(("c", "c2", "d1", "sigma"), "√SN"),
    **dict.fromkeys(("peak", "smoothed_peak"), "SN"),
    "b": "months",
}


def label(parameter: str) -> str:
    """Label a parameter of a cycle.

    Args:
        parameter: Its name.

    Returns:
        That with its unit. SN is the sunspot number.
    """
    return f"{parameter} ({UNITS[parameter]})" if parameter in UNITS else parameter


def corner(result: xr.DataTree, names: Iterable[str] | None = None) -> Figure:
    """Draw a cycle's joint posterior.

    Args:
        result: From `cycle.fit`.
        names: By default, the parameters that were sampled.

    Returns:
        The density of each, and the regions of each pair.
    """
    names = names or posterior.sampled(result)
    return posterior.corner(result, {name: label(name).replace(" ", "\n") for name in names})


def fitted_cycle(result: xr.DataTree) -> Figure:
    """Draw a fitted cycle over its data.

    Args:
        result: From `cycle.fit`, of a shape.

    Returns:
        The curve and its bands as sunspot numbers, above the residuals.
    """
    if "bands" not in result:
        raise InputError("only the fit of a shape has a curve to draw, not that of a whole model")
    bands = result["bands"].to_dataset()
    canvas, (top, bottom) = figure(2, sharex=True, height_ratios=(3, 1))
    _draw_bands(top, bands**2)
    top.set_ylabel("Sunspot number")
    bottom.axhline(0, color=GREY, linewidth=0.8)
    bottom.plot(bands["decimal_year"], bands["observed"] - bands["mean"], color=INK, linewidth=0.8)
    bottom.set(xlabel="Year", ylabel="Residual (√SN)")
    legend(canvas, 2)
    return canvas


def evidence(result: xr.DataTree) -> Figure:
    """Draw the models' evidence.

    Args:
        result: From `cycle.compare`.

    Returns:
        Log evidences with two standard errors, under both priors.
    """
    table = result["evidence"]
    rows = np.arange(table.sizes["model"])
    canvas, axes = figure(height=1.4 + 0.45 * len(rows))
    for prefix, shift, marker, name in (("", -0.1, "o", "Default"), ("wide_", 0.1, "s", "Wider")):
        value, error = table[f"{prefix}log_evidence"], table[f"{prefix}se"]
        axes.errorbar(value, rows + shift, xerr=2 * error, fmt=marker, label=f"{name} priors")
    axes.set_yticks(rows, table["model"].values, parse_math=False)
    axes.set(xlabel="Log evidence (nats)", ylim=(len(rows) - 0.5, -0.5))
    legend(canvas)
    return canvas


def record(study: xr.DataTree) -> Figure:
    """Draw the study's data.

    Args:
        study: From `cycle.study`.

    Returns:
        The whole monthly record, above the four windows on the square-root scale.
    """
    months = study["record"].to_dataset()
    canvas, (whole, part) = figure(2)
    whole.plot(months["decimal_year"], months["sunspots"], color=INK, linewidth=0.4)
    for index, (start, end) in enumerate(WINDOWS):
        window, color = months.sel(month=slice(start, end)), PALETTE[index]
        t = window["decimal_year"].to_numpy()
        for axes in (whole, part):
            axes.axvspan(t[0], t[-1], color=color, alpha=0.25, linewidth=0)
        part.plot(t, np.sqrt(window["sunspots"]), color=INK, linewidth=0.8)
        above = part.get_xaxis_transform()
        part.text(t.mean(), 0.98, str(index + 1), ha="center", va="top", transform=above)
    whole.set(xlabel="Year", ylabel="Sunspot number")
    part.set(xlabel="Year", ylabel=ROOT, ylim=(0, 1.2 * part.get_ylim()[1]))
    return canvas


def study_curve(study: xr.DataTree, fit: str) -> Figure:
    """Draw one of the study's fits.

    Args:
        study: From `cycle.study`.
        fit: `"first"`, `"direct"` or `"predictor"`.

    Returns:
        Its mean curve and bands.
    """
    canvas, axes = figure(height=3.4)
    _draw_bands(axes, study[f"bands/{fit}"].to_dataset())
    axes.set(xlabel="Year", ylabel=ROOT)
    legend(canvas, 2)
    return canvas


def samplers(study: xr.DataTree) -> Figure:
    """Compare the study's samplers.

    Args:
        study: From `cycle.study`.

    Returns:
        The first cycle's posterior by each.
    """
    names = posterior.sampled(study.children["direct"])
    return posterior.marginals(study["samplers"].children, {name: label(name) for name in names})


def chained_forecast(study: xr.DataTree) -> Figure:
    """Draw the study's forecast.

    Args:
        study: From `cycle.study`.

    Returns:
        That of windows 2 to 4, above its errors.
    """
    bands = study["forecast/bands"].to_dataset()
    t = bands["decimal_year"]
    canvas, (top, bottom) = figure(2, sharex=True, height=5.2, height_ratios=(2, 1))
    _draw_bands(top, bands)
    top.plot(t, bands["repeated"], "--", color=ORANGE, label="First cycle, repeated")
    bottom.axhline(0, color=GREY, linewidth=0.8)
    bottom.plot(t, bands["observed"] - bands["mean"], color=BLUE, linewidth=0.8)
    for start, _ in WINDOWS[2:]:
        for axes in (top, bottom):
            axes.axvline(t.sel(month=start).item(), color=GREY, linestyle=":")
    top.set_ylabel(ROOT)
    bottom.set(xlabel="Year", ylabel="Observed less\nforecast (√SN)")
    legend(canvas, 2)
    return canvas


def _draw_bands(axes: Axes, bands: xr.Dataset) -> None:
    t = bands["decimal_year"]
    for band, alpha, name in (("predictive", 0.25, "a month"), ("curve", 0.7, "the curve")):
        low, high = bands[f"{band}_q05"], bands[f"{band}_q95"]
        axes.fill_between(
            t, low, high, color=SKY, alpha=alpha, linewidth=0, label=f"90% for {name}"
        )
    axes.plot(t, bands["mean"], color=BLUE, label="Mean curve")
    axes.plot(t, bands["observed"], ".", color=INK, markersize=3, label="Observed")
    axes.set_ylim(bottom=0)
