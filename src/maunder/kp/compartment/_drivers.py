"""What the compartment model reads from a daily record: Kp in thirds, and births of sunspots."""

from collections.abc import Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from maunder.errors import InputError
from maunder.kp._scale import thirds

type Point = dict[str, float]  # a value for each parameter
type Params = Mapping[str, float | Array]  # the same, perhaps traced

NEEDS = ("kp_max", "sunspots")
"""The columns that the model needs, to give to `data.daily` as `need`."""
LONGEST_GAP = 7  # days without a sunspot number; spots come and go unseen in a longer one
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
    take that number, which gives them no births. A gap over a week before the last Kp is refused.
    """
    span = f"from {frame.index[0].date()} to {frame.index[-1].date()}"
    if frame["kp_max"].isna().all():
        raise InputError(f"the data have no Kp {span}")
    missing = frame["sunspots"].isna().loc[: frame["kp_max"].last_valid_index()]
    for _, gap in missing[missing].groupby((~missing).cumsum()):
        if len(gap) > LONGEST_GAP:
            raise InputError(
                f"the sunspot number is missing for {len(gap)} days, {gap.index[0].date()} to "
                f"{gap.index[-1].date()}, and births cannot be told across a gap over a week"
            )
    if frame["sunspots"].isna().mean() > 0.5:
        raise InputError(f"the sunspot number is missing on more than half of the days {span}")
    sunspots = frame["sunspots"].ffill().bfill().to_numpy(float)
    if sunspots.min() < 0 or sunspots.max() > MAX_SUNSPOTS:
        raise InputError(f"sunspot numbers {span} must lie between 0 and {MAX_SUNSPOTS}")
    births = np.floor(np.diff(sunspots, prepend=sunspots[0]).clip(min=0) + 0.5)
    return Drivers(thirds(frame), sunspots, births)


def initial_count(share: float | Array, sunspots: float | Array) -> Array:
    """A share of the first day's spots, with halves rounded up."""
    # The margin keeps a half that binary fractions miss, such as 0.29 * 50, from rounding down.
    return jnp.floor(share * sunspots + 0.5001)
