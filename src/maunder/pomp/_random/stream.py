"""Counter-based random numbers: each is a hash of where it is used.

A number depends on the run's key, the step, the particle and the draw, and on nothing else. So
no key is split or carried per particle, a whole swarm's numbers come from one vectorised
kernel, and batching or sharding a run cannot change them.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from maunder._jax.hashing import fold_in, threefry
from maunder._jax.platforms import apart
from maunder.pomp._random.normal import normal_scores

_ATTEMPTS_PER_DRAW = 2**12
_OWN_BRANCH = np.uint32(0x9E3779B9)  # of a key, which its other users are unlikely to take


class Stream(NamedTuple):
    """An address in the table of random numbers: two key words and two counter words."""

    lane: Array
    key0: Array
    key1: Array
    counter: Array

    @staticmethod
    def several(key: Array, count: int) -> list["Stream"]:
        """Independent streams from one JAX key."""
        zero = jnp.uint32(0)
        words = jax.random.key_data(fold_in(key, _OWN_BRANCH))
        return [Stream(zero, words[0] + np.uint32(i), words[1], zero) for i in range(count)]

    def at_step(self, step: ArrayLike) -> "Stream":
        # Threefry is a cipher: neighbouring keys give independent numbers.
        return self._replace(key1=self.key1 + jnp.asarray(step, jnp.uint32))

    def for_particle(self, particle: Array) -> "Stream":
        return self._replace(lane=particle.astype(jnp.uint32))

    def jax_key(self) -> Array:
        return jax.random.wrap_key_data(jnp.stack(self.words(0)), impl="threefry2x32")

    def uniform(self, dtype: DTypeLike, attempt: ArrayLike = 0) -> Array:
        """Inside (0, 1). Near zero it resolves 2^-31 in float32, and 2^-62 in float64."""
        high, low = self.words(attempt)
        if jnp.dtype(dtype) == jnp.float64:
            # Apart from the wider floats, the hash fills a vector with twice as many lanes.
            high, low = apart(high), apart(low)
        return as_uniform(high, low, dtype)

    def normal(self, dtype: DTypeLike, attempt: ArrayLike = 0) -> Array:
        return normal_scores(self.uniform(dtype, attempt))

    def words(self, attempt: ArrayLike = 0) -> tuple[Array, Array]:
        counter = self.counter + jnp.asarray(attempt, jnp.uint32)
        return threefry(self.key0, self.key1, self.lane, counter)


def as_uniform(high: Array, low: Array, dtype: DTypeLike) -> Array:
    fraction = (_top_bits(low, dtype) + 0.5) * 2.0**-31 if jnp.dtype(dtype) == jnp.float64 else 0.5
    u = jnp.minimum(
        (_top_bits(high, dtype) + fraction) * 2.0**-31, 1 - float(jnp.finfo(dtype).epsneg)
    )
    return apart(u)


def _top_bits(word: Array, dtype: DTypeLike) -> Array:
    # Through a signed integer, which every vector unit converts in one instruction.
    return lax.bitcast_convert_type(word >> np.uint32(1), jnp.int32).astype(dtype)


class StreamSource:
    """Hands out a step's streams in the order in which its code asks for them."""

    def __init__(self, stream: Stream, first_counter: int = 0) -> None:
        self._stream, self._counter = stream, first_counter

    def uniform(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return self.take(shape).uniform(dtype)

    def normal(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        return self.take(shape).normal(dtype)

    def take(self, shape: tuple[int, ...] = ()) -> Stream:
        """Fresh numbers, with a lane for each element of `shape`."""
        self._counter += _ATTEMPTS_PER_DRAW
        size = math.prod(shape)
        elements = jnp.arange(size, dtype=jnp.uint32).reshape(shape)
        return self._stream._replace(
            lane=self._stream.lane * np.uint32(size) + elements,
            counter=jnp.uint32(self._counter),
        )

    def branches(self) -> Callable[[Array], "StreamSource"]:
        """A source of its own for each pass of a compiled loop."""
        key0, key1 = self.take().words(0)
        zero = jnp.uint32(0)
        return lambda index: StreamSource(Stream(zero, key0, key1, zero).at_step(index))
