"""Optimisers whose settings are data, so that a new one does not recompile the filter."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from maunder._jax.compiling import is_traced
from maunder._jax.programs import Template
from maunder.errors import InputError, check_count
from maunder.pomp._trees import pick
from maunder.pomp._types import MethodState, Optimizer, Params, Position, Tree


class CosineAdam(eqx.Module):
    """Adam, at a rate that decays to zero over `steps`. A new rate does not recompile.

    Args:
        learning_rate: At the first step.
        steps: After how many it is zero.
    """

    learning_rate: Any
    steps: Any

    def __init__(self, learning_rate: Any, steps: int) -> None:
        if not is_traced(learning_rate):
            if not np.asarray(learning_rate) > 0:
                raise InputError(f"learning_rate must be positive, not {learning_rate}")
            learning_rate = np.asarray(learning_rate, float)
        self.learning_rate = learning_rate
        self.steps = np.asarray(check_count(steps, "steps"))

    def init(self, params: Params) -> MethodState:
        return optax.adam(self.rate).init(params)

    def update(self, gradient: Any, state: MethodState, params: Params = None) -> Any:
        return optax.adam(self.rate).update(gradient, state, params)

    def rate(self, step: Any) -> Array:
        return self.learning_rate * jnp.cos(jnp.pi / 2 * jnp.minimum(step / self.steps, 1)) ** 2


class _Traced(eqx.Module):
    """An optax optimiser, traced for one shape of position, with its numbers taken out as data."""

    start: tuple[Template, list[Any]]
    step: tuple[Template, list[Any]]

    def init(self, params: Params) -> MethodState:
        return self.start[0](self.start[1], params)

    def update(self, gradient: Any, state: MethodState, params: Params, **extra: Any) -> Any:
        return self.step[0](self.step[1], gradient, state, params, extra["value"])


class _SearchesLines(Exception):
    """The optimiser calls the loss itself, so it cannot be traced apart from it."""


def with_settings_as_data(optimizer: Optimizer, position: Position) -> Optimizer:
    """The same steps, in a form that compiles once for all rates, decays and schedules."""
    if not isinstance(optimizer, optax.GradientTransformation):
        return optimizer

    def refuse(*_: Any, **__: Any) -> None:
        raise _SearchesLines

    def update(gradient: Position, state: MethodState, position: Position, value: Array) -> Any:
        return optax.with_extra_args_support(optimizer).update(
            gradient, state, position, value=value, grad=gradient, value_fn=refuse
        )

    def unbranched(*given: Tree) -> Tree:
        # Under vmap a branch becomes arithmetic, which brings its numbers into the open.
        return pick(jax.vmap(update)(*pick(given, np.newaxis)), 0)

    state = jax.eval_shape(optimizer.init, position)
    value = jax.ShapeDtypeStruct((), jax.tree.leaves(position)[0].dtype)
    try:
        step = Template.of(unbranched, position, state, position, value)
    except _SearchesLines:
        return optimizer
    return _Traced(Template.of(optimizer.init, position), step)


def descent_step(
    optimizer: Optimizer,
    loss: Callable[[Any], tuple[Array, Any]],
    position: Any,
    state: MethodState,
) -> tuple[Position, MethodState, Position, Tree]:
    """The next position and optimiser state, the gradient, and the second output of `loss`."""
    (value, extra), gradient = jax.value_and_grad(loss, has_aux=True)(position)
    # Line searches and plateau schedules want the loss as well as its gradient.
    if not isinstance(optimizer, _Traced):
        optimizer = optax.with_extra_args_support(optimizer)
    updates, state = optimizer.update(
        gradient, state, position, value=value, grad=gradient, value_fn=lambda z: loss(z)[0]
    )
    return optax.apply_updates(position, updates), state, gradient, extra
