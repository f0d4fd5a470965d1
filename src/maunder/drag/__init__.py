"""Forecasts of the 10.7 cm flux and Ap for satellite drag, and the files that orbit tools read."""

from maunder.drag._files.reading import read
from maunder.drag._files.writing import FORMATS, file_format, write
from maunder.drag._forecasting.outlook import forecast, verified_skill
from maunder.drag._forecasting.verification import hindcast
from maunder.drag._tables import compare, forecast_table, hindcast_table, scores_table, summary
from maunder.kp import FORECAST_DATA

__all__ = [
    "FORECAST_DATA",
    "FORMATS",
    "compare",
    "file_format",
    "forecast",
    "forecast_table",
    "hindcast",
    "hindcast_table",
    "read",
    "scores_table",
    "summary",
    "verified_skill",
    "write",
]
