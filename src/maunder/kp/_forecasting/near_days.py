"""The origin's day and the next three: each interval's distribution, and each day's maximum's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting import intervals
from maunder.kp._forecasting.cues import DAYS, Origins, cues_at
from maunder.kp._forecasting.daily_maximum import Distributions
from maunder.kp._forecasting.history import Floats
from maunder.kp._forecasting.intervals import Intervals

SHOWN_SLOTS = 24
_NEWS_LASTS = 16  # intervals: a day that begins this long after the origin owes nothing to its news


class NearDays(NamedTuple):
    """By origin and day.

    Where the origin knows more than whole days of Kp, the first days' maxima follow from their
    intervals. The other days' are the daily model's.
    """

    slots: Floats  # (origins, DAYS, 8, 28), by the networks
    strength: Floats  # of the copula
    daily: Floats  # (origins, DAYS, 28), by the daily model
    from_slots: np.ndarray

    def agreed(self) -> tuple[Floats, Floats]:
        """The pmfs of the intervals and of the maxima, which some joint distribution has."""
        slots, days, own = self.slots, self.daily.copy(), self.from_slots
        days[own] = intervals.maximum(slots[own], self.strength[own])
        return under_maximum(slots, days), days


def near_days(
    daily: Distributions, model: Intervals, history: pd.DataFrame, wind: pd.DataFrame, at: Origins
) -> NearDays:
    cues = cues_at(daily, history, wind if model.wind_days else wind[:0], at)
    origins, leads, place = at.days_ahead()
    by_day = daily.pmf(origins, leads).reshape(-1, DAYS, 28)[place]
    soon = 8 * np.arange(DAYS) - cues.slot[:, None] < _NEWS_LASTS
    return NearDays(*intervals.distributions(model, cues), by_day, soon & cues.news[:, None])


def under_maximum(slots: Floats, day: Floats) -> Floats:
    """The intervals' pmfs, changed only where no joint distribution gives that maximum.

    No interval may reach a level more often than the day does, and between them they must take
    each value at least as often as the maximum does.
    """
    wanted, allowed = (pmf[..., ::-1].cumsum(axis=-1)[..., ::-1] for pmf in (slots, day))
    agreed, above = np.empty_like(slots), np.zeros(slots.shape[:-1])
    for level in reversed(range(slots.shape[-1])):
        own = np.maximum(np.minimum(wanted[..., level], allowed[..., level, None]) - above, 0)
        shares = (own + 1e-30) / np.sum(own + 1e-30, axis=-1, keepdims=True)
        own += shares * np.maximum(day[..., level] - own.sum(axis=-1), 0)[..., None]
        agreed[..., level], above = own, above + own
    return agreed
