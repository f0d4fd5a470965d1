"""Results as the objects that the commands print with `--json`."""

import pandas as pd
import xarray as xr

from maunder.kp._tables import PMF_COLUMNS, forecast_table, frame_of
from maunder.kp.compartment._fitting import Facts, fits_in, with_note_records


def summary(result: xr.DataTree | pd.DataFrame) -> Facts:
    """Of a result of `fit`, `compare`, `fit_years`, `forecast`, `hindcast` or `aurora.outlook`."""
    facts = with_note_records(result.attrs)
    if isinstance(result, pd.DataFrame):
        times = result[["dark_start", "dark_end"]].apply(lambda t: t.dt.strftime("%Y-%m-%dT%H:%MZ"))
        nights = result.assign(date=result.index.strftime("%Y-%m-%d"), **times)
        return facts | {"nights": nights.to_dict("records")}
    if "days" in result:
        table = forecast_table(result)
        days = table.drop(columns=PMF_COLUMNS).assign(pmf=table[PMF_COLUMNS].to_numpy().tolist())
        return facts | {"days": days.to_dict("records")}
    if "comparison" in result:
        return _compared(result)
    for group in ["years"] if "years" in result else ["scores", "reliability"]:
        facts[group] = frame_of(result, group).reset_index().to_dict("records")
    return facts


def _compared(result: xr.DataTree) -> Facts:
    """The best fit, beside the simple models and any other variants."""
    fits, rows = fits_in(result), frame_of(result, "comparison").to_dict("index")
    models = {name: rows.pop(name) for name in fits}
    if "fits" in result:
        models = {name: row | {"fit": _fit(fits[name])} for name, row in models.items()}
    best = fits[result.attrs.get("best") or result.attrs["model"]]
    return _fit(best) | {"models": models, "baselines": rows}


def _fit(fit: xr.DataTree) -> Facts:
    """`loglik`, `se`, `exact_loglik` and `params` are IF2's own; the exact `maximum` is apart."""
    estimates, simulated = frame_of(fit, "estimates"), fit["check/simulated"].mean("path")
    facts = with_note_records(fit.attrs) | {
        "params": estimates["if2"].to_dict(),
        "active_life": 1 / estimates.loc["gamma", "if2"],
        "searches": frame_of(fit, "searches/likelihood").to_dict("records"),
        "check": {
            f"{days}_days": dict(observed=count, simulated=simulated.sel(days=days).data.tolist())
            for days, count in fit["check/observed"].to_series().items()
        },
    }
    if "profiles" in fit:
        facts["maximum"] = {
            "loglik": facts.pop("maximum_loglik"),
            "params": estimates["maximum"].to_dict(),
            "intervals": estimates.loc[list(fit["profiles"]), ["lower", "upper"]].to_dict("index"),
        }
    if "posterior" in fit:
        facts["posterior"] = frame_of(fit, "summary").to_dict("index")
    return facts
