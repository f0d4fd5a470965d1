"""The report's section on the 1924 to 1964 study, from a `cycle.study` result."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder.cycle.predictor import WINDOWS
from maunder.plots import cycle_fit as plots
from maunder.report import cycle_tables as tables
from maunder.report._blocks import Figure, Section


def section(study: xr.DataTree) -> Section:
    errors = study["forecast/errors"].to_dataset().to_dataframe()
    return Section(
        "Sunspot cycles, 1924 to 1964",
        [
            "Can the shape of one sunspot cycle predict the next? Each cycle is a curve for the "
            "square root of the monthly sunspot number (SN) that rises from t0 to a height c at "
            "tmax and falls to t1, with curvatures a1 and a2. A predictor with seven parameters "
            "maps one such curve to the next.",
            _record(study),
            _fit(study, "first"),
            Section("Samplers side by side", [_samplers(study), tables.samplers(study)]),
            _fit(study, "direct"),
            _fit(study, "predictor"),
            Section("Evidence", [tables.evidence(study)]),
            Section("The chained forecast", [_forecast(study), tables.forecast(study)]),
            "The windows and priors of this study were chosen by eye, on regular cycles, and its "
            "Poisson likelihood is wider than the residuals and ignores their autocorrelation. "
            "The command maunder cycle fit has none of these limits.",
        ],
        f"{tables.verdict(study)} Chained forward, the predictor's error in the square root of the "
        f"sunspot number goes from {errors['rmse'].iloc[0]:.1f} in the cycle it was fitted to, "
        f"to {errors['rmse'].iloc[-1]:.1f} two cycles later.",
    )


def _record(study: xr.DataTree) -> Figure:
    sunspots = study["record"]["sunspots"].to_series()
    peaks = ", ".join(f"{sunspots[start:end].max():.0f}" for start, end in WINDOWS)
    return Figure(
        "The record and the four windows",
        plots.record(study),
        "The monthly sunspot number by year, and below it the square root from 1924 to 1964, "
        "divided into four shaded windows of one cycle each.",
        f"The record has {sunspots.count():,} months, from {sunspots.index[0]:%B %Y} to "
        f"{sunspots.index[-1]:%B %Y}. The four windows' highest months are {peaks}.",
    )


def _fit(study: xr.DataTree, fit: str) -> Section:
    title, name, window = tables.FITS[fit]
    result = tables.fitted(study, fit)
    names = result.attrs["parameters"].split()
    correlation = result["posterior"].to_dataset()[names].to_dataframe().corr()
    pairs = correlation.where(np.tri(len(names), k=-1, dtype=bool)).stack().dropna()
    pair = pairs.abs().idxmax()
    bands = study[f"bands/{fit}"].to_dataset().to_dataframe()
    inside = bands["observed"].between(bands["predictive_q05"], bands["predictive_q95"]).mean()
    residual = bands["observed"] - bands["mean"]
    return Section(
        title,
        [
            tables.posterior(study, fit),
            Figure(
                f"Joint posterior of {name}",
                plots.corner(result),
                f"A corner plot of {', '.join(names)}: each one's density, and for each pair the "
                "regions that hold 50% and 90% of the posterior.",
                f"The most closely tied pair is {pair[0]} and {pair[1]}, with correlation "
                f"{pairs[pair]:.2f}. Dark regions hold 50% of the posterior and light ones 90%.",
            ),
            Figure(
                f"Curve and predictive band of {name}",
                plots.study_curve(study, fit),
                f"The square root of the sunspot number in window {window}, with the mean curve, "
                "a 90% band for the curve and a wider one for single months.",
                f"The 90% predictive band holds {inside:.0%} of the months. Residuals have "
                f"standard deviation {residual.std():.2f} and lag-1 autocorrelation "
                f"{residual.autocorr():.2f}, where the likelihood assumes about "
                f"{np.sqrt(bands['mean'].mean()):.1f} and 0.",
            ),
        ],
    )


def _samplers(study: xr.DataTree) -> Figure:
    runs = study["samplers"].children
    means = pd.DataFrame({name: run["summary"]["mean"].to_series() for name, run in runs.items()})
    apart = (means.max(axis=1) - means.min(axis=1)) / study["summary"]["sd"].to_series()
    agreement = (
        f"The samplers' means differ by at most {apart.max():.2f} posterior standard deviations, "
        f"for {apart.idxmax()}."
    )
    return Figure(
        "The first cycle by each sampler",
        plots.samplers(study),
        "The posterior density of each of the six parameters, with one line for each sampler.",
        agreement if len(runs) > 1 else "Only one sampler was run.",
    )


def _forecast(study: xr.DataTree) -> Figure:
    bands = study["forecast/bands"].to_dataset().to_dataframe()
    miss = bands["observed"] - bands["mean"]
    worst = miss.abs().idxmax()
    return Figure(
        "Forecast of windows 2 to 4",
        plots.chained_forecast(study),
        "The square root of the sunspot number from 1934 to 1964 with the chained forecast and "
        "its 90% bands, and below it each month's error.",
        "Each draw of the first cycle is carried forward by a draw of the predictor, so the "
        f"bands hold the uncertainty of both. The largest error is {miss[worst]:+.1f}, in "
        f"{worst:%B %Y}.",
    )
