"""The Kp index: the compartment model, forecasts, and where aurora can be seen."""

import maunder._jax  # noqa: F401
from maunder.kp import aurora, compartment
from maunder.kp._forecasting.history import FORECAST_DATA
from maunder.kp._forecasting.outlook import describe_age, forecast, storm_chance
from maunder.kp._forecasting.verification import (
    describe_reliability,
    first_origin,
    hindcast,
    verified_skill,
)
from maunder.kp._summary import summary
from maunder.kp._tables import forecast_table, hindcast_table
from maunder.kp.compartment._exact import ExactLikelihood, exact_loglik
from maunder.kp.compartment._fitting import compare, describe_model, fit, loglik
from maunder.kp.compartment._yearly import fit_years

__all__ = [
    "FORECAST_DATA",
    "ExactLikelihood",
    "aurora",
    "compare",
    "compartment",
    "describe_age",
    "describe_model",
    "describe_reliability",
    "exact_loglik",
    "first_origin",
    "fit",
    "fit_years",
    "forecast",
    "forecast_table",
    "hindcast",
    "hindcast_table",
    "loglik",
    "storm_chance",
    "summary",
    "verified_skill",
]
