"""Operations across all the lanes of a swarm, in few kernels, since each takes time to compile.

On a CPU, XLA compiles a small loop into one function, so a pass over single lanes is cheap.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.platforms import by_platform, one_at_a_time

_BLOCK = 4096  # lanes whose arrays fit a core's own cache
_CACHED = 2**17  # and those that fit the shared one


def each_lane(function: Callable[..., Any], axes: tuple[Any, Any], lanes: Array, *rest: Any) -> Any:
    """`vmap` with these `axes` in and out, each 0 or None. A CPU takes many lanes in blocks."""
    mapped, count = partial(jax.vmap(function, *axes), lanes, *rest), len(lanes)
    if count <= _CACHED:
        return mapped()
    blocks = min(range(count // _BLOCK, 2 * count // _BLOCK), key=lambda blocks: -count % blocks)

    def by_axis(change: Callable[[Any, Array], Any], axes: Any, tree: Any) -> Any:
        axes = jax.tree.broadcast(axes, tree, is_leaf=lambda axis: axis is None)
        return jax.tree.map(lambda x, axis: change(axis, x), tree, axes)

    def in_blocks() -> Any:
        def cut(axis: Any, x: Array) -> Array:
            if axis is None:
                return jnp.broadcast_to(x, (blocks, *x.shape))
            spare = [(0, -count % blocks)] + [(0, 0)] * (x.ndim - 1)
            return jnp.pad(x, spare, "edge").reshape(blocks, -1, *x.shape[1:])

        def joined(axis: Any, x: Array) -> Array:
            return x[0] if axis is None else lax.collapse(x, 0, 2)[:count]

        given = by_axis(cut, axes[0], (lanes, *rest))
        return by_axis(joined, axes[1], lax.map(lambda x: jax.vmap(function, *axes)(*x), given))

    return by_platform(cpu=in_blocks, accelerator=mapped)


def maxima(*vectors: Array) -> Any:
    """Of two or more at once, which XLA vectorises. It takes a lone one an element at a time."""
    lowest = [
        np.asarray(-np.inf if jnp.issubdtype(x.dtype, jnp.floating) else -(2**31), x.dtype)
        for x in vectors
    ]
    return lax.reduce(vectors, tuple(lowest), lambda a, b: tuple(map(lax.max, a, b)), (0,))


def maximum(x: Array) -> Array:
    highest, negated_lowest = maxima(x, -x)
    return lax.max(highest, -negated_lowest)


def running_sum(x: Array) -> Array:
    """The cumulative sum of a vector of integers."""
    return by_platform(x, cpu=one_at_a_time(_by_looping), accelerator=lax.cumsum)


def _by_looping(x: Array) -> Array:
    return lax.scan(lambda total, one: (total + one,) * 2, jnp.zeros((), x.dtype), x)[1]


def settle(guess: Array, answer: Callable[..., Array], *lanes: Array) -> Array:
    """Replace each NaN in `guess` by the `answer` to that lane's elements of the `lanes`."""
    doubtful, index = jnp.isnan(guess), lax.iota(jnp.int32, len(guess))
    last, before_first = maxima(*(jnp.where(doubtful, i, -len(guess)) for i in (index, -index)))

    def at(x: Array, i: Array) -> Array:
        return (
            lax.dynamic_index_in_dim(x, i, 0, False, allow_negative_indices=False) if x.ndim else x
        )

    def serve(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        i = lax.while_loop(lambda i: ~at(doubtful, i), lambda i: i + 1, carry[0])
        found = answer(*(at(x, i) for x in lanes))
        return i + 1, lax.dynamic_update_index_in_dim(
            carry[1], found, i, 0, allow_negative_indices=False
        )

    return lax.while_loop(lambda carry: carry[0] <= last, serve, (-before_first, guess))[1]
