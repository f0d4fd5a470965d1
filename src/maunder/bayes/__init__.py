"""Posteriors and evidence for any NumPyro model, as ArviZ DataTrees."""

from maunder.bayes._nested import nested
from maunder.bayes._nuts import nuts
from maunder.bayes._result import summarise
from maunder.bayes._slice import ensemble_slice

__all__ = ["ensemble_slice", "nested", "nuts", "summarise"]
