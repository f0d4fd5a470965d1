"""One pass of a particle swarm through the data: the filter, IF2 and the gradient are all this.

The gradient is MOP-alpha (Tan, Hooker and Ionides 2024). Each particle carries a score: a log
weight whose value is zero and whose gradient is that of its ancestral line, discounted by alpha
at each observation. It costs nothing unless the pass is differentiated.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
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
from maunder.pomp._model.loop import over_observations
from maunder.pomp._model.process import Process
from maunder.pomp._model.traced import Outcome
from maunder.pomp._random.draw import tangent_only
from maunder.pomp._random.faults import Fault
from maunder.pomp._random.lanes import each_lane, maximum
from maunder.pomp._trees import pick
from maunder.pomp._types import Inherited, Params, State, Tree


class LookAhead(Protocol):
    """Weights that decide which particles go on, and are divided away again."""

    def guess(self, process: Process, n: Array, x: State, p: Params) -> Array:
        """At the log-likelihood of the data after observation `n`, from one particle's state."""

    def favour(self, process: Process, states: State, weights: Array) -> Array | None:
        """A further factor for each particle, which may depend on the whole weighted swarm."""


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
    """The swarm at one observation, before resampling, as a `save` function gets it.

    Attributes:
        states: Of the particles.
        predicted_weights: Given the data before this observation. They sum to one.
        weights: Given this observation too.
        parents: Each particle's index in the snapshot before.
    """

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


class Weighed(NamedTuple):
    """All that a sweep knows at one observation."""

    swarm: Swarm
    cond_loglik: Array
    moved: Outcome
    log_density: Array
    log_prior: Array  # each particle's weight before the datum, but for the look-ahead
    parents: Array
    by_block: Tree = None  # the terms and effective sizes, if blocks were weighed apart


class Terms(NamedTuple):
    """Of one observation, or stacked. `ess` is the effective sample size before resampling."""

    cond_loglik: Array
    ess: Array
    saved: Tree = None
    promised: Array | None = None  # how much of the terms so far the look-ahead has brought forward


@dataclass(frozen=True)
class Sweep:
    """A filter, made of its parts. The `process` brings the dynamics and the proposal."""

    process: Process
    parameters: SwarmParameters
    particles: int
    update: Update = field(default_factory=Systematic)
    look_ahead: LookAhead | None = None
    alpha: ArrayLike = 1.0
    save: Callable[["Sweep", Weighed], Tree] | None = None

    def run(self) -> tuple[Swarm, Terms]:
        return over_observations(self.step, self.start(), self.process.data)

    def start(self) -> Swarm:
        def start(lane: Array, inherited: Inherited) -> Outcome:
            return self.process.start(lane, self.parameters.natural(inherited))

        inherited, axes = self.parameters.initial(), Outcome._make((self._axes, 0, 0, 0, 0))
        x, score, _, faults, _ = jax.vmap(start, out_axes=axes)(self._lanes, inherited)
        promise = None if self.look_ahead is None else jnp.zeros_like(score)
        unchanged = self.update.unchanged(self.particles)
        swarm = Swarm(x, inherited, self._equal, score, promise, unchanged, jnp.zeros(()))

        def record() -> Array:
            return self._record(self.process.grid.t0, swarm, faults, faults.fatal)[0]

        none = jnp.full_like(jax.eval_shape(record), jnp.nan)
        return swarm._replace(first_failure=update_if(faults.fatal.any(), record, none))

    def step(self, last: Swarm, n: Array) -> tuple[Swarm, Terms]:
        """Take in observation `n`."""
        if self.process.grid.y is None:
            raise InputError("these data hold only times, and filtering needs observations")
        # Recomputing each interval in the backward pass keeps its steps out of memory.
        weighed = jax.checkpoint(self._weigh, prevent_cse=False)(last, n)
        swarm, cond_loglik = weighed[:2]

        def record() -> Array:
            failed = ~(weighed.log_density + weighed.log_prior < jnp.inf)
            return self._record(self.process.grid.times[n], swarm, weighed.moved.fault, failed)[0]

        intact = jnp.isnan(last.first_failure[0])
        first_failure = update_if(intact & jnp.isnan(cond_loglik), record, last.first_failure)
        cond_loglik += jnp.where(intact, 0, jnp.nan)
        ess = jnp.where(jnp.isfinite(cond_loglik), 1 / jnp.sum(swarm.weights**2), 0)
        promised = None
        if swarm.promise is not None:
            promised = -jax.nn.logsumexp(-swarm.promise, b=swarm.weights)
        saved = self.save and self.save(self, weighed)
        return swarm._replace(first_failure=first_failure), Terms(cond_loglik, ess, saved, promised)

    def snapshot(self, weighed: Weighed) -> Snapshot:
        log_weights = weighed.log_prior, weighed.log_prior + weighed.log_density
        predicted, weights = (normalise(lax.stop_gradient(x))[0] for x in log_weights)
        return Snapshot(self.states(weighed.swarm), predicted, weights, weighed.parents)

    def states(self, swarm: Swarm) -> State:
        """With a row for every particle."""
        return jax.vmap(lambda x: x, (self._axes,), axis_size=self.particles)(swarm.states)

    def failure(self, swarm: Swarm) -> Failure:
        faults = jax.vmap(lambda _: Fault.none(self.process.dtype))(self._lanes)
        unflatten = self._record(swarm.first_failure[0], swarm, faults, faults.fatal)[1]
        time, (x, inherited, fault) = unflatten(swarm.first_failure)
        return self.process.failure(time, fault, x, self.parameters.natural(inherited))

    def _weigh(self, last: Swarm, n: Array) -> Weighed:
        differing, common = eqx.partition(last.states, self._differs)
        (x, inherited, score, promised), prior = last.selection.apply(
            (differing, last.inherited, last.score, last.promise), last.weights
        )
        axes = Outcome._make((self._axes, 0, 0, 0, 0))
        moved, inherited, log_density, promise = each_lane(
            partial(self._move, n),
            ((0, self._axes, 0), (axes, 0, 0, 0)),
            self._lanes,
            eqx.combine(x, common),
            inherited,
        )

        log_prior = lax.stop_gradient(moved.log_weight) - (0 if promised is None else promised)
        if prior is not None:
            log_prior += jnp.log(prior * self.particles)
        log_weights = log_prior + lax.stop_gradient(log_density)
        weights, cond_loglik = normalise(log_weights if promise is None else log_weights + promise)

        if self.look_ahead is not None:
            states = self.states(last._replace(states=moved.value))
            if (favour := self.look_ahead.favour(self.process, states, weights)) is not None:
                favour = jnp.where(n < self.process.data.observations - 1, favour, 1)
                total = weights @ favour
                weights, promise = weights * favour / total, promise + jnp.log(favour)
                cond_loglik += jnp.log(total)

        before = jnp.asarray(self.alpha, self.process.dtype) * score
        after = before + moved.score + tangent_only(moved.log_weight + log_density)
        if self.process.proposal is None:
            before += moved.score  # whose mean is zero, so that it only cancels noise
        prior = self._equal if prior is None else prior
        cond_loglik += tangent_only(log_mean(after, weights) - log_mean(before, prior))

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
        return Weighed(swarm, cond_loglik, moved, log_density, log_prior, last.selection.ancestors)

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
            promise = lax.stop_gradient(self.look_ahead.guess(self.process, n, moved.value, p))
            promise = jnp.where(n < self.process.data.observations - 1, promise, 0)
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


def normalise(log_weights: Array) -> tuple[Array, Array]:
    """Weights that sum to one, and the log of their mean. Equal weights if there are none."""
    log_weights = lax.optimization_barrier(log_weights)  # or each use would compute them again
    top = maximum(log_weights)
    weights = jnp.exp(log_weights - jnp.where(top == -jnp.inf, 0, top))
    total = jnp.sum(weights)
    count = len(weights)
    return jnp.where(total > 0, weights / total, 1 / count), top + jnp.log(total / count)


def log_mean(score: Array, weights: Array) -> Array:
    return jnp.log(jnp.sum(weights * jnp.exp(score)))
