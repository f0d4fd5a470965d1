"""Forecast scores, and their uncertainty when errors persist from one case to the next.

`rps`, `brier` and `crps` give one score a case, lower being better, ready for `skill` and
`block_bootstrap`. A case that was not observed (NaN) scores NaN: drop it before averaging.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from maunder.errors import InputError

type Floats = NDArray[np.float64]


def rmse(forecast: ArrayLike, observed: ArrayLike) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(np.mean(np.square(np.asarray(forecast, float) - np.asarray(observed)))))


def rps(pmf: ArrayLike, observed: ArrayLike, *, step: float = 1.0) -> Floats:
    """The ranked probability score of distributions over 0, 1, 2, ... along the last axis.

    `observed` is the index of the outcome. `step` is the distance between neighbouring
    outcomes, which makes the score the CRPS in their own unit.
    """
    cdf = np.cumsum(np.asarray(pmf, float), axis=-1)
    reached = np.heaviside(np.arange(cdf.shape[-1]) - np.asarray(observed, float)[..., None], 1)
    return step * np.sum(np.square(cdf - reached), axis=-1)


def brier(probability: ArrayLike, happened: ArrayLike) -> Floats:
    """The Brier score of the probability of an event."""
    return np.square(np.asarray(probability, float) - np.asarray(happened, float))


def crps(draws: ArrayLike, observed: ArrayLike, *, axis: int = 0) -> Floats:
    """The continuous ranked probability score of the draws' own distribution along `axis`."""
    ordered = np.sort(np.moveaxis(np.asarray(draws, float), axis, -1), axis=-1)
    size = ordered.shape[-1]
    # Sorting turns the mean distance between all pairs of draws into one weighted sum.
    half_spread = ordered @ (2 * np.arange(size) + 1 - size) / size**2
    return np.mean(np.abs(ordered - np.asarray(observed, float)[..., None]), axis=-1) - half_spread


def skill(score: ArrayLike, reference: ArrayLike) -> float:
    """One minus the ratio of mean scores: 1 is perfect, and 0 no better than the reference."""
    return float(1 - np.mean(np.asarray(score)) / np.mean(np.asarray(reference)))


def block_bootstrap(
    statistic: Callable[..., ArrayLike],
    *series: ArrayLike,
    block: int,
    replicates: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> Floats:
    """The percentile interval (low, high) of `statistic(*series)`, by circular blocks.

    The series have their cases along the first axis, in time order, and are resampled together in
    runs of `block` cases, which should outlast the dependence between them. Fewer than two blocks
    say nothing about the spread, and give NaN.
    """
    arrays = [np.asarray(values) for values in series]
    size = len(arrays[0])
    if any(len(values) != size for values in arrays):
        raise InputError(f"the series differ in length: {[len(values) for values in arrays]}")
    if size < 2 * block:
        return np.full((2, *np.shape(statistic(*arrays))), np.nan)
    starts = np.random.default_rng(seed).integers(size, size=(replicates, -(-size // block), 1))
    picks = ((start + np.arange(block)).ravel()[:size] % size for start in starts)
    estimates = np.array([statistic(*(values[pick] for values in arrays)) for pick in picks])
    return np.quantile(estimates, [(1 - level) / 2, (1 + level) / 2], axis=0)


def reliability(
    probability: ArrayLike,
    happened: ArrayLike,
    *,
    edges: Sequence[float] = tuple(np.linspace(0, 1, 11)),
    block: int = 1,
    level: float = 0.95,
) -> pd.DataFrame:
    """How often an event followed each range of forecast probabilities, one row a bin.

    Columns: the bin's edges `above` and `below`, its `count`, the mean `forecast`, the `observed`
    frequency, and the range `low` to `high` in which sampling error would leave that frequency
    if the forecasts were calibrated. The range is the binomial one, widened where the errors in
    runs of `block` cases go together. Empty bins have a count of 0 and NaN.
    """
    from scipy.stats import binom  # slow to import, and needed only here

    chance, outcome = np.asarray(probability, float), np.asarray(happened, float)
    member = np.digitize(chance, edges[1:-1])[:, None] == np.arange(len(edges) - 1)
    count = member.sum(axis=0)
    cases = np.where(count > 0, count, np.nan)
    forecast, observed = chance @ member / cases, outcome @ member / cases
    errors = member * np.nan_to_num((outcome - chance)[:, None] - (observed - forecast))
    runs = np.add.reduceat(errors, np.arange(0, len(errors), block))
    independent = np.maximum(np.sum(errors**2, axis=0), np.finfo(float).tiny)
    widening = np.sqrt(np.maximum(np.sum(runs**2, axis=0) / independent, 1))
    bounds = np.array(binom.interval(level, cases, forecast)) / cases
    low, high = np.clip(forecast + widening * (bounds - forecast), 0, 1)
    columns = dict(count=count, forecast=forecast, observed=observed, low=low, high=high)
    return pd.DataFrame(dict(above=edges[:-1], below=edges[1:], **columns))
