"""The dates of cycles, found from the smoothed sunspot number.

Nothing is looked up in a table: a record cut short gives the cycles that were known by then.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from maunder.data.smoothing import thirteen_month_mean

# A minimum counts once the root of the smoothed number has risen this far from it. No wiggle
# since 1749 reaches 0.9.
_CONFIRMING_RISE = 1.25
# Every minimum since 1749 is within 0.4 of a cycle of this clock.
_FIRST_MINIMUM, _MEAN_YEARS = 1755.1, 11.04


@dataclass(frozen=True)
class Cycle:
    """A sunspot cycle, from its minimum to the next. Dates are month starts.

    While `end` is None the cycle is unfinished, and its maximum is the highest value so far.
    """

    number: int
    minimum: pd.Timestamp
    minimum_height: float
    maximum: pd.Timestamp
    maximum_height: float
    end: pd.Timestamp | None


def find_cycles(sunspots: pd.Series) -> list[Cycle]:
    """The cycles whose minimum lies in a series of consecutive months, oldest first.

    A minimum is recognised only after the rise from it is plain, one to two years later.
    """
    smoothed = thirteen_month_mean(sunspots).dropna()
    starts = _minima(smoothed.to_numpy())
    cycles = []
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        span = smoothed.iloc[start:stop]
        minimum = span.index[0]
        cycles.append(
            Cycle(
                number=number_from(minimum),
                minimum=minimum,
                minimum_height=float(span.iloc[0]),
                maximum=span.idxmax(),
                maximum_height=float(span.max()),
                end=None if stop is None else smoothed.index[stop],
            )
        )
    return cycles


def number_from(minimum: pd.Timestamp) -> int:
    """The number of the cycle that starts at this minimum."""
    return round((minimum.year + minimum.month / 12 - _FIRST_MINIMUM) / _MEAN_YEARS) + 1


def _minima(smoothed: np.ndarray) -> list[int]:
    """Positions of the lowest values between a fall to half the peak and a confirming rise."""
    minima = []
    peak, lowest = 0.0, None
    for position, value in enumerate(smoothed):
        if lowest is None:
            peak = max(peak, value)
            if value < peak / 2:
                lowest = position
        elif value < smoothed[lowest]:
            lowest = position
        elif np.sqrt(value) > np.sqrt(smoothed[lowest]) + _CONFIRMING_RISE:
            minima.append(lowest + _bottom(smoothed[lowest:position]))
            peak, lowest = value, None
    return minima


def _bottom(trough: np.ndarray) -> int:
    """The lowest point of the last dip that is lowest to one decimal, as SILSO publishes them."""
    tied = np.flatnonzero(trough.round(1) == trough.min().round(1))
    dip = np.split(tied, np.flatnonzero(np.diff(tied) > 1) + 1)[-1]
    return int(np.median(dip[trough[dip] == trough[dip].min()]))
