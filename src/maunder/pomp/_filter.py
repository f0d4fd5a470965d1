"""The bootstrap particle filter."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from maunder._jax.compiling import jit
from maunder.errors import InputError
from maunder.pomp._data import Data
from maunder.pomp._failure import Failure
from maunder.pomp._model import Model
from maunder.pomp._precision import in_model_precision
from maunder.pomp._preflight import checked
from maunder.pomp._process import Process
from maunder.pomp._sweep import Shared, Snapshot, check_count, sweep
from maunder.pomp._trees import is_traced, pick


class FilterResult(eqx.Module):
    """What one filter found.

    Attributes:
        loglik: The log of an unbiased estimate of the likelihood.
        cond_loglik: Its terms, one for each observation.
        ess: The effective sample size at each observation, before resampling.
        collapse_time: The first time at which every weight was zero, which makes `loglik` -inf.
            NaN if there was none.
        states, weights, time: The weighted swarm at the last observation.
        dt: The data's longest step, which a forecast must not forget.
        saved: What `save` returned at each observation, stacked.
        failure: Where a density was first NaN, which makes `loglik` NaN.
    """

    loglik: Array
    cond_loglik: Array
    ess: Array
    collapse_time: Array
    states: Any
    weights: Array
    time: Array
    dt: Array
    saved: Any
    failure: Failure


@in_model_precision
def pfilter(
    key: Array,
    model: Model,
    p: Any,
    data: Data,
    particles: int,
    *,
    alpha: ArrayLike = 1.0,
    resample_below: ArrayLike | None = None,
    save: Callable[[Snapshot], Any] | None = None,
) -> FilterResult:
    """Estimate the likelihood of `data` at the parameters `p`.

    `jax.grad` of the result's `loglik` estimates the score, for discrete states too.

    Args:
        alpha: Changes only the gradient. At 1 it is consistent; less trades bias for variance.
        resample_below: Resample only when the effective sample size is below this share of the
            particles. By default the swarm is resampled at every observation.
        save: A function of each observation's `Snapshot`, such as `Summaries()`.

    Raises:
        FitError: If a density is NaN. Under `jit`, `vmap` or `grad`, see the result's `failure`.
    """
    p = checked(model, p, data)
    threshold = None if resample_below is None else as_share(resample_below, "resample_below")
    particles = check_count(particles, "particles")
    result = _pfilter(key, model, p, data, particles, as_share(alpha, "alpha"), threshold, save)
    result.failure.check()
    return result


def series_logliks(
    key: Array, model: Model, p: Any, data: Data, particles: int, alpha: ArrayLike = 1.0
) -> tuple[Array, Failure]:
    """One estimate of the log-likelihood of a series, or of each of stacked ones that share `p`."""
    if not data.stacked:
        run = _pfilter(key, model, p, data, particles, jnp.asarray(alpha), None, None)
        return run.loglik[None], run.failure
    logliks, failures = jax.vmap(
        lambda key, one: series_logliks(key, model, p, one, particles, alpha)
    )(jax.random.split(key, len(data.times)), data)
    return logliks.ravel(), pick(failures, jnp.argmax(failures.happened))


def as_share(value: Any, name: str) -> Any:
    """`value` as an array, so that a new one does not recompile. It must be from 0 to 1."""
    if is_traced(value):
        return value
    if not 0 <= np.asarray(value) <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}")
    return np.asarray(value, float)


@jit
def _pfilter(
    key: Array,
    model: Model,
    p: Any,
    data: Data,
    particles: int,
    alpha: Array,
    resample_below: Array | None,
    save: Callable[[Snapshot], Any] | None,
) -> FilterResult:
    process_key, sweep_key = jax.random.split(key)
    process = Process(process_key, model, p, data)
    run = sweep(
        sweep_key,
        process,
        Shared(p),
        particles,
        alpha=alpha,
        resample_below=resample_below,
        save=save,
    )
    times, collapsed = process.grid.times, run.cond_loglik == -jnp.inf
    return FilterResult(
        loglik=run.cond_loglik.sum(),
        cond_loglik=run.cond_loglik,
        ess=run.ess,
        collapse_time=jnp.where(collapsed.any(), times[jnp.argmax(collapsed)], jnp.nan),
        states=run.states,
        weights=run.swarm.weights,
        time=times[-1],
        dt=process.grid.dt,
        saved=run.saved,
        failure=run.failure,
    )
