"""Results as the objects that the commands print with `--json`."""

from typing import Any

import pandas as pd
import xarray as xr

from maunder.kp._tables import PMF_COLUMNS, TIME, forecast_table, frame_of
from maunder.notes import with_records

type Facts = dict[str, Any]


def summary(result: xr.DataTree | pd.DataFrame) -> Facts:
    """The facts that a command's `--json` prints.

    Args:
        result: From `fit`, `compare`, `fit_years`, `forecast`, a hindcast or `aurora.outlook`.

    Returns:
        Those facts, by name.
    """
    facts = with_records(result.attrs)
    if isinstance(result, pd.DataFrame):
        times = result[["dark_start", "dark_end"]].apply(lambda t: t.dt.strftime(TIME))
        nights = result.assign(date=result.index.strftime("%Y-%m-%d"), **times)
        nights["hours"] = [list(map(_hour, hours)) for hours in nights["hours"]]
        nights = nights.assign(
            **{name: result[name].map(_iso) for name in ("best_start", "best_end")}
        )
        return facts | {"nights": nights.to_dict("records")}
    if "days" in result:
        for group in filter(
            result.__contains__, ("slots", "days")
        ):  # stored results may have no slots
            table = forecast_table(result, slots=group == "slots")
            pmf = table[PMF_COLUMNS].to_numpy().tolist()
            facts[group] = table.drop(columns=PMF_COLUMNS).assign(pmf=pmf).to_dict("records")
        return facts
    if "comparison" in result:
        return _compared(result)
    for group in ["years"] if "years" in result else ["scores", "reliability"]:
        facts[group] = frame_of(result, group).reset_index().to_dict("records")
    return facts


def _hour(hour: Facts) -> Facts:
    return hour | {"start": _iso(hour["start"])}


def _iso(time: pd.Timestamp) -> str | None:
    """On its own clock, with the offset."""
    return None if pd.isna(time) else time.isoformat(timespec="minutes")


def _compared(result: xr.DataTree) -> Facts:
    """The best fit, beside the simple models and any other variants."""
    from maunder.kp.compartment._fitting import fits_in  # loads JAX, as the fit did

    fits, rows = fits_in(result), frame_of(result, "comparison").to_dict("index")
    models = {name: rows.pop(name) for name in fits}
    if "fits" in result:
        models = {name: row | {"fit": _fit(fits[name])} for name, row in models.items()}
    best = fits[result.attrs.get("best") or result.attrs["model"]]
    return _fit(best) | {"models": models, "baselines": rows}


def _fit(fit: xr.DataTree) -> Facts:
    """`loglik`, `se`, `exact_loglik` and `params` are IF2's own; the exact `maximum` is apart."""
    estimates, simulated = frame_of(fit, "estimates"), fit["check/simulated"].mean("path")
    facts = with_records(fit.attrs) | {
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
