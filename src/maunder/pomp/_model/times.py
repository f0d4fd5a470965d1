"""Times at the edge of the engine: numbers or dates in, float64 on the host within."""

import re
from typing import Any

import numpy as np

from maunder._jax.compiling import is_traced
from maunder.errors import InputError
from maunder.pomp._types import Table

_EPOCH = np.datetime64("1970-01-01", "us")
_DAY = np.timedelta64(1, "D")


def as_times(values: Table, what: str) -> tuple[np.ndarray, bool]:
    """The values as float64, and whether they were dates, which become days since 1970 in UTC."""
    if is_traced(values):
        raise InputError(f"{what} must be known before compiling; build the Data outside jit")
    # NumPy has no time zones, and pandas gives it UTC when asked for a datetime64.
    values = values.to_datetime64() if hasattr(values, "to_datetime64") else values
    array = np.asarray(values)
    array = array / _DAY if array.dtype.kind == "m" else array
    dated = array.dtype.kind in "MOUS"
    try:
        # NumPy would read the text "12" as a year, and so the day of "01-02-20".
        if array.dtype.kind in "OUS" and not all(re.search(r"\d{4}-", str(v)) for v in array.flat):
            raise ValueError("some are other text")
        times = (np.asarray(values, "datetime64[us]") - _EPOCH) / _DAY if dated else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers or ISO dates: {error}") from None
    times = np.asarray(times, np.float64)
    if not np.isfinite(times).all():
        raise InputError(f"{what} must not be missing or infinite")
    return times, dated


def as_increasing_times(values: Table, what: str) -> tuple[np.ndarray, bool]:
    times, dated = as_times(values, what)
    if times.ndim != 1 or not times.size:
        raise InputError(f"{what} must be a non-empty vector, not of shape {times.shape}")
    if (back := np.flatnonzero(np.diff(times) <= 0)).size:
        first, second = (describe(times[back[0] + i], dated) for i in range(2))
        raise InputError(f"{what} must increase, but {second} follows {first}")
    return times, dated


def rounding(values: Table, times: np.ndarray) -> float:
    """How far off `times` may be, from the dtype that their `values` came in."""
    dtype = np.asarray(values).dtype
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps * np.abs(times).max())


def as_duration(value: Any) -> float:
    """A number as it is, and a time difference in days."""
    kind = np.asarray(value).dtype.kind
    if kind in "US":
        raise InputError(f"dt must be a number or a timedelta, not the text {value!r}")
    return float(np.timedelta64(value) / _DAY if kind in "mO" else value)


def as_dates(days: Any) -> np.ndarray:
    return _EPOCH + np.round(np.asarray(days, np.float64) * 86_400_000).astype("timedelta64[ms]")


def describe(time: Any, dated: bool) -> str:
    return str(np.datetime_as_string(as_dates(time), unit="auto")) if dated else f"{time:.10g}"
