"""The report's outlook for satellite drag, from a `drag.forecast` result."""

import pandas as pd
import xarray as xr

from maunder import drag
from maunder.drag import _tables as tables
from maunder.plots import drag as plots
from maunder.report._blocks import Figure, Section, Table

_RANGES = (
    "a flux of {flux_mean:.0f} sfu (90% band {flux_q05:.0f} to {flux_q95:.0f}) and an Ap of "
    "{ap_mean:.0f} ({ap_q05:.0f} to {ap_q95:.0f})"
)


def section(forecast: xr.DataTree) -> Section:
    days, months = (drag.forecast_table(forecast, cadence) for cadence in ("day", "month"))
    day, month = days.iloc[:7].iloc[-1], months.iloc[:13].iloc[-1]
    low, high = (months.loc[at] for at in months["flux_mean"].agg(["idxmin", "idxmax"]))
    return Section(
        "Satellite drag outlook",
        [
            "The upper air swells, and slows satellites more, when the Sun's radio flux at 10.7 cm "
            "is high, in solar flux units (sfu), and when Ap is, which is Kp on a linear scale.",
            Figure(
                "Flux and Ap, day by day",
                plots.days(forecast),
                "The 10.7 cm flux above the daily Ap: the forecast's mean and bands, and one path.",
                f"For {day['date']} the forecast is {_RANGES.format_map(day)}. The path is one "
                "possible future, with the rotations and storms that the mean averages away.",
            ),
            Figure(
                "Flux and Ap, smoothed over 13 months",
                plots.months(forecast),
                "The smoothed flux above the smoothed Ap over the last cycle, followed by the "
                f"forecast's mean and bands up to {_month(months.iloc[-1])}.",
                f"The mean flux is lowest in {_month(low)}, at {low['flux_mean']:.0f} sfu, and "
                f"highest in {_month(high)}, at {high['flux_mean']:.0f}.",
            ),
            Table(
                "The smoothed values, year by year",
                *tables.forecast_text(forecast, "month"),
                "Means and 90% bands. They follow from the two outlooks above. maunder drag "
                "forecast writes the mean, a percentile or each path as files for orbit tools.",
            ),
            forecast.attrs["notes"],
        ],
        f"Smoothed over the year about {_month(month)}, the forecast is "
        f"{_RANGES.format_map(month)}. {tables.describe_skill()}",
        {"Satellite drag": _answer(months.iloc[0], month)},
    )


def _answer(now: pd.Series, later: pd.Series) -> str:
    first, last = now["flux_mean"], later["flux_mean"]
    trend = "Steady" if abs(last / first - 1) < 0.05 else "Rising" if last > first else "Easing"
    return (
        f"{trend}: the solar flux that drives it should go from {first:.0f} to {last:.0f} sfu by "
        f"{_month(later)}."
    )


def _month(row: pd.Series) -> str:
    return f"{pd.Timestamp(row['month']):%B %Y}"
