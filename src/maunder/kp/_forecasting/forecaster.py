"""Fitting the state-space model and the daily maximum together, and keeping the fit."""

from contextlib import suppress
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import cache
from maunder.errors import InputError
from maunder.files import cache_folder
from maunder.kp._forecasting import daily_maximum, state_space
from maunder.kp._forecasting.daily_maximum import DailyMaximum, Shape
from maunder.kp._forecasting.history import Days, Floats, recent
from maunder.kp._forecasting.predictors import MEMORY, Predictors
from maunder.kp._forecasting.state_space import StateSpace
from maunder.kp._scale import to_activity
from maunder.progress import bar

LEAST_DAYS = 180


class Forecaster(NamedTuple):
    state_space: StateSpace
    daily_maximum: DailyMaximum


class Distributions:
    """Forecasts of the daily maximum from any day of a filtered record."""

    def __init__(self, model: DailyMaximum, predictors: Predictors) -> None:
        self._model, self._predictors = model, predictors
        self._drift = [self._mean_error(lead) for lead in (1, 7)]

    def pmf(self, origins: Days, leads: Days) -> Floats:
        """The probabilities of Kp 0, 1/3, ... 9 so many days after those rows of the record."""
        cases = self._predictors.at(origins, leads)
        first, later = (drift[cases.origins] for drift in self._drift)
        drift = np.where(cases.leads == 1, first, later) * np.exp(-cases.leads / MEMORY)
        return daily_maximum.pmf(self._model, cases._replace(forecast=cases.forecast + drift))

    def _mean_error(self, lead: int) -> Floats:
        """Over the last four years. Activity drifts over decades, away from any fitted mean."""
        outcomes = to_activity(self._predictors.maxima[lead:])
        cases = self._predictors.at(np.arange(len(outcomes)), np.full(len(outcomes), lead))
        errors = outcomes - daily_maximum.centre(self._model, cases)
        return np.append(np.zeros(lead), recent(errors, 1500))


def fitted(history: pd.DataFrame, *, progress: bool = False) -> Forecaster:
    """The fit to exactly these days, from the cache if it has been made before."""
    if (days := history["kp_max"].count()) < LEAST_DAYS:
        raise InputError(
            f"a Kp forecast is fitted on at least {LEAST_DAYS} days, "
            f"but the data hold {days} by {history.index[-1].date()}"
        )
    key = cache.key(history)
    path = cache_folder() / "kp-forecast" / f"{key}.nc"
    if (kept := cache.find(path, key)) is not None:
        return _from_tree(kept)
    with bar(f"Fitting Kp up to {history.index[-1].date()}" if progress else None, 2) as steps:
        model = state_space.fit(history)
        steps.update(1)
        maximum = fit_maximum(Predictors(model, history))
        steps.update(1)
    forecaster = Forecaster(model, maximum)
    with suppress(OSError):  # a cache that cannot be written costs only time
        cache.keep(path, key, _to_tree(forecaster))
    return forecaster


def fit_maximum(predictors: Predictors) -> DailyMaximum:
    """Fit on seven leads from each day, which between them cover all leads."""
    outcomes = np.rint(3 * predictors.maxima)
    day = np.flatnonzero(~np.isnan(outcomes))[27:]
    scatter = day * (np.sqrt(5) - 1) / 2 % 1
    far = [28 * (MEMORY / 28) ** ((half + scatter) / 2) for half in (0, 1)]
    leads = np.array(np.broadcast_arrays(1, 2, 3, 4 + day % 8, 12 + day % 16, *far), int).ravel()
    origins = np.tile(day, 7)
    outcomes = np.append(outcomes, np.full(MEMORY, np.nan))[origins + leads]
    seen = ~np.isnan(outcomes)
    return daily_maximum.fit(predictors.at(origins[seen], leads[seen]), outcomes[seen].astype(int))


def _to_tree(forecaster: Forecaster) -> xr.DataTree:
    leaves = enumerate(jax.tree.leaves(forecaster))
    arrays = {str(n): ([f"{n}_{axis}" for axis in range(a.ndim)], a) for n, a in leaves}
    return xr.DataTree(xr.Dataset(arrays))


def _from_tree(tree: xr.DataTree) -> Forecaster:
    places = Forecaster(StateSpace(0, 1, 2), DailyMaximum(3, 4, 5, Shape(6, 7, 8)))
    return jax.tree.map(lambda n: tree[str(n)].to_numpy(), places)
