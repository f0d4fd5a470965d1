"""A `cycle.study` result as a section of the report, and as tables for the command line."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder._text import as_text, grid_text
from maunder.bayes import describe_bayes_factor
from maunder.cycle._record import frame_of
from maunder.cycle._study.predictor import WINDOWS
from maunder.plots import cycle_fit as plots
from maunder.report._blocks import Figure, Section, Table

# Each fit's title, its name within a sentence, and its window.
FITS = {
    "first": ("The first cycle", "the first cycle", 1),
    "direct": ("The second cycle, fitted directly", "the direct fit", 2),
    "predictor": ("The second cycle, through the predictor", "the predictor", 2),
}
_QUESTION = "Does one cycle predict the next?"
SAMPLERS = {"nuts": "NUTS", "slice": "Ensemble slice", "nested": "Nested"}


def digest(study: xr.DataTree) -> list[Table]:
    """The section's tables, for the command line."""
    posteriors = (_posterior_table(study, fit) for fit in FITS)
    return [*posteriors, _samplers_table(study), _forecast_table(study), _evidence_table(study)]


def section(study: xr.DataTree) -> Section:
    errors = frame_of(study["forecast/errors"])
    return Section(
        "Sunspot cycles, 1924 to 1964",
        [
            "Each cycle is a curve for the "
            "square root of the monthly sunspot number (SN) that rises from t0 to a height c at "
            "tmax and falls to t1, with curvatures a1 and a2. A predictor with seven parameters "
            "maps one such curve to the next.",
            _record(study),
            _fit(study, "first"),
            Section("Samplers side by side", [_samplers(study), _samplers_table(study)]),
            _fit(study, "direct"),
            _fit(study, "predictor"),
            Section("Evidence", [_evidence_table(study)]),
            Section("The chained forecast", [_forecast(study), _forecast_table(study)]),
            "The windows and priors of this study were chosen by eye, on regular cycles, and its "
            "Poisson likelihood is wider than the residuals and ignores their autocorrelation. "
            "The command maunder cycle fit has none of these limits.",
        ],
        f"{_QUESTION} {_answer(study)} {_verdict(study)} "
        "Chained forward, the predictor's error in the square root of the "
        f"sunspot number goes from {errors['rmse'].iloc[0]:.1f} in the cycle it was fitted to, "
        f"to {errors['rmse'].iloc[-1]:.1f} two cycles later.",
        {_QUESTION: _answer(study)},
    )


def _answer(study: xr.DataTree) -> str:
    """Judged on the cycles that the predictor was not fitted to."""
    errors = frame_of(study["forecast/errors"])
    wins = (errors["rmse"] < errors["repeated_rmse"]).iloc[1:]
    rule = f"A rule learnt from {WINDOWS[0][0][:4]} to {WINDOWS[1][1][:4]}"
    if not wins.any():
        return f"Not in this study. {rule} loses to mere repetition in the next two cycles."
    if not wins.all():
        return f"Not reliably. {rule} beats mere repetition in only one of the next two cycles."
    growth = errors["rmse"].iloc[-1] / errors["rmse"].iloc[0]
    worse = f", but its error grows {growth:.1f} times" * bool(growth >= 1.5)
    return f"In part. {rule} beats mere repetition in the next two cycles{worse}."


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
    title, name, window = FITS[fit]
    result = _fit_named(study, fit)
    names = result.attrs["parameters"].split()
    correlation = result["posterior"].to_dataset()[names].to_dataframe().corr()
    pairs = correlation.where(np.tri(len(names), k=-1, dtype=bool)).stack().dropna()
    pair = pairs.abs().idxmax()
    bands = frame_of(study[f"bands/{fit}"])
    inside = bands["observed"].between(bands["predictive_q05"], bands["predictive_q95"]).mean()
    residual = bands["observed"] - bands["mean"]
    return Section(
        title,
        [
            _posterior_table(study, fit),
            Figure(
                f"Joint posterior of {name}",
                plots.corner(result),
                "A corner plot: each parameter's density, and for each pair the regions that hold "
                "50% and 90% of the posterior. A phone shows only the most closely tied pair.",
                f"The most closely tied pair is {pair[0]} and {pair[1]}, with correlation "
                f"{pairs[pair]:.2f}. Dark regions hold 50% of the posterior and light ones 90%.",
                plots.corner(result, pair),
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
    bands = frame_of(study["forecast/bands"])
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


def _fit_named(study: xr.DataTree, fit: str) -> xr.DataTree:
    """The sampler's result for one of `FITS`."""
    if fit == "first":
        return study.children["samplers"].children[study.attrs["sampler"]]
    return study.children[fit]


def _posterior_table(study: xr.DataTree, fit: str) -> Table:
    summary = frame_of(_fit_named(study, fit)["summary"])
    c, tmax = summary.loc["c"], summary.loc["tmax"]
    shown = summary[["mean", "sd", "q05", "q95"]].set_axis(["Mean", "SD", "5%", "95%"], axis=1)
    return Table(
        f"Posterior of {FITS[fit][1]}",
        *grid_text("Name", shown.rename(index=plots.label), "{:.3f}"),
        f"The curve peaks in {tmax['mean']:.1f} ± {tmax['sd']:.1f} at a height of "
        f"{c['mean']:.1f} ± {c['sd']:.1f}, a sunspot number of about {c['mean'] ** 2:.0f}.",
    )


def _samplers_table(study: xr.DataTree) -> Table:
    runs = study.children["samplers"].children
    rates = {name: run.attrs["min_ess"] / run.attrs["seconds"] for name, run in runs.items()}
    rows = [
        [
            SAMPLERS[name],
            f"{run.attrs['seconds']:.1f}",
            f"{run.attrs['min_ess']:,.0f}",
            f"{rates[name]:,.0f}",
            f"{run.attrs['max_rhat']:.3f}" if "max_rhat" in run.attrs else "n/a",
            f"{run['posterior']['tmax'].mean():.2f}",
        ]
        for name, run in runs.items()
    ]
    return Table(
        "Time and effective draws",
        ["Sampler", "Seconds", "Effective draws", "A second", "R-hat", "Mean tmax"],
        rows,
        f"{SAMPLERS[max(rates, key=rates.__getitem__)]} sampling gave the most effective draws "
        "a second. Times include compiling, which is most of them on a first run, and are "
        "longer if other work shared the cores, as in the full report. Draws and "
        "R-hat are those of the worst parameter; nested sampling has no chains, so its "
        "effective draws come from its weights.",
    )


def _evidence_table(study: xr.DataTree) -> Table:
    runs = {fit: study[fit].attrs for fit in ("direct", "predictor")}
    rows = [
        [fit, f"{run['log_evidence']:.2f}", f"{run['log_evidence_se']:.2f}"]
        for fit, run in runs.items()
    ]
    header = ["Model of window 2", "Log evidence", "Standard error"]
    return Table("Log evidence by nested sampling", header, rows, _verdict(study))


def _verdict(study: xr.DataTree) -> str:
    factor, error = study.attrs["bayes_factor"], study.attrs["log_bayes_factor_se"]
    reading = describe_bayes_factor(np.log(factor), error, "the predictor", "the direct fit")
    return (
        "The Bayes factor of the predictor over a direct fit of the next cycle is "
        f"{factor:.2f} ± {factor * error:.2f}: {reading}."
    )


def _forecast_table(study: xr.DataTree) -> Table:
    errors = frame_of(study["forecast/errors"])
    ours, repeated = (
        " and ".join(f"{value:.1f}" for value in errors[name].iloc[1:])
        for name in ("rmse", "repeated_rmse")
    )
    errors["years"] = [f"{start[:4]} to {end[:4]}" for start, end in WINDOWS[1:]]
    columns = {
        "Window": "{window}: {years}",
        "RMSE (√SN)": "{rmse:.2f}",
        "Repeated": "{repeated_rmse:.2f}",
        "In 90% band": "{coverage:.0%}",
        "tmax": "{tmax_mean:.1f} ± {tmax_sd:.1f}",
        "One-year rise": "{least_rise:.0%}",
    }
    return Table(
        "Errors of the chained forecast",
        *as_text(errors, columns),
        f"The predictor was fitted on window 2. In the later windows its errors are {ours}, "
        f"against {repeated} for the first cycle repeated every 11 years. Every draw is used. "
        "The predictor's drift shortens each rise, and the last column is the share of draws held "
        "at the least that the study allows.",
    )
