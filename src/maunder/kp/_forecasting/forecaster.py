"""The forecast's coefficients: those that ship with the package, or else a fit, which is kept."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pandas as pd
import xarray as xr

from maunder.errors import InputError
from maunder.files import cache_folder
from maunder.kp._forecasting.daily_maximum import DailyMaximum, Distributions
from maunder.kp._forecasting.history import AMPLE_DAYS, DAY, is_three_hourly, known_by
from maunder.kp._forecasting.intervals import Intervals
from maunder.kp._forecasting.predictors import Predictors
from maunder.kp._forecasting.state_space import StateSpace

LEAST_DAYS = 180
# The last days of the sets that scripts/make_kp_coefficients.py makes. The first is the one scored.
SHIPPED = pd.DatetimeIndex(["2008-12-31", "2023-12-31"], tz="UTC")


class Forecaster(NamedTuple):
    state_space: StateSpace
    daily_maximum: DailyMaximum

    def following(self, history: pd.DataFrame) -> Distributions:
        return Distributions(self.daily_maximum, Predictors(self.state_space, history))


class Coefficients(NamedTuple):
    daily: Forecaster
    intervals: Intervals


def for_forecast(
    history: pd.DataFrame, wind: pd.DataFrame, *, progress: bool = False
) -> tuple[Coefficients, pd.Timestamp]:
    """For a forecast from the end of `history`, with the last day that they were fitted on."""
    if (end := _newest_shipped(history)) and is_three_hourly(history):
        return shipped(end), end
    training = training_days(history)
    daily = fitted(training, progress=progress)
    both = Coefficients(daily, fitted_intervals(training, wind, progress=progress))
    return both, training.index[-1]


def training_days(history: pd.DataFrame) -> pd.DataFrame:
    """Whole years where they are ample, so that one fit serves for a year."""
    whole_years = history[history.index.year < (history.index[-1] + DAY).year]
    if whole_years["kp_max"].count() < AMPLE_DAYS:
        return history
    return known_by(whole_years, whole_years.index[-1])


def fitted(history: pd.DataFrame, *, progress: bool = False) -> Forecaster:
    """The daily model, fitted up to exactly the last of these days."""
    if history.index[-1] in SHIPPED and is_three_hourly(history):
        return shipped(history.index[-1]).daily
    if (days := history["kp_max"].count()) < LEAST_DAYS:
        raise InputError(
            f"a Kp forecast is fitted on at least {LEAST_DAYS} days, "
            f"but the data hold {days} by {history.index[-1].date()}"
        )
    label = f"Fitting Kp up to {history.index[-1].date()}" if progress else None
    return _kept(Forecaster, fit_daily, [history], label)


def fitted_intervals(
    history: pd.DataFrame, wind: pd.DataFrame, *, progress: bool = False
) -> Intervals:
    """The newest shipped networks that saw nothing after these days, or else a fit to them."""
    if end := _newest_shipped(history):
        return shipped(end).intervals
    wind = wind[wind.index < history.index[-1] + DAY].dropna(how="all")
    label = f"Fitting its hours up to {history.index[-1].date()}" if progress else None
    return _kept(Intervals, _fit_intervals, [history, wind], label)


def fit_daily(history: pd.DataFrame) -> Forecaster:
    from maunder.kp._forecasting.fitting import daily_maximum, state_space

    model = state_space.fit(history)
    return Forecaster(model, daily_maximum.fit(Predictors(model, history)))


def _fit_intervals(history: pd.DataFrame, wind: pd.DataFrame) -> Intervals:
    from maunder.kp._forecasting.fitting import intervals

    return intervals.fit(fitted(history).following(history), history, wind)


def shipped(end: pd.Timestamp) -> Coefficients:
    with (files(__package__) / f"coefficients_{end.year}.npz").open("rb") as stream:
        return _from_arrays(Coefficients, dict(np.load(stream)))


def _newest_shipped(history: pd.DataFrame) -> pd.Timestamp | None:
    return max((end for end in SHIPPED if end <= history.index[-1]), default=None)


def _kept[T](
    kind: type[T], fit: Callable[..., T], frames: list[pd.DataFrame], label: str | None
) -> T:
    """`fit(*frames)`, from the cache if it has been made before."""
    from maunder import cache
    from maunder.progress import bar

    key = cache.key(*frames, kind=kind.__name__)
    path = cache_folder() / "kp-forecast" / f"{key}.nc"
    if (tree := cache.find(path, key)) is not None:
        return _from_arrays(kind, {str(n): a.to_numpy() for n, a in tree.data_vars.items()})
    with bar(label, 1) as shown:
        model = fit(*frames)
        shown.update(1)
    named = to_arrays(model).items()
    arrays = {name: ([f"{name}_{axis}" for axis in range(a.ndim)], a) for name, a in named}
    with suppress(OSError):  # a cache that cannot be written costs only time
        cache.keep(path, key, xr.DataTree(xr.Dataset(arrays)))
    return model


def to_arrays(model: Any, path: str = "") -> dict[str, np.ndarray]:
    """Nested named tuples, by the dotted path of each array."""
    if not isinstance(model, tuple):
        return {path[1:]: np.asarray(model)}
    parts = (to_arrays(part, f"{path}.{name}") for name, part in model._asdict().items())  # type: ignore[attr-defined]
    return {name: array for part in parts for name, array in part.items()}


def _from_arrays(kind: Any, arrays: Mapping[str, np.ndarray], path: str = "") -> Any:
    if not hasattr(kind, "_fields"):
        return arrays[path[1:]]
    fields = get_type_hints(kind).items()
    return kind(*(_from_arrays(field, arrays, f"{path}.{name}") for name, field in fields))
