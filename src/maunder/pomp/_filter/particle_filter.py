"""A model with its data and particles: as a likelihood, and one observation at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.compiling import jit
from maunder.errors import InputError, check_count
from maunder.pomp._filter.bootstrap import filtered, require_start_at
from maunder.pomp._filter.likelihood import Estimator, Likelihood
from maunder.pomp._filter.sweep import Shared, Swarm, Sweep, Terms
from maunder.pomp._model import preflight
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.fingerprint import simulated_sums, traced_digest
from maunder.pomp._model.model import Model
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._trees import floats_as, pick
from maunder.pomp._types import Params, State

type AnyLikelihood = Model | Estimator | Callable[[Array, Params], ArrayLike]


class FilterState(NamedTuple):
    """The weighted swarm after `seen` observations, of which the last was at `time`."""

    states: State
    weights: Array
    loglik: Array
    time: Array
    seen: Array
    failure: Failure
    params: Params
    swarm: Swarm  # with each state less its float32 part, so that the caller's `jit` loses nothing


class ParticleFilter(Estimator):
    """The bootstrap filter. Stacked data are independent series that share the parameters.

    `state = init(key, p)` and then `state, terms = update(key, state)` filter step by step.
    """

    _model: Model
    data: Data
    particles: int

    def __init__(self, model: Model, data: Data, particles: int) -> None:
        if not isinstance(model, Model) or not isinstance(data, Data):
            raise InputError("a particle filter needs a Model, then its Data, then the particles")
        self._model, self.data, self.particles = model, data, check_count(particles, "particles")

    @property
    def model(self) -> Model:
        return self._model

    @in_model_precision
    def init(self, key: Array, p: Params) -> FilterState:
        """The swarm at the data's `t0`."""
        return _init(self, key, self.checked(p))

    @in_model_precision
    def update(
        self, key: Array, state: FilterState, data: Data | None = None
    ) -> tuple[FilterState, Terms]:
        """Take in the next observation, and give its `cond_loglik` and `ess`.

        That is the next of the filter's own, or else the one in `data`, whose `t0` is `state.time`.
        """
        if data is not None:
            if len(data) != 1:
                raise InputError(f"an update takes one observation, not {len(data)}")
            require_start_at(state.time, data, "the observation")
        state, terms = _update(self, key, floats_as(state, self.model.dtype), data)
        state.failure.check()
        return state, terms

    def terms(self, key: Array, p: Params, alpha: ArrayLike = 1.0) -> tuple[Array, Failure]:
        def one(key: Array, data: Data) -> tuple[Array, Failure]:
            run = filtered(key, self.model, p, data, self.particles, jnp.asarray(alpha))
            return run.loglik[None], run.failure

        if not self.data.stacked:
            return one(key, self.data)
        logliks, failures = jax.vmap(one)(jax.random.split(key, len(self.data.times)), self.data)
        return logliks.ravel(), pick(failures, jnp.argmax(failures.happened))

    def program(self, p: Params) -> str:
        return traced_digest(self.model, p, self.data.first_series)

    def settings(self) -> dict[str, Any]:
        return dict(data=self.data.grid, particles=self.particles)

    def trial(self, starts: Params, free: tuple[str, ...]) -> Array:
        return simulated_sums(self.model, starts, self.data.first_series, free)

    def checked(self, p: Params, free: tuple[str, ...] = ()) -> Params:
        return preflight.checked(self.model, p, self.data, free)

    def without_gradient(self, p: Params) -> list[str]:
        return preflight.without_gradient(self.model, p, self.data)

    def no_failure(self, p: Params) -> Failure:
        state = preflight.state_shapes(self.model, p, self.data)
        return Failure.none(
            p, self.model.dtype, jax.tree.map(jnp.zeros_like, state), self.data.dated
        )


def as_estimator(given: AnyLikelihood, data: Data | None, particles: Any) -> Estimator:
    """From a model with its data and particles, or from a likelihood alone."""
    if isinstance(given, Model):
        return ParticleFilter(given, data, particles)  # type: ignore[arg-type]
    if data is not None or particles is not None:
        raise InputError("a likelihood takes no data or particles; name the arguments after them")
    return given if isinstance(given, Estimator) else Likelihood(given)


@jit
def _init(filter: ParticleFilter, key: Array, p: Params) -> FilterState:
    sweep = Sweep(Process(key, filter.model, p, filter.data), Shared(p), filter.particles)
    zero = jnp.zeros((), filter.model.dtype)
    return _state(
        sweep, sweep.start(), zero, sweep.process.grid.t0, jnp.int32(0), filter.no_failure(p)
    )


@jit
def _update(
    filter: ParticleFilter, key: Array, last: FilterState, data: Data | None
) -> tuple[FilterState, Terms]:
    p, (data, n) = last.params, (filter.data, last.seen) if data is None else (data, jnp.int32(0))
    process = Process(jax.random.fold_in(key, last.seen), filter.model, p, data)
    sweep = Sweep(process, Shared(p), filter.particles)

    def whole(rest: Array, x: Array) -> Array:
        x = x if x.shape == rest.shape else x[0]
        return _float32_part(x) + rest if eqx.is_inexact_array(x) else x

    states = process.conform(jax.tree.map(whole, last.swarm.states, last.states))
    swarm, terms = sweep.step(last.swarm._replace(states=states), n)
    failure = last.failure.or_when(n >= len(data), "the data have no more observations", p)
    terms = terms._replace(cond_loglik=jnp.where(n < len(data), terms.cond_loglik, jnp.nan))
    loglik, time = last.loglik + terms.cond_loglik, process.grid.times[n]
    return _state(sweep, swarm, loglik, time, last.seen + 1, failure), terms


def _state(
    sweep: Sweep, swarm: Swarm, loglik: Array, time: Array, seen: Array, failure: Failure
) -> FilterState:
    def rest(x: Array) -> Array:
        return (
            lax.stop_gradient(jnp.nan_to_num(x - _float32_part(x)))
            if eqx.is_inexact_array(x)
            else x
        )

    failure = failure.or_later(sweep.failure(swarm))
    stored = swarm._replace(states=jax.tree.map(rest, swarm.states))
    p = sweep.parameters.natural(())
    return FilterState(sweep.states(swarm), swarm.weights, loglik, time, seen, failure, p, stored)


def _float32_part(x: Array) -> Array:
    return lax.reduce_precision(x, exponent_bits=jnp.finfo(x.dtype).nexp, mantissa_bits=23)
