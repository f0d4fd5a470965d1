"""Maximum likelihood by iterated filtering (Ionides, Nguyen, Atchadé, Stoev and King 2015)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from maunder._jax.compiling import is_traced
from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import as_share
from maunder.pomp._filter.particle_filter import ParticleFilter
from maunder.pomp._filter.resampling import descend
from maunder.pomp._filter.sweep import Sweep
from maunder.pomp._infer.iterate import Fit, Search, Trace, iterate
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.parameters import constrain, free_names, supports, unconstrain
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._random.stream import Stream, StreamSource
from maunder.pomp._trees import as_names, floats_as, named_leaves, pick, select
from maunder.pomp._types import Inherited, Params, Position


class If2State(NamedTuple):
    start: Params
    params: Params
    swarm: Position  # each particle's free parameters, unconstrained
    passes: Array  # -1 for a pass with no random walk
    cond_loglik: Array
    ess: Array
    failure: Failure


class If2(Search):
    """IF2: each pass filters with parameters that take a random walk, which shrinks as it goes.

    Args:
        rw_sd: The walk's standard deviation for one observation, on the unconstrained scale. One
            number serves every parameter. With a dict, those left out or given 0 are fixed.
        cooling: The fraction to which the walk shrinks in 50 passes.
        initial: Initial-value parameters, which move only at the start of a pass.
        fixed: Parameters that do not move. They may sit on a boundary.
    """

    likelihood: ParticleFilter
    rw_sd: Any
    cooling: Any
    initial: tuple[str, ...] = eqx.field(static=True)

    def __init__(
        self,
        model: Model,
        data: Data,
        particles: int,
        *,
        rw_sd: ArrayLike | Mapping[str, Any],
        cooling: ArrayLike = 0.5,
        initial: str | Iterable[str] = (),
        fixed: str | Iterable[str] = (),
    ) -> None:
        self.likelihood = ParticleFilter(model, data, particles)
        self.cooling = as_share(cooling, "cooling")
        self.initial, self.fixed = as_names(initial), as_names(fixed)
        if not isinstance(rw_sd, Mapping):
            self.rw_sd = _as_sd(rw_sd)
            if _is_zero(self.rw_sd):
                raise InputError("rw_sd is zero, so there is nothing to estimate")
            return
        named = named_leaves(dict(rw_sd), lambda leaf: isinstance(leaf, list))
        self.rw_sd = {name: _as_sd(sd) for name, sd in named.items()}
        self.fixed += tuple(name for name, sd in self.rw_sd.items() if _is_zero(sd))

    def free(self, p: Params) -> tuple[str, ...]:
        given = self._sd(p)
        return free_names(
            p, [*self.fixed, *(name for name in named_leaves(p) if name not in given)]
        )

    @in_model_precision
    def init(self, key: Array, p: Params) -> If2State:
        p = self.checked_start(p)
        passes, series = (
            jnp.zeros((), jnp.int32),
            jnp.zeros(len(self.likelihood.data), self.model.dtype),
        )
        failure = self.likelihood.no_failure(p)
        return If2State(p, p, self._swarm_at(p), passes, series, series, failure)

    def standing_at(self, state: If2State, p: Params) -> If2State:
        return state._replace(swarm=self._swarm_at(p), passes=jnp.int32(-1))

    @in_model_precision
    def update(self, key: Array, state: If2State) -> tuple[If2State, Trace]:
        state = floats_as(state, self.model.dtype)
        (process_key, walk_key), given = jax.random.split(key), self.likelihood
        walk = _RandomWalk(walk_key, self, state)
        sweep = Sweep(
            Process(process_key, given.model, state.start, given.data), walk, given.particles
        )
        end, run = sweep.run()
        swarm, failure = walk.position(end.inherited), state.failure.or_later(sweep.failure(end))
        # Centred, so that rounding in the sum of the weights cannot shift a large value.
        mean = {
            name: z[0] + jnp.tensordot(end.weights, z - z[0], 1, precision="highest")
            for name, z in swarm.items()
        }
        mean = jax.tree.map(lambda z: jnp.where(failure.happened, jnp.nan, z), mean)
        params = constrain(supports(self.model, state.start), state.start, mean)
        swarm = descend(swarm, end.selection.ancestors)
        state = If2State(
            state.start, params, swarm, state.passes + 1, run.cond_loglik, run.ess, failure
        )
        return state, Trace(params, run.cond_loglik.sum())

    def result(self, state: If2State, trace: Trace) -> Fit:
        return replace(super().result(state, trace), cond_loglik=state.cond_loglik, ess=state.ess)

    def require_whole_parameters(self) -> None:
        """For a search that other methods are to finish."""
        for sd in jax.tree.leaves(self.rw_sd):
            if not is_traced(sd) and np.any(sd) and not np.all(sd):
                raise InputError("gradient steps cannot fix part of an array; split that parameter")

    def _swarm_at(self, p: Params) -> dict[str, Array]:
        position = unconstrain(supports(self.model, p), p, self.free(p))
        return jax.tree.map(
            lambda z: jnp.broadcast_to(z, (self.likelihood.particles, *z.shape)), position
        )

    def _sd(self, p: Params) -> dict[str, Any]:
        if not isinstance(self.rw_sd, Mapping):
            return dict.fromkeys(named_leaves(p), self.rw_sd)
        named = select(self.rw_sd, named_leaves(p), "rw_sd")
        return {leaf: self.rw_sd[name] for leaf, name in named.items()}


def if2(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    iterations: int,
    *,
    rw_sd: ArrayLike | Mapping[str, Any],
    cooling: ArrayLike = 0.5,
    initial: str | Iterable[str] = (),
    fixed: str | Iterable[str] = (),
) -> Fit:
    """One IF2 search from `p`; see `If2` for the settings, and `run` for many searches."""
    method = If2(model, data, particles, rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
    return iterate(key, method, p, iterations)


class _RandomWalk:
    """The parameters of a pass's particles.

    Initial-value parameters stay in a table, and a particle inherits only its row's number.
    """

    def __init__(self, key: Array, method: If2, state: If2State) -> None:
        self._p = state.start
        self._dtype = method.model.dtype
        self._support = supports(method.model, self._p)
        self._sd = method._sd(self._p)
        (self._stream,) = Stream.several(key, 1)
        progress = jnp.arange(1, len(method.likelihood.data) + 1) / len(method.likelihood.data)
        scale = method.cooling ** ((state.passes + progress) / 50)
        scale = jnp.where(state.passes < 0, 0, scale).astype(self._dtype)
        # The first perturbation comes before the initial state is drawn, so it is made here.
        self._scale = scale.at[0].set(0)
        self._lanes = jnp.arange(method.likelihood.particles, dtype=jnp.int32)
        first = jax.vmap(self._jitter, (None, None, 0, 0))(0, scale[0], self._lanes, state.swarm)
        initial = select(method.initial, named_leaves(self._p), "initial")
        self._table = {name: z for name, z in first.items() if name in initial}
        self._walking = {name: z for name, z in first.items() if name not in initial}

    def initial(self) -> Inherited:
        return self._walking, self._lanes

    def perturb(self, n: Array, lane: Array, inherited: Inherited) -> Inherited:
        walking, row = inherited
        return self._jitter(n, self._scale[n], lane, walking), row

    def position(self, inherited: Inherited) -> dict[str, Array]:
        walking, row = inherited
        return walking | pick(self._table, row)

    def natural(self, inherited: Inherited) -> Params:
        return constrain(self._support, self._p, self.position(inherited))

    def _jitter(self, n: Any, scale: Array, lane: Array, position: Position) -> Any:
        source = StreamSource(self._stream.at_step(n).for_particle(lane))
        moved = {}
        for name, z in position.items():
            sd = jnp.asarray(self._sd[name], self._dtype)
            if sd.shape not in ((), z.shape):
                raise InputError(f"rw_sd of {name} must be a number or have shape {z.shape}")
            moved[name] = z + scale * sd * source.take(z.shape).normal(self._dtype)
        return moved


def _as_sd(sd: Any) -> Any:
    if is_traced(sd):
        return sd
    if not np.all((np.asarray(sd) >= 0) & np.isfinite(np.asarray(sd))):
        raise InputError(f"rw_sd must be zero or positive, not {sd}")
    return np.asarray(sd, float)


def _is_zero(sd: Any) -> bool:
    return not is_traced(sd) and not np.asarray(sd).any()
