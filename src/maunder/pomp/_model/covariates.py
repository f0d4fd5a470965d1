"""Tables of known inputs, read at the times that the model needs."""

from collections.abc import Mapping
from typing import Any, Literal

import jax
import numpy as np

from maunder._jax.compiling import is_traced
from maunder.errors import InputError
from maunder.pomp._model.times import as_increasing_times, describe, rounding
from maunder.pomp._types import Table


class Covariates:
    """Named inputs on their own times. They are never extrapolated.

    Args:
        times: Increasing numbers or dates.
        values: A dict of arrays with time as their first axis, or a DataFrame.
        interpolation: Between rows a value is `"linear"`, or `"constant"` from one row up to the
            next.

    Examples:
        >>> rain = pomp.Covariates([0, 2, 4], dict(rain=[1.0, 3.0, 0.0]))
        >>> wet = pomp.Data([5, 8, 2], [1, 2, 3], t0=0, covariates=rain)  # as u["rain"]
    """

    def __init__(
        self, times: Table, values: Table, interpolation: Literal["linear", "constant"] = "linear"
    ) -> None:
        if interpolation not in ("linear", "constant"):
            raise InputError(f"interpolation must be 'linear' or 'constant', not {interpolation!r}")
        if not isinstance(values, Mapping) and not hasattr(values, "columns"):
            kind = type(values).__name__
            raise InputError(f"covariates need names: give a dict or a DataFrame, not a {kind}")
        self.interpolation = interpolation
        self.times, self.dated = as_increasing_times(times, "the covariates' times")
        self._rounding = rounding(times, self.times)
        self.values = {
            name: as_series(values[name], f"covariate {name!r}", len(self.times)) for name in values
        }
        if "t" in self.values:
            raise InputError("a covariate cannot be named 't', which is the time")

    def at(self, times: np.ndarray, slack: float = 0.0) -> dict[str, Any]:
        """Every covariate at `times`, which rounding may have moved by `slack`."""
        slack += self._rounding
        self._require_cover(times, slack)
        position = np.interp(times, self.times, np.arange(len(self.times)))
        # A step that rounding puts just before a row belongs to that row.
        nearest = np.round(position)
        on_row = np.abs(times - self.times[nearest.astype(int)]) <= 2 * slack
        position = np.where(on_row | (np.abs(position - nearest) < 1e-7), nearest, position)
        below = np.floor(position).astype(int)
        above = np.ceil(position).astype(int) if self.interpolation == "linear" else below
        read = {}
        for name, column in self.values.items():
            share = (position - below).reshape(-1, *[1] * (column.ndim - 1))
            read[name] = column[below] + (column[above] - column[below]) * share
            if isinstance(column, np.ndarray) and (gaps := np.argwhere(np.isnan(read[name]))).size:
                when = describe(times[gaps[0, 0]], self.dated)
                raise InputError(f"covariate {name!r} is missing at time {when}")
        return read

    def _require_cover(self, times: np.ndarray, slack: float) -> None:
        # Wide enough for a table whose times were printed to ten digits.
        slack += 1e-7 * np.ptp(self.times)
        for time in (times.min(), times.max()):
            if not self.times[0] - slack <= time <= self.times[-1] + slack:
                first, last, when = (describe(t, self.dated) for t in (*self.times[[0, -1]], time))
                raise InputError(f"the covariates run from {first} to {last}, and miss time {when}")


def as_series(values: Table, what: str, length: int) -> Any:
    """A float array with one row for each time. A traced array stays as it is."""
    try:
        series = (
            values
            if isinstance(values, jax.Array) and is_traced(values)
            else np.ma.asarray(values, np.float64).filled(np.nan)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None
    if series.shape[:1] != (length,):
        raise InputError(f"{what} has shape {series.shape}, but there are {length} times")
    if isinstance(series, np.ndarray) and np.isinf(series).any():
        raise InputError(f"{what} has an infinite value; a missing one is NaN")
    return series
