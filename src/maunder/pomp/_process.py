"""A model bound to its data: what happens to one particle, which every algorithm shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax

from maunder.pomp import _observe
from maunder.pomp._backend import update_if
from maunder.pomp._check import dry_run
from maunder.pomp._data import Data
from maunder.pomp._draw import Draw, tangent_only
from maunder.pomp._model import Model
from maunder.pomp._parameters import dtype_of
from maunder.pomp._samplers import largest_count
from maunder.pomp._stream import Stream
from maunder.pomp._trees import copies, named_leaves, pick, select, with_leaves

_LOOP_BLOCK = 32


class Drawn(NamedTuple):
    """What a particle's draws leave besides its state."""

    score: Array  # zero, with the gradient of the log probability of the discrete ones
    valid: Array  # whether all had valid arguments


class Process:
    """Methods take one particle's `lane`, state and parameters; callers `vmap` them."""

    def __init__(self, key: Array, model: Model, p: Any, data: Data) -> None:
        self.model = model
        self.dtype = dtype_of(p)
        self.data = data.astype(self.dtype)
        self.layout = dry_run(model, p, self.data)
        self._starts, self._steps, self._observations = Stream.several(key, 3)

    def start(self, lane: Array, p: Any) -> tuple[Any, Drawn]:
        draw = Draw(self._starts.for_particle(lane), self.dtype)
        x = self.model.init(draw, *copies(p, self.data.at_start))
        return self.conform(x), Drawn(draw.score, draw.valid)

    def advance(self, n: Array, lane: Array, x: Any, p: Any) -> tuple[Any, Drawn]:
        """Carry the state up to observation `n`."""
        data = self.data
        dt, first = data.step_size[n], data.first_step[n]

        def step(i: Array, carry: tuple[Any, Drawn]) -> tuple[Any, Drawn]:
            x, (score, valid) = carry
            draw = Draw(self._steps.at_step(first + i).for_particle(lane), self.dtype)
            x = self.model.step(draw, *copies(x, p), pick(data.at_steps, first + i), dt)
            return self.conform(x), Drawn(tangent_only(score + draw.score), valid & draw.valid)

        leaves = named_leaves(x)
        reset = select(self.model.reset, leaves, "reset")
        x = with_leaves(x, {name: jnp.zeros_like(leaves[name]) for name in reset})
        count = None if data.regular else data.step_count[n]
        nothing = Drawn(jnp.zeros((), self.dtype), jnp.ones((), bool))
        return _repeat(step, (x, nothing), data.most_steps, count)

    def weigh(self, n: Array, x: Any, p: Any) -> Array:
        """The log density of observation `n`."""
        y = pick(self.data.y, n)

        def log_density(x: Any, p: Any) -> Array:
            law = self.model.observe(*copies(x, p), pick(self.data.at_times, n))
            return _observe.log_density(law, y).astype(self.dtype)

        value = lax.stop_gradient(log_density(x, p))
        present = jnp.stack([~jnp.isnan(part).all() for part in jax.tree.leaves(y)]).any()
        # A weightless particle, or a missing datum, may have an infinite slope and must add none.
        slope = log_density(*_observe.differentiable_where(present & jnp.isfinite(value), (x, p)))
        return jnp.where(self.loses_counts(x), jnp.nan, value + tangent_only(slope))

    def observe(self, n: Array, lane: Array, x: Any, p: Any) -> tuple[Any, Array]:
        """A simulated observation `n`, and whether its law was valid."""
        draw = Draw(self._observations.at_step(n).for_particle(lane), self.dtype)
        law = self.model.observe(*copies(x, p), pick(self.data.at_times, n))
        return _observe.sample(law, draw, pick(self.data.y, n)), draw.valid

    def loses_counts(self, x: Any) -> Array:
        """Whether a model of counts has a state so large that adding one may leave it unchanged."""
        lost = jnp.zeros((), bool)
        if self.layout.has_counts and self.dtype == jnp.float32:
            for leaf in jax.tree.leaves(x):
                if leaf.dtype == self.dtype:
                    lost |= jnp.any(jnp.abs(leaf) >= largest_count(self.dtype))
        return lost

    def conform(self, x: Any) -> Any:
        return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), x, self.layout.state)


def _repeat(
    step: Callable[[Any, Any], Any], carry: Any, most: int, count: Array | None, offset: Any = 0
) -> Any:
    """Apply `step` `count` times, or `most` times if that is None, in a loop that has a gradient.

    Unused steps are skipped in nested blocks, so one long interval does not slow the short ones.
    """
    if count is None:
        return lax.fori_loop(0, most, step, carry)
    block = 1
    while block * _LOOP_BLOCK < most:
        block *= _LOOP_BLOCK

    def run_block(index: Array, carry: Any) -> Any:
        i = offset + index * block
        if block == 1:
            return update_if(i < count, lambda: step(i, carry), carry)
        needed = unvmap_any(i < count)
        return lax.cond(needed, lambda: _repeat(step, carry, block, count, i), lambda: carry)

    return lax.fori_loop(0, -(-most // block), run_block, carry)
