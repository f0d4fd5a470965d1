"""Operations across all the lanes of a swarm, in few kernels, since each takes time to compile.

On a CPU, XLA compiles a small loop into one function, so a pass over single lanes is cheap.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.platforms import by_platform, one_at_a_time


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
