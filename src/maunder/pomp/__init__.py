"""The engine for partially observed Markov process models."""

from maunder.pomp._devices import use_all_cores

__all__ = ["use_all_cores"]
