"""What a Kp forecast has to beat.

Each baseline takes the history, how many of its first days it may be fitted on, and the rows of
the origins, of shape (leads, targets). It returns the point forecasts and the pmfs.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from maunder.kp._forecasting.history import KP, SLOTS, Array, Days, thirds
from maunder.kp._forecasting.predictors import ROTATION
from maunder.kp.compartment._forecast import compartment_forecasts

type Method = Callable[[pd.DataFrame, int, Days, Days], tuple[Array, Array]]


def climatology(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """The distribution of the last 365 days known."""
    pmf = _one_hot(history).dropna().rolling(365, min_periods=1).mean()
    pmf = pmf.reindex(history.index).ffill().to_numpy()[origins]
    return pmf @ KP, pmf


def long_run(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """The distribution of all the training days."""
    pmf = np.broadcast_to(_one_hot(history)[:trained].mean(), (*origins.shape, len(KP)))
    return pmf @ KP, pmf


def persistence(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """The last day's maximum again."""
    latest = history["kp_max"].ffill().to_numpy()
    return _with_analogues(lambda lead: latest, history, trained, origins, leads)


def recurrence(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """The maximum a rotation before the target, or as many rotations as it takes to be known."""

    def points(lead: int) -> Array:
        return _filled(history["kp_max"].shift(-lead % ROTATION), history).to_numpy()

    return _with_analogues(points, history, trained, origins, leads)


def regression(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """A ridge regression for each lead, on recent days, earlier rotations, season and sunspots."""
    kp, spots = history["kp_max"], history["sunspots"].ffill().fillna(0)
    common = [
        *(kp.shift(lag) for lag in range(3)),
        *(history[slot].fillna(kp) for slot in SLOTS),
        *(kp.rolling(days, min_periods=1).mean() for days in (7, 27, 81, 365)),
        spots,
        spots.rolling(ROTATION, min_periods=1).mean(),
    ]

    def points(lead: int) -> Array:
        lags = (ROTATION * np.arange(1, 4)[:, None] + np.arange(-3, 4) - lead).ravel()
        columns = [_filled(c, history) for c in (*common, *map(kp.shift, lags[lags >= 0].tolist()))]
        angle = 4 * np.pi * (pd.DatetimeIndex(history.index).day_of_year + lead) / 365.25
        design = np.column_stack([*columns, np.cos(angle), np.sin(angle)])
        rows = _training_rows(history, trained, lead)
        design = (design - design[rows].mean(axis=0)) / (design[rows].std(axis=0) + 1e-9)
        known, outcomes = design[rows], kp.to_numpy()[rows + lead]
        precision = known.T @ known + 100 * np.eye(design.shape[1])
        return outcomes.mean() + design @ np.linalg.solve(precision, known.T @ outcomes)

    return _with_analogues(points, history, trained, origins, leads)


def compartment(
    history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """The compartment model of sunspots becoming active, by its exact filter."""
    first, dates = origins.min(), history.index
    pmf = compartment_forecasts(
        history.iloc[: origins.max() + 1], dates[trained - 1], dates[first], int(leads.max())
    )[origins - first, leads[:, None] - 1]
    return pmf @ KP, pmf


BASELINES: dict[str, Method] = {
    method.__name__: method
    for method in (climatology, long_run, persistence, recurrence, regression, compartment)
}


def _one_hot(history: pd.DataFrame) -> pd.DataFrame:
    outcomes = thirds(history)[:, None]
    hits = np.where(np.isnan(outcomes), np.nan, outcomes == np.arange(len(KP)))
    return pd.DataFrame(hits, history.index)


def _filled(values: pd.Series, history: pd.DataFrame) -> pd.Series:
    """With the last year's mean Kp for what is not known."""
    if not values.hasnans:
        return values
    return values.fillna(history["kp_max"].rolling(365, min_periods=1).mean().ffill())


def _training_rows(history: pd.DataFrame, trained: int, lead: int) -> Days:
    seen = history["kp_max"].notna().to_numpy()
    return np.flatnonzero(seen[lead:trained])


def _with_analogues(
    points: Callable[[int], Array], history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    """Give point forecasts the distribution of what followed similar ones in training."""
    hits = _one_hot(history).to_numpy()
    means, pmfs = [], []
    for lead, wanted in zip(leads.tolist(), origins, strict=True):
        point, rows = points(lead), _training_rows(history, trained, lead)
        rows = rows[np.argsort(point[rows])]
        past, size = point[rows], min(max(len(rows) // 20, 100), len(rows))
        counts = np.vstack([np.zeros(len(KP)), hits[rows + lead].cumsum(axis=0)])
        middle = sum(np.searchsorted(past, point[wanted], side) for side in ("left", "right")) // 2
        start = np.clip(middle - size // 2, 0, len(rows) - size)
        # Cases that tie with either end belong to the neighbourhood as much as the end does.
        low = np.searchsorted(past, past[start], "left")
        high = np.searchsorted(past, past[start + size - 1], "right")
        means.append(point[wanted])
        pmfs.append((counts[high] - counts[low]) / (high - low)[:, None])
    return np.array(means), np.array(pmfs)
