"""Days and hours about the smoothed levels, taken a year at a time from the record.

Each year of a path is a past year from the same season and a like phase of the cycle, rescaled to
the path's own levels. So rotations, storms, their recurrence and their link with the flux are
the real ones for that phase, with no model of them.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.data.smoothing import thirteen_month_mean
from maunder.drag._forecasting.history import months_of
from maunder.drag._indices import AP_VALUES, DAY, QUIET_FLUX, SLOTS, Floats, seasons
from maunder.errors import InputError

YEAR = 365
_NEIGHBOURS = 8  # the past years to choose among, of 60 or more; fewer of a shorter record
_SHIFT = 13  # days either way, which spreads the paths over the rotation
_FADE = 14  # days over which one year's flux gives way to the next's
_LONGEST_GAP = 10  # days in a year that may have been interpolated


class Weather(NamedTuple):
    """By path and day."""

    steady: Floats
    ap: Floats
    source: np.ndarray  # the day of the record that gave the ap


class Archive:
    """The record's days as shares of their smoothed levels."""

    def __init__(self, days: pd.DataFrame) -> None:
        smoothed = months_of(days).apply(thirteen_month_mean)
        self._dates = days.index
        self._flux_level, self._ap_level = (
            by_day(smoothed[name].to_numpy(), smoothed.index, days.index)
            for name in ("steady", "ap")
        )
        slots = days[SLOTS].fillna(dict.fromkeys(SLOTS, days["ap"]))
        self._slots = slots.interpolate().to_numpy(np.float32)
        self._flux = (days["steady"].interpolate().to_numpy() - QUIET_FLUX) / (
            self._flux_level - QUIET_FLUX
        )
        self._ap = self._slots.mean(axis=1) / self._ap_level
        known = np.isfinite(self._flux + self._ap)
        waves = seasons(days.index[known])
        self._season = np.linalg.lstsq(waves, self._ap[known] - 1)[0]

        gaps = np.where(known, days[["steady", "ap"]].isna().any(axis=1), YEAR)
        ahead = pd.Series(gaps).rolling(YEAR + _FADE + 2 * _SHIFT + 1).sum()
        self._starts = np.flatnonzero(ahead.shift(-YEAR - _FADE - _SHIFT) <= _LONGEST_GAP)

    def draw(
        self, rng: np.random.Generator, dates: pd.DatetimeIndex, flux: Floats, ap: Floats
    ) -> Weather:
        """Weather on the `dates`, about the levels given by path and day."""
        source, share = np.empty(flux.shape, np.int32), np.empty(flux.shape)
        for first in range(0, len(dates), YEAR):
            days = np.arange(min(YEAR, len(dates) - first))
            start = self._pick(rng, dates[first], flux[:, first:], ap[:, first:])
            source[:, first + days] = start[:, None] + days
            share[:, first + days] = self._flux[source[:, first + days]]
            if first:
                fading = days[:_FADE]
                old = self._flux[source[:, [first - 1]] + 1 + fading]
                new = share[:, first + fading]
                share[:, first + fading] = 1 + fade(old - 1, new - 1, (fading + 1) / (_FADE + 1))
        excess = flux - QUIET_FLUX
        return Weather(
            QUIET_FLUX + _with_mean(excess * share, excess),
            _with_mean(ap * self._ap[source], ap) * (1 + seasons(dates) @ self._season),
            source,
        )

    def three_hourly(self, rng: np.random.Generator, ap: Floats, source: np.ndarray) -> np.ndarray:
        """One path's ap by day and interval: the source's, scaled to the daily `ap`.

        Each value goes to one of the two that ap can take on either side, so that means are kept.
        """
        slots = self._slots[source]
        scaled = slots * (ap / np.maximum(slots.mean(axis=1), 1e-3))[:, None]
        place = np.interp(scaled, AP_VALUES, np.arange(len(AP_VALUES)))
        return AP_VALUES[(place + 0.999999 * rng.random(place.shape)).astype(int)]

    def _pick(
        self, rng: np.random.Generator, date: pd.Timestamp, flux: Floats, ap: Floats
    ) -> np.ndarray:
        """For each path, the first day of a year of the record that is like its coming year."""
        same_day = self._dates[self._starts].day_of_year == min(date.day_of_year, YEAR)
        if not len(starts := self._starts[same_day]):
            raise InputError("the data hold no whole year of flux and ap to take storms from")
        marks = np.minimum([0, YEAR // 2, YEAR - 1], flux.shape[1] - 1)
        past = starts[:, None] + marks
        theirs = _phase(self._flux_level[past], self._ap_level[past])
        distance = np.square(_phase(flux[:, marks], ap[:, marks])[:, None] - theirs).sum(axis=-1)
        rank = rng.integers(min(_NEIGHBOURS, len(starts) // 4 + 1), size=len(flux))
        chosen = distance.argsort(axis=1)[np.arange(len(flux)), rank]
        return starts[chosen] + rng.integers(-_SHIFT, _SHIFT + 1, len(flux))


def _phase(flux: Floats, ap: Floats) -> Floats:
    """From a year's levels at its start, middle and end; a step of 1 in each matters alike."""
    root = np.sqrt(flux - QUIET_FLUX)
    return np.column_stack([root[:, 1] / 1.2, root[:, 2] - root[:, 0], np.log(ap[:, 1]) / 0.2])


def _with_mean(values: Floats, levels: Floats) -> Floats:
    """The record has few years, and their own storms must not show in the mean of the paths."""
    return values * (levels.mean(axis=0) / np.maximum(values.mean(axis=0), 1e-9))


def fade(old: Floats, new: Floats, share: Floats) -> Floats:
    """From one departure to another that is independent of it, with no dip in their variance."""
    return np.sqrt(1 - share) * old + np.sqrt(share) * new


def by_day(values: Floats, months: pd.DatetimeIndex, dates: pd.DatetimeIndex) -> Floats:
    """Monthly values, along the last axis, joined by straight lines from mid-month to mid-month."""
    middles = np.asarray((months - months[0]) / DAY + (months.days_in_month - 1) / 2)
    place = np.interp((dates - months[0]) / DAY, middles, np.arange(len(months)))
    row = np.minimum(place.astype(int), len(months) - 2)
    return values[..., row] + (place - row) * np.diff(values)[..., row]
