"""What is known at the end of a day that bears on the maximum Kp some days later."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting import state_space
from maunder.kp._forecasting.history import Days, Floats, flux_level, recent, spottedness
from maunder.kp._forecasting.state_space import DISTURBANCE, LEVEL, RECURRENCE, StateSpace
from maunder.kp._scale import ROTATION, to_activity

MEMORY = 1500  # days after which nothing known now says anything but the season
USUAL_MAXIMUM = 0.8  # of a day, on the scale of activity


class Cases(NamedTuple):
    """A row for each pair of an origin and a lead. Predictors are near 1 in size, 0 if unknown."""

    origins: Days
    leads: Days
    forecast: Floats  # the state-space model's own, of the day's mean activity
    variance: Floats  # the part of its error that comes from not knowing the state at the origin
    centre: dict[str, Floats]  # predictors of where the maximum lies
    spread: dict[str, Floats]  # and of how widely


class Predictors:
    """The filtered record. Each day's values depend on that day and earlier ones only."""

    def __init__(self, model: StateSpace, history: pd.DataFrame) -> None:
        self._season, self._first = model.season, history.index[0]
        self._loadings = state_space.loadings(model, MEMORY)
        self.state, self._covs, self._cov_of = state_space.filtered(model, history)
        self._sunspot_effect = state_space.sunspot_effect(model, history)
        self._slots = self.state @ self._loadings[0].T

        self.maxima = history["kp_max"].to_numpy()
        maximum = to_activity(self.maxima) - USUAL_MAXIMUM
        self._last_seen = np.maximum.accumulate(np.arange(len(history)) * ~np.isnan(maximum))
        self._levels = np.column_stack([recent(maximum, days) for days in (81, 365)])
        self._excess = np.nan_to_num(maximum - self._levels[:, 0])

        # How well one rotation has lately foretold the next: well when coronal holes rule.
        seen = np.where(np.isnan(maximum), np.nan, 1)
        swing = seen * (self._slots.mean(axis=1) - self.state[:, LEVEL.start])
        earlier = pd.Series(swing).shift(ROTATION).to_numpy()
        self._regularity = 4 * recent(swing * earlier - swing**2 / 4, 200)
        self._regularity /= recent(swing**2, 200) + 0.05
        self._unrest = recent(seen * np.diff(self._slots).var(axis=1) / 0.3 - 1, 81)
        # A stream is most effective near 23 UT in spring if its field points to the Sun, and near
        # 11 UT in autumn if away (Russell and McPherron 1973): the hour hints at the polarity.
        self._polarity = self._slots[:, [0, 6, 7]].sum(axis=1) - self._slots[:, 2:5].sum(axis=1)

        spots, flux = spottedness(history), 3 * np.log(flux_level(history).clip(50, 350) / 110)
        self._spots = np.column_stack([recent(spots, days) for days in (81, 1100)])
        self._spots_excess = np.nan_to_num(spots - self._spots[:, 0])
        self._flux_excess = np.nan_to_num(flux - recent(flux, 81))

    def cov(self, row: int) -> Floats:
        """The covariance of the state at the end of a day."""
        return self._covs[self._cov_of[row]]

    def usual(self, origins: Days, leads: Days) -> Floats:
        """The activity in each slot of a later day, less what is left of any disturbance."""
        origins, leads = self._before_gap(origins, leads)
        slow, expected = slice(DISTURBANCE.stop, None), self._calendar(origins, leads)[1]
        for lead in np.unique(row := np.minimum(leads, MEMORY)):
            state = self.state[origins[row == lead], slow]
            expected[row == lead] += state @ self._loadings[lead, :, slow].T
        return expected + self._spots_ahead(origins, leads)[:, None]

    def _before_gap(self, origins: Days, leads: Days) -> tuple[Days, Days]:
        """From within a gap, the forecast is the longer one from the last day before it."""
        return self._last_seen[origins], leads + origins - self._last_seen[origins]

    def _calendar(self, origins: Days, leads: Days) -> tuple[pd.DatetimeIndex, Floats]:
        """The targets' dates, and the season's activity in their slots."""
        dates = self._first + pd.to_timedelta(origins + leads, unit="D")
        return dates, state_space.seasonal(self._season, dates)

    def _spots_ahead(self, origins: Days, leads: Days) -> Floats:
        return self._sunspot_effect[origins] * np.exp(-leads / 365)

    def _variance(self, origins: Days, rows: Days) -> Floats:
        """Of the day's mean, from not knowing the state. Few pairs of covariance and lead occur."""
        pairs, place = np.unique(self._cov_of[origins] * (MEMORY + 1) + rows, return_inverse=True)
        cov, row = np.divmod(pairs, MEMORY + 1)
        loading = self._loadings.mean(axis=1)[row]
        return np.einsum("ni,nij,nj->n", loading, self._covs[cov], loading)[place]

    def at(self, origins: Days, leads: Days) -> Cases:
        """The cases for those rows of the history, and as many days ahead."""
        origins, leads = self._before_gap(origins, leads)
        state, row = self.state[origins], np.minimum(leads, MEMORY)
        loading = self._loadings.mean(axis=1)[row]
        parts = state * loading
        disturbance, level, recurrence = (
            parts[:, part].sum(axis=1) for part in (DISTURBANCE, LEVEL, RECURRENCE)
        )
        # A stream's storm comes at its front, while the recurrent pattern is still rising.
        slope = (self._loadings[:, -1] - self._loadings[:, 0])[row]
        rise = 3 * np.sum(state[:, RECURRENCE] * slope[:, RECURRENCE], axis=1)
        dates, by_slot = self._calendar(origins, leads)
        season = by_slot.mean(axis=1)
        equinox = 4 * (season - self._season[0].mean())

        def rotation_before(values: Floats, *days: int) -> Floats:
            """The values a rotation and so many days before the target, where known."""
            rows = (origins + leads - ROTATION)[:, None] - days
            known = (rows >= 0) & (rows <= origins[:, None])
            return np.where(known, values[np.where(known, rows, 0)], 0)

        soon = (leads <= 2)[:, None]
        slots, today = self._slots[origins] * soon, self._excess[origins] * soon[:, 0]
        last, mean = slots[:, -1], slots.mean(axis=1)
        regularity, spots = self._regularity[origins], self._spots[origins]
        flux = self._flux_excess[origins]
        flux_before = self._flux_excess[np.maximum(origins[:, None] - [1, 3], 0)]
        echo = rotation_before(self._excess, -2, -1, 0, 1, 2)
        fronts = (ROTATION * np.arange(3)[:, None] + np.arange(-2, 3)).ravel()
        polarity = rotation_before(self._polarity, *fronts).mean(axis=1)
        angle = 2 * np.pi * dates.day_of_year.to_numpy() / 365.25
        # Storms that followed a high flux were eruptions, which do not come back.
        eruptive = rotation_before(self._flux_excess, *range(1, 6)).mean(axis=1)
        pattern = np.column_stack([recurrence, rise, echo[:, 2], (echo[:, 1] + echo[:, 3]) / 2])
        centre = dict(
            state=[disturbance, level, recurrence, rise, equinox, equinox * recurrence],
            latest=[slots[:, -3:], mean, today, slots[:, -2:].max(axis=1), last * recurrence],
            latest_squares=[slots[:, -2:] ** 2, mean**2, today**2, last * mean, last * level],
            levels=[self._levels[origins]],
            last_rotation=[
                echo,
                echo[:, 1:4].clip(-1.2, 1.2),
                eruptive * echo[:, 1:4].mean(axis=1),
            ],
            polarity=[polarity * np.sin(angle), polarity * np.cos(angle)],
            regularity=[regularity[:, None] * pattern, spots[:, 0] * recurrence],
            sunspots=[spots, self._spots_excess[origins], spots[:, 0] * disturbance],
            flux=[flux, flux_before * soon, rotation_before(self._flux_excess, 0, 4, 8)],
        )
        spread = dict(
            state=[disturbance, level, recurrence, equinox, self._unrest[origins]],
            regularity=[regularity],
            sunspots=[spots],
            flux=[flux],
        )
        return Cases(
            origins=origins,
            leads=leads,
            forecast=season + self._spots_ahead(origins, leads) + parts.sum(axis=1),
            variance=self._variance(origins, row),
            centre={name: np.column_stack(columns) for name, columns in centre.items()},
            spread={name: np.column_stack(columns) for name, columns in spread.items()},
        )
