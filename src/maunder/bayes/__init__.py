"""Posteriors and evidence for any NumPyro model, as ArviZ DataTrees."""

import maunder._jax  # noqa: F401
from maunder.bayes._factors import describe_bayes_factor
from maunder.bayes._groups import EXTRA_GROUPS
from maunder.bayes._nested import nested
from maunder.bayes._nuts import nuts
from maunder.bayes._result import summarise
from maunder.bayes._samplers import SAMPLERS, sampler
from maunder.bayes._slice import ensemble_slice

__all__ = [
    "EXTRA_GROUPS",
    "SAMPLERS",
    "describe_bayes_factor",
    "ensemble_slice",
    "nested",
    "nuts",
    "sampler",
    "summarise",
]
