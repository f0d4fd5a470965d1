"""The `draw` argument of a model's functions."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import get_opaque_trace_state
from jax.typing import DTypeLike
from numpyro.distributions import Distribution, Normal

from maunder.errors import InputError
from maunder.pomp._distributions import StreamDistribution
from maunder.pomp._numpyro import has_valid_arguments, native
from maunder.pomp._stream import Stream, StreamSource


@jax.custom_jvp
def tangent_only(x: Array) -> Array:
    """`x - stop_gradient(x)`, at no cost unless it is differentiated."""
    # XLA folds this to zeros, but vmap must see that it depends on x, as its tangent does.
    return lax.select(False, x, jnp.zeros_like(x))


tangent_only.defjvp(lambda primals, tangents: (tangent_only(primals[0]), tangents[0]))


class Draw:
    """One particle's randomness for one step: `draw(distribution)` returns a sample.

    A draw that has no pathwise gradient adds its log probability to `score`, from which the filter
    builds the gradient of the likelihood. One with invalid arguments clears `valid`.
    """

    def __init__(self, stream: Stream, dtype: DTypeLike) -> None:
        self._source = StreamSource(stream)
        self._dtype = dtype
        self._trace = get_opaque_trace_state()
        self.score = jnp.zeros((), dtype)
        self.valid = jnp.ones((), bool)
        self.made_counts = False

    def __call__(self, distribution: Distribution, shape: tuple[int, ...] | None = None) -> Array:
        """Sample any NumPyro distribution; with `shape`, independently for each element."""
        self._refuse_inner_trace()
        if not isinstance(distribution, Distribution):
            raise InputError(f"draw takes a distribution, not {type(distribution).__name__}")
        distribution = native(distribution)
        self.valid &= has_valid_arguments(distribution)
        shape = jnp.broadcast_shapes(distribution.batch_shape, shape or ())
        if distribution.has_rsample:
            return self._sample(distribution, shape)
        value = self._sample(jax.tree.map(lax.stop_gradient, distribution), shape)
        self.score += tangent_only(jnp.sum(distribution.log_prob(value)).astype(self._dtype))
        self.made_counts |= isinstance(distribution, StreamDistribution)
        return value

    def key(self) -> Array:
        """A fresh key for `jax.random`. What is drawn with it gets only a pathwise gradient."""
        self._refuse_inner_trace()
        return self._source.take().jax_key()

    def _sample(self, distribution: Distribution, shape: tuple[int, ...]) -> Array:
        if isinstance(distribution, StreamDistribution):
            return distribution.sample_from(self._source, shape)
        if type(distribution) is Normal:
            noise = self._source.take(shape).normal(self._dtype)
            return distribution.loc + distribution.scale * noise
        return jnp.asarray(distribution.expand(shape).sample(self.key()))

    def _refuse_inner_trace(self) -> None:
        if get_opaque_trace_state() != self._trace:
            raise InputError(
                "draw was called inside the model's own scan, loop, cond, vmap or jit, where it "
                "could repeat its numbers; draw an array before it, or use a Python loop"
            )
