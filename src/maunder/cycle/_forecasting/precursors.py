"""What the late years of a cycle say of the next one's height, as curves through time.

A precursor is read some years before the next cycle's onset, which is itself unknown. So each is
kept for every month: as a bell-weighted sum of the months known, and the weight that those carry.
Months after the origin, or outside the record, carry none.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from maunder.cycle._forecasting import scatter
from maunder.errors import InputError

TYPICAL_AP = 12.0
# The standard deviations of the bells, in months.
_ACTIVITY_WIDTH, _AP_WIDTH = 6, 10
_FEWEST_DAYS = 20  # for a month's mean
_FEWEST_MONTHS = 60  # to set the flux against the sunspots
_QUIET_FLUX = 60.0


class Precursors(NamedTuple):
    """The curves have a row for each month from `start`: the weighted sum, then the weight."""

    start: np.ndarray
    activity: np.ndarray  # the root of the sunspot number, as it and the flux give it
    ap: np.ndarray  # the log of Ap over TYPICAL_AP
    odd: np.ndarray  # 1/2 if the number of the cycle that they are for is odd, or else -1/2

    def later(self, cycles: int) -> "Precursors":
        return self._replace(odd=self.odd * (-1) ** cycles)


UNKNOWN = Precursors(np.zeros(()), np.zeros((2, 2)), np.zeros((2, 2)), np.zeros(()))


def by_month(daily: pd.DataFrame) -> pd.DataFrame:
    """The monthly `ap` and `flux` of a table from `data.daily`."""
    if not (isinstance(daily, pd.DataFrame) and getattr(daily.index, "tz", None)):
        raise InputError("`daily` must be a table like that of data.daily(), by date in UTC")
    days = daily.reindex(columns=["ap", "flux_adjusted"]).set_axis(["ap", "flux"], axis=1)
    days.attrs = {}
    months = days.resample("MS")
    # The flux's median, which a radio burst does not move.
    return months.agg({"ap": "mean", "flux": "median"}).where(months.count() >= _FEWEST_DAYS)


def pack(known: pd.DataFrame, first: pd.Timestamp, size: int, cycle: ArrayLike) -> Precursors:
    """The curves for `size` months from `first`, from monthly `sunspots`, `ap` and `flux`.

    `cycle` is the number of the cycle that they are for, or of each.
    """
    months = pd.date_range(first, periods=size, freq="MS")

    def curve(values: pd.Series, width: float) -> np.ndarray:
        values = values.reindex(months)
        terms = np.column_stack([values.fillna(0), values.notna()]).astype(float)
        return gaussian_filter1d(terms, width, axis=0, mode="constant")

    return Precursors(
        np.asarray(scatter.years(months[:1])[0]),
        curve(_activity(known), _ACTIVITY_WIDTH),
        curve(np.log(known["ap"].clip(lower=1) / TYPICAL_AP), _AP_WIDTH),
        np.asarray(np.mod(cycle, 2) - 0.5),
    )


def read(curve: scatter.Array, start: scatter.Array, time: jax.Array) -> jax.Array:
    """The sum and the weight at any `time`, along a new first axis."""
    place = jnp.clip(12 * (time - start), 0, len(curve) - 1)
    row = jnp.minimum(place.astype(int), len(curve) - 2)
    curve, share = jnp.asarray(curve), (place - row)[..., None]
    return jnp.moveaxis((1 - share) * curve[row] + share * curve[row + 1], -1, 0)


def _activity(known: pd.DataFrame) -> pd.Series:
    """The flux is a second measure of the same activity, and counts as much as the sunspots."""
    root = np.sqrt(known["sunspots"] + 1)
    excess = np.sqrt((known["flux"] - _QUIET_FLUX).clip(lower=0))
    both = root.notna() & excess.notna()
    if both.sum() < _FEWEST_MONTHS:
        return root
    from_flux = np.polynomial.Polynomial.fit(excess[both], root[both], 1)(excess.to_numpy())
    return pd.DataFrame({"sunspots": root, "flux": from_flux}).mean(axis=1)
