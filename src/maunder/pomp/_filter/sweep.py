"""One pass of a particle swarm through the data: the filter, IF2 and the gradient are all this.

The gradient is MOP-alpha (Tan, Hooker and Ionides 2024). Each particle carries a score: a log
weight whose value is zero and whose gradient is that of its ancestral line, discounted by alpha
at each observation. It costs nothing unless the pass is differentiated.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

from maunder._jax.platforms import update_if
from maunder.errors import InputError
from maunder.pomp._filter.resampling import Selection, Systematic, Update
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.process import Process
from maunder.pomp._model.traced import Outcome
from maunder.pomp._random.draw import tangent_only
from maunder.pomp._random.faults import Fault
from maunder.pomp._random.lanes import maximum
from maunder.pomp._trees import pick
from maunder.pomp._types import Inherited, Params, State, Tree

type LookAhead = Callable[[Array, State, Params], Array]
"""A guess at the log-likelihood of the data after observation `n`, from one particle's state."""


class SwarmParameters(Protocol):
    """How particles get their parameters."""

    def initial(self) -> Inherited: ...

    def perturb(self, n: Array, lane: Array, inherited: Inherited) -> Inherited: ...

    def natural(self, inherited: Inherited) -> Params: ...


class Shared(NamedTuple):
    """All particles have the same parameters."""

    p: Params

    def initial(self) -> Inherited:
        return ()

    def perturb(self, n: Array, lane: Array, inherited: Inherited) -> Inherited:
        return inherited

    def natural(self, inherited: Inherited) -> Params:
        return self.p


class Snapshot(NamedTuple):
    """The swarm at one observation, before resampling. Weights sum to one."""

    states: State
    predicted_weights: Array  # given the data before this observation
    weights: Array  # given this observation too
    parents: Array  # each particle's index in the snapshot before


class Swarm(NamedTuple):
    states: State  # those that are the same in every particle are held once
    inherited: Inherited
    weights: Array
    score: Array
    promise: Array | None  # the look-ahead that each weight includes
    selection: Selection
    # The time, state, parameters and fault of the first particle to fail. One flat vector,
    # because each further array in a loop's carry costs time at every step.
    first_failure: Array


class Terms(NamedTuple):
    """Of one observation, or stacked. `ess` is the effective sample size before resampling."""

    cond_loglik: Array
    ess: Array
    saved: Tree = None


@dataclass(frozen=True)
class Sweep:
    """A filter, made of its parts. The `process` brings the dynamics and the proposal."""

    process: Process
    parameters: SwarmParameters
    particles: int
    update: Update = field(default_factory=Systematic)
    look_ahead: LookAhead | None = None
    alpha: ArrayLike = 1.0
    save: Callable[[Snapshot], Tree] | None = None

    def run(self) -> tuple[Swarm, Terms]:
        return lax.scan(self.step, self.start(), jnp.arange(len(self.process.data)))

    def start(self) -> Swarm:
        def start(lane: Array, inherited: Inherited) -> Outcome:
            return self.process.start(lane, self.parameters.natural(inherited))

        inherited, axes = self.parameters.initial(), Outcome._make((self._axes, 0, 0, 0))
        x, score, _, faults = jax.vmap(start, out_axes=axes)(self._lanes, inherited)
        promise = None if self.look_ahead is None else jnp.zeros_like(score)
        unchanged = self.update.unchanged(self.particles)
        swarm = Swarm(x, inherited, self._equal, score, promise, unchanged, jnp.zeros(()))
        time = jnp.where(faults.fatal.any(), self.process.grid.t0, jnp.nan)
        return swarm._replace(first_failure=self._record(time, swarm, faults, faults.fatal)[0])

    def step(self, last: Swarm, n: Array) -> tuple[Swarm, Terms]:
        """Take in observation `n`."""
        if self.process.grid.y is None:
            raise InputError("these data hold only times, and filtering needs observations")
        # Recomputing each interval in the backward pass keeps its steps out of memory.
        swarm, cond_loglik, predicted, log_weights, faults = jax.checkpoint(self._weigh)(last, n)

        def record() -> Array:
            return self._record(
                self.process.grid.times[n], swarm, faults, ~(log_weights < jnp.inf)
            )[0]

        intact = jnp.isnan(last.first_failure[0])
        first_failure = update_if(intact & jnp.isnan(cond_loglik), record, last.first_failure)
        cond_loglik += jnp.where(intact, 0, jnp.nan)
        ess = jnp.where(jnp.isfinite(cond_loglik), 1 / jnp.sum(swarm.weights**2), 0)
        snapshot = Snapshot(self.states(swarm), predicted, swarm.weights, last.selection.ancestors)
        saved = self.save and self.save(snapshot)
        return swarm._replace(first_failure=first_failure), Terms(cond_loglik, ess, saved)

    def states(self, swarm: Swarm) -> State:
        """With a row for every particle."""
        return jax.vmap(lambda x: x, (self._axes,), axis_size=self.particles)(swarm.states)

    def failure(self, swarm: Swarm) -> Failure:
        faults = jax.vmap(lambda _: Fault.none(self.process.dtype))(self._lanes)
        unflatten = self._record(swarm.first_failure[0], swarm, faults, faults.fatal)[1]
        time, (x, inherited, fault) = unflatten(swarm.first_failure)
        return self.process.failure(time, fault, x, self.parameters.natural(inherited))

    def _weigh(self, last: Swarm, n: Array) -> tuple[Swarm, Array, Array, Array, Fault]:
        differing, common = eqx.partition(last.states, self._differs)
        (x, inherited, score, promised), prior = last.selection.apply(
            (differing, last.inherited, last.score, last.promise), last.weights
        )
        axes = Outcome._make((self._axes, 0, 0, 0))
        moved, inherited, log_density, promise = jax.vmap(
            self._move, (None, 0, self._axes, 0), (axes, 0, 0, 0)
        )(n, self._lanes, eqx.combine(x, common), inherited)

        log_weights = lax.stop_gradient(log_density) + moved.log_weight
        if prior is not None:
            log_weights += jnp.log(prior * self.particles)
        if promise is not None:
            log_weights += promise - promised
        weights, cond_loglik = _normalise(log_weights)

        predicted = self._equal if prior is None else prior
        before = jnp.asarray(self.alpha, self.process.dtype) * score + moved.score
        after = before + tangent_only(log_density)
        cond_loglik += tangent_only(_log_mean(after, weights) - _log_mean(before, predicted))

        selection = self.update(self.process.updates.at_step(n), weights)
        swarm = Swarm(
            moved.value,
            inherited,
            weights,
            tangent_only(after),
            promise,
            selection,
            last.first_failure,
        )
        return swarm, cond_loglik, predicted, log_weights, moved.fault

    def _move(
        self, n: Array, lane: Array, x: State, inherited: Inherited
    ) -> tuple[Outcome, Inherited, Array, Array | None]:
        """One particle, with the log density of the datum and its look-ahead."""
        inherited = self.parameters.perturb(n, lane, inherited)
        p = self.parameters.natural(inherited)
        moved = self.process.advance(n, lane, x, p)
        log_density, fault = self.process.weigh(n, moved.value, p)
        fault, promise = moved.fault.or_later(fault), None
        if self.look_ahead is not None:
            # The last promises nothing, so that they all cancel and the estimate is unbiased.
            promise = lax.stop_gradient(self.look_ahead(n, moved.value, p))
            promise = jnp.where(n < len(self.process.data) - 1, promise, 0)
        log_density = jnp.where(fault.fatal, jnp.nan, log_density)
        return moved._replace(fault=fault), inherited, log_density, promise

    def _record(
        self, time: Array, swarm: Swarm, faults: Fault, failed: Array
    ) -> tuple[Array, Callable]:
        particle = pick((self.states(swarm), swarm.inherited, faults), jnp.argmax(failed))
        return ravel_pytree(lax.stop_gradient((time, particle)))

    @cached_property
    def _differs(self) -> Tree:
        inherits = bool(jax.tree.leaves(self.parameters.initial()))
        return jax.tree.map(lambda random: random or inherits, self.process.traced.random_states())

    @property
    def _axes(self) -> Tree:
        return jax.tree.map(lambda differs: 0 if differs else None, self._differs)

    @property
    def _lanes(self) -> Array:
        return jnp.arange(self.particles, dtype=jnp.int32)

    @property
    def _equal(self) -> Array:
        return jnp.full(self.particles, 1 / self.particles, self.process.dtype)


def _normalise(log_weights: Array) -> tuple[Array, Array]:
    """Weights that sum to one, and the log of their mean. Equal weights if there are none."""
    log_weights = lax.optimization_barrier(log_weights)  # or each use would compute them again
    top = maximum(log_weights)
    weights = jnp.exp(log_weights - jnp.where(top == -jnp.inf, 0, top))
    total = jnp.sum(weights)
    count = len(weights)
    return jnp.where(total > 0, weights / total, 1 / count), top + jnp.log(total / count)


def _log_mean(score: Array, weights: Array) -> Array:
    return jnp.log(jnp.sum(weights * jnp.exp(score)))
