"""What a Kp forecast has to beat."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting.history import SLOTS, Days, Floats
from maunder.kp._scale import KP_VALUES, ROTATION, thirds


class Task(NamedTuple):
    """Forecasts to make, by a method that may be fitted on the history's first `trained` days."""

    history: pd.DataFrame
    trained: int
    origins: Days  # rows of the history, of shape (leads, targets)
    leads: Days


type Forecasts = tuple[Floats, Floats]  # the points, and the pmfs
type Method = Callable[[Task], Forecasts]


def climatology(task: Task) -> Forecasts:
    """The distribution of the last 365 days known."""
    pmf = _one_hot(task.history).dropna().rolling(365, min_periods=1).mean()
    pmf = pmf.reindex(task.history.index).ffill().to_numpy()[task.origins]
    return pmf @ KP_VALUES, pmf


def long_run(task: Task) -> Forecasts:
    """The distribution of all the training days."""
    pmf = np.tile(_one_hot(task.history)[: task.trained].mean(), (*task.origins.shape, 1))
    return pmf @ KP_VALUES, pmf


def persistence(task: Task) -> Forecasts:
    """The last day's maximum again."""
    latest = task.history["kp_max"].ffill().to_numpy()
    return _with_analogues(lambda lead: latest, task)


def recurrence(task: Task) -> Forecasts:
    """The maximum a rotation before the target, or as many rotations as it takes to be known."""
    kp = task.history["kp_max"]
    return _with_analogues(lambda lead: _filled(kp.shift(-lead % ROTATION), kp).to_numpy(), task)


def regression(task: Task) -> Forecasts:
    """A ridge regression for each lead, on recent days, earlier rotations, season and sunspots."""
    history = task.history
    kp, spots = history["kp_max"], history["sunspots"].ffill().fillna(0)
    common = [
        *(kp.shift(lag) for lag in range(3)),
        *(history[slot].fillna(kp) for slot in SLOTS),
        *(kp.rolling(days, min_periods=1).mean() for days in (7, 27, 81, 365)),
        spots,
        spots.rolling(ROTATION, min_periods=1).mean(),
    ]

    def points(lead: int) -> Floats:
        lags = (ROTATION * np.arange(1, 4)[:, None] + np.arange(-3, 4) - lead).ravel()
        columns = [_filled(c, kp) for c in (*common, *map(kp.shift, lags[lags >= 0].tolist()))]
        angle = 4 * np.pi * (pd.DatetimeIndex(history.index).day_of_year + lead) / 365.25
        design = np.column_stack([*columns, np.cos(angle), np.sin(angle)])
        rows = _training_rows(task, lead)
        design = (design - design[rows].mean(axis=0)) / (design[rows].std(axis=0) + 1e-9)
        known, outcomes = design[rows], kp.to_numpy()[rows + lead]
        precision = known.T @ known + 100 * np.eye(design.shape[1])
        return outcomes.mean() + design @ np.linalg.solve(precision, known.T @ outcomes)

    return _with_analogues(points, task)


def compartment(task: Task) -> Forecasts:
    """The compartment model of sunspots becoming active, by its exact filter."""
    from maunder.kp.compartment._forecast import YEAR_DAYS, compartment_forecasts  # loads JAX

    history, trained, origins, leads = task
    first = max(origins.min() - YEAR_DAYS, 0)
    recent = history[first : origins.max() + 1]
    pmf = compartment_forecasts(history[:trained], recent, int(leads.max()))
    pmf = pmf[origins - first, leads[:, None] - 1]
    return pmf @ KP_VALUES, pmf


BASELINES: dict[str, Method] = {
    method.__name__: method
    for method in (climatology, long_run, persistence, recurrence, regression, compartment)
}


def _one_hot(history: pd.DataFrame) -> pd.DataFrame:
    outcomes = thirds(history)[:, None]
    hits = np.where(np.isnan(outcomes), np.nan, outcomes == np.arange(len(KP_VALUES)))
    return pd.DataFrame(hits, history.index)


def _filled(values: pd.Series, kp: pd.Series) -> pd.Series:
    """With the last year's mean Kp for what is not known."""
    if not values.hasnans:
        return values
    return values.fillna(kp.rolling(365, min_periods=1).mean().ffill())


def _training_rows(task: Task, lead: int) -> Days:
    return np.flatnonzero(task.history["kp_max"].notna().to_numpy()[lead : task.trained])


def _with_analogues(points: Callable[[int], Floats], task: Task) -> Forecasts:
    """Give point forecasts the distribution of what followed similar ones in training."""
    hits = _one_hot(task.history).to_numpy()
    means, pmfs = [], []
    for lead, wanted in zip(task.leads.tolist(), task.origins, strict=True):
        point, rows = points(lead), _training_rows(task, lead)
        rows = rows[np.argsort(point[rows])]
        past, size = point[rows], min(max(len(rows) // 20, 100), len(rows))
        counts = np.vstack([np.zeros(len(KP_VALUES)), hits[rows + lead].cumsum(axis=0)])
        middle = sum(np.searchsorted(past, point[wanted], side) for side in ("left", "right")) // 2
        start = np.clip(middle - size // 2, 0, len(rows) - size)
        # Cases that tie with either end belong to the neighbourhood as much as the end does.
        low = np.searchsorted(past, past[start], "left")
        high = np.searchsorted(past, past[start + size - 1], "right")
        means.append(point[wanted])
        pmfs.append((counts[high] - counts[low]) / (high - low)[:, None])
    return np.array(means), np.array(pmfs)
