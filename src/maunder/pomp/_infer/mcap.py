"""Confidence intervals from a noisy profile likelihood: the Monte Carlo adjusted profile of
Ionides, Bretó, Park, Smith and King (2017)."""

import warnings
from contextlib import suppress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from maunder.errors import InputError

_GRID_POINTS = 1000


class Interval(NamedTuple):
    """A profile interval, and the smooth that it was read from.

    Attributes:
        estimate: The value at which the smooth is highest.
        lower: The least value whose `smooth` is within `drop` of its maximum; NaN if the profile
            has no clear peak.
        upper: The greatest such value.
        level: The confidence level.
        se_statistical: The estimate's standard error, from the profile's curvature.
        se_monte_carlo: That which the noise in the points adds.
        drop: The cut-off, in log-likelihood.
        grid: Values of the parameter.
        smooth: The smoothed profile at each.
        caution: Why the interval is not to be trusted, or empty.
    """

    estimate: float
    lower: float
    upper: float
    level: float
    se_statistical: float
    se_monte_carlo: float
    drop: float
    grid: np.ndarray
    smooth: np.ndarray
    caution: str


def mcap(values: ArrayLike, loglik: ArrayLike, level: float = 0.95, span: float = 0.75) -> Interval:
    """The Monte Carlo adjusted profile interval (Ionides et al. 2017), from your own points.

    Points whose likelihood is not finite are left out, as are ends so low that the smooth would
    overshoot.

    Args:
        values: Of the parameter.
        loglik: The profile log-likelihood that was estimated at each.
        level: The confidence level.
        span: The share of the points that each local quadratic is fitted to.

    Returns:
        The interval. If it has a `caution`, there is a warning too.

    Examples:
        >>> values = np.linspace(-4, 4, 21)
        >>> interval = pomp.mcap(values, -values**2 / 2)
        >>> print(f"{interval.lower:.1f} to {interval.upper:.1f}")
        -2.0 to 2.0
    """
    x, y = np.asarray(values, float), np.asarray(loglik, float)
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(f"values and loglik must be equal vectors, not {x.shape} and {y.shape}")
    if not (0 < level < 1 and 0 < span <= 1):
        raise InputError(f"level and span must lie between 0 and 1, not {level} and {span}")
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    near = int(span * len(x))
    if near < 6 or len(np.unique(x)) < 6:
        raise InputError(f"{len(x)} finite profile points are too few for a span of {span}")

    grid = np.linspace(x.min(), x.max(), _GRID_POINTS)
    parts = (x - at[:, None] for at in np.array_split(grid, 1 + len(x) // 100))  # to bound memory
    smooth = np.hstack([_local_quadratic(d, y, _reach(d, near))[0][:, 0] for d in parts])
    estimate = grid[smooth.argmax()]
    # As in pomp, the curvature comes from the points strictly nearer than the smooth's reach.
    distance = np.abs(x - estimate)
    reach = distance[distance < _reach(distance, near)].max(initial=0)
    if len(np.unique(x[distance < reach])) < 3 or np.sum(distance < reach) < 4:
        raise InputError(f"too few profile points lie near the maximum for a span of {span}")
    (_, b, a), covariance = _local_quadratic(x - estimate, y, reach)
    cautions = []
    if a > 0:
        slope = np.array([0, 1, -b / a]) / (2 * a)
        se_statistical, se_monte_carlo = (2 * a) ** -0.5, np.sqrt(slope @ covariance @ slope)
        drop = NormalDist().inv_cdf((1 + level) / 2) ** 2 * (a * se_monte_carlo**2 + 0.5)
        lower, upper = grid[smooth.max() - smooth < drop][[0, -1]]
        edges = {"lower": lower == grid[0], "upper": upper == grid[-1]}
        cautions = [f"the interval reaches the profile's {end} edge" for end in edges if edges[end]]
        # Points far down a steep side make the smooth overshoot, and the interval too narrow.
        if smooth.max() - y.max() > drop:
            if (lowest := x[y.argmin()]) in (x.min(), x.max()):
                with suppress(InputError):  # too few would be left
                    return mcap(x[x != lowest], y[x != lowest], level, span)
            lower = upper = np.nan
            cautions = ["the smooth peaks well above every point, so there is no interval"]
    else:
        se_statistical = se_monte_carlo = drop = lower = upper = np.nan
        cautions = ["the profile does not curve down near its maximum, so there is no interval"]
    if caution := "; ".join(cautions):
        warnings.warn(caution, stacklevel=2)
    numbers = map(float, (estimate, lower, upper, level, se_statistical, se_monte_carlo, drop))
    return Interval(*numbers, grid, smooth, caution)  # type: ignore[call-arg, arg-type]


def _reach(x: np.ndarray, near: int) -> np.ndarray:
    return np.sort(np.abs(x))[..., near - 1]


def _local_quadratic(x: np.ndarray, y: np.ndarray, reach: ArrayLike) -> tuple[np.ndarray, ...]:
    """Fit y = c + b x - a x^2 with tricube weights that fall to zero at `reach`, for each row of x.

    Returns (c, b, a) and their covariance.
    """
    reach = np.asarray(reach)[..., None]
    z = x / reach
    root_weight = np.clip(1 - np.abs(z) ** 3, 0, None) ** 1.5
    design = np.stack([np.ones_like(z), z, -(z**2)], axis=-1) * root_weight[..., None]
    solver, weighted = np.linalg.pinv(design), y * root_weight
    residual = weighted - np.matvec(design, np.matvec(solver, weighted))
    freedom = np.maximum(np.count_nonzero(root_weight, axis=-1) - 3, 1)
    solver /= (reach ** np.arange(3))[..., None]
    variance = np.vecdot(residual, residual) / freedom
    return np.matvec(solver, weighted), variance[..., None, None] * solver @ solver.mT
