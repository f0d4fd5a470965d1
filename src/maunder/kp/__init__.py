"""The Kp index: the compartment model, forecasts, and where aurora can be seen."""

import maunder._jax  # noqa: F401
from maunder.kp import aurora, compartment
from maunder.kp._forecasting.outlook import describe_age, forecast, storm_chance
from maunder.kp._forecasting.verification import hindcast, verified_skill
from maunder.kp.compartment._exact import ExactLikelihood, exact_loglik
from maunder.kp.compartment._fitting import compare, fit, loglik
from maunder.kp.compartment._yearly import fit_years

__all__ = [
    "ExactLikelihood",
    "aurora",
    "compare",
    "compartment",
    "describe_age",
    "exact_loglik",
    "fit",
    "fit_years",
    "forecast",
    "hindcast",
    "loglik",
    "storm_chance",
    "verified_skill",
]
