"""Results as data frames, as the objects that `--json` prints, and as text for people."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from maunder import notes
from maunder._text import Text, as_text, cell
from maunder.drag._files.issued import STATISTICS
from maunder.drag._forecasting.outlook import QUANTITIES, verified_skill
from maunder.drag._forecasting.verification import ALL, OURS
from maunder.errors import InputError

NAMES = {"flux": "Flux", "ap": "Ap"}
# MSAFE counts from the month after its last data, so these are its 6, 12, 24 and 60 months.
SHOWN_LEADS = {"day": (1, 3, 7, 14, 27, 45), "month": (1, 7, 13, 25, 61)}
_SHOWN_DAYS = (1, 2, 3, 5, 7, 14, 27, 45)
_DIMS = {"day": "date", "month": "month"}
_FORMS = {"day": "%Y-%m-%d", "month": "%Y-%m"}


def forecast_table(result: xr.DataTree, cadence: str = "day") -> pd.DataFrame:
    """A forecast as a table.

    Args:
        result: From `forecast`.
        cadence: `"day"`, or `"month"` for the smoothed months.

    Returns:
        A row for each, with columns such as `flux_mean` and `ap_q95`.
    """
    group, dim = result[f"{cadence}s"].to_dataset(), _DIMS[cadence]
    columns = {f"{q}_{name}": group[name].sel(quantity=q) for q in QUANTITIES for name in group}
    return pd.DataFrame({dim: group.indexes[dim].strftime(_FORMS[cadence]), **columns})


def hindcast_table(result: xr.DataTree) -> pd.DataFrame:
    """A hindcast's forecasts as a table.

    Args:
        result: From `hindcast`.

    Returns:
        A row for each origin, lead and quantity, in that order, with its mean and quantiles.
    """
    forecasts = result["forecasts"].to_dataset()[["date", *STATISTICS]]
    table = forecasts.to_dataframe(["origin", "lead", "quantity"]).reset_index()
    unit = "M" if result.attrs["cadence"] == "month" else "D"
    dates = {name: np.datetime_as_string(table[name], unit) for name in ("origin", "date")}
    return table.assign(**dates)[["origin", "lead", "date", "quantity", *STATISTICS]]


def scores_table(result: xr.DataTree) -> pd.DataFrame:
    """A hindcast's scores as a table.

    Args:
        result: From `hindcast`.

    Returns:
        The columns of `verified_skill`.
    """
    table = result["scores"].to_dataset().to_dataframe(["cases", "model", "quantity", "lead"])
    table = table[table["count"] > 0].astype({"count": int}).reset_index()
    table.insert(0, "cadence", result.attrs["cadence"])
    return table


def compare(result: xr.DataTree, others: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Set others' forecasts beside ours.

    Args:
        result: From `forecast`.
        others: Tables from `read`. Only each product's latest issue is used.

    Returns:
        Their rows that the forecast covers, with its own values added as `maunder_mean`,
        `maunder_q05` and so on.
    """
    if not len(others):
        raise InputError("give at least one table from `read` to compare with")
    theirs, parts = pd.concat(others, ignore_index=True), []
    latest = theirs.groupby(["product", "cadence"])["origin"].transform("max")
    for cadence, dim in _DIMS.items():
        ours = result[f"{cadence}s"].to_dataset()[STATISTICS].rename({dim: "date"}).to_dataframe()
        some = theirs[(theirs["cadence"] == cadence) & (theirs["origin"] == latest)]
        parts.append(some.merge(ours.add_prefix(f"{OURS}_").reset_index()))
    return pd.concat(parts, ignore_index=True)


def summary(result: xr.DataTree, others: Sequence[pd.DataFrame] = ()) -> dict[str, Any]:
    """The facts that a command's `--json` prints.

    Args:
        result: From `forecast` or `hindcast`.
        others: For a forecast, tables from `read` to `compare` it with.

    Returns:
        Those facts, by name.
    """
    facts = notes.with_records(result.attrs)
    if "scores" in result:
        return facts | {"scores": scores_table(result).to_dict("records")}
    for cadence, dim in _DIMS.items():
        names = [str(name) for name in result[f"{cadence}s"].data_vars]
        facts[f"{cadence}s"] = [
            {dim: row[dim], **{q: {name: row[f"{q}_{name}"] for name in names} for q in QUANTITIES}}
            for row in forecast_table(result, cadence).round(3).to_dict("records")
        ]
    if others:
        facts["compared"] = _agreement(result, others).to_dict("records")
    return facts


def _agreement(result: xr.DataTree, others: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = compare(result, others)
    table["inside"] = table["mean"].between(table[f"{OURS}_q05"], table[f"{OURS}_q95"])
    columns = {name: (name, "mean") for name in ("mean", f"{OURS}_mean", "inside")}
    groups = table.groupby(["product", "cadence", "quantity"], sort=False)
    return groups.agg(count=("mean", "size"), **columns).reset_index()


def agreement_text(result: xr.DataTree, others: Sequence[pd.DataFrame]) -> Text:
    table = _agreement(result, others)
    columns = {
        "Product": "{product}",
        "Quantity": "{name}",
        "In common": "{count} {cadence}s",
        "Its mean": "{mean:.1f}",
        "Ours": "{maunder_mean:.1f}",
        "In our 90% band": "{inside:.0%}",
    }
    return as_text(table.assign(name=table["quantity"].map(NAMES)), columns)


def forecast_text(result: xr.DataTree, cadence: str) -> Text:
    """A few of the first days, or a month from each year."""
    table = forecast_table(result, cadence)
    rows = [day - 1 for day in _SHOWN_DAYS if day <= len(table)]
    columns = {
        cadence.capitalize(): f"{{{_DIMS[cadence]}}}",
        "Flux (sfu)": "{flux_mean:.0f}",
        "Flux, 90%": "{flux_q05:.0f} to {flux_q95:.0f}",
        "Ap": "{ap_mean:.1f}",
        "Ap, 90%": "{ap_q05:.0f} to {ap_q95:.0f}",
    }
    return as_text(table.iloc[rows] if cadence == "day" else table.iloc[::12], columns)


def scores_texts(scores: pd.DataFrame) -> Iterator[tuple[str, Text]]:
    """A title and a table for each set of cases in a `scores_table`."""
    for (cadence, cases), table in scores.groupby(["cadence", "cases"], sort=False):
        scored, usual = sorted(set(table["lead"])), SHOWN_LEADS[cadence]
        leads = [lead for lead in usual if lead in scored] or scored[: len(usual)]
        rows = []
        for quantity, some in table.groupby("quantity", sort=False):
            by_model = some.set_index("lead").groupby("model", sort=False)
            for score, label, form in (
                ("rmse", "RMSE", "{:.2f}"),
                ("coverage", "in band", "{:.0%}"),
            ):
                rows += [
                    [f"{NAMES[quantity]} {label}, {model}"]
                    + [cell(form, value) for value in values.reindex(leads)]
                    for model, values in by_model[score]
                    if values.count()
                ]
        counts = table.groupby("lead")["count"].max()[leads]
        whose = "every origin" if cases == ALL else f"the dates of {cases}"
        header = [f"{cadence.capitalize()}s ahead", *map(str, leads)]
        yield f"From {whose}", (header, [["Origins", *map(str, counts)], *rows])


def describe_skill() -> str:
    """A sentence or two on the stored scores."""
    skill = verified_skill().set_index(["cadence", "cases", "model", "quantity", "lead"])
    week, year = (
        [skill.loc[cadence, cases, model, "flux", lead] for model in (OURS, rival)]
        for cadence, cases, rival, lead in (
            ("day", ALL, "ridge", 7),
            ("month", "MSAFE", "MSAFE", 13),
        )
    )
    return (
        f"In past forecasts the flux's error (RMSE) was {week[0]['rmse']:.1f} sfu a week ahead, "
        f"against {week[1]['rmse']:.1f} for a ridge regression. The smoothed flux's was "
        f"{year[0]['rmse']:.1f} a year ahead, against {year[1]['rmse']:.1f} for NASA's MSAFE, over "
        "fewer than three cycles. Nothing beyond 66 months has been scored."
    )
