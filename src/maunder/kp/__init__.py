"""The Kp index: the compartment model, forecasts, and where aurora can be seen."""

from maunder.kp.forecasting.outlook import describe_age, forecast, storm_chance
from maunder.kp.forecasting.verification import hindcast, verified_skill

__all__ = ["describe_age", "forecast", "hindcast", "storm_chance", "verified_skill"]
