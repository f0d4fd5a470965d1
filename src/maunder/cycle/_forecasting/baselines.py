"""The two standard forecasts of the smoothed sunspot number, which line cycles up by their age.

Both are told the dates of the minima, as in published comparisons. That favours them: in real
time a minimum is not recognised for a year or two.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maunder.cycle._forecasting.learning import FEWEST_CYCLES
from maunder.cycle.dates import Cycle
from maunder.data.smoothing import thirteen_month_mean

# Earlier cycles rest on few observers, and the operational method leaves them out.
FIRST_RELIABLE_CYCLE = 8
_LEVELS = (np.arange(1000) + 0.5) / 1000


class Prediction(NamedTuple):
    """The value forecast for each month ahead, and draws (by month) that give its distribution."""

    mean: np.ndarray
    draws: np.ndarray


def mean_cycle(known: pd.Series, cycles: Sequence[Cycle], months: int) -> Prediction:
    """The mean of earlier cycles at the same age. `known` ends at the origin."""
    return _regress(known, cycles, months, terms=1)


def mcnish_lincoln(known: pd.Series, cycles: Sequence[Cycle], months: int) -> Prediction:
    """The mean cycle corrected by regression on the last smoothed value."""
    return _regress(known, cycles, months, terms=2)


def _regress(known: pd.Series, cycles: Sequence[Cycle], months: int, terms: int) -> Prediction:
    """A regression across cycles. The draws are quantiles of its predictive distribution."""
    smoothed = thirteen_month_mean(known).to_numpy()
    last = int(np.flatnonzero(np.isfinite(smoothed))[-1])
    *earlier, current = (cycle for cycle in cycles if cycle.minimum <= known.index[last])
    reliable = sum(cycle.number >= FIRST_RELIABLE_CYCLE for cycle in earlier)
    starts = known.index.get_indexer([cycle.minimum for cycle in earlier])
    # Before there are enough reliable cycles, the latest of the others make up the number.
    starts = starts[-max(reliable, FEWEST_CYCLES) :]
    same_age = starts + last - known.index.get_loc(current.minimum)

    padded = np.pad(smoothed, (0, months + len(known) - last), constant_values=np.nan)
    design = np.vander(padded[same_age], terms)
    now = np.vander(padded[[last]], terms)[0]
    quantiles = np.empty((len(_LEVELS), months))
    for lead in range(1, months + 1):
        outcome = padded[same_age + len(known) - 1 - last + lead]
        seen = np.isfinite(outcome + design[:, 0])
        inverse = np.linalg.pinv(design[seen])
        slopes = inverse @ outcome[seen]
        freedom = seen.sum() - terms
        variance = np.sum((outcome[seen] - design[seen] @ slopes) ** 2) / freedom
        spread = np.sqrt(variance * (1 + np.sum((now @ inverse) ** 2)))
        quantiles[:, lead - 1] = now @ slopes + spread * _student_quantiles(freedom)
    return Prediction(quantiles.mean(axis=0).clip(0), quantiles.clip(0))


@cache
def _student_quantiles(freedom: int) -> np.ndarray:
    return stdtrit(freedom, _LEVELS)
