"""A model with its data and particles: as a likelihood, and one observation at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.compiling import jit
from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import filtered, require_start_at
from maunder.pomp._filter.guides.guide import AnyGuide
from maunder.pomp._filter.guides.learning import (
    PARTICLES,
    LearnedGuide,
    learned,
    unlearned,
    worth_using,
)
from maunder.pomp._filter.likelihood import Estimator, Likelihood
from maunder.pomp._filter.model_likelihood import ModelLikelihood
from maunder.pomp._filter.sweep import Shared, Swarm, Sweep, Terms
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel, require_one_series
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._trees import floats_as, pick, replaced
from maunder.pomp._types import Params, State, Tree

type AnyLikelihood = Model | Estimator | Callable[[Array, Params], ArrayLike]
type Guiding = AnyGuide | bool | None  # True asks for one to be learned


class FilterState(NamedTuple):
    """The weighted swarm of a `ParticleFilter`, between two observations.

    Attributes:
        states: Of the particles.
        weights: Theirs, which sum to one.
        loglik: Of the observations so far.
        time: Of the last of them.
        seen: How many there have been.
        failure: What first went wrong, if anything did.
        params: The parameters that `init` was given.
        swarm: For the filter's own use.
    """

    states: State
    weights: Array
    loglik: Array
    time: Array
    seen: Array
    failure: Failure
    params: Params
    swarm: Swarm  # with each state less its float32 part, so that the caller's `jit` loses nothing


class ParticleFilter(ModelLikelihood):
    """The bootstrap filter, of one series or of each unit of a panel.

    It is a likelihood for any method that takes one. `init` and `update` filter step by step, with
    no guide.

    Args:
        model: The model.
        data: One series, or a `Panel`.
        particles: The size of the swarm.
        guide: A guide, or True to learn one.

    Examples:
        >>> online = pomp.ParticleFilter(model, data, 1000)
        >>> state, terms = online.update(key, online.init(key, p))
    """

    guide: Guiding

    def __init__(
        self, model: Model, data: Data | Panel, particles: int, guide: Guiding = None
    ) -> None:
        super().__init__(model, data, particles)
        self.guide = True if guide is True else worth_using(guide or None)

    @in_model_precision
    def init(self, key: Array, p: Params) -> FilterState:
        """Start the filter.

        Args:
            key: A JAX random key.
            p: The parameters.

        Returns:
            The swarm at the data's `t0`.
        """
        require_one_series(self.data, "filtering step by step")
        return _init(self, key, self.checked(p))

    @in_model_precision
    def update(
        self, key: Array, state: FilterState, data: Data | None = None
    ) -> tuple[FilterState, Terms]:
        """Take in the next observation.

        Args:
            key: A JAX random key.
            state: From `init`, or the last `update`.
            data: One new observation, whose `t0` is `state.time`. By default the next of the
                filter's own.

        Returns:
            The new state, and the observation's `cond_loglik` and `ess`.
        """
        if data is not None:
            if len(data) != 1:
                raise InputError(f"an update takes one observation, not {len(data)}")
            require_start_at(state.time, data, "the observation")
        state, terms = _update(self, key, floats_as(state, self.model.dtype), data)
        state.failure.check()
        return state, terms

    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        guide = guide if self.learns else self.guide
        if (panel := self.panel) is None:
            run = filtered(
                key, self.model, p, self.data, self.particles, jnp.asarray(alpha), guide=guide
            )
            return run.loglik[None], run.failure
        logliks, failures = panel.each(
            lambda index, key: self.unit_term(key, p, index, alpha, guide),
            jax.random.split(key, len(panel)),
        )
        return logliks, panel.first_failure(failures, p)

    def unit_term(
        self, key: Array, p: Params, index: Array, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        panel, guide = self.panel, guide if self.learns else self.guide
        assert panel is not None
        guide = pick(guide, index) if isinstance(guide, LearnedGuide) else guide
        own = self._unit(p, index)
        run = filtered(key, self.model, *own, self.particles, jnp.asarray(alpha), guide=guide)
        return run.loglik, panel.blamed(index, run.failure)

    def reusable(self) -> Self:
        padded = super().reusable()
        if not isinstance(self.guide, AnyGuide):
            return padded
        return replaced(padded, guide=self.guide.following(self.series, padded.series))

    @property
    def learns(self) -> bool:
        return self.guide is True

    def learn(self, key: Array, p: Params) -> LearnedGuide:
        return learned(key, self.model, p, self.data, PARTICLES)

    def learn_unit(self, key: Array, p: Params, index: Array) -> LearnedGuide:
        return learned(key, self.model, *self._unit(p, index), PARTICLES)

    def unlearned(self, p: Params) -> LearnedGuide | None:
        return unlearned(self.model, p, self.data) if self.learns else None

    def with_particles(self, particles: int) -> "ParticleFilter":
        return ParticleFilter(self.model, self.data, particles, self.guide)

    def settings(self) -> dict[str, Any]:
        guide = {} if self.guide is None else dict(guide=eqx.filter(self.guide, eqx.is_array_like))
        return super().settings() | guide


def as_estimator(
    given: AnyLikelihood, data: Data | Panel | None, particles: Any, guide: Guiding = None
) -> Estimator:
    """From a model with its data and particles, or from a likelihood alone."""
    if isinstance(given, Model):
        return ParticleFilter(given, data, particles, guide)  # type: ignore[arg-type]
    if isinstance(given, ParticleFilter) and guide and data is None and particles is None:
        return ParticleFilter(given.model, given.data, given.particles, guide)
    if data is not None or particles is not None or guide:
        raise InputError(
            "a likelihood takes no data or particles or guide; name the arguments after them"
        )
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
