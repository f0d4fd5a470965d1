"""What the compartment model reads from a daily record: Kp in thirds, and births of sunspots."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

from maunder.errors import InputError

TOP = 27  # Kp 9, in thirds
MAX_SUNSPOTS = 2000  # four times the highest daily number on record


class Drivers(NamedTuple):
    """One value a day. `thirds` is NaN where Kp is missing; the other two have no gaps."""

    thirds: np.ndarray
    sunspots: np.ndarray
    births: np.ndarray


def drivers(frame: pd.DataFrame) -> Drivers:
    """Read a frame from `maunder.data.daily`.

    A missing sunspot number is the last known one, so a rise across a gap is born on the day it
    is first seen, and no day borrows from a later one. Only days before the first known number
    take that number, which gives them no births.
    """
    span = f"from {frame.index[0].date()} to {frame.index[-1].date()}"
    if frame["kp_max"].isna().all():
        raise InputError(f"the data have no Kp {span}")
    if frame["sunspots"].isna().mean() > 0.5:
        raise InputError(f"the sunspot number is missing on more than half of the days {span}")
    sunspots = frame["sunspots"].ffill().bfill().to_numpy(float)
    if sunspots.min() < 0 or sunspots.max() > MAX_SUNSPOTS:
        raise InputError(f"sunspot numbers {span} must lie between 0 and {MAX_SUNSPOTS}")
    births = np.floor(np.diff(sunspots, prepend=sunspots[0]).clip(min=0) + 0.5)
    return Drivers(np.round(3 * frame["kp_max"].to_numpy(float)), sunspots, births)


def initial_count(share: Any, sunspots: Any) -> Any:
    """A share of the first day's spots, with halves rounded up."""
    # The margin keeps a half that binary fractions miss, such as 0.29 * 50, from rounding down.
    return jnp.floor(share * sunspots + 0.5001)
