"""The bootstrap particle filter."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from maunder._jax.compiling import is_traced, jit
from maunder.errors import InputError, check_count
from maunder.pomp._filter.guides.guide import AnyGuide
from maunder.pomp._filter.guides.learning import worth_using
from maunder.pomp._filter.resampling import Systematic
from maunder.pomp._filter.sweep import Shared, Snapshot, Sweep
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import checked, require_one_series
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._model.times import describe
from maunder.pomp._trees import first_rows, replaced
from maunder.pomp._types import Params, State, Tree


class FilterResult(eqx.Module):
    """What one filter found.

    Attributes:
        loglik: The log of an unbiased estimate of the likelihood.
        cond_loglik: Its terms, one for each observation.
        ess: The effective sample size at each observation, before resampling.
        collapse_time: The first time at which every weight was zero, which makes `loglik` -inf. NaN
            if there was none.
        states: The swarm at the last observation.
        weights: Of those particles. They sum to one.
        time: Of the last observation.
        dt: The data's longest step, which a forecast must not forget.
        saved: What `save` returned at each observation, stacked.
        failure: Where a density was first NaN, which makes `loglik` NaN.
        by_block: Of a block filter, `cond_loglik` by [observation, block].
    """

    loglik: Array
    cond_loglik: Array
    ess: Array
    collapse_time: Array
    states: State
    weights: Array
    time: Array
    dt: Array
    saved: Tree
    failure: Failure
    by_block: Array | None = None

    def checked(self, data: Data) -> "FilterResult":
        """Without the rows of padding, unless the filter failed."""
        self.failure.check()
        series = dict(
            cond_loglik=self.cond_loglik, ess=self.ess, saved=self.saved, by_block=self.by_block
        )
        return replaced(self, **first_rows(series, len(data)))


@in_model_precision
def pfilter(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    *,
    alpha: ArrayLike = 1.0,
    resample_below: ArrayLike | None = None,
    save: Callable[[Snapshot], Tree] | None = None,
    guide: AnyGuide | None = None,
) -> FilterResult:
    """Estimate the likelihood of `data` at the parameters `p`.

    `jax.grad` of the result's `loglik` estimates the score, for discrete states too.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: One series.
        particles: The size of the swarm.
        alpha: Changes only the gradient. At 1 it is consistent; less trades bias for variance.
        resample_below: Resample only when the effective sample size is below this share of the
            particles. By default the swarm is resampled at every observation.
        save: A function of each observation's `Snapshot`, such as `Summaries()`.
        guide: From `learn_guide`, or a `Guide` of your own. It changes only the error.

    Returns:
        The log-likelihood, its terms, the effective sample sizes and the last swarm.

    Raises:
        FitError: If a density is NaN. Under `jit`, `vmap` or `grad`, see the result's `failure`.

    Examples:
        >>> run = pomp.pfilter(key, model, p, data, 1000, save=pomp.Summaries())
        >>> run.loglik, run.saved.filtered.mean
        >>> jax.grad(lambda p: pomp.pfilter(key, model, p, data, 1000).loglik)(p)
    """
    require_one_series(data, "pfilter")
    p, padded, guide = checked(model, p, data), data.reusable(), worth_using(guide)
    guide = guide and guide.following(data, padded)
    threshold = None if resample_below is None else as_share(resample_below, "resample_below")
    particles = check_count(particles, "particles")
    alpha = as_share(alpha, "alpha")
    return filtered(key, model, p, padded, particles, alpha, threshold, save, guide).checked(data)


def require_start_at(time: ArrayLike, later: Data, what: str) -> None:
    if not is_traced((time, later)) and np.asarray(later.t0, np.asarray(time).dtype) != time:
        start, stop = (describe(t, later.dated) for t in (later.t0, time))
        raise InputError(f"{what} has t0 = {start}, but the filter ends at {stop}")


def as_share(value: Any, name: str) -> Any:
    """`value` as an array, so that a new one does not recompile. It must be from 0 to 1."""
    if is_traced(value):
        return value
    if not 0 <= np.asarray(value) <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}")
    return np.asarray(value, float)


@jit
def filtered(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    alpha: Array,
    resample_below: Array | None = None,
    save: Callable[[Snapshot], Tree] | None = None,
    guide: AnyGuide | None = None,
) -> FilterResult:
    """`pfilter` without its checks."""
    proposal, look_ahead = guide.parts() if guide else (None, None)
    process = Process(key, model, p, data, proposal=proposal)
    saving = None if save is None else lambda sweep, now: save(sweep.snapshot(now))
    sweep = Sweep(
        process, Shared(p), particles, Systematic(resample_below), look_ahead, alpha, saving
    )
    return result_of(sweep)


def result_of(sweep: Sweep) -> FilterResult:
    process, (swarm, run) = sweep.process, sweep.run()
    times, collapsed = process.grid.times, run.cond_loglik == -jnp.inf
    brought_forward = 0 if run.promised is None else jnp.diff(run.promised, prepend=0)
    return FilterResult(
        loglik=run.cond_loglik.sum(),
        cond_loglik=run.cond_loglik - brought_forward,
        ess=run.ess,
        collapse_time=jnp.where(collapsed.any(), times[jnp.argmax(collapsed)], jnp.nan),
        states=sweep.states(swarm),
        weights=swarm.weights,
        time=times[-1],
        dt=process.grid.dt,
        saved=run.saved,
        failure=sweep.failure(swarm),
    )
