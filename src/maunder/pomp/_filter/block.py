"""The block particle filter (Rebeschini and van Handel 2015).

The whole system moves as one, but each block of units is weighed and resampled apart. So its error
for each unit does not grow with their number, at the price of a bias where blocks are coupled.
"""

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import FilterResult, as_share
from maunder.pomp._filter.coupled import Analysis, CoupledFilter
from maunder.pomp._filter.resampling import systematic
from maunder.pomp._filter.states import Summaries
from maunder.pomp._filter.sweep import Swarm, log_mean, normalise
from maunder.pomp._model import observe, preflight
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Model
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._random.draw import Draw, tangent_only
from maunder.pomp._random.stream import Stream, StreamSource
from maunder.pomp._trees import named_leaves
from maunder.pomp._types import Datum, Law, Params

type Blocks = Iterable[Iterable[int]] | None


class BlockFilter(CoupledFilter):
    """The block filter as a likelihood, whose replicates are averaged within each block.

    Every state and the datum have a first axis of units, and `observe` returns a distribution with
    that batch axis.

    Args:
        model: The model.
        data: Observations by [time, unit].
        particles: How many each filter has.
        blocks: Lists of units' indices, with each unit in one. By default each is its own block.
    """

    block_of: Any  # by unit
    count: int = eqx.field(static=True)

    def __init__(self, model: Model, data: Data, particles: int, blocks: Blocks = None) -> None:
        super().__init__(model, data, particles)
        shapes = {leaf.shape[1:2] for leaf in jax.tree.leaves(data.y)}
        if len(shapes) != 1 or () in shapes:
            raise InputError("a block filter needs observations by [time, unit]")
        self.block_of = _block_of_each(blocks, shapes.pop()[0])
        self.count = int(self.block_of.max()) + 1

    @property
    def block_count(self) -> int:
        return self.count

    def checked(self, p: Params, free: tuple[str, ...] = ()) -> Params:
        p = super().checked(p, free)
        states = preflight.state_shapes(self.model, p, self.data.reusable())
        for name, state in named_leaves(states).items():
            if state.shape[:1] != self.block_of.shape:
                raise InputError(
                    f"in a block filter, state {name or 'x'} needs a first axis of "
                    f"{len(self.block_of)} units, but has shape {state.shape}"
                )
        return p

    def settings(self) -> dict[str, Any]:
        return super().settings() | dict(blocks=self.block_of)

    def evidence(self, draw: Draw, law: Law, y: Datum) -> Array:
        def by_unit(log_densities: Array) -> Array:
            if log_densities.shape[:1] != self.block_of.shape:
                raise InputError("a block filter needs a density for each unit, not a joint one")
            return log_densities.reshape(len(self.block_of), -1).sum(axis=1)

        return observe.log_density(law, y, draw.watch, total=by_unit).astype(self.model.dtype)

    def analyse(self, stream: Stream, y: Datum, swarm: Swarm, evidence: Array) -> Analysis:
        def block(log_density: Array, before: Array, u: Array) -> tuple[Array, ...]:
            weights, term = normalise(lax.stop_gradient(log_density))
            slope = observe.differentiable_where(jnp.isfinite(log_density), log_density)
            after = before + tangent_only(slope)
            term += tangent_only(log_mean(after, weights) - log_mean(before, swarm.weights))
            ancestors = systematic(weights, u, self.particles)
            ess = jnp.where(jnp.isfinite(term), 1 / jnp.sum(weights**2), 0)
            return ancestors, tangent_only(after)[ancestors], term, ess

        log_densities = jax.ops.segment_sum(evidence.T, self.block_of, self.count)
        uniforms = StreamSource(stream).uniform((self.count,), jnp.float32)
        ancestors, score, terms, ess = jax.vmap(block)(log_densities, swarm.score.T, uniforms)
        rows, units = ancestors[self.block_of].T, jnp.arange(len(self.block_of))
        states, inherited = jax.tree.map(
            lambda leaf: leaf.at[rows, units].get(mode="promise_in_bounds"),
            (swarm.states, swarm.inherited),
        )
        return Analysis(states, inherited, score.T, terms, ess)


@in_model_precision
def block_filter(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    blocks: Blocks = None,
    *,
    alpha: ArrayLike = 1.0,
    save: Summaries | None = None,
) -> FilterResult:
    """Filter coupled units by `BlockFilter`. Where blocks are not coupled, it has no bias.

    Args:
        key: A JAX random key.
        model: A model whose states and datum have a first axis of units.
        p: The parameters.
        data: Observations by [time, unit].
        particles: How many each filter has.
        blocks: Lists of units' indices, with each unit in one. By default each is its own block.
        alpha: The gradient's discount. Below 1 it has less variance and some bias.
        save: `Summaries`, to keep the states' means and quantiles.

    Returns:
        As `pfilter` does, with the terms `by_block` too. Its `ess` is the lowest block's.
    """
    return BlockFilter(model, data, particles, blocks).run(key, p, as_share(alpha, "alpha"), save)


def _block_of_each(blocks: Blocks, units: int) -> np.ndarray:
    if blocks is None:
        return np.arange(units, dtype=np.int32)
    try:
        lists = [list(np.asarray(block)) for block in blocks]
    except TypeError:
        raise InputError("blocks must be lists of units' indices, as in [[0, 1], [2, 3]]") from None
    if not all(lists):
        raise InputError("a block is empty")
    listed = [unit for block in lists for unit in block]
    for unit, times in Counter(listed).items():
        if not isinstance(unit, Integral) or not 0 <= int(unit) < units:
            raise InputError(f"a block has the unit {unit}, but the units are 0 to {units - 1}")
        if times > 1:
            raise InputError(f"the blocks overlap: unit {unit} is in them {times} times")
    if missing := set(range(units)) - set(listed):
        raise InputError(f"unit {min(missing)} is in no block")
    numbers = np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
    return numbers[np.argsort(listed)]
