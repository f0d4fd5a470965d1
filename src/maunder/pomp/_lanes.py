"""Operations across all the lanes of a swarm.

XLA's CPU reductions and running sums take one element at a time. These add shifted slices, which
vectorises and is five times faster.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp import _backend as backend

_FOLD = 64
_RADIX = 4


def across_vmap(function: Callable[..., Array], *, reduces: bool = False) -> Callable[..., Array]:
    """Under `vmap`, call `function` once on all lanes together instead of on each.

    Its arguments are scalars or have the shape of the first. So has its result, unless it
    `reduces` them to one value for all lanes.
    """
    whole = jax.custom_batching.custom_vmap(function)

    @whole.def_vmap
    def _(size: int, batched: list[bool], *args: Array) -> tuple[Array, bool]:
        shape = args[0].shape if batched[0] else (size, *args[0].shape)
        spread: list[Array] = []
        for x, is_batched in zip(args, batched, strict=True):
            if is_batched:
                x = x.reshape(size, *[1] * (len(shape) - x.ndim), *x.shape[1:])
            spread.append(jnp.broadcast_to(x, shape) if x.ndim or not spread else x)
        return whole(*spread), not reduces

    return whole


def fold(x: Array, parts: int) -> Array:
    """The elementwise maximum of equal slices that cover the vector `x`."""
    width = -(-len(x) // parts)
    starts = (min(start, len(x) - width) for start in range(0, len(x), width))
    slices = [x[start : start + width] for start in starts]
    while len(slices) > 1:
        slices = [*slices[2:], jnp.maximum(slices[0], slices[1])]
    return slices[0]


def maximum(x: Array) -> Array:
    if backend.on_accelerator():
        return x.max()
    return fold(lax.optimization_barrier(x.ravel()), _FOLD).max()


swarm_maximum = across_vmap(maximum, reduces=True)


def running_sum(x: Array) -> Array:
    """The cumulative sum of a vector of integers."""
    return lax.cumsum(x) if backend.on_accelerator() else _by_shifting(x)


def _by_shifting(x: Any) -> Array:
    count, span = len(x), 1
    while span < count:
        shifts = range(0, min(_RADIX * span, count), span)
        # The barrier keeps XLA from fusing the rounds, which would repeat the earlier ones.
        padded = lax.optimization_barrier(jnp.pad(x, (shifts[-1], 0)))
        x = sum(padded[shift : shift + count] for shift in shifts)
        span *= _RADIX
    return x
