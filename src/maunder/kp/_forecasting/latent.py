"""Kp as a normal variable that sometimes jumps, cut into 28 values. In NumPy or in JAX."""

import math
from importlib import import_module
from typing import NamedTuple

import numpy as np

from maunder.kp._forecasting.history import Floats
from maunder.kp._scale import KP_VALUES, to_activity

_PLAIN_CUTS = to_activity(KP_VALUES[:-1] + 1 / 6)


class Law(NamedTuple):
    """On the scale of activity. The fields broadcast together."""

    mean: Floats  # with the jumps
    variance: Floats  # without them
    jump_odds: Floats  # as a log
    jump_size: Floats
    jump_scatter: Floats


def cuts(moves: Floats) -> Floats:
    """The 29 bounds of the values, from the first cut's shift and each later gap's log stretch."""
    xp = moves.__array_namespace__()
    gaps = np.diff(_PLAIN_CUTS) * xp.exp(moves[1:])
    inner = _PLAIN_CUTS[0] + moves[0] + xp.cumsum(xp.append(0, gaps))
    return xp.concatenate([xp.array([-100]), inner, xp.array([100])])


def cdf(law: Law, bounds: Floats) -> Floats:
    """The chance of lying below each of `bounds`, which have one more axis than the law."""
    xp = bounds.__array_namespace__()
    mean, variance, odds, size, scatter = (xp.asarray(field)[..., None] for field in law)
    chance = (1 + xp.tanh(odds / 2)) / 2
    gap = bounds - mean + chance * size
    plain, jumped = gap / xp.sqrt(variance), (gap - size) / xp.sqrt(variance + scatter**2)
    return (1 - chance) * _normal_cdf(plain) + chance * _normal_cdf(jumped)


def _normal_cdf(z: Floats) -> Floats:
    numpy = isinstance(z, np.ndarray)
    if numpy and z.size < 10_000:  # importing SciPy would be a quarter of a live forecast's time
        return np.vectorize(math.erfc, otypes=[float])(-z / math.sqrt(2)) / 2
    return import_module("scipy.special" if numpy else "jax.scipy.special").ndtr(z)
