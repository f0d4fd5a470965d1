"""The smoothed sunspot number."""

import numpy as np
import pandas as pd

SMOOTHING_WEIGHTS = np.array([0.5, *[1.0] * 11, 0.5]) / 12
HALF_WINDOW = len(SMOOTHING_WEIGHTS) // 2


def thirteen_month_mean(sunspots: pd.Series) -> pd.Series:
    """The 13-month mean with half weight at both ends; NaN unless all 13 months are known."""
    padded = np.pad(sunspots.to_numpy(float), HALF_WINDOW, constant_values=np.nan)
    return pd.Series(np.convolve(padded, SMOOTHING_WEIGHTS, "valid"), sunspots.index)
