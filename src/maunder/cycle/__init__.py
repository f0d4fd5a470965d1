"""Sunspot cycles: their dates, shapes, fits and forecasts."""

import maunder._jax  # noqa: F401
from maunder.cycle._fitting.analysis import compare, fit
from maunder.cycle._fitting.shapes import SHAPES, Shape
from maunder.cycle._forecasting.history import origin_month
from maunder.cycle._forecasting.outlook import forecast, verified_skill
from maunder.cycle._forecasting.replay import past_paths
from maunder.cycle._forecasting.tables import forecast_table, hindcast_table
from maunder.cycle._forecasting.verification import hindcast
from maunder.cycle._study.analysis import study
from maunder.cycle._summary import summary

__all__ = [
    "SHAPES",
    "Shape",
    "compare",
    "fit",
    "forecast",
    "forecast_table",
    "hindcast",
    "hindcast_table",
    "origin_month",
    "past_paths",
    "study",
    "summary",
    "verified_skill",
]
