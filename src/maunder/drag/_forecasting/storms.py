"""Daily Ap from the Kp forecast, which gives the distribution of each day's maximum Kp."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from maunder.drag._indices import AP_VALUES, Floats, ap_of


def ap_by_maximum(days: pd.DataFrame) -> Floats:
    """The chances of a daily Ap of 0, 1, ... 400 on the `days` with each of the 28 maxima."""
    known = days[["kp_max", "ap"]].dropna()
    counts = np.zeros((len(AP_VALUES), AP_VALUES[-1] + 1))
    thirds, ap = np.rint(3 * known["kp_max"]), np.minimum(known["ap"], ap_of(known["kp_max"]))
    np.add.at(counts, (thirds.astype(int), ap.round().astype(int)), 1)
    # A maximum that has not been seen: Ap is usually about half the day's highest ap.
    counts[np.arange(len(AP_VALUES)), AP_VALUES // 2] += counts.sum(axis=1) == 0
    return counts / counts.sum(axis=1, keepdims=True)


def describe(pmf: Floats, table: Floats, levels: Iterable[float]) -> Floats:
    """Ap's mean and then its quantiles, along a new first axis, from rows of the maximum's pmf.

    Ap is a rounded mean, so each value's chance is spread over what rounds to it. With whole
    numbers for limits, a 90% band would hold 93%.
    """
    below = pmf @ table.cumsum(axis=1)
    mean = pmf @ (table @ np.arange(table.shape[1]))
    below, rows = np.pad(below, ((0, 0), (1, 0))), np.arange(len(pmf))

    def quantile(level: float) -> Floats:
        value = np.sum(below < level, axis=1) - 1
        low, high = below[rows, value], below[rows, value + 1]
        return np.maximum(value - 0.5 + (level - low) / (high - low), 0)

    return np.array([mean, *map(quantile, levels)])
