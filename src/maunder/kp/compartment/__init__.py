"""The compartment model of Kp: the model and its data for the engine, and two sets of values."""

import maunder._jax  # noqa: F401
from maunder.kp.compartment._drivers import NEEDS
from maunder.kp.compartment._model import GUESS, TYPICAL, data, model

__all__ = ["GUESS", "NEEDS", "TYPICAL", "data", "model"]
