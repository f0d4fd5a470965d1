"""Partially observed Markov process models and Bayesian forecasts of solar activity, on JAX.

Import the part you need: `maunder.pomp`, `maunder.bayes`, `maunder.data`, `maunder.kp` or
`maunder.cycle`. This module imports none of them, so that the command line starts at once.
"""

__version__ = "0.1.0"
