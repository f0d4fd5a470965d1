"""Monthly flux and Ap along paths of the sunspot number.

Each is a regression on the sunspots, whose residuals are a sum of parts that fade over months,
years and decades. That is one Gaussian process, so the coefficients' uncertainty, the drift of
recent years and any missing months are all dealt with exactly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from maunder.data.smoothing import HALF_WINDOW, SMOOTHING_WEIGHTS
from maunder.drag._indices import LEAST_FLUX, QUIET_FLUX, Floats, nearness, seasons

_MEMORIES = (1e-3, 3, 18, 180)  # months; the first part is white
_FITTED_MONTHS = 500  # the latest, for the parts' sizes: the cost grows as the cube
_BACK = 60  # months of sunspots that the regressions reach
_MID_MONTH = pd.Timedelta(days=15)


class Link(NamedTuple):
    """How a monthly quantity follows the sunspots, on a scale where its scatter is even."""

    to_scale: Callable[[Floats], Floats]
    from_scale: Callable[[Floats], Floats]
    windows: tuple[tuple[int, int], ...]  # from and up to how many months back each mean runs
    slope: float  # a slope's likely size
    scatter: float  # that of each part of the residuals


LINKS = {
    "steady": Link(
        lambda flux: np.sqrt(flux - QUIET_FLUX) - 8,
        lambda root: np.maximum(QUIET_FLUX + np.maximum(root + 8, 0) ** 2, LEAST_FLUX),
        ((0, 1), (1, 3), (3, 12)),
        slope=0.5,
        scatter=0.15,
    ),
    # The long windows give Ap its lag behind the cycle.
    "ap": Link(
        lambda ap: np.log(np.maximum(ap, 1) / 12),
        lambda log: 12 * np.exp(log),
        ((0, 1), (1, 12), (12, 36), (36, _BACK)),
        slope=0.05,
        scatter=0.12,
    ),
}

type Sizes = dict[str, Floats]  # for each link, the standard deviations of its residuals' parts


class Levels(NamedTuple):
    """13-month smoothed values, by path and month, from the last month in which they are known."""

    months: pd.DatetimeIndex
    flux: Floats
    steady: Floats
    ap: Floats
    sunspots: Floats


def fit(months: pd.DataFrame, sunspots: pd.Series) -> Sizes:
    """The most probable sizes, given `history.months_of` and the monthly sunspot record."""
    return {name: _fit(link, months[name], sunspots) for name, link in LINKS.items()}


def _fit(link: Link, values: pd.Series, sunspots: pd.Series) -> Floats:
    place, design, y = (part[-_FITTED_MONTHS:] for part in _observed(link, values, sunspots))
    parts = [np.exp(-np.abs(place[:, None] - place) / memory) for memory in _MEMORIES]
    fixed = design @ design.T

    def cost(log_sizes: Floats) -> tuple[float, Floats]:
        variances = np.exp(2 * log_sizes)
        factor = linalg.cho_factor(fixed + np.tensordot(variances, parts, 1))
        inverse = linalg.cho_solve(factor, np.eye(len(y)))
        weights = inverse @ y
        slopes = variances * np.tensordot(parts, inverse - np.outer(weights, weights), 2)
        # A few decades cannot rule out a slow drift, so a prior keeps every part alive.
        odd = 2 * (log_sizes - np.log(link.scatter))
        return (y @ weights + odd @ odd) / 2 + np.log(np.diag(factor[0])).sum(), slopes + 2 * odd

    start = np.full(len(parts), np.log(link.scatter))
    return np.exp(optimize.minimize(cost, start, jac=True, method="L-BFGS-B", tol=1e-5).x)


def simulate(
    rng: np.random.Generator, sizes: Sizes, months: pd.DataFrame, sunspots: pd.Series, paths: Floats
) -> Levels:
    """Carry `months` on along the `paths` of the sunspot number that follow `sunspots`."""
    months = months[: sunspots.index[-1]]
    last = months.index[-1]
    since = sunspots.interpolate()[last - pd.DateOffset(months=_BACK - 1) :]
    spots = np.hstack([np.tile(since, (len(paths), 1)), paths])
    coming = pd.date_range(last, periods=spots.shape[1] - _BACK + 1, freq="MS")[1:]
    drawn = {
        name: _draw(rng, link, sizes[name], months[name], sunspots, spots, coming)
        for name, link in LINKS.items()
    }
    drawn["flux"] = drawn["steady"] * nearness(coming + _MID_MONTH)
    past = months.interpolate().iloc[-2 * HALF_WINDOW - 1 :]
    whole = {name: np.hstack([np.tile(past[name], (len(paths), 1)), drawn[name]]) for name in drawn}
    whole["sunspots"] = spots[:, _BACK - len(past) :]
    smoothing = linalg.convolution_matrix(SMOOTHING_WEIGHTS, len(past) + len(coming), "valid")
    index = past.index.append(coming)[HALF_WINDOW:-HALF_WINDOW]
    return Levels(index, **{name: values @ smoothing.T for name, values in whole.items()})


def _draw(
    rng: np.random.Generator,
    link: Link,
    sizes: Floats,
    values: pd.Series,
    sunspots: pd.Series,
    spots: Floats,
    coming: pd.DatetimeIndex,
) -> Floats:
    place, design, y = _observed(link, values, sunspots)
    known, count = len(y), len(spots)
    place = np.append(place, len(values) + np.arange(len(coming)))
    by_gap = np.exp(-np.arange(place[-1] + 1)[:, None] / _MEMORIES) @ sizes**2
    factor = linalg.cholesky(by_gap[np.abs(place[:, None] - place)], lower=True)
    design, y = (
        linalg.solve_triangular(factor[:known, :known], part, lower=True) for part in (design, y)
    )
    covariance = np.linalg.inv(design.T @ design + np.eye(design.shape[1]))
    slopes = rng.multivariate_normal(
        covariance @ design.T @ y, covariance, count, method="cholesky"
    )
    carried = factor[known:, :known]
    # By month, so that a longer forecast changes no earlier one.
    shocks = rng.spawn(1)[0].standard_normal((len(coming), count))
    residuals = carried @ y - slopes @ (carried @ design).T + (factor[known:, known:] @ shocks).T
    terms = _terms(link, spots, coming)
    return link.from_scale(residuals + sum(map(np.multiply, terms, slopes.T[..., None])))


def _observed(link: Link, values: pd.Series, sunspots: pd.Series) -> tuple[Floats, Floats, Floats]:
    """The positions of the known months, their terms, and their values on the link's scale."""
    span = pd.date_range(end=values.index[-1], periods=len(values) + _BACK, freq="MS")
    spots = sunspots.interpolate().reindex(span).to_numpy()
    design = np.column_stack(_terms(link, spots, values.index))
    place = np.flatnonzero(values.notna() & sunspots.reindex(values.index).notna())
    return place, design[place], link.to_scale(values.to_numpy()[place])


def _terms(link: Link, spots: Floats, months: pd.DatetimeIndex) -> list[Floats]:
    """Scaled for slopes of about 1. The last axis of `spots` starts _BACK months early."""
    totals = np.cumsum(np.sqrt(spots + 1) - 9, axis=-1)

    def back(count: int) -> Floats:
        return totals[..., _BACK - count : totals.shape[-1] - count]

    means = [link.slope * (back(near) - back(far)) / (far - near) for near, far in link.windows]
    return [*means, *link.scatter * seasons(months + _MID_MONTH).T, np.ones(len(months))]
