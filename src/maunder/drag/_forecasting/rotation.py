"""The flux over the next few rotations, from the mean of two regressions for each lead.

One is of the flux's logarithm. The other measures departures from the 81-day mean against that
mean's excess over the quiet Sun, and knows the phase of the cycle. A path's errors are those of one
past forecast, at all its leads, so they keep the rotation and the skew of the real ones.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from maunder.drag._indices import QUIET_FLUX, Floats

LEADS = 135
_LAGS = 60
_LONG_MEANS = (162, 365, 730, 1461)  # days; these tell a rising cycle from a falling one
_PENALTY = 10.0  # in days of data


class Cases(NamedTuple):
    """What is known on each day, by row."""

    level: Floats
    predictors: Floats
    log_level: Floats
    log_predictors: Floats
    unrest: Floats  # the predictors of the errors' size

    def at(self, rows: np.ndarray) -> "Cases":
        return Cases(*(values[rows] for values in self))


class Rotation(NamedTuple):
    """The last axis of each array is the lead, from 1 to LEADS."""

    slopes: Floats
    log_slopes: Floats
    spread_slopes: Floats
    errors: Floats  # of the training forecasts, over their spreads

    def predict(self, cases: Cases) -> tuple[Floats, Floats]:
        """The mean of the adjusted flux, and the spread that multiplies `errors`, by case."""
        spread = (cases.level - QUIET_FLUX) * np.exp(cases.unrest @ self.spread_slopes)
        return _mean(self.slopes, self.log_slopes, cases), spread


def cases_of(days: pd.DataFrame) -> Cases:
    """A row for each of the `days`. A gap in the flux takes the last reading before it."""
    flux = days["steady"].ffill()
    level = _trailing(flux, 81)
    excess = level - QUIET_FLUX
    recent = (lagged(flux, _LAGS) - level) / excess
    longer = (np.hstack([_trailing(flux, span) for span in _LONG_MEANS]) - level) / excess
    # Spots are counted at other hours than the flux is read, so their changes add a little.
    spots = np.nan_to_num(np.diff(lagged(days["sunspots"], 3)))
    height = np.log(excess / QUIET_FLUX)
    phase = [np.ones_like(height), height]
    log_level, logs = autoregressors(np.log(flux))

    steps = np.abs(np.diff(recent))
    sizes = [steps[:, :span].mean(axis=1) for span in (3, 14, _LAGS)]
    sizes += [recent[:, :span].std(axis=1) for span in (27, _LAGS)]
    # The floor is for a flux that stands still, as it does through a gap.
    unrest = [*np.log(np.add(sizes, 0.02)), recent[:, 0], recent[:, :27].mean(axis=1)]
    return Cases(
        level,
        np.hstack([recent, longer.clip(-1, 1.5), spots / excess, *phase]),
        log_level,
        np.hstack([logs, spots / level]),
        np.column_stack([*unrest, *phase, height**2]),
    )


def autoregressors(values: pd.Series) -> tuple[Floats, Floats]:
    """The 81-day mean; and the last 60 days and the year's mean less that, its rise, and 1."""
    level, year = _trailing(values, 81), _trailing(values, 365)
    rise = level - values.iloc[: 11 * 365].mean()  # from any fixed level
    return level, np.hstack([lagged(values, _LAGS) - level, year - level, rise, rise**0])


def _trailing(values: pd.Series, span: int) -> Floats:
    return values.rolling(span, min_periods=1).mean().to_numpy()[:, None]


def lagged(values: pd.Series, count: int) -> Floats:
    """Each day's value and those before it, latest first. The first stands for earlier days."""
    return sliding_window_view(np.pad(values, (count - 1, 0), "edge"), count)[:, ::-1]


def following(values: pd.Series, count: int) -> Floats:
    """The values of the days after each, and NaN past the end."""
    padded = np.pad(values.to_numpy(float), (0, count), constant_values=np.nan)
    return sliding_window_view(padded[1:], count)


def ridge(
    predictors: Floats, outcomes: Floats, penalty: float, weights: Floats | None = None
) -> Floats:
    """Weighted least squares, with each slope shrunk as if by `penalty` more cases."""
    weighted = predictors.T if weights is None else predictors.T * (weights / weights.mean())
    products = weighted @ predictors
    shrinking = penalty * np.diag(np.diag(products) / len(predictors) + 1e-9)
    return np.linalg.solve(products + shrinking, weighted @ outcomes)


def fit(days: pd.DataFrame) -> Rotation:
    """Fit to the forecasts whose every lead lies within the `days`."""
    outcomes = following(days["steady"], LEADS)
    usable = np.isfinite(outcomes).all(axis=1) & days["steady"].notna().to_numpy()
    rows = np.flatnonzero(usable)[365:]
    cases, outcomes = cases_of(days).at(rows), outcomes[rows]
    excess = cases.level - QUIET_FLUX
    slopes = (
        # Weighted towards the high Sun, where an error is worth the most flux.
        ridge(cases.predictors, (outcomes - cases.level) / excess, _PENALTY, excess[:, 0]),
        ridge(cases.log_predictors, np.log(outcomes) - cases.log_level, _PENALTY),
    )
    errors = (outcomes - _mean(*slopes, cases)) / excess
    sizes = np.abs(errors) + 0.3 * np.abs(errors).mean(axis=0)
    spread_slopes = ridge(cases.unrest, np.log(sizes), 0.01)
    errors /= np.exp(cases.unrest @ spread_slopes)
    return Rotation(*slopes, spread_slopes, errors - errors.mean(axis=0))


def _mean(slopes: Floats, log_slopes: Floats, cases: Cases) -> Floats:
    linear = cases.level + (cases.level - QUIET_FLUX) * (cases.predictors @ slopes)
    return (linear + np.exp(cases.log_level + cases.log_predictors @ log_slopes)) / 2
