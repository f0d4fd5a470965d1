"""The tables of a `cycle.study` result, for the report and the command line."""

import numpy as np
import xarray as xr

from maunder.bayes import describe_bayes_factor
from maunder.cycle.predictor import WINDOWS
from maunder.plots.cycle_fit import label
from maunder.report._blocks import Table

# Each fit's title, its name within a sentence, and its window.
FITS = {
    "first": ("The first cycle", "the first cycle", 1),
    "direct": ("The second cycle, fitted directly", "the direct fit", 2),
    "predictor": ("The second cycle, through the predictor", "the predictor", 2),
}
SAMPLERS = {"nuts": "NUTS", "slice": "Ensemble slice", "nested": "Nested"}


def fitted(study: xr.DataTree, fit: str) -> xr.DataTree:
    """The sampler's result for one of `FITS`."""
    if fit == "first":
        return study.children["samplers"].children[study.attrs["sampler"]]
    return study.children[fit]


def posterior(study: xr.DataTree, fit: str) -> Table:
    summary = fitted(study, fit)["summary"].to_dataset().to_dataframe()
    c, tmax = summary.loc["c"], summary.loc["tmax"]
    return Table(
        f"Posterior of {FITS[fit][1]}",
        ["Parameter", "Mean", "SD", "5%", "95%"],
        [
            [label(str(parameter)), *(f"{value:.3f}" for value in row)]
            for parameter, row in summary[["mean", "sd", "q05", "q95"]].iterrows()
        ],
        f"The curve peaks in {tmax['mean']:.1f} ± {tmax['sd']:.1f} at a height of "
        f"{c['mean']:.1f} ± {c['sd']:.1f}, a sunspot number of about {c['mean'] ** 2:.0f}.",
    )


def samplers(study: xr.DataTree) -> Table:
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
        "a second. Times include compiling, which is most of them on a first run. Draws and "
        "R-hat are those of the worst parameter; nested sampling has no chains, so its "
        "effective draws come from its weights.",
    )


def evidence(study: xr.DataTree) -> Table:
    rows = [
        [
            fit,
            f"{study[fit].attrs['log_evidence']:.2f}",
            f"{study[fit].attrs['log_evidence_se']:.2f}",
        ]
        for fit in ("direct", "predictor")
    ]
    header = ["Model of window 2", "Log evidence", "Standard error"]
    return Table("Log evidence by nested sampling", header, rows, verdict(study))


def verdict(study: xr.DataTree) -> str:
    factor, error = study.attrs["bayes_factor"], study.attrs["log_bayes_factor_se"]
    reading = describe_bayes_factor(np.log(factor), error, "the predictor", "the direct fit")
    return (
        "The Bayes factor of the predictor over a direct fit of the next cycle is "
        f"{factor:.2f} ± {factor * error:.2f}: {reading}."
    )


def forecast(study: xr.DataTree) -> Table:
    errors = study["forecast/errors"].to_dataset().to_dataframe()
    ours, repeated = (
        " and ".join(f"{value:.1f}" for value in errors[name].iloc[1:])
        for name in ("rmse", "repeated_rmse")
    )
    rows = [
        [
            f"{window}: {' to '.join(month[:4] for month in WINDOWS[window - 1])}",
            f"{row['rmse']:.2f}",
            f"{row['repeated_rmse']:.2f}",
            f"{row['coverage']:.0%}",
            f"{row['tmax_mean']:.1f} ± {row['tmax_sd']:.1f}",
            f"{row['least_rise']:.0%}" if "least_rise" in row else "",
        ]
        for window, row in errors.to_dict("index").items()
    ]
    return Table(
        "Errors of the chained forecast",
        ["Window", "RMSE (√SN)", "Repeated", "In 90% band", "tmax", "One-year rise"],
        rows,
        f"The predictor was fitted on window 2. In the later windows its errors are {ours}, "
        f"against {repeated} for the first cycle repeated every 11 years. Every draw is used. "
        "The predictor's drift shortens each rise, and the last column is the share of draws held "
        "at the least that the study allows.",
    )
