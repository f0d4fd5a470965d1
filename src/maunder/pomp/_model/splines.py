"""A smooth basis for seasonality."""

import numpy as np

from maunder.errors import InputError, check_count
from maunder.pomp._model.times import as_duration, as_times
from maunder.pomp._types import Table


def periodic_bspline_basis(
    times: Table, count: int, degree: int = 3, period: Table = 1.0
) -> np.ndarray:
    """Periodic B-splines that sum to one, to give as a covariate.

    Args:
        times: Numbers or dates.
        count: How many functions. Function k peaks at `k * period / count`.
        degree: Of the polynomials.
        period: In the times' unit. For dates it is in days or a timedelta, and counts from
            1970-01-01.

    Returns:
        An array by [time, function].

    Examples:
        >>> pomp.periodic_bspline_basis(np.arange(104), 6, period=52).shape
        (104, 6)
    """
    from scipy.interpolate import BSpline  # slow to import

    times, period = as_times(times, "the basis's times")[0], as_duration(period)
    if degree not in range(check_count(count, "count") + 1):
        raise InputError(f"degree must be a whole number from 0 to count, not {degree}")
    if not 0 < period < np.inf:
        raise InputError(f"period must be positive, not {period}")
    knots = np.arange(-degree, count + degree + 1)
    wrapped = np.eye(count)[np.arange(-degree, count) % count]
    spline = BSpline(knots + 0.0, wrapped, degree, extrapolate="periodic")
    return spline(times / period * count + (degree + 1) / 2)
