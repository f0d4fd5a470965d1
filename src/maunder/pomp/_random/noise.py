"""The uniforms and normals that a step's draws are made from, and where they come from.

A traced step leaves a `Slot` for each. A simulation fills them independently. A filter spreads them
evenly over its particles, and a guide moves them towards the data.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike

from maunder._jax.programs import opaque
from maunder.pomp._random.normal import normal_scores
from maunder.pomp._random.stream import Stream, StreamSource, as_uniform

_MULTIPLIERS = 1024
_FIRST_COUNTER = 2**31  # beyond those of a step's other numbers


class Slot(NamedTuple):
    kind: Literal["uniform", "normal"]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


type Spread = Callable[[Stream, Sequence[Slot], DTypeLike], list[Array]]
"""One particle's uniforms for each slot. They are independent of each other and of the past."""


class SlotSource(StreamSource):
    """Leaves slots to be filled, in a function that is being traced."""

    def uniform(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return opaque("uniform", jax.ShapeDtypeStruct(shape, dtype), self._stream.lane)

    def normal(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return opaque("normal", jax.ShapeDtypeStruct(shape, dtype), self._stream.lane)


def independent(stream: Stream, slots: Sequence[Slot], dtype: DTypeLike) -> list[Array]:
    count = sum(slot.size for slot in slots)
    return split(StreamSource(stream, _FIRST_COUNTER).uniform((count,), dtype), slots)


def lattice(stream: Stream, slots: Sequence[Slot], dtype: DTypeLike) -> list[Array]:
    """Particle i gets the fraction of a i + b, with a fresh a and b for each element of each slot.

    So neighbours, which resampling makes siblings, get numbers that lie far apart.
    """
    if not slots:
        return []
    count = sum(slot.size for slot in slots)
    elements = jnp.arange(2 * count, dtype=jnp.uint32).reshape(2, count)
    (shifts, choices), (fractions, _) = Stream(
        elements, *stream[1:3], jnp.uint32(_FIRST_COUNTER)
    ).words()
    multipliers = (
        jnp.asarray(_multipliers()).at[choices % _MULTIPLIERS].get(mode="promise_in_bounds")
    )
    table = lax.optimization_barrier(jnp.stack([multipliers, shifts, fractions]))
    return [
        as_uniform(a * stream.lane + b, fraction, dtype)
        for a, b, fraction in zip(*(split(row, slots) for row in table), strict=True)
    ]


def fill(slots: Sequence[Slot], uniforms: Sequence[Array]) -> list[Array]:
    return [
        normal_scores(u) if slot.kind == "normal" else u
        for slot, u in zip(slots, uniforms, strict=True)
    ]


def split(vector: Array, slots: Sequence[Slot]) -> list[Array]:
    """Each slot's part of the first axis, in its shape."""
    ends = np.cumsum([slot.size for slot in slots], dtype=int)
    return [
        vector[end - slot.size : end].reshape(slot.shape + vector.shape[1:])
        for slot, end in zip(slots, ends, strict=True)
    ]


@cache
def _multipliers() -> np.ndarray:
    """Of 2^32. With small terms in its continued fraction, any run of a's multiples is even."""
    terms = np.random.default_rng(0).integers(1, 5, (30, _MULTIPLIERS))
    fractions = np.ones(_MULTIPLIERS)
    for term in terms:
        fractions = 1 / (term + fractions)
    return (fractions * 2**32).astype(np.uint32) | np.uint32(1)
