"""Code that is written one way for a CPU and another for an accelerator.

A CPU gains by skipping work. An accelerator has arithmetic to spare, and would wait for its host
at every branch. Either way is right on either device. The choice is made when a program is
lowered, so it follows the target and not the machine that compiles.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jax.extend.core import JaxprEqn, Primitive
from jax.interpreters import batching, mlir

CPU = "cpu"  # the tests change this, to run an accelerator's code

one_at_a_time = sequential_vmap


def by_platform[T](*operands: Any, cpu: Callable[..., T], accelerator: Callable[..., T]) -> T:
    """Both functions are traced, so they should be short."""
    return lax.platform_dependent(*operands, **{CPU: cpu}, default=accelerator)


def update_if[T](needed: Array, update: Callable[[], T], value: T) -> T:
    """`update()` where it is `needed`, or else `value`. A CPU skips it if no lane needs it.

    As with `jnp.where`, a NaN slope of an unused update can reach a gradient.
    """

    def masked() -> T:
        return jax.tree.map(partial(jnp.where, needed), update(), value)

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
    return _bind(function, 1, *lax.stop_gradient(operands))[0]


def apart(x: Array) -> Array:
    """`x`, with no gradient. A CPU gives it a kernel of its own, or each use would repeat it."""
    return across_lanes(apart_on, x)


def apart_on(on_cpu: bool, x: Array) -> Array:
    """`apart`, inside a function of `across_lanes`."""
    return lax.optimization_barrier(x) if on_cpu else x


def keeping_draws[F: Callable[..., Any]](function: F) -> F:
    """For a gradient, keep only what is dear to compute again: `across_lanes`, exp and log."""

    def is_dear(primitive: Primitive, *_: Any, **__: Any) -> bool:
        return primitive is _lanes or primitive.name in {"exp", "expm1", "log", "log1p", "pow"}

    return jax.checkpoint(function, prevent_cse=False, policy=is_dear)  # type: ignore[return-value]


def likeness(eqn: JaxprEqn) -> Hashable:
    """The same for calls of `across_lanes` that can be made `together`, and None for all else."""
    if eqn.primitive is not _lanes:
        return None
    return eqn.params["function"], eqn.outvars[0].aval


def together(calls: Sequence[JaxprEqn], operands: Sequence[Array]) -> list[Array]:
    """Make like calls as one, so that their function is traced and compiled once."""
    count = sum(call.params["count"] for call in calls)
    return _bind(calls[0].params["function"], count, *operands)


def _bind(function: Callable[..., Array], count: int, *operands: Array) -> list[Array]:
    """The first operand of each of `count` calls has the whole shape; others may be scalars."""
    shape, each = jnp.broadcast_shapes(*map(jnp.shape, operands)), len(operands) // count
    spread = [
        jnp.broadcast_to(x, shape) if jnp.size(x) != 1 or i % each == 0 else jnp.reshape(x, ())
        for i, x in enumerate(operands)
    ]
    return _lanes.bind(*spread, function=function, count=count)


def _batch(operands: Sequence[Array], axes: Sequence[Any], *, function: Any, count: int) -> Any:
    rank = operands[0].ndim + (axes[0] is None)

    def aligned(x: Array, axis: int | None) -> Array:
        return x if axis is None else jnp.expand_dims(jnp.moveaxis(x, axis, 0), range(x.ndim, rank))

    return _bind(function, count, *map(aligned, operands, axes)), [0] * count


def _lower(platform: str, context: Any, *operands: Any, function: Any, count: int) -> Any:
    call, each = partial(function, platform == CPU), len(operands) // count

    def stacked(parts: Sequence[Array]) -> Array:
        if platform != CPU:  # choosing fuses with what follows, where joining would take a kernel
            shape = (count, context.avals_out[0].size)
            row = lax.broadcasted_iota(jnp.int32, shape, 0)
            return lax.select_n(row, *(jnp.broadcast_to(x, shape) for x in parts))
        # Kept apart from its neighbours, joining is a plain copy.
        parts = jnp.broadcast_arrays(*parts)
        joined = lax.concatenate(lax.optimization_barrier([x.ravel() for x in parts]), 0)
        return lax.optimization_barrier(joined).reshape(count, *parts[0].shape)

    def flat(*operands: Array) -> list[Array]:
        vectors = [x.ravel() if x.ndim or i % each == 0 else x for i, x in enumerate(operands)]
        if count == 1:
            return [call(*vectors).reshape(operands[0].shape)]
        rows = [stacked(vectors[i::each]) for i in range(each)]
        # On a CPU, each call keeps branches of its own.
        found = lax.map(lambda row: call(*row), rows) if platform == CPU else jax.vmap(call)(*rows)
        return [result.reshape(operands[0].shape) for result in found]

    with jax.enable_x64(context.avals_out[0].dtype == jnp.float64):
        return mlir.lower_fun(flat)(context, *operands)


_lanes = Primitive("across_lanes")
_lanes.multiple_results = True
_lanes.def_abstract_eval(
    lambda *x, function, count: [x[0].update(dtype=x[-1].dtype, weak_type=False)] * count
)
_lanes.def_impl(jax.jit(_lanes.bind, static_argnames=("function", "count")))
batching.primitive_batchers[_lanes] = _batch
mlir.register_lowering(_lanes, partial(_lower, "cpu"), platform="cpu")
mlir.register_lowering(_lanes, partial(_lower, "accelerator"))
