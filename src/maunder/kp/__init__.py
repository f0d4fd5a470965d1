"""The Kp index: the compartment model, forecasts, and where aurora can be seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from maunder.kp import aurora
from maunder.kp._forecasting.history import FORECAST_DATA
from maunder.kp._forecasting.outlook import describe_age, forecast, storm_chance
from maunder.kp._forecasting.slot_verification import hindcast_slots
from maunder.kp._forecasting.verification import (
    describe_reliability,
    first_origin,
    hindcast,
    verified_skill,
)
from maunder.kp._summary import summary
from maunder.kp._tables import forecast_table, hindcast_table

if TYPE_CHECKING:
    from maunder.kp import compartment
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
    "hindcast_slots",
    "hindcast_table",
    "loglik",
    "storm_chance",
    "summary",
    "verified_skill",
]

# The compartment model is imported on first use, so that a forecast does not wait for JAX.
_ON_USE = dict.fromkeys(("compare", "describe_model", "fit", "loglik"), "_fitting")
_ON_USE |= dict(ExactLikelihood="_exact", exact_loglik="_exact", fit_years="_yearly")


def __getattr__(name: str) -> Any:
    if name == "compartment":
        return import_module(f"{__name__}.compartment")
    if name not in _ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.compartment.{_ON_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
