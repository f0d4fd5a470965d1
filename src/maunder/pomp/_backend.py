"""Where code is written one way for a CPU and another for an accelerator.

A CPU gains by skipping work. An accelerator has arithmetic to spare, and would wait for its host
at every branch. Either way is right on either device.
"""

from collections.abc import Callable

import jax
from jax import Array, lax

from maunder.pomp._trees import pick


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def update_if[T](needed: Array, update: Callable[[], T], value: T) -> T:
    """`update()` if it is `needed`, or else `value`."""

    def choose(needed: Array) -> T:
        return lax.cond(needed, update, lambda: value)

    # Under `vmap` a branch becomes a select that keeps the unused side's NaNs out of gradients.
    return pick(jax.vmap(choose)(needed[None]), 0) if on_accelerator() else choose(needed)
