"""The update from weighed particles to the next swarm: systematic resampling, with no search."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from maunder.pomp._random.lanes import running_sum
from maunder.pomp._random.stream import Stream
from maunder.pomp._types import Tree


class Selection(Protocol):
    """What an update decided at one observation. It is applied on the way to the next."""

    @property
    def ancestors(self) -> Array: ...

    def apply(self, particles: Tree, weights: Array) -> tuple[Tree, Array | None]:
        """The next particles, and their weights unless those are equal."""


class Update(Protocol):
    def __call__(self, stream: Stream, weights: Array) -> Selection: ...

    def unchanged(self, particles: int) -> Selection:
        """Keeps a swarm of equal weights as it is."""


class Resampled(NamedTuple):
    ancestors: Array
    skipped: Array | None  # None if it never is

    def apply(self, particles: Tree, weights: Array) -> tuple[Tree, Array | None]:
        kept = None if self.skipped is None else jnp.where(self.skipped, weights, 1 / len(weights))
        return descend(particles, self.ancestors), kept


class Systematic(NamedTuple):
    """Resamples at every observation, or where the effective share of particles is `below` this."""

    below: Array | None = None

    def __call__(self, stream: Stream, weights: Array) -> Resampled:
        count = len(weights)
        ancestors = systematic(weights, stream.uniform(jnp.float32), count)
        if self.below is None:
            return Resampled(ancestors, None)
        skipped = 1 / jnp.sum(weights**2) >= self.below * count
        return Resampled(jnp.where(skipped, self.unchanged(count).ancestors, ancestors), skipped)

    def unchanged(self, particles: int) -> Resampled:
        skipped = None if self.below is None else jnp.zeros((), bool)
        return Resampled(jnp.arange(particles, dtype=jnp.int32), skipped)


def systematic(weights: Array, u: Array, count: int) -> Array:
    """The ancestors of `count` offspring, from `weights` that sum to one and one uniform."""
    # Integers add exactly and in any order, so a weightless particle is never chosen.
    cumulative = running_sum(jnp.round(weights * 2.0**30).astype(jnp.int32))
    total = cumulative[-1]
    share = cumulative.astype(weights.dtype) * (count / total.astype(weights.dtype))
    family_end = jnp.where(cumulative == total, count, jnp.ceil(share - u).astype(jnp.int32))
    ends_here = jnp.zeros(count, jnp.int32).at[family_end]
    return running_sum(ends_here.add(1, mode="drop", wrap_negative_indices=False))


def descend(swarm: Tree, ancestors: Array) -> Tree:
    """Each particle becomes a copy of its ancestor."""
    return jax.tree.map(
        lambda leaf: leaf.at[ancestors].get(mode="promise_in_bounds", wrap_negative_indices=False),
        swarm,
    )
