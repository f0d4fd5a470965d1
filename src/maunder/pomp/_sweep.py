"""One pass of a particle swarm through the data: the filter, IF2 and the gradient are all this.

The gradient is MOP-alpha (Tan, Hooker and Ionides 2024). Each particle carries a score: a log
weight whose value is zero and whose gradient is that of its ancestral line, discounted by alpha
at each observation. It costs nothing unless the pass is differentiated.
"""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

from maunder._jax.platforms import update_if
from maunder.errors import InputError
from maunder.pomp._check import Outcome
from maunder.pomp._draw import tangent_only
from maunder.pomp._failure import Failure
from maunder.pomp._faults import Fault
from maunder.pomp._lanes import maximum
from maunder.pomp._process import Process
from maunder.pomp._resampling import descend, systematic
from maunder.pomp._stream import Stream
from maunder.pomp._trees import pick

MAX_COUNT = 10**7  # of particles, paths, replicates or iterations


class Snapshot(NamedTuple):
    """The swarm at one observation, before resampling. Weights sum to one."""

    states: Any
    predicted_weights: Array  # given the data before this observation
    weights: Array  # given this observation too
    parents: Array  # each particle's index in the snapshot before


class SwarmParameters(Protocol):
    """How particles get their parameters: `own` is what each inherits along with its state."""

    def initial(self) -> Any: ...

    def perturb(self, n: Array, lane: Array, own: Any) -> Any: ...

    def natural(self, own: Any) -> Any: ...


class Shared(NamedTuple):
    """All particles have the same parameters."""

    p: Any

    def initial(self) -> Any:
        return ()

    def perturb(self, n: Array, lane: Array, own: Any) -> Any:
        return own

    def natural(self, own: Any) -> Any:
        return self.p


class Swarm(NamedTuple):
    states: Any  # those that are the same in every particle are held once
    own: Any
    weights: Array
    score: Array
    ancestors: Array  # drawn at one observation, and applied on the way to the next
    resampled: Array


class Sweep(NamedTuple):
    states: Any
    swarm: Swarm
    cond_loglik: Array
    ess: Array
    saved: Any
    failure: Failure


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= MAX_COUNT:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_COUNT:,}, not {value}")
    return int(value)


def sweep(
    key: Array,
    process: Process,
    parameters: SwarmParameters,
    particles: int,
    *,
    alpha: ArrayLike = 1.0,
    resample_below: Array | None = None,
    save: Callable[[Snapshot], Any] | None = None,
) -> Sweep:
    if process.grid.y is None:
        raise InputError("these data hold only times, and filtering needs observations")
    dtype = process.dtype
    lanes = jnp.arange(particles, dtype=jnp.int32)
    equal = jnp.full(particles, 1 / particles, dtype)
    (resampling,) = Stream.several(key, 1)
    own = parameters.initial()
    has_own = bool(jax.tree.leaves(own))
    differs = jax.tree.map(lambda random: random or has_own, process.traced.random_states())
    axes = jax.tree.map(lambda flag: 0 if flag else None, differs)

    def in_full(x: Any) -> Any:
        return jax.vmap(lambda x: x, (axes,), axis_size=particles)(x)

    def start(lane: Array, own: Any) -> Outcome:
        return process.start(lane, parameters.natural(own))

    x, first_score, faults = jax.vmap(start, out_axes=Outcome._make((axes, 0, 0)))(lanes, own)
    began: Fault = pick(faults, jnp.argmax(faults.fatal))

    def move(n: Array, lane: Array, x: Any, own: Any) -> tuple[Any, Any, Array, Array, Fault]:
        own = parameters.perturb(n, lane, own)
        p = parameters.natural(own)
        x, score, moved = process.advance(n, lane, x, p)
        log_density, weighed = process.weigh(n, x, p)
        fault = began.or_later(moved).or_later(weighed)
        return x, own, score, jnp.where(fault.fatal, jnp.nan, log_density), fault

    # Recomputing each interval in the backward pass keeps its steps out of memory.
    @jax.checkpoint
    def assimilate(swarm: Swarm, n: Array) -> tuple[Swarm, Array, Array, Array, Fault]:
        x, common = eqx.partition(swarm.states, differs)
        x, own, score = descend((x, swarm.own, swarm.score), swarm.ancestors)
        move_all = jax.vmap(move, (None, 0, axes, 0), (axes, 0, 0, 0, 0))
        x, own, step_score, log_density, faults = move_all(n, lanes, eqx.combine(x, common), own)

        prior, log_weights = equal, lax.stop_gradient(log_density)
        if resample_below is not None:
            prior = jnp.where(swarm.resampled, equal, swarm.weights)
            log_weights += jnp.log(prior * particles)
        weights, cond_loglik = _normalise(log_weights)

        before = jnp.asarray(alpha, dtype) * score + step_score
        after = before + tangent_only(log_density)
        cond_loglik += tangent_only(_log_mean(after, weights) - _log_mean(before, prior))

        u = resampling.at_step(n).uniform(dtype)
        ancestors = systematic(weights, u, particles)
        resampled = jnp.ones((), bool)
        if resample_below is not None:
            resampled = 1 / jnp.sum(weights**2) < resample_below * particles
            ancestors = jnp.where(resampled, ancestors, lanes)
        swarm = Swarm(x, own, weights, tangent_only(after), ancestors, resampled)
        return swarm, cond_loglik, prior, log_weights, faults

    first = Swarm(x, own, equal, first_score, lanes, jnp.ones((), bool))
    # One flat vector, because each further array in the carry costs time at every step.
    nobody, unflatten = ravel_pytree(
        (jnp.full((), jnp.nan, dtype), pick((in_full(x), own, faults), 0))
    )

    def observation(carry: tuple[Swarm, Array], n: Array) -> tuple[Any, Any]:
        previous, witness = carry
        swarm, cond_loglik, prior, log_weights, faults = assimilate(previous, n)

        def culprit() -> Array:
            found = pick(
                (in_full(swarm.states), swarm.own, faults), jnp.argmin(log_weights < jnp.inf)
            )
            return ravel_pytree(lax.stop_gradient((process.grid.times[n], found)))[0]

        fails_first = jnp.isnan(cond_loglik) & jnp.isnan(witness[0])
        witness = update_if(fails_first, culprit, witness)
        ess = jnp.where(jnp.isfinite(cond_loglik), 1 / jnp.sum(swarm.weights**2), 0)
        saved = save and save(
            Snapshot(in_full(swarm.states), prior, swarm.weights, previous.ancestors)
        )
        return (swarm, witness), (cond_loglik, ess, saved)

    (swarm, witness), (cond_loglik, ess, saved) = lax.scan(
        observation, (first, lax.stop_gradient(nobody)), jnp.arange(len(process.data))
    )
    time, (state, own, fault) = unflatten(witness)
    failure = process.failure(time, fault, state, parameters.natural(own))
    return Sweep(in_full(swarm.states), swarm, cond_loglik, ess, saved, failure)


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
