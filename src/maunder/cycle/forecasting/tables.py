"""Forecasts and hindcasts as data frames, and as tables of text for people."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from maunder.cycle.forecasting.outlook import QUANTILES, describe
from maunder.cycle.forecasting.verification import LEADS, MODELS, OPERATIONAL, OURS

SHOWN_LEADS = (6, 12, 24, 36, 60)

type Group = xr.DataTree | xr.DataArray


class Text(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def forecast_table(forecast: xr.DataTree) -> pd.DataFrame:
    """One row for each month ahead."""
    frame = forecast["months"].to_dataset().to_dataframe()
    return frame.set_axis(frame.index.strftime("%Y-%m").rename("month")).reset_index()


def turning_points(forecast: xr.DataTree) -> list[dict[str, Any]]:
    """The minima and maxima in order, as far as the next of each kind."""
    turns = forecast["turning_points"].to_dataset()
    summaries = []
    for index in range(np.flatnonzero(turns["next"])[-1] + 1):
        turn = turns.isel(turn=index)
        dates = np.quantile(turn["date"].values, list(QUANTILES.values()), method="nearest")
        summaries.append(
            {name: turn[name].item() for name in ("kind", "cycle", "next", "p_passed")}
            | {
                "date": dict(
                    zip(QUANTILES, np.datetime_as_string(dates, "M").tolist(), strict=True)
                ),
                "height": describe(turn["height"].values),
            }
        )
    return summaries


def hindcast_table(hindcast: xr.DataTree) -> pd.DataFrame:
    """One row for each of the model's origins and leads."""
    frame = hindcast["forecasts"].to_dataset().sel(model=OURS).to_dataframe(["origin", "lead"])
    frame = frame.reset_index()[["origin", "lead", "month", "mean", "q05", "q50", "q95"]]
    return frame.assign(**{name: frame[name].dt.strftime("%Y-%m") for name in ("origin", "month")})


def scores(group: Group) -> pd.DataFrame:
    """A hindcast's `scores` or a forecast's `skill`, indexed by model and lead."""
    return group.to_dataset().to_dataframe(["model", "lead"])


def months_text(forecast: xr.DataTree, most: int) -> Text:
    """At most `most` evenly spaced months."""
    frame = forecast_table(forecast)
    step = next(step for step in (1, 3, 6, 12, 24, 60) if len(frame) // step <= most)
    return Text(
        ["Month", "Smoothed", "90% band", "Monthly 90% band"],
        [
            [
                row.month,
                f"{row.mean:.0f}",
                f"{row.q05:.0f} to {row.q95:.0f}",
                f"{row.monthly_q05:.0f} to {row.monthly_q95:.0f}",
            ]
            for row in frame.iloc[step - 1 :: step].itertuples()
        ],
    )


def turning_points_text(forecast: xr.DataTree) -> Text:
    return Text(
        ["Turning point", "Date", "90% range", "Height", "90% range", "Passed"],
        [
            [
                turn_name(turn["kind"], turn["cycle"]),
                turn["date"]["q50"],
                "{q05} to {q95}".format_map(turn["date"]),
                "{q50:.0f}".format_map(turn["height"]),
                "{q05:.0f} to {q95:.0f}".format_map(turn["height"]),
                f"{turn['p_passed']:.0%}",
            ]
            for turn in turning_points(forecast)
        ],
    )


def turn_name(kind: str, cycle: int) -> str:
    """A minimum belongs to the cycle that it starts."""
    return f"{kind.capitalize()} {'of' if kind == 'maximum' else 'before'} cycle {cycle}"


def describe_skill(forecast: xr.DataTree) -> str:
    if "skill" not in forecast:
        return (
            "No skill is quoted, because this forecast is unlike those that were scored: "
            f"{forecast.attrs['unscored']}."
        )
    table = scores(forecast["skill"])
    ours, theirs = table.loc[OURS, 12], table.loc[OPERATIONAL, 12]
    return (
        f"In forecasts from {ours['first'][:4]} to {ours['last'][:4]}, the smoothed number's error "
        f"a year ahead was {ours['rmse']:.1f} (RMSE), against {theirs['rmse']:.1f} for the "
        f"operational {OPERATIONAL} method, and the 90% band held {ours['coverage']:.0%} of "
        f"outcomes. Single months, and leads beyond {LEADS} months, have not been scored."
    )


def describe_checks(forecast: xr.DataTree) -> str:
    return (
        "Checks passed: R-hat at most {max_rhat:.3f}, {divergences} divergences, "
        "{importance_ess:.0f} effective importance draws."
    ).format_map(forecast.attrs)


def scores_text(group: Group) -> Text:
    """The leads that could be scored, one to a column."""
    table = scores(group)
    leads = [lead for lead in SHOWN_LEADS if table.loc[(OURS, lead), "count"]]
    lines = [("Origins", OURS, "{count:.0f}")] + [
        (f"{name}, {model}", model, form)
        for name, form in (
            ("RMSE", "{rmse:.1f}"),
            ("CRPS", "{crps:.1f}"),
            ("In 90% band", "{coverage:.0%}"),
        )
        for model in MODELS
    ]
    return Text(
        ["Months ahead", *map(str, leads)],
        [
            [name, *(form.format_map(table.loc[model, lead]) for lead in leads)]
            for name, model, form in lines
        ],
    )


def maxima_text(hindcast: xr.DataTree) -> Text:
    """Medians beside the outcome, the average of the maxima known by then, and the panel's."""
    return Text(
        ["Cycle", "From", "Height", "90% range", "Date", "Observed", "In", "Average", "Panel"],
        [
            [
                str(row.Index),
                row.minimum,
                f"{row.q50:.0f}",
                f"{row.q05:.0f} to {row.q95:.0f}",
                row.date,
                f"{row.observed:.1f}{'' if row.finished else '*'}",
                row.observed_date,
                f"{row.past_mean:.0f}",
                "" if np.isnan(row.panel) else f"{row.panel:.0f}",
            ]
            for row in hindcast["maxima"].to_dataset().to_dataframe().itertuples()
        ],
    )
