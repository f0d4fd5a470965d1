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
    """Score point forecasts.

    Args:
        forecast: The values that were forecast.
        observed: What came to pass.

    Returns:
        The root of the mean squared error.
    """
    return float(np.sqrt(np.mean(np.square(np.asarray(forecast, float) - np.asarray(observed)))))


def rps(pmf: ArrayLike, observed: ArrayLike, *, step: float = 1.0) -> Floats:
    """The ranked probability score.

    Args:
        pmf: Distributions over 0, 1, 2, ... along the last axis.
        observed: The index of each outcome.
        step: The distance between neighbouring outcomes, which makes the score the CRPS in their
            own unit.

    Returns:
        A score for each distribution; lower is better.

    Examples:
        >>> print(scores.rps([0.25, 0.5, 0.25], 1))
        0.125
    """
    cdf = np.cumsum(np.asarray(pmf, float), axis=-1)
    reached = np.heaviside(np.arange(cdf.shape[-1]) - np.asarray(observed, float)[..., None], 1)
    return step * np.sum(np.square(cdf - reached), axis=-1)


def brier(probability: ArrayLike, happened: ArrayLike) -> Floats:
    """The Brier score of the probability of an event.

    Args:
        probability: The forecast chance of an event, by case.
        happened: Whether it did.

    Returns:
        The squared error of each case; lower is better.
    """
    return np.square(np.asarray(probability, float) - np.asarray(happened, float))


def crps(draws: ArrayLike, observed: ArrayLike, *, axis: int = 0) -> Floats:
    """The continuous ranked probability score of the draws' own distribution.

    Args:
        draws: From the forecast.
        observed: What came to pass.
        axis: That of the draws.

    Returns:
        A score for each case, in the draws' unit; lower is better.

    Examples:
        >>> print(scores.crps([1.0, 3.0], 2.0))
        0.5
    """
    ordered = np.sort(np.moveaxis(np.asarray(draws, float), axis, -1), axis=-1)
    size = ordered.shape[-1]
    # Sorting turns the mean distance between all pairs of draws into one weighted sum.
    half_spread = ordered @ (2 * np.arange(size) + 1 - size) / size**2
    return np.mean(np.abs(ordered - np.asarray(observed, float)[..., None]), axis=-1) - half_spread


def skill(score: ArrayLike, reference: ArrayLike) -> float:
    """Compare a forecast's scores with a baseline's.

    Args:
        score: The forecast's, by case.
        reference: The baseline's.

    Returns:
        One minus the ratio of their means. 1 is perfect, and 0 no better than the baseline.
    """
    return float(1 - np.mean(np.asarray(score)) / np.mean(np.asarray(reference)))


def block_bootstrap(
    statistic: Callable[..., ArrayLike],
    *series: ArrayLike,
    block: int,
    replicates: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> Floats:
    """A confidence interval for a statistic of dependent cases, by circular blocks.

    Args:
        statistic: A function of the series.
        *series: With their cases along the first axis, in time order. They are resampled together.
        block: How many cases make a run. It should outlast the dependence between them.
        replicates: How many resamplings.
        level: The confidence level.
        seed: Of the resampling.

    Returns:
        The percentile interval, as (low, high). Fewer than two blocks say nothing about the spread,
        and give NaN.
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
    """How often an event followed each range of forecast probabilities.

    Args:
        probability: The forecast chance of an event, by case.
        happened: Whether it did.
        edges: Of the bins.
        block: How many cases make a run whose errors may go together, which widens the binomial
            range.
        level: The confidence level.

    Returns:
        A row for each bin, with its edges `above` and `below`, its `count`, the mean `forecast`,
        the `observed` frequency, and the range `low` to `high` in which sampling error would leave
        that frequency if the forecasts were calibrated. Empty bins have a count of 0 and NaN.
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
