"""From replicated estimates of a log-likelihood to one, with an error that can be trusted."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from maunder._jax.compiling import jit
from maunder._jax.double import in_double
from maunder.errors import FitError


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


@jit
def combined_by_unit(values: Array, units: tuple[Hashable, ...]) -> PanelEstimate:
    return PanelEstimate(*combined(values), combined(values.mT[..., None]), units)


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
    estimate = _logmeanexp(jnp.asarray(values), axis)
    return estimate if se else estimate.loglik


@jit
def combined(values: Array) -> Estimate:
    """From values by [..., replicate, series]. Averaging whole sums would run far lower.

    The error is widened for having few replicates, so that two of it hold 95%. It is infinite
    where they scatter so far that their mean rests on one or two, and rarer ones may be missing.
    """
    count, series = values.shape[-2:]
    by_series, variance = _logmeanexp(values, -2), scatter(values)
    limit = np.log1p(count * min(series, 8) / 4)
    supported = (variance.mean(axis=-1) <= limit) & (variance.max(axis=-1) <= 2 * limit)
    # The jackknife is least just when the high values are missing, and the mean too low.
    lognormal = jnp.sqrt(jnp.expm1(variance) / count)
    se = jnp.linalg.norm(jnp.maximum(by_series.se, lognormal), axis=-1) * float(
        stdtrit(max(count - 1, 1) * series, ndtr(2)) / 2
    )
    return Estimate(
        by_series.loglik.sum(axis=-1), jnp.where(supported | jnp.isnan(se), se, jnp.inf)
    )


def scatter(values: Array) -> Array:
    """Each series' variance between replicates. Far shortfalls, such as a collapse, count as 4."""
    floor = jnp.quantile(values, 0.75, axis=-2, keepdims=True, method="higher") - 4
    return jnp.var(jnp.maximum(values, floor) - floor, axis=-2, ddof=1)


@jit
def _logmeanexp(values: Array, axis: int) -> Estimate:
    values = jnp.moveaxis(values.astype(jnp.result_type(values, float)), axis, -1)
    count, last = values.shape[-1], values.ndim - 1
    top = lax.stop_gradient(jnp.max(values, axis=-1, keepdims=True))
    top = jnp.where(jnp.isfinite(top), top, 0)
    values = values - top
    # Sums before and after each value: subtracting it from the total would cancel.
    nothing = jnp.full_like(top, -jnp.inf)
    before = jnp.concatenate([nothing, lax.cumlogsumexp(values, last)[..., :-1]], -1)
    after = jnp.concatenate([lax.cumlogsumexp(values, last, reverse=True)[..., 1:], nothing], -1)
    se = (count - 1) * jnp.std(jnp.logaddexp(before, after), axis=-1, ddof=1) / count**0.5
    return Estimate(top[..., 0] + jax.nn.logsumexp(values, axis=-1) - jnp.log(count), se)
