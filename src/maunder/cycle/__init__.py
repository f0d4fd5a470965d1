"""Sunspot cycles: their dates, shapes, fits and forecasts."""

import maunder._jax  # noqa: F401
from maunder.cycle._fit import compare, fit
from maunder.cycle._study import study
from maunder.cycle.forecasting.outlook import forecast, verified_skill
from maunder.cycle.forecasting.verification import hindcast
from maunder.cycle.models import SHAPES, Shape

__all__ = ["SHAPES", "Shape", "compare", "fit", "forecast", "hindcast", "study", "verified_skill"]
