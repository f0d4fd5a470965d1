"""The Kp scale: its 28 values, from 0 to 9 in thirds, what a storm is, and Kp as activity."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

TOP = 27  # Kp 9, in thirds
KP_VALUES = np.arange(TOP + 1) / 3  # in the order of a pmf
STORM_LEVELS = dict(G1=14, G2=17, G3=20, G4=23, G5=27)  # NOAA's: where each starts, in thirds
STORM = STORM_LEVELS["G1"]  # a storm is Kp 5- or more
ROTATION = 27  # days: the Sun's, after which Kp tends to repeat


def thirds(frame: pd.DataFrame) -> np.ndarray:
    """Each day's maximum in thirds, which is its place in a pmf, or NaN."""
    return np.rint(3 * frame["kp_max"].to_numpy(float))


def to_activity(kp: ArrayLike) -> np.ndarray:
    """Kp on the forecasts' scale, where 3-hourly values are close to standard normal."""
    return 2.5 * np.sqrt(np.asarray(kp, float) + 1) - 4.3


def to_kp(activity: np.ndarray) -> np.ndarray:
    """The nearest value that Kp takes."""
    return np.clip(np.rint(3 * (np.square(np.maximum(activity + 4.3, 0) / 2.5) - 1)), 0, TOP) / 3
