"""How a particle is carried over the interval up to an observation."""

from collections.abc import Callable

from jax import Array, lax

from maunder._jax.platforms import skip_unless_any, update_if
from maunder.pomp._model.data import Data
from maunder.pomp._model.traced import Outcome
from maunder.pomp._types import State

type Step = Callable[[Array, State], Outcome]
"""Takes the step that has this index in the whole grid."""

type Dynamics = Callable[[Step, Data, Array, Outcome], Outcome]
"""From a particle's step, the data, the observation's index, and the particle as it starts."""

_LOOP_BLOCK = 32


def euler(step: Step, data: Data, n: Array, start: Outcome) -> Outcome:
    """The grid's equal steps, one after another."""
    first, count = data.steps_to(n)

    def repeat(last: Outcome, most: int, done: Array | int) -> Outcome:
        # Unused steps are skipped in nested blocks, so one long interval slows no short one, and
        # each loop has a fixed length, and so a gradient.
        block = 1
        while not data.regular and block * _LOOP_BLOCK < most:
            block *= _LOOP_BLOCK

        def run_block(index: Array, last: Outcome) -> Outcome:
            i = done + index * block
            if block > 1:
                return skip_unless_any(i < count, lambda: repeat(last, block, i), last)

            def one_step() -> Outcome:
                return last.then(step(first + i, last.value))

            return one_step() if data.regular else update_if(i < count, one_step, last)

        return lax.fori_loop(0, -(-most // block), run_block, last)

    return repeat(start, data.most_steps, 0)
