"""Points and records that the tests of the exact likelihood share."""

import numpy as np
import pandas as pd

from maunder import data

RATES = ["Beta_6", "Beta_7", "Beta_8", "gamma", "rho", "base"]


def point(rates, init):
    return dict(zip(RATES, rates, strict=True)) | {f"init{s}": init for s in "12345678I"}


GUESS = point([0.14, 0.14, 0.4, 0.16, 0.02, 0.2], 0.1)
BEST = point([0.01149, 0.0429, 0.02465, 0.36246, 0.30767, 0.26847], 0.001)
BUSY = point([0.3, 0.5, 0.9, 0.7, 0.15, 0.2], 0.2)
THIRDS = [8, 12, np.nan, 20, 9, 3, np.nan, 14, 27, 0, 11, 7]
SUNSPOTS = [5, 8, 6, 8, 8, 9, 3, 5, 5, 4, 7, 7]


def record(thirds=THIRDS, sunspots=SUNSPOTS):
    days = pd.date_range("2001-01-01", periods=len(thirds), tz="UTC")
    return pd.DataFrame({"kp_max": np.divide(thirds, 3), "sunspots": sunspots}, days, dtype=float)


def late_2004(frame):
    """With empty days up to 366, which add nothing and let it use the programs of `fit_years`."""
    days = data.window(frame, "2004-07-01", "2004-12-30")
    return days.reindex(pd.date_range(days.index[0], periods=366))
