"""A model bound to its data: what happens to one particle, which every algorithm shares."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder._jax.programs import Program
from maunder.pomp._model.data import Data
from maunder.pomp._model.dynamics import Dynamics, euler
from maunder.pomp._model.failure import Failure, encode
from maunder.pomp._model.model import Model
from maunder.pomp._model.observe import differentiable_where
from maunder.pomp._model.preflight import BLURRED_TIMES
from maunder.pomp._model.traced import Arguments, Outcome, TracedModel, slots_of
from maunder.pomp._random.draw import tangent_only
from maunder.pomp._random.faults import Fault, Watch
from maunder.pomp._random.lanes import maximum
from maunder.pomp._random.noise import Spread, fill, lattice
from maunder.pomp._random.samplers import largest_count
from maunder.pomp._random.stream import Stream
from maunder.pomp._trees import named_leaves, pick, select, with_leaves
from maunder.pomp._types import Params, State, Tree

_NAN_STATE = "a state is NaN; look for a root or log of a negative number, or 0 / 0"
_NAN_RESULT = (
    "the observation's log density or its draw is NaN; check the model's arithmetic, and that no "
    "joint density meets a partly missing datum"
)
_LOST_COUNTS = "counts such as {value} do not fit float32; leave the model in double precision"


type Proposal = Callable[["Process", Array, Array, Arguments], Outcome]
"""Takes step `i`, on the way to observation `n`, in the model's place, and weighs for that."""


class Process:
    """Methods take one particle's `lane`, state and parameters; callers `vmap` them."""

    def __init__(
        self,
        key: Array,
        model: Model,
        p: Params,
        data: Data,
        dynamics: Dynamics = euler,
        proposal: Proposal | None = None,
        spread: Spread = lattice,
    ) -> None:
        self.model, self.data, self.dtype = model, data, model.dtype
        self.grid = jax.tree.map(jnp.asarray, data.grid.astype(self.dtype))
        self.traced = TracedModel(model, p, self.grid)
        self._dynamics, self.proposal, self.spread = dynamics, proposal, spread
        self._starts, self._steps, self._observations, self.updates = Stream.several(key, 4)

    def start(self, lane: Array, p: Params) -> Outcome:
        given = Arguments(p, self.grid.at_start, stream=self._starts.for_particle(lane))
        started = self.draw("init", self.traced.init, given)
        watch = Watch(self.traced.causes, self.dtype)
        if self.dtype == jnp.float32:
            blurred = maximum(self.grid.is_blurred(self.dtype).astype(jnp.int32))
            watch.require(blurred == 0, 0, BLURRED_TIMES, fatal=True)
        return self._judged(started._replace(value=self.conform(started.value)), watch)

    def advance(self, n: Array, lane: Array, x: State, p: Params) -> Outcome:
        """Carry the state up to observation `n`."""
        dt = self.grid.step_size[n]

        def step(i: Array, x: State) -> Outcome:
            stream = self._steps.at_step(i).for_particle(lane)
            given = Arguments(p, pick(self.grid.at_steps, i), x, stream, dt)
            if not self.data.regular:  # a step that is not needed may be taken, and must add no NaN
                given = differentiable_where(i < sum(self.data.steps_to(n)), given)
            if self.proposal is None:
                return self.draw("step", self.traced.step, given)
            return self.proposal(self, n, i, given)

        leaves = named_leaves(x)
        reset = select(self.model.reset, leaves, "reset")
        x = with_leaves(x, {name: jnp.zeros_like(leaves[name]) for name in reset})
        moved = self._dynamics(step, self.data, n, Outcome.plain(x, self.dtype))
        watch = Watch(self.traced.causes, self.dtype)
        if self.traced.has_counts and self.dtype == jnp.float32:
            floats = (leaf for leaf in jax.tree.leaves(moved.value) if leaf.dtype == self.dtype)
            most = reduce(jnp.fmax, (abs(leaf).max(initial=0) for leaf in floats), jnp.float32(0))
            most = lax.optimization_barrier(lax.stop_gradient(most))  # computed once
            watch.require(most < largest_count(self.dtype), most, _LOST_COUNTS, fatal=True)
        return self._judged(moved, watch)

    def weigh(self, n: Array, x: State, p: Params) -> tuple[Array, Fault]:
        """The log density of observation `n`."""
        y = pick(self.grid.y, n)

        def density(x: State, p: Params) -> Outcome:
            given = Arguments(p, pick(self.grid.at_times, n), x, y=y)
            return self.traced.run("observe", self.traced.density, given)

        value, _, _, fault, _ = lax.stop_gradient(density(x, p))
        present = jnp.stack([~jnp.isnan(part).all() for part in jax.tree.leaves(y)]).any()
        # A weightless particle, or a missing datum, may have an infinite slope and must add none.
        slope = density(*differentiable_where(present & jnp.isfinite(value), (x, p))).value
        return value + tangent_only(slope), fault

    def observe(self, n: Array, lane: Array, x: State, p: Params) -> tuple[Any, Fault]:
        """A simulated observation `n`."""
        stream = self._observations.at_step(n).for_particle(lane)
        given = Arguments(p, pick(self.grid.at_times, n), x, stream)
        y, _, _, fault, _ = self.draw("observe", self.traced.sample, given)
        return y, fault

    def draw(self, name: str, program: Program, given: Arguments) -> Outcome:
        """One of the model's functions, on its own draws."""
        slots = slots_of(program)
        noise = fill(slots, self.spread(given.stream, slots, self.dtype))
        return self.traced.run(name, program, given, noise)

    def failure(self, time: Array, fault: Fault, x: State, p: Params) -> Failure:
        """The failure of a particle at `time`, or none if that is NaN."""
        causes = [*self.traced.causes, _NAN_RESULT, _NAN_STATE]
        cause = jnp.where(fault.cause > 0, fault.cause, len(self.traced.causes) + has_nan(x))
        text = encode(causes, jnp.where(jnp.isnan(time), 0, cause))
        return lax.stop_gradient(Failure(text, fault.value, time, x, p, self.data.dated))

    def conform(self, x: State) -> State:
        return jax.tree.map(lambda leaf, like: jnp.asarray(leaf, like.dtype), x, self.traced.state)

    @staticmethod
    def _judged(moved: Outcome, watch: Watch) -> Outcome:
        return moved._replace(fault=moved.fault.judged(has_nan(moved.value)).or_later(watch.fault))


def has_nan(tree: Tree) -> Array:
    return reduce(jnp.logical_or, (jnp.isnan(leaf).any() for leaf in jax.tree.leaves(tree)))
