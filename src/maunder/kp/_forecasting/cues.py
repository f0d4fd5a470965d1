"""What is known at any moment that bears on Kp in the 3-hour intervals of that day and the next."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting.daily_maximum import Distributions
from maunder.kp._forecasting.history import SLOTS, Days, Floats
from maunder.kp._forecasting.predictors import USUAL_MAXIMUM
from maunder.kp._forecasting.wind import MEASURED, MEMORY_HOURS, drivers
from maunder.kp._scale import to_activity

DAYS = 4  # the origin's and three more, which hold the 72 hours after any origin
_WINDOWS = (
    0,
    3,
    6,
    12,
    24,
    MEMORY_HOURS,
)  # hours before the origin, between which wind is averaged
_HEAD_HOURS = 4  # of wind from the origin on: the interval in progress, and L1's head start
_MAIN_DRIVERS = 6
_CARRIED_HOURS = 6


class Origins(NamedTuple):
    """Moments, and how much of a history each may see. Counted from the history's start."""

    interval: Days  # the one in progress, or about to begin
    kp_end: Days  # the first interval not seen
    wind_start: Days  # the first hour seen
    wind_end: Days  # the first hour not seen

    @classmethod
    def on_boundaries(cls, intervals: Days) -> "Origins":
        """At the start of each interval, with all that has ended by then."""
        return cls(intervals, intervals, 3 * intervals - MEMORY_HOURS, 3 * intervals)

    def days_ahead(self) -> tuple[Days, Days, Days]:
        """The daily model's distinct origins and leads, in runs of `DAYS`; each moment's run."""
        day, size = self.interval // 8, self.interval.max() + 1
        last = np.maximum(np.minimum(self.kp_end // 8, day) - 1, 0)
        pairs, place = np.unique(last * size + day, return_inverse=True)
        origins, first = np.divmod(pairs.repeat(DAYS), size)
        return origins, first - origins + np.tile(np.arange(DAYS), len(pairs)), place


class Cues(NamedTuple):
    """A row for each origin. Slots count from 00 UT of the origin's day."""

    values: Floats  # NaN where unknown
    slot: Days  # the origin's own
    usual: Floats  # (slots,): the activity that the season, level and recurrence give
    excess: Floats  # (DAYS,): what the daily model expects beyond that
    last: Floats  # how far the latest Kp lay from the usual, or 0
    seen: Floats  # (slots,): Kp, where the origin knows it
    news: np.ndarray  # whether it knows recent wind, or Kp of a day that it does not know whole


def cues_at(daily: Distributions, history: pd.DataFrame, wind: pd.DataFrame, at: Origins) -> Cues:
    """`history` is what `daily` filtered. `wind` is hourly, and need not cover the same days."""
    day, slot = np.divmod(at.interval, 8)
    usual, excess = _expected(daily, at)
    # Only the hours near the origins are laid out, as the history may be of a century.
    first = 3 * at.interval.min() - MEMORY_HOURS
    times = history.index[0] + pd.to_timedelta(np.arange(first, 24 * (day.max() + 2)), unit="h")
    hours = _Series(np.column_stack([*drivers(wind.reindex(times, columns=MEASURED)).values()]))
    now, start, end = (hour - first for hour in (3 * at.interval, at.wind_start, at.wind_end))
    start = np.maximum(start, now - MEMORY_HOURS)
    kp = _Series(history[SLOTS].to_numpy().reshape(-1, 1))

    year = 2 * np.pi * times.day_of_year.to_numpy()[now] / 365.25
    season = np.column_stack([np.cos(year), np.sin(year)])
    clock = np.column_stack([np.cos(np.pi * slot / 4), np.sin(np.pi * slot / 4)])
    means = [hours.mean(now - far, now - near, start, end) for near, far in pairwise(_WINDOWS)]
    head = [hours.at(now + hour, start, end)[:, :_MAIN_DRIVERS] for hour in range(_HEAD_HOURS)]
    latest = [hours.latest(end - back, start, _CARRIED_HOURS) for back in (1, 2, 3)]
    # A field that points across the Sun-Earth line turns southward with the season and the hour
    # (Russell and McPherron 1973), and keeps its direction for days.
    by, bx = hours.mean(end - 6, end, start, end)[:, -3:-1].T
    tilts = np.column_stack([season, clock])
    lags = [
        to_activity(kp.latest(np.minimum(at.interval - n, at.kp_end - 1), at.interval - 16, 8))
        for n in range(1, 9)
    ]
    lacking = [kp.at(at.interval - n, 0, at.kp_end) for n in (1, 2, 3, 5, 8)]
    lacking += [part[:, :2] for part in (*means, *head)] + [latest[0]]
    ahead = np.take_along_axis(usual, slot[:, None] + [0, 2, 4, 8, 12, 20], axis=1)
    values = np.column_stack(
        [
            *lags,
            np.fmax.reduce(lags),
            *(np.exp(lag / 2) for lag in lags[:3]),  # great storms last
            to_activity(kp.mean(at.interval - 16, at.interval - 8, 0, at.kp_end)),
            *(ahead, excess, tilts, season[:, 0] * season[:, 1], season[:, 0] ** 2),
            *(*means, *head, *latest, by[:, None] * tilts, bx[:, None] * tilts),
            *map(np.isnan, lacking),
        ]
    )
    seen = kp.at(8 * day[:, None] + np.arange(8 * DAYS), 0, at.kp_end[:, None])[..., 0]
    windy = ~np.isnan(hours.mean(now - 24, end, start, end)[:, :2]).all(axis=1)
    last = np.nan_to_num(lags[0] - ahead[:, :1])
    eve = kp.at(8 * day[:, None] - np.arange(1, 9), 0, at.kp_end[:, None])[..., 0]
    begun = ~np.isnan(seen).all(axis=1) | (np.isnan(eve).sum(axis=1) % 8 > 0)
    return Cues(values, slot, usual, excess, last, seen, windy | begun)


def _expected(daily: Distributions, at: Origins) -> tuple[Floats, Floats]:
    origins, leads, place = at.days_ahead()
    usual = daily.predictors.usual(origins, leads)
    excess = daily.centre(origins, leads) - USUAL_MAXIMUM - usual.mean(axis=1)
    return usual.reshape(-1, 8 * DAYS)[place], excess.reshape(-1, DAYS)[place]


class _Series:
    """Rows in time order, each reading of which sees only those from `start` to before `end`."""

    def __init__(self, values: Floats) -> None:
        self._values = np.vstack([values, np.full(values.shape[1], np.nan)])  # row -1 is unknown
        known = ~np.isnan(self._values)
        self._total, self._count = (
            np.pad(part.cumsum(axis=0), [(1, 0), (0, 0)]) for part in (np.nan_to_num(values), known)
        )
        self._last = np.maximum.accumulate(np.where(known, np.c_[: len(known)], -1))

    def at(self, rows: Days, start: Days | int, end: Days) -> Floats:
        return self._values[np.where((start <= rows) & (rows < end), rows, -1)]

    def latest(self, rows: Days, start: Days, reach: int) -> Floats:
        """The last known value of each column, up to `reach` rows before."""
        last = self._last[np.maximum(rows, 0)]
        near = (last >= np.maximum(start, rows - reach)[:, None]) & (rows >= 0)[:, None]
        return np.take_along_axis(self._values, np.where(near, last, -1), axis=0)

    def mean(self, low: Days, high: Days, start: Days | int, end: Days) -> Floats:
        high = np.minimum(high, end).clip(0)
        low = np.maximum(low, start).clip(0, high)
        count = self._count[high] - self._count[low]
        return (self._total[high] - self._total[low]) / np.where(count > 0, count, np.nan)
