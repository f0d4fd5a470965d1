"""Simple point forecasts, to score beside ours. Each gives an array by origin and lead."""

import numpy as np
import pandas as pd

from maunder.data.smoothing import HALF_WINDOW, thirteen_month_mean
from maunder.drag._forecasting.rotation import autoregressors, following, ridge
from maunder.drag._indices import Floats

_CYCLE_MONTHS = 132


def ridge_regression(values: pd.Series, trained: int, rows: np.ndarray, leads: int) -> Floats:
    """On the last 60 days and the 365-day mean, less the 81-day mean, and on that mean itself.

    It is fitted to the first `trained` days, and forecasts from the `rows`.
    """
    level, predictors = autoregressors(values.ffill().bfill())
    outcomes = following(values.iloc[:trained], leads) - level[:trained]
    used = np.flatnonzero(np.isfinite(outcomes).all(axis=1))[365:]
    slopes = ridge(predictors[used], outcomes[used], 1.0)
    return level[rows] + predictors[rows] @ slopes


def persistence(values: pd.Series, rows: np.ndarray, leads: int) -> Floats:
    return np.tile(values.ffill().to_numpy()[rows, None], leads)


def smoothed_persistence(months: pd.Series, rows: np.ndarray, leads: int) -> Floats:
    return persistence(thirteen_month_mean(months), rows - HALF_WINDOW, leads)


def last_cycle(months: pd.Series, rows: np.ndarray, leads: int) -> Floats:
    """The smoothed value eleven years before the month forecast."""
    return following(thirteen_month_mean(months).shift(_CYCLE_MONTHS), leads)[rows]
