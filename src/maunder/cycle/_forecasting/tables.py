"""Forecasts and hindcasts as data frames, and as tables of text for people."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder._text import Text, as_text
from maunder.cycle._forecasting.outlook import QUANTILES, mean_and_quantiles
from maunder.cycle._forecasting.verification import LEADS, MODELS, OPERATIONAL, OURS, SHOWN_LEADS
from maunder.cycle._record import Facts, Group, frame_of


def forecast_table(forecast: xr.DataTree) -> pd.DataFrame:
    """A forecast as a table.

    Args:
        forecast: From `forecast`.

    Returns:
        A row for each month ahead, with its means and quantiles.
    """
    frame = frame_of(forecast["months"])
    return frame.set_axis(frame.index.strftime("%Y-%m").rename("month")).reset_index()


def turning_points(forecast: xr.DataTree) -> list[Facts]:
    """The minima and maxima in order, as far as the next of each kind."""
    turns = forecast["turning_points"].to_dataset()
    summaries = []
    for index in range(np.flatnonzero(turns["next"])[-1] + 1):
        turn = turns.isel(turn=index)
        dates = np.quantile(turn["date"].values, list(QUANTILES.values()), method="nearest")
        months = dict(zip(QUANTILES, np.datetime_as_string(dates, "M").tolist(), strict=True))
        facts = {name: turn[name].item() for name in ("kind", "cycle", "next", "p_passed")}
        summaries.append(
            facts | dict(date=months, height=mean_and_quantiles(turn["height"].values))
        )
    return summaries


def hindcast_table(hindcast: xr.DataTree) -> pd.DataFrame:
    """A hindcast's forecasts as a table, without the baselines'.

    Args:
        hindcast: From `hindcast`.

    Returns:
        A row for each origin and lead.
    """
    frame = hindcast["forecasts"].to_dataset().sel(model=OURS).to_dataframe(["origin", "lead"])
    frame = frame.reset_index()[["origin", "lead", "month", "mean", "q05", "q50", "q95"]]
    return frame.assign(**{name: frame[name].dt.strftime("%Y-%m") for name in ("origin", "month")})


def scores_table(group: Group) -> pd.DataFrame:
    """A hindcast's `scores` or a forecast's `skill`, indexed by model and lead."""
    return group.to_dataset().to_dataframe(["model", "lead"])


def months_text(forecast: xr.DataTree, most: int) -> Text:
    """At most `most` evenly spaced months."""
    frame = forecast_table(forecast)
    step = next(step for step in (1, 3, 6, 12, 24, 60) if len(frame) // step <= most)
    columns = {"Month": "{month}", "Smoothed": "{mean:.0f}", "90% band": "{q05:.0f} to {q95:.0f}"}
    columns["Monthly 90% band"] = "{monthly_q05:.0f} to {monthly_q95:.0f}"
    return as_text(frame.iloc[step - 1 :: step], columns)


def turning_points_text(forecast: xr.DataTree) -> Text:
    dates = "{date[q50]}", "{date[q05]} to {date[q95]}"
    heights = "{height[q50]:.0f}", "{height[q05]:.0f} to {height[q95]:.0f}"
    forms = *dates, *heights, "{p_passed:.0%}"
    return ["Turning point", "Date", "90% range", "Height", "90% range", "Passed"], [
        [turn_name(turn["kind"], turn["cycle"]), *(form.format_map(turn) for form in forms)]
        for turn in turning_points(forecast)
    ]


def turn_name(kind: str, cycle: int) -> str:
    """A minimum belongs to the cycle that it starts."""
    return f"{kind.capitalize()} {'of' if kind == 'maximum' else 'before'} cycle {cycle}"


def describe_skill(forecast: xr.DataTree) -> str:
    if "skill" not in forecast:
        return (
            "No skill is quoted, because this forecast is unlike those that were scored: "
            f"{forecast.attrs['unscored']}."
        )
    table = scores_table(forecast["skill"])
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
    table = scores_table(group)
    leads = [lead for lead in SHOWN_LEADS if table.loc[(OURS, lead), "count"]]
    forms = {"RMSE": "{rmse:.1f}", "CRPS": "{crps:.1f}", "In 90% band": "{coverage:.0%}"}
    lines = [("Origins", OURS, "{count:.0f}")]
    lines += [(f"{name}, {model}", model, forms[name]) for name in forms for model in MODELS]
    return ["Months ahead", *map(str, leads)], [
        [name, *(form.format_map(table.loc[model, lead]) for lead in leads)]
        for name, model, form in lines
    ]


def maxima_text(hindcast: xr.DataTree) -> Text:
    """Medians beside the outcome, the average of the maxima known by then, and the panel's."""
    maxima = frame_of(hindcast["maxima"])
    maxima["mark"] = np.where(maxima["finished"], "", "*")
    maxima["panel"] = ["" if np.isnan(height) else f"{height:.0f}" for height in maxima["panel"]]
    columns = {
        "Cycle": "{cycle}",
        "From": "{minimum}",
        "Height": "{q50:.0f}",
        "90% range": "{q05:.0f} to {q95:.0f}",
        "Date": "{date}",
        "Observed": "{observed:.1f}{mark}",
        "In": "{observed_date}",
        "Average": "{past_mean:.0f}",
        "Panel": "{panel}",
    }
    return as_text(maxima, columns)
