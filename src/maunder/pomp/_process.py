"""A model bound to its data: what happens to one particle, which every algorithm shares."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder._jax.platforms import skip_unless_any, update_if
from maunder.pomp._check import Arguments, Outcome, TracedModel
from maunder.pomp._data import Data
from maunder.pomp._draw import tangent_only
from maunder.pomp._failure import Failure, encode
from maunder.pomp._faults import Fault, Watch
from maunder.pomp._model import Model
from maunder.pomp._observe import differentiable_where
from maunder.pomp._preflight import BLURRED_TIMES
from maunder.pomp._samplers import largest_count
from maunder.pomp._stream import Stream
from maunder.pomp._trees import named_leaves, pick, select, with_leaves

_LOOP_BLOCK = 32
_NAN_STATE = "a state is NaN; look for a root or log of a negative number, or 0 / 0"
_NAN_RESULT = (
    "the observation's log density or its draw is NaN; check the model's arithmetic, and that no "
    "joint density meets a partly missing datum"
)
_LOST_COUNTS = "counts such as {value} do not fit float32; leave the model in double precision"


class Process:
    """Methods take one particle's `lane`, state and parameters; callers `vmap` them."""

    def __init__(self, key: Array, model: Model, p: Any, data: Data) -> None:
        self.model, self.data, self.dtype = model, data, model.dtype
        self.grid = jax.tree.map(jnp.asarray, data.grid.astype(self.dtype))
        self.traced = TracedModel(model, p, self.grid)
        self._starts, self._steps, self._observations = Stream.several(key, 3)

    def start(self, lane: Array, p: Any) -> Outcome:
        given = Arguments(p, self.grid.at_start, stream=self._starts.for_particle(lane))
        x, score, fault = self.traced.run("init", self.traced.init, given)
        watch = self._watch(fault)
        if self.dtype == jnp.float32:
            watch.require(~self.grid.is_blurred(self.dtype), 0, BLURRED_TIMES, fatal=True)
        return Outcome(self.conform(x), score, _kept_if_it_matters(watch.fault, x))

    def advance(self, n: Array, lane: Array, x: Any, p: Any) -> Outcome:
        """Carry the state up to observation `n`."""
        grid = self.grid
        dt, first = grid.step_size[n], grid.first_step[n]

        def step(i: Array, last: Outcome) -> Outcome:
            stream = self._steps.at_step(first + i).for_particle(lane)
            given = Arguments(p, pick(grid.at_steps, first + i), last.value, stream, dt)
            x, score, fault = self.traced.run("step", self.traced.step, given)
            return Outcome(x, tangent_only(last.score + score), last.fault.or_later(fault))

        leaves = named_leaves(x)
        reset = select(self.model.reset, leaves, "reset")
        x = with_leaves(x, {name: jnp.zeros_like(leaves[name]) for name in reset})
        count = None if self.data.regular else grid.step_count[n]
        unmoved = Outcome(x, jnp.zeros((), self.dtype), Fault.none(self.dtype))
        x, score, fault = _repeat(step, unmoved, self.data.most_steps, count)
        watch = self._watch(_kept_if_it_matters(fault, x))
        if self.traced.has_counts and self.dtype == jnp.float32:
            for leaf in (leaf for leaf in jax.tree.leaves(x) if leaf.dtype == self.dtype):
                watch.require(
                    ~(abs(leaf) >= largest_count(self.dtype)), leaf, _LOST_COUNTS, fatal=True
                )
        return Outcome(x, score, watch.fault)

    def weigh(self, n: Array, x: Any, p: Any) -> tuple[Array, Fault]:
        """The log density of observation `n`."""
        y = pick(self.grid.y, n)

        def density(x: Any, p: Any) -> Outcome:
            given = Arguments(p, pick(self.grid.at_times, n), x, y=y)
            return self.traced.run("observe", self.traced.density, given)

        value, _, fault = lax.stop_gradient(density(x, p))
        present = jnp.stack([~jnp.isnan(part).all() for part in jax.tree.leaves(y)]).any()
        # A weightless particle, or a missing datum, may have an infinite slope and must add none.
        slope = density(*differentiable_where(present & jnp.isfinite(value), (x, p))).value
        return value + tangent_only(slope), fault

    def observe(self, n: Array, lane: Array, x: Any, p: Any) -> tuple[Any, Fault]:
        """A simulated observation `n`."""
        stream = self._observations.at_step(n).for_particle(lane)
        given = Arguments(p, pick(self.grid.at_times, n), x, stream)
        y, _, fault = self.traced.run("observe", self.traced.sample, given)
        return y, fault

    def failure(self, time: Array, fault: Fault, x: Any, p: Any) -> Failure:
        """The failure of a particle at `time`, or none if that is NaN."""
        causes = [*self.traced.causes, _NAN_RESULT, _NAN_STATE]
        cause = jnp.where(fault.cause > 0, fault.cause, len(self.traced.causes) + has_nan(x))
        text = encode(causes, jnp.where(jnp.isnan(time), 0, cause))
        return lax.stop_gradient(Failure(text, fault.value, time, x, p, self.data.dated))

    def no_failure(self, p: Any) -> Failure:
        x = jax.tree.map(jnp.zeros_like, self.traced.state)
        return self.failure(jnp.full((), jnp.nan, self.dtype), Fault.none(self.dtype), x, p)

    def conform(self, x: Any) -> Any:
        return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), x, self.traced.state)

    def _watch(self, fault: Fault) -> Watch:
        watch = Watch(self.traced.causes, self.dtype)
        watch.fault = fault
        return watch


def has_nan(tree: Any) -> Array:
    return jnp.stack([jnp.isnan(leaf).any() for leaf in jax.tree.leaves(tree)]).any()


def _kept_if_it_matters(fault: Fault, x: Any) -> Fault:
    """An invalid draw is fatal once its NaN is in the state, and forgotten if it was discarded."""
    fatal = fault.fatal | ((fault.cause > 0) & has_nan(x))
    return Fault(jnp.where(fatal, fault.cause, 0), fault.value, fatal)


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
        return skip_unless_any(i < count, lambda: _repeat(step, carry, block, count, i), carry)

    return lax.fori_loop(0, -(-most // block), run_block, carry)
