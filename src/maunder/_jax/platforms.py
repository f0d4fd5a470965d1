"""Code that is written one way for a CPU and another for an accelerator.

A CPU gains by skipping work. An accelerator has arithmetic to spare, and would wait for its host
at every branch. Either way is right on either device. The choice is made when a program is
lowered, so it follows the target and not the machine that compiles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

CPU = "cpu"  # the tests change this, to run an accelerator's code


def by_platform[T](*operands: Any, cpu: Callable[..., T], accelerator: Callable[..., T]) -> T:
    """Both functions are traced, so they should be short."""
    return lax.platform_dependent(*operands, **{CPU: cpu}, default=accelerator)


def update_if[T](needed: Array, update: Callable[[], T], value: T) -> T:
    """`update()` where it is `needed`, or else `value`. A CPU skips it if no lane needs it."""

    def masked() -> T:
        # Under `vmap` a branch becomes a select that keeps the unused side's NaNs out of gradients.
        chosen = jax.vmap(lambda needed: lax.cond(needed, update, lambda: value))(needed[None])
        return jax.tree.map(lambda leaf: leaf[0], chosen)

    # The compiler removes a branch on a constant.
    return lax.cond(
        by_platform(needed, cpu=unvmap_any, accelerator=lambda _: jnp.array(True)),
        masked,
        lambda: value,
    )


def skip_unless_any[T](needed: Array, update: Callable[[], T], value: T) -> T:
    """`update()` in every lane if any lane needs it, on either platform."""
    return lax.cond(unvmap_any(needed), update, lambda: value)


def across_lanes(function: Callable[..., Array], *operands: Array) -> Array:
    """Call `function(on_cpu, *operands)` once for all the lanes of every enclosing `vmap`.

    It gets scalars and vectors, and may branch on all lanes at once, but a lane's result must not
    depend on its neighbours. That has the last operand's dtype, and no gradient. The function is
    traced only when it is lowered, and only for the target.
    """
    return _bind(function, *lax.stop_gradient(operands))


def _bind(function: Callable[..., Array], first: Array, *others: Array) -> Array:
    shape = jnp.broadcast_shapes(*map(jnp.shape, (first, *others)))
    spread = [jnp.broadcast_to(x, shape) if jnp.ndim(x) else x for x in others]
    return _lanes.bind(jnp.broadcast_to(first, shape), *spread, function=function)


def _batch(operands: Sequence[Array], axes: Sequence[Any], *, function: Any) -> tuple[Array, int]:
    rank = operands[0].ndim + (axes[0] is None)

    def aligned(x: Array, axis: int | None) -> Array:
        return x if axis is None else jnp.expand_dims(jnp.moveaxis(x, axis, 0), range(x.ndim, rank))

    return _bind(function, *map(aligned, operands, axes)), 0


def _lower(platform: str, context: Any, *operands: Any, function: Any) -> Any:
    def flat(first: Array, *others: Array) -> Array:
        vectors = (x.ravel() if x.ndim else x for x in others)
        return function(platform == CPU, first.ravel(), *vectors).reshape(first.shape)

    with jax.enable_x64(context.avals_out[0].dtype == jnp.float64):
        return mlir.lower_fun(flat, multiple_results=False)(context, *operands)


_lanes = Primitive("across_lanes")
_lanes.def_abstract_eval(lambda *x, function: x[0].update(dtype=x[-1].dtype, weak_type=False))
_lanes.def_impl(jax.jit(_lanes.bind, static_argnames="function"))
batching.primitive_batchers[_lanes] = _batch
mlir.register_lowering(_lanes, partial(_lower, "cpu"), platform="cpu")
mlir.register_lowering(_lanes, partial(_lower, "accelerator"))
