"""Systematic resampling, with no search."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from maunder.pomp._lanes import running_sum


def systematic(weights: Array, u: Array, count: int) -> Array:
    """The ancestors of `count` offspring, from `weights` that sum to one and one uniform."""
    # Integers add exactly and in any order, so a weightless particle is never chosen.
    cumulative = running_sum(jnp.round(weights * 2.0**30).astype(jnp.int32))
    total = cumulative[-1]
    share = cumulative.astype(weights.dtype) * (count / total.astype(weights.dtype))
    family_end = jnp.where(cumulative == total, count, jnp.ceil(share - u).astype(jnp.int32))
    ends_here = jnp.zeros(count, jnp.int32).at[family_end]
    return running_sum(ends_here.add(1, mode="drop", wrap_negative_indices=False))


def descend(swarm: Any, ancestors: Array) -> Any:
    """Each particle becomes a copy of its ancestor."""
    return jax.tree.map(
        lambda leaf: leaf.at[ancestors].get(mode="promise_in_bounds", wrap_negative_indices=False),
        swarm,
    )
