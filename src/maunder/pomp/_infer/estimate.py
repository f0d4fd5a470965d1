"""From replicated estimates of a log-likelihood to one, with an error that can be trusted.

NumPy does the sums unless they are traced, since each number of replicates would compile anew.
"""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from maunder._jax.double import in_double
from maunder.errors import FitError
from maunder.pomp._trees import arrays_for


class Estimate(NamedTuple):
    """A log-likelihood and its Monte Carlo standard error, or arrays of them.

    Attributes:
        loglik: The estimate.
        se: Its standard error. From `loglik` and `evaluate`, it is infinite if the replicates are
            too scattered to tell.
    """

    loglik: Array
    se: Array

    @property
    def ranking(self) -> np.ndarray:
        """Indices from the highest likelihood down, without those that are NaN."""
        loglik = np.asarray(self.loglik)
        if np.isnan(loglik).all():
            raise FitError("every likelihood is NaN, so none is best")
        return np.argsort(-loglik, kind="stable")[: np.sum(~np.isnan(loglik))]


class PanelEstimate(eqx.Module):
    """An `Estimate` of a whole panel, with its parts.

    Attributes:
        loglik: The sum of the units' log-likelihoods.
        se: Its standard error.
        by_unit: An `Estimate` whose last axis is of the units.
        units: Their names.
    """

    loglik: Array
    se: Array
    by_unit: Estimate
    units: tuple[Hashable, ...] = eqx.field(static=True)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.loglik, self.se))

    @property
    def ranking(self) -> np.ndarray:
        return Estimate(*self).ranking


def combined_by_unit(values: Array, units: tuple[Hashable, ...]) -> PanelEstimate:
    whole, by_unit = combined(values), combined(values.mT[..., None])
    return PanelEstimate(whole.loglik, whole.se, by_unit, units)


@in_double
def logmeanexp(values: ArrayLike, axis: int = -1, *, se: bool = False) -> Any:
    """The log of the mean of `exp(values)`, which is how replicate log-likelihoods are pooled.

    Args:
        values: The log-likelihoods.
        axis: That of the replicates.
        se: Whether to give the jackknife's standard error too.

    Returns:
        The value, or with `se`, an `Estimate`.

    Examples:
        >>> print(f"{pomp.logmeanexp([-100.0, -101.0]):.2f}")
        -100.38
    """
    estimate = jax.device_put(_logmeanexp(arrays_for(values).asarray(values) + 0.0, axis))
    return estimate if se else estimate.loglik


@np.errstate(all="ignore")
def combined(values: Array) -> Estimate:
    """From values by [..., replicate, series]. Averaging whole sums would run far lower.

    The error is widened for having few replicates, so that two of it hold 95%. It is infinite
    where they scatter so far that their mean rests on one or two, and rarer ones may be missing.
    """
    arrays, (count, series) = arrays_for(values), values.shape[-2:]
    by_series, variance = _logmeanexp(values, -2), scatter(values)
    limit = np.log1p(count * min(series, 8) / 4)
    supported = (variance.mean(axis=-1) <= limit) & (variance.max(axis=-1) <= 2 * limit)
    # The jackknife is least just when the high values are missing, and the mean too low.
    lognormal = arrays.sqrt(arrays.expm1(variance) / count)
    se = arrays.linalg.norm(arrays.maximum(by_series.se, lognormal), axis=-1) * float(
        stdtrit(max(count - 1, 1) * series, ndtr(2)) / 2
    )
    se = arrays.where(supported | arrays.isnan(se), se, np.inf)[()]
    return Estimate(by_series.loglik.sum(axis=-1), se)


@np.errstate(all="ignore")
def scatter(values: Array) -> Array:
    """Each series' variance between replicates. Far shortfalls, such as a collapse, count as 4."""
    arrays = arrays_for(values)
    floor = arrays.quantile(values, 0.75, axis=-2, keepdims=True, method="higher") - 4
    return _variance(arrays.maximum(values, floor) - floor, axis=-2)


@np.errstate(all="ignore")
def _logmeanexp(values: Array, axis: int) -> Estimate:
    arrays = arrays_for(values)
    values, count = arrays.moveaxis(values, axis, 0), values.shape[axis]
    top = values.max(axis=0)
    top = arrays.where(arrays.isfinite(top), top, 0)
    values = values - top
    # Sums before and after each value: subtracting it from the total would cancel.
    nothing = arrays.full_like(values[:1], -np.inf)
    before, after = (
        arrays.logaddexp.accumulate(arrays.concatenate([nothing, order[:-1]]))
        for order in (values, values[::-1])
    )
    se = (count - 1) * arrays.sqrt(_variance(arrays.logaddexp(before, after[::-1]), 0) / count)
    return Estimate(top + arrays.log(arrays.exp(values).mean(axis=0)), se)


def _variance(values: Array, axis: int) -> Array:
    """NaN for one value, without NumPy's warning."""
    return values.var(axis=axis) * values.shape[axis] / (values.shape[axis] - 1)
