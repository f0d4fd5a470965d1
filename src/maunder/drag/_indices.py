"""The conventions that tie the indices together: scales, running means and the Sun's distance."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import uniform_filter1d

type Floats = NDArray[np.float64]

DAY = pd.Timedelta(days=1)
SLOTS = [f"ap_{slot}" for slot in range(1, 9)]
# The ap of Kp 0, 1/3, ... 9.
AP_VALUES = np.array(
    [
        *(0, 2, 3, 4, 5, 6, 7, 9, 12, 15, 18, 22, 27, 32),
        *(39, 48, 56, 67, 80, 94, 111, 132, 154, 179, 207, 236, 300, 400),
    ]
)
# What a Sun without active regions would give. The flux varies in proportion to its excess.
QUIET_FLUX = 60.0
LEAST_FLUX = 63.0  # adjusted; only two faulty readings since 1957 are lower
HALF_MEAN = 40  # days on either side of the centre of an 81-day mean


def ap_of(kp: ArrayLike) -> Floats:
    """The ap of each 3-hourly Kp, or NaN."""
    return np.interp(np.rint(3 * np.asarray(kp, float)), np.arange(len(AP_VALUES)), AP_VALUES)


def kp_of(ap: ArrayLike) -> Floats:
    """The nearest Kp to each ap."""
    return np.rint(np.interp(ap, AP_VALUES, np.arange(len(AP_VALUES)))) / 3


def nearness(dates: pd.DatetimeIndex) -> Floats:
    """The observed flux over that at 1 AU, at 20 UT, from the Sun's mean anomaly."""
    days = np.asarray((dates - pd.Timestamp("1999-12-31 16:00")) / DAY)
    anomaly = np.radians(357.529 + 0.98560028 * days)
    return (1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)) ** -2


def running_means(flux: Floats) -> tuple[Floats, Floats]:
    """The centred and trailing 81-day means along the last axis, of the days that there are."""

    def mean(origin: int) -> Floats:
        total, count = (
            uniform_filter1d(values, 2 * HALF_MEAN + 1, mode="constant", origin=origin)
            for values in (np.asarray(flux, float), np.ones(flux.shape[-1]))
        )
        return total / count

    return mean(0), mean(HALF_MEAN)


def seasons(dates: pd.DatetimeIndex) -> Floats:
    """Annual and semiannual waves, in four columns."""
    angle = 2 * np.pi * np.outer(dates.day_of_year, [1, 2]) / 365.25
    return np.hstack([np.sin(angle), np.cos(angle)])
