"""The report's outlook for the sunspot cycle, from a `cycle.forecast` result."""

from datetime import date

import pandas as pd
import xarray as xr

from maunder.cycle._forecasting import tables
from maunder.cycle._forecasting.verification import OPERATIONAL, OURS, SHOWN_LEADS
from maunder.cycle._record import Facts
from maunder.notes import from_attrs
from maunder.plots import cycle_forecast as plots
from maunder.report._blocks import Figure, Section, Table


def section(forecast: xr.DataTree, today: date | None = None) -> Section:
    """`today` is by default the end of the data. Months before it are not spoken of as to come."""
    facts = forecast.attrs
    now = f"{today:%Y-%m}" if today else facts["as_of"]
    turns = [turn for turn in tables.turning_points(forecast) if turn["next"]]
    high = next(turn for turn in turns if turn["kind"] == "maximum")
    height = "{q50:.0f} (90% range {q05:.0f} to {q95:.0f})".format_map(high["height"])
    dates = ", and ".join(
        f"the {tables.turn_name(turn['kind'], turn['cycle']).lower()} "
        f"{'was' if turn['date']['q50'] < now else 'is'} expected in {_when(turn)}"
        for turn in turns
    )
    months = tables.forecast_table(forecast)
    last = months.iloc[-1]
    alt = (
        "The smoothed sunspot number of recent years, followed by the forecast mean and its bands "
        f"up to {_month(last['month'])}."
    )
    notes = " ".join(note for note in from_attrs(facts) if note.kind != "data_age")
    return Section(
        f"Sunspot cycle outlook, from data to {_month(facts['as_of'])}",
        [
            Figure(
                "The sunspot number ahead",
                plots.outlook(forecast, today),
                alt,
                f"{_now_and_in_a_year(months, now)} {_why_the_mean_is_lower(months, high)}".strip(),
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
        f"From data to {_month(facts['as_of'])}, {dates}. The maximum's smoothed sunspot number is "
        f"put at {height}. {tables.describe_skill(forecast)}",
        {"Sunspot cycle": _answer(forecast, turns, now)},
        Figure(
            "The sunspot cycle ahead",
            plots.outlook(forecast, today, brief=True),
            alt,
            f"From data to {_month(facts['as_of'])}. {_why_the_mean_is_lower(months, high, True)}",
        ),
    )


def _answer(forecast: xr.DataTree, turns: list[Facts], now: str) -> str:
    phrases = {
        "minimum": "a minimum around {:.4}",
        "maximum": "a peak around {:.4} near sunspot number {q50:.0f} (90% range {q05:.0f} to "
        "{q95:.0f})",
    }
    coming = [
        phrases[turn["kind"]].format(turn["date"]["q50"], **turn["height"])
        for turn in turns
        if turn["date"]["q50"] >= now
    ]
    if not coming:
        return f"No forecast: the data end in {_month(forecast.attrs['as_of'])}."
    return f"Expect {', then '.join(coming)}."


def _now_and_in_a_year(months: pd.DataFrame, now: str) -> str:
    ahead = months[months["month"] > now]
    if ahead.empty:
        return f"The forecast ends in {_month(months['month'].iloc[-1])}, so all of it is past."
    soon = ahead.iloc[:12].iloc[-1]
    gap = "The faint months have passed, but are not in the data." * (months["month"].iloc[0] < now)
    return (
        f"The smoothed number in {_month(soon['month'])} is forecast at {soon['mean']:.0f} (90% "
        f"band {soon['q05']:.0f} to {soon['q95']:.0f}), and that month alone between "
        f"{soon['monthly_q05']:.0f} and {soon['monthly_q95']:.0f}. {gap}"
    ).strip()


def _why_the_mean_is_lower(months: pd.DataFrame, peak: Facts, brief: bool = False) -> str:
    around = months["mean"][months["month"].between(peak["date"]["q05"], peak["date"]["q95"])]
    height = peak["height"]["q50"]
    if peak["date"]["q50"] > months["month"].iloc[-1] or round(around.max()) >= round(height):
        return ""
    if brief:
        return "The mean stays below the likely peak because the peak's date is uncertain."
    return (
        f"The mean curve reaches only {around.max():.0f}, though the peak is put at {height:.0f}: "
        "the possible futures peak in different years, so in any one month most of them are still "
        "rising or already falling."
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
    middle, early, late = (_month(turn["date"][name]) for name in ("q50", "q05", "q95"))
    return f"{middle} (90% range {early} to {late})"


def _month(text: str) -> str:
    return f"{pd.Timestamp(text):%B %Y}"
