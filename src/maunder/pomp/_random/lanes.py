"""Operations across all the lanes of a swarm.

XLA's CPU reductions and running sums take one element at a time. These add shifted slices, which
vectorises and is five times faster.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from maunder._jax.platforms import by_platform

_FOLD = 64
_RADIX = 4


def fold(x: Array, parts: int) -> Array:
    """The elementwise maximum of equal slices that cover the vector `x`."""
    width = -(-len(x) // parts)
    starts = (min(start, len(x) - width) for start in range(0, len(x), width))
    slices = [lax.slice_in_dim(x, start, start + width) for start in starts]
    while len(slices) > 1:
        slices = [*slices[2:], lax.max(slices[0], slices[1])]
    return slices[0]


def maximum(x: Array) -> Array:
    return by_platform(x, cpu=folded_maximum, accelerator=jnp.max)


def folded_maximum(x: Array) -> Array:
    return fold(lax.optimization_barrier(x.ravel()), _FOLD).max()


def running_sum(x: Array) -> Array:
    """The cumulative sum of a vector of integers."""
    return by_platform(x, cpu=_by_shifting, accelerator=lax.cumsum)


def _by_shifting(x: Any) -> Array:
    count, span = len(x), 1
    while span < count:
        shifts = range(0, min(_RADIX * span, count), span)
        # The barrier keeps XLA from fusing the rounds, which would repeat the earlier ones.
        padded = lax.optimization_barrier(jnp.pad(x, (shifts[-1], 0)))
        x = sum(padded[shift : shift + count] for shift in shifts)
        span *= _RADIX
    return x
