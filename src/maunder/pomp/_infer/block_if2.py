"""The iterated block particle filter (Ning and Ionides 2023; Ionides, Ning and Wheeler 2024)."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.compiling import is_tracing, jit
from maunder.errors import InputError
from maunder.pomp._filter.block import BlockFilter, Blocks
from maunder.pomp._filter.bootstrap import as_share
from maunder.pomp._filter.sweep import Swarm, Terms
from maunder.pomp._infer.if2 import If2, If2State, Pass
from maunder.pomp._infer.iterate import Fit, iterate
from maunder.pomp._infer.random_walk import RandomWalk
from maunder.pomp._model import preflight
from maunder.pomp._model.data import Data
from maunder.pomp._model.loop import over_observations
from maunder.pomp._model.model import Model
from maunder.pomp._model.parameters import constrain, supports
from maunder.pomp._trees import as_names, covers, named_leaves, pick, replaced, select, with_leaves
from maunder.pomp._types import Inherited, Params, Position, State, Tree

_TRIAL_LENGTH = 5  # observations: too few for rounding to grow, even in a chaotic model


class BlockIf2(If2):
    """IF2 through a `BlockFilter`. Each block has its own copy of the shared parameters.

    So here every free parameter reaches the model with a first axis of units, and each unit must
    use its own element, as elementwise arithmetic does. A model that the axis changes is refused.

    Args:
        model: The model.
        data: Observations by [time, unit].
        particles: How many each filter has.
        blocks: Lists of units' indices, with each unit in one. By default each is its own block.
        rw_sd: The size of the parameters' random walk, as for `If2`.
        specific: The parameters that already have that axis, and differ between units.
        pull: The share of the way to the mean of all that a block's copies go at each observation.
        cooling: The fraction to which the walk shrinks in 50 passes.
        initial: Initial-value parameters, as for `If2`.
        fixed: Parameters that do not move.
    """

    likelihood: BlockFilter
    pull: Any
    specific: tuple[str, ...] = eqx.field(static=True)

    def __init__(
        self,
        model: Model,
        data: Data,
        particles: int,
        blocks: Blocks = None,
        *,
        rw_sd: ArrayLike | Mapping[str, Any],
        specific: str | Iterable[str] = (),
        pull: ArrayLike = 0.1,
        cooling: ArrayLike = 0.5,
        initial: str | Iterable[str] = (),
        fixed: str | Iterable[str] = (),
    ) -> None:
        walk: dict[str, Any] = dict(rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
        super().__init__(model, data, particles, **walk)
        self.likelihood = BlockFilter(model, data, particles, blocks)
        self.specific, self.pull = as_names(specific), as_share(pull, "pull")

    def own(self, p: Params) -> dict[str, Any]:
        leaves = named_leaves(p)
        return {name: leaves[name] for name in select(self.specific, leaves, "specific")}

    def unit_index(self, name: str, unit: str) -> int:
        known = list(map(str, range(len(self.likelihood.block_of))))
        if unit not in known or not any(covers(own, name) for own in self.specific):
            raise InputError(f"{name}[{unit}] must name a specific parameter, and a unit's index")
        return int(unit)

    def checked_start(self, p: Params) -> Params:
        p, units = super().checked_start(p), self.likelihood.block_of.shape
        for name, value in self.own(p).items():
            if value.shape[:1] != units:
                raise InputError(
                    f"parameter {name} is specific, so it needs a first axis of {units[0]} units, "
                    f"but has shape {value.shape}"
                )
        copied, data = jax.eval_shape(self._copied, p), self.likelihood.data.reusable()
        advice = f"the model must take {', '.join(self._shared(p))} with a first axis of units too"
        try:
            states = preflight.state_shapes(self.model, copied, data)
        except (TypeError, ValueError) as error:
            raise InputError(f"{advice}, but then: {error}") from error
        if states != preflight.state_shapes(self.model, p, data):
            raise InputError(f"{advice}, but then its states change their shape")
        if not is_tracing() and not _agree(*jax.device_get(_trial_paths(self.reusable(p), p))):
            raise InputError(
                f"{advice}, but then it computes something else; look for a sum or an index that "
                "reaches that axis, or for one draw that all units share"
            )
        return p

    def _pass(self, key: Array, state: If2State, data: Data, sd: Any, factors: Any) -> Pass:
        (process_key, walk_key), filter = jax.random.split(key), self.likelihood
        p, shared = self._copied(state.start), self._shared(state.start)
        first = jnp.arange(len(data)) == 0
        factors = factors | {
            name: first * (factors[name][: len(data)] if name in factors else 1)
            for name in select(self.initial, named_leaves(p), "initial")
        }
        support, scale = supports(self.model, p), self._cooled(state.passes, data)
        walk = RandomWalk(walk_key, support, p, state.swarm, sd, factors, scale, ())
        leaders = jnp.argmax(filter.block_of == filter.block_of[:, None], axis=1)
        sweep = filter.sweep(filter.process(process_key, p), _BlockWalk(walk, shared, leaders))

        def step(last: Swarm, n: Array) -> tuple[Swarm, Terms]:
            swarm, terms = sweep.step(last, n)
            pulled = {name: self._pulled(swarm.inherited[name]) for name in shared}
            return swarm._replace(inherited=swarm.inherited | pulled), terms

        end, run = over_observations(step, sweep.start(), data)
        mean = {name: z[0] + (z - z[0]).mean(axis=0) for name, z in end.inherited.items()}
        mean |= {name: mean[name].mean(axis=0) for name in shared}
        failure = sweep.failure(end)
        one_copy = {name: named_leaves(failure.params)[name][0] for name in shared}
        failure = replaced(failure, params=with_leaves(failure.params, one_copy))
        return Pass(end.inherited, mean, run.cond_loglik, run.saved[1].min(axis=1), failure)

    def _pulled(self, copies: Array) -> Array:
        by_unit = copies.mean(axis=0)
        return copies + jnp.asarray(self.pull, copies.dtype) * (by_unit.mean(axis=0) - by_unit)

    def _swarm_at(self, p: Params) -> Position:
        return super()._swarm_at(self._copied(p))

    def _shared(self, p: Params) -> list[str]:
        return [name for name in self.free(p) if name not in self.own(p)]

    def _copied(self, p: Params) -> Params:
        leaves, units = named_leaves(p), len(self.likelihood.block_of)
        copies = {name: jnp.repeat(leaves[name][None], units, axis=0) for name in self._shared(p)}
        return with_leaves(p, copies)


def block_if2(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    iterations: int,
    blocks: Blocks = None,
    **settings: Any,
) -> Fit:
    """One search by the iterated block filter.

    Args:
        key: A JAX random key.
        model: The model.
        p: Where it starts.
        data: Observations by [time, unit].
        particles: How many each filter has.
        iterations: Passes through the data.
        blocks: Lists of units' indices, with each unit in one. By default each is its own block.
        **settings: Those of `BlockIf2`, of which `rw_sd` is needed.

    Returns:
        The `params` where it ended, and its `trace`.
    """
    return iterate(key, BlockIf2(model, data, particles, blocks, **settings), p, iterations)


@jit
def _trial_paths(search: BlockIf2, p: Params) -> tuple[Tree, Tree]:
    """The first states and densities on the same random numbers, without the copies and with."""
    # A sum over the copies of zero would go unnoticed.
    position = {name: jnp.where(z == 0, 0.1, z) for name, z in search.position(p).items()}
    p, filter = constrain(supports(search.model, p), p, position), search.likelihood
    lanes = jnp.arange(1, dtype=jnp.int32)
    first = jnp.minimum(jnp.arange(_TRIAL_LENGTH, dtype=jnp.int32), filter.data.observations - 1)

    def path(p: Params) -> Tree:
        process = filter.process(jax.random.key(0), p)

        def interval(lane: Array, x: State, n: Array) -> tuple[State, Tree]:
            x = process.advance(n, lane, x, p).value
            return x, (x, process.weigh(n, x, p)[0])

        start = jax.vmap(process.start, (0, None))(lanes, p).value
        return lax.scan(lambda x, n: jax.vmap(interval, (0, 0, None))(lanes, x, n), start, first)[1]

    return path(p), path(search._copied(p))


def _agree(ours: Tree, theirs: Tree) -> bool:
    """Beyond rounding, which in single precision may change a few counts."""

    def close(a: np.ndarray, b: np.ndarray) -> bool:
        finite, tolerance = np.isfinite(a), np.finfo(np.result_type(a, np.float32)).eps ** (1 / 3)
        a, b = a[finite].astype(float), b[finite].astype(float)
        return abs(a - b).sum() <= tolerance * abs(a).sum()

    return all(jax.tree.leaves(jax.tree.map(close, ours, theirs)))


class _BlockWalk(NamedTuple):
    """A random walk in which a block's units all have its first unit's copy of what is shared."""

    walk: RandomWalk
    shared: list[str]
    leaders: Array

    def initial(self) -> Inherited:
        return jax.vmap(self._tied)(self.walk.initial()[0])

    def perturb(self, n: Array, lane: Array, inherited: Inherited) -> Inherited:
        return self._tied(self.walk.perturb(n, lane, (inherited, lane))[0])

    def natural(self, inherited: Inherited) -> Params:
        return self.walk.natural((inherited, 0))

    def _tied(self, position: Position) -> Position:
        return position | pick({name: position[name] for name in self.shared}, self.leaders)
