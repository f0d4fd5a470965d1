"""The report's outlook for the sunspot cycle, from a `cycle.forecast` result."""

import pandas as pd
import xarray as xr

from maunder.cycle._forecasting import tables
from maunder.cycle._forecasting.verification import OPERATIONAL, OURS, SHOWN_LEADS
from maunder.cycle._record import Facts
from maunder.notes import from_attrs
from maunder.plots import cycle_forecast as plots
from maunder.report._blocks import Figure, Section, Table


def section(forecast: xr.DataTree) -> Section:
    facts = forecast.attrs
    turns = {turn["kind"]: turn for turn in tables.turning_points(forecast) if turn["next"]}
    low, high = turns["minimum"], turns["maximum"]
    dates = (
        f"the next minimum is expected in {_when(low)}, and the maximum of cycle {high['cycle']} "
        f"in {_when(high)}"
    )
    height = "{q50:.0f} (90% range {q05:.0f} to {q95:.0f})".format_map(high["height"])
    months = tables.forecast_table(forecast)
    soon, last = months.iloc[:12].iloc[-1], months.iloc[-1]
    notes = " ".join(note for note in from_attrs(facts) if note.kind != "data_age")
    return Section(
        f"Sunspot cycle outlook, from data to {_month(facts['as_of'])}",
        [
            Figure(
                "The sunspot number ahead",
                plots.outlook(forecast),
                "The monthly and smoothed sunspot number of recent years, followed by the forecast "
                f"mean and its bands up to {_month(last['month'])}.",
                f"The smoothed number in {_month(soon['month'])} is forecast at {soon['mean']:.0f} "
                f"(90% band {soon['q05']:.0f} to {soon['q95']:.0f}). That month alone may lie "
                f"between {soon['monthly_q05']:.0f} and {soon['monthly_q95']:.0f}.",
            ),
            Figure(
                "The next minimum and maximum",
                plots.turning_points(forecast),
                "Histograms of the years of the next minimum and maximum, and of the maximum's "
                "height.",
                f"Of the forecast's paths, {_share_above(forecast):.0%} put the maximum of cycle "
                f"{high['cycle']} above {facts['mean_maximum']:.0f}, the finished cycles' mean.",
            ),
            Table(
                "Turning points of the smoothed number",
                *tables.turning_points_text(forecast),
                f"Medians and ranges. The last column is the chance that the point lies in or "
                f"before {_month(facts['as_of'])}.",
            ),
            *([_skill(forecast)] if "skill" in forecast else []),
            f"The forecast comes from a hierarchical model of "
            f"{forecast['posterior'].sizes['cycle']} finished cycles, which learns how the timing "
            f"and height of each lead to the next. {tables.describe_checks(forecast)} "
            f"{notes}".strip(),
        ],
        f"From data to {_month(facts['as_of'])}, {dates} at a smoothed sunspot number of {height}. "
        + tables.describe_skill(forecast),
    )


def _skill(forecast: xr.DataTree) -> Figure:
    ours = tables.scores_table(forecast["skill"]).loc[OURS]
    shown = ours.loc[list(SHOWN_LEADS)]
    gains = ", ".join(f"{1 - gain:.0%} at {lead}" for lead, gain in shown["gain"].items())
    first = ours.iloc[0]
    return Figure(
        f"Verified skill, {first['first'][:4]} to {first['last'][:4]}",
        plots.skill(forecast["skill"]),
        "The error, and the share of outcomes inside the 90% band, by months ahead, for this "
        f"model, the {OPERATIONAL} method and the mean of past cycles.",
        f"Stored scores of {first['count']} forecasts, each using only the data known at its "
        f"origin; maunder cycle hindcast recomputes them. As a share of {OPERATIONAL}'s, the "
        f"RMSE is {gains} months. The 90% bands held {shown['coverage'].min():.0%} to "
        f"{shown['coverage'].max():.0%} of outcomes at those leads. Nothing beyond "
        f"{ours.index[-1]} months has been scored.",
    )


def _share_above(forecast: xr.DataTree) -> float:
    turns = forecast["turning_points"].to_dataset()
    heights = turns["height"][turns["next"] & (turns["kind"] == "maximum")]
    return float((heights > forecast.attrs["mean_maximum"]).mean())


def _when(turn: Facts) -> str:
    date = turn["date"]
    return f"{_month(date['q50'])} (90% range {_month(date['q05'])} to {_month(date['q95'])})"


def _month(text: str) -> str:
    return f"{pd.Timestamp(text):%B %Y}"
