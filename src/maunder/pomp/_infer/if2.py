"""Maximum likelihood by iterated filtering (Ionides, Nguyen, Atchadé, Stoev and King 2015).

In a panel, one swarm of the shared parameters passes through the units in turn, and a unit's data
resample no other unit's own parameters. That is the marginalised panel iterated filter (Bretó,
Ionides and King 2020; Wheeler, Abkemeier and Ionides 2025).
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.compiling import is_traced
from maunder._jax.hashing import fold_in
from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import as_share
from maunder.pomp._filter.model_likelihood import ModelLikelihood
from maunder.pomp._filter.particle_filter import ParticleFilter
from maunder.pomp._filter.resampling import descend
from maunder.pomp._filter.sweep import Sweep
from maunder.pomp._infer.iterate import Fit, Search, Trace, iterate, void_if
from maunder.pomp._infer.random_walk import InitialValue, RandomWalk, as_sd, is_zero, read_size
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import constrain, free_names, supports
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._trees import as_names, first_rows, floats_as, named_leaves, pick, select
from maunder.pomp._types import Params, Position


class If2State(NamedTuple):
    start: Params
    params: Params
    swarm: Position  # each particle's free parameters, unconstrained
    passes: Array  # -1 for a pass with no random walk
    cond_loglik: Array
    ess: Array
    failure: Failure


class Pass(NamedTuple):
    """What one pass through the data leaves."""

    swarm: Position
    mean: Position
    cond_loglik: Array
    ess: Array
    failure: Failure


class If2(Search):
    """IF2: each pass filters with parameters that take a random walk, which shrinks as it goes.

    Args:
        model: The model.
        data: One series, or a `Panel`.
        particles: How many each filter has.
        rw_sd: The walk's standard deviation for one observation, on the unconstrained scale. One
            number serves every parameter. With a dict, those left out or given 0 are fixed, and an
            entry may be an `ivp`, or a function from the observations' times to their sizes.
        cooling: The fraction to which the walk shrinks in 50 passes.
        initial: Initial-value parameters, which move only at the start of a pass.
        fixed: Parameters that do not move. They may sit on a boundary. In a panel, `rho[Leeds]`
            names one unit's value.

    Examples:
        >>> search = pomp.If2(model, data, 1000, rw_sd=dict(a=0.02, sd=0.05))
    """

    likelihood: ModelLikelihood
    rw_sd: Any
    cooling: Any
    initial: tuple[str, ...] = eqx.field(static=True)
    rw_sd_by_time: dict[str, Any] | None

    def __init__(
        self,
        model: Model,
        data: Data | Panel,
        particles: int,
        *,
        rw_sd: ArrayLike | Mapping[str, Any],
        cooling: ArrayLike = 0.5,
        initial: str | Iterable[str] = (),
        fixed: str | Iterable[str] = (),
    ) -> None:
        self.likelihood = ParticleFilter(model, data, particles)
        self.cooling = as_share(cooling, "cooling")
        self.initial, self.fixed, self.rw_sd_by_time = as_names(initial), as_names(fixed), None
        if callable(rw_sd) or isinstance(rw_sd, InitialValue):
            raise InputError("an rw_sd that varies with time goes in a dict, by parameter")
        if not isinstance(rw_sd, Mapping):
            self.rw_sd = as_sd(rw_sd)
            if is_zero(self.rw_sd):
                raise InputError("rw_sd is zero, so there is nothing to estimate")
            return
        named = named_leaves(dict(rw_sd), lambda leaf: isinstance(leaf, list))
        sizes = {name: read_size(name, sd, self.likelihood.series) for name, sd in named.items()}
        self.rw_sd = {name: size for name, (size, _) in sizes.items()}
        self.rw_sd_by_time = {name: by for name, (_, by) in sizes.items() if by is not None} or None
        self.fixed += tuple(name for name, parts in sizes.items() if any(map(is_zero, parts)))

    @property
    def model(self) -> Model:
        return self.likelihood.model

    def free(self, p: Params) -> tuple[str, ...]:
        given = self._by_leaf(self.rw_sd, p)
        left_out = (name for name in named_leaves(p) if name not in given)
        return free_names(p, [*self.fixed_whole, *left_out])

    def checked_start(self, p: Params) -> Params:
        p = super().checked_start(p)
        select(self.initial, named_leaves(p), "initial")
        return p

    @in_model_precision
    def init(self, key: Array, p: Params) -> If2State:
        p = self.checked_start(p)
        series = jnp.zeros(self.likelihood.series.grid.step_count.shape, self.model.dtype)
        failure = self.likelihood.no_failure(p)
        return If2State(p, p, self._swarm_at(p), jnp.int32(0), series, series, failure)

    def standing_at(self, state: If2State, p: Params) -> If2State:
        return state._replace(swarm=self._swarm_at(p), passes=jnp.int32(-1))

    @in_model_precision
    def update(self, key: Array, state: If2State) -> tuple[If2State, Trace]:
        state = floats_as(state, self.model.dtype)
        p, panel = state.start, self.likelihood.panel
        sd = self._sizes(p, pick(state.swarm, 0))
        factors = self._by_leaf(self.rw_sd_by_time or {}, p)
        factors = {name: jnp.asarray(by, self.model.dtype) for name, by in factors.items()}
        if panel is None:
            done = self._pass(key, state, self.likelihood.data, sd, factors)
        else:
            done = self._through_units(key, state, panel, sd, factors)
        failure = state.failure.or_later(done.failure)
        params = constrain(supports(self.model, p), p, void_if(failure, done.mean))
        state = If2State(
            p, params, done.swarm, state.passes + 1, done.cond_loglik, done.ess, failure
        )
        return state, Trace(params, done.cond_loglik.sum())

    def result(self, state: If2State, trace: Trace) -> Fit:
        data = self.likelihood.data
        length = max(data.lengths) if isinstance(data, Panel) else len(data)
        terms, ess = first_rows((state.cond_loglik, state.ess), length, state.ess.ndim - 1)
        return replace(super().result(state, trace), cond_loglik=terms, ess=ess)

    def require_whole_parameters(self) -> None:
        """For a search that other methods are to finish."""
        for sd in jax.tree.leaves(self.rw_sd):
            if not is_traced(sd) and np.any(sd) and not np.all(sd):
                raise InputError("gradient steps cannot fix part of an array; split that parameter")

    def _pass(self, key: Array, state: If2State, data: Data, sd: Any, factors: Any) -> Pass:
        process_key, walk_key = key, fold_in(key, 1)
        p, initial = state.start, select(self.initial, named_leaves(state.start), "initial")
        support, scale = supports(self.model, p), self._cooled(state.passes, data)
        walk = RandomWalk(walk_key, support, p, state.swarm, sd, factors, scale, initial)
        sweep = Sweep(Process(process_key, self.model, p, data), walk, self.likelihood.particles)
        end, run = sweep.run()
        swarm = walk.position(end.inherited)
        mean = {name: weighted_mean(z, end.weights) for name, z in swarm.items()}
        swarm = descend(swarm, end.selection.ancestors)
        return Pass(swarm, mean, run.cond_loglik, run.ess, sweep.failure(end))

    def _through_units(
        self, key: Array, state: If2State, panel: Panel, sd: Any, factors: Any
    ) -> Pass:
        specific = panel.own(state.start)
        own = {name: z.swapaxes(0, 1) for name, z in state.swarm.items() if name in specific}
        shared = {name: z for name, z in state.swarm.items() if name not in specific}

        def visit(shared: Position, unit: tuple) -> tuple[Position, Pass]:
            index, key, own, data, factors = unit
            seen = state._replace(start=panel.seen_by(index, state.start), swarm=shared | own)
            sizes = sd | {name: sd[name][index] for name in own}
            done = self._pass(key, seen, data, sizes, factors)
            return {name: done.swarm[name] for name in shared}, done._replace(
                swarm={name: done.swarm[name] for name in own},
                ess=jnp.where(jnp.arange(len(data)) < data.observations, done.ess, jnp.nan),
                failure=panel.blamed(index, done.failure),
            )

        units = jnp.arange(len(panel)), jax.random.split(key, len(panel))
        shared, done = lax.scan(visit, shared, (*units, own, panel.series, factors))
        # The swarm leans towards whichever units it saw last. Over a whole pass that cancels.
        lengths = jnp.broadcast_to(panel.series.observations, len(panel)).astype(self.model.dtype)
        mean = {name: weighted_mean(done.mean[name], lengths / lengths.sum()) for name in shared}
        return done._replace(
            swarm=shared | {name: z.swapaxes(0, 1) for name, z in done.swarm.items()},
            mean=done.mean | mean,
            failure=panel.first_failure(done.failure, state.start),
        )

    def _cooled(self, passes: Array, data: Data) -> Array:
        """The share of `rw_sd` at each observation."""
        progress = jnp.arange(1, len(data) + 1) / jnp.asarray(data.observations, float)
        scale = self.cooling ** ((passes + progress) / 50)
        return jnp.where(passes < 0, 0, scale).astype(self.model.dtype)

    def _swarm_at(self, p: Params) -> Position:
        return jax.tree.map(
            lambda z: jnp.broadcast_to(z, (self.likelihood.particles, *z.shape)), self.position(p)
        )

    def _sizes(self, p: Params, position: Position) -> dict[str, Array]:
        """Each element's `rw_sd`."""
        given, held, sizes = self._by_leaf(self.rw_sd, p), self.fixed_units(position), {}
        own, leaves = self.own(p), named_leaves(p)
        for name, z in position.items():
            sd = jnp.asarray(given[name], self.model.dtype)
            # A block's copies of a shared parameter have an axis of units, as a specific one has.
            by_unit = name in own or z.ndim > leaves[name].ndim
            if sd.shape not in ((), z.shape, z.shape[1:] if by_unit else ()):
                raise InputError(f"rw_sd of {name} must be a number or have shape {z.shape}")
            sizes[name] = jnp.where(held.get(name, False), 0, jnp.broadcast_to(sd, z.shape))
        return sizes

    @staticmethod
    def _by_leaf(setting: Any, p: Params) -> dict[str, Any]:
        if not isinstance(setting, Mapping):
            return dict.fromkeys(named_leaves(p), setting)
        named = select(setting, named_leaves(p), "rw_sd")
        return {leaf: setting[name] for leaf, name in named.items()}


def if2(
    key: Array,
    model: Model,
    p: Params,
    data: Data | Panel,
    particles: int,
    iterations: int,
    *,
    rw_sd: ArrayLike | Mapping[str, Any],
    cooling: ArrayLike = 0.5,
    initial: str | Iterable[str] = (),
    fixed: str | Iterable[str] = (),
) -> Fit:
    """One search by `If2`. `run` makes many.

    Args:
        key: A JAX random key.
        model: The model.
        p: Where it starts.
        data: One series, or a `Panel`.
        particles: How many each filter has.
        iterations: Passes through the data.
        rw_sd: The size of the parameters' random walk, as for `If2`.
        cooling: The fraction to which the walk shrinks in 50 passes.
        initial: Initial-value parameters, as for `If2`.
        fixed: Parameters that do not move.

    Returns:
        The `params` where it ended, and its `trace`.

    Examples:
        >>> fit = pomp.if2(key, model, p, data, 1000, iterations=50, rw_sd=0.02)
    """
    method = If2(model, data, particles, rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
    return iterate(key, method, p, iterations)


def weighted_mean(z: Array, weights: Array) -> Array:
    # Centred, so that rounding in the sum of the weights cannot shift a large value.
    return z[0] + jnp.tensordot(weights, z - z[0], 1, precision="highest")
