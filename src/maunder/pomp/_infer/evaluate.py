"""Likelihoods with Monte Carlo errors, from replicated filters."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.compiling import is_traced, jit
from maunder._jax.devices import replicate
from maunder._jax.double import in_double
from maunder.errors import FitError, check_count
from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._filter.particle_filter import AnyLikelihood, as_estimator
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.parameters import as_points
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import pick
from maunder.pomp._types import Params


class Estimate(NamedTuple):
    """A log-likelihood and its Monte Carlo standard error, or arrays of them."""

    loglik: Array
    se: Array

    @property
    def ranking(self) -> np.ndarray:
        """Indices from the highest likelihood down, without those that are NaN."""
        loglik = np.asarray(self.loglik)
        if np.isnan(loglik).all():
            raise FitError("every likelihood is NaN, so none is best")
        return np.argsort(-loglik, kind="stable")[: np.sum(~np.isnan(loglik))]


@in_double
def logmeanexp(values: ArrayLike, axis: int = -1, *, se: bool = False) -> Any:
    """The log of the mean of `exp(values)`; with `se`, an `Estimate` with the jackknife error."""
    estimate = _logmeanexp(jnp.asarray(values), axis)
    return estimate if se else estimate.loglik


@in_model_precision
def loglik(
    key: Array,
    model: AnyLikelihood,
    p: Params,
    data: Data | None = None,
    particles: int | None = None,
    replicates: int = 10,
) -> Estimate:
    """The log-likelihood at `p`, from independent filters on all devices."""
    likelihood = as_estimator(model, data, particles)
    points = jax.tree.map(lambda leaf: leaf[None], likelihood.checked(p))
    estimate, failure = _replicated(key, likelihood, points, replicates)
    failure.check()
    return pick(estimate, 0)


@in_model_precision
def evaluate(
    key: Array,
    model: AnyLikelihood,
    points: Params,
    data: Data | None = None,
    particles: int | None = None,
    replicates: int = 10,
) -> Estimate:
    """`loglik` at each of many points: a list of parameter sets, or stacked ones like `run`'s.

    A point that is NaN, as a failed search leaves it, gets NaN and spoils no other.
    """
    likelihood = as_estimator(model, data, particles)
    points, count = as_points(points, likelihood.model.dtype)
    if not is_traced(points):
        points = jax.device_get(points)
        for point in (pick(points, i) for i in range(count)):
            if not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(point)):
                likelihood.checked(point)
    estimate, failure = _replicated(key, likelihood, points, replicates)
    if not is_traced(estimate) and np.isnan(np.asarray(estimate.loglik)).all():
        failure.check()
    return estimate


def _replicated(
    key: Array, likelihood: Estimator, points: Params, replicates: int
) -> tuple[Estimate, Failure]:
    count = len(jax.tree.leaves(points)[0])
    which = np.repeat(np.arange(count), check_count(replicates, "replicates"))
    values, failure = replicate(eqx.Partial(_terms, likelihood, points), key, which)
    return _summed(values.reshape(count, replicates, -1)), failure


@jit
def _summed(values: Array) -> Estimate:
    """From values by [point, replicate, series]. Averaging whole sums would run far lower."""
    by_series = _logmeanexp(values, 1)
    return Estimate(by_series.loglik.sum(axis=1), jnp.linalg.norm(by_series.se, axis=1))


def _terms(
    likelihood: Estimator, points: Params, key: Array, index: Array
) -> tuple[Array, Failure]:
    return likelihood.terms(key, pick(points, index))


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
