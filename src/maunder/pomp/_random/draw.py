"""The `draw` argument of a model's functions."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.distributions import Distribution

from maunder._jax.compiling import current_trace
from maunder._jax.numpyro_internals import map_arguments
from maunder.errors import InputError
from maunder.pomp._random.distributions import EulerMultinomial, StreamDistribution
from maunder.pomp._random.faults import Watch
from maunder.pomp._random.noise import SlotSource
from maunder.pomp._random.numpyro_laws import name_of, native
from maunder.pomp._random.recipes import sample


@jax.custom_jvp
def tangent_only(x: Array) -> Array:
    """`x - stop_gradient(x)`, at no cost unless it is differentiated."""
    # XLA folds this to zeros, but vmap must see that it depends on x, as its tangent does.
    return lax.select(False, x, jnp.zeros_like(x))


tangent_only.defjvp(lambda primals, tangents: (tangent_only(primals[0]), tangents[0]))


class Draw:
    """One particle's randomness for one step: `draw(distribution)` returns a sample.

    A draw that has no pathwise gradient adds its log probability to `score`, from which the filter
    builds the gradient of the likelihood. One with an invalid argument tells the `watch`.
    """

    def __init__(self, stream: Any, watch: Watch, function: str) -> None:
        self._source, self._function, self._count = SlotSource(stream), function, 0
        self._dtype = watch.dtype
        self._trace = current_trace()
        self.watch = watch
        self.score = jnp.zeros((), self._dtype)
        self.made_counts = False

    def __call__(self, distribution: Distribution, shape: tuple[int, ...] | None = None) -> Array:
        """Sample any NumPyro distribution.

        Args:
            distribution: NumPyro's, or one of the engine's own.
            shape: Of an array to fill with independent draws.

        Returns:
            The sample. Counts are floats.
        """
        self._refuse_inner_trace()
        if not isinstance(distribution, Distribution):
            raise InputError(f"draw takes a distribution, not {type(distribution).__name__}")
        self._count += 1
        subject = f"{self._function}'s draw {self._count}, {name_of(distribution)},"
        law = native(distribution, self._dtype)
        if isinstance(law, EulerMultinomial) and shape:
            law, shape = law.for_groups(shape), ()
        self.watch.check_arguments(law, subject)
        shape = jnp.broadcast_shapes(law.batch_shape, shape or ())
        if law.has_rsample:
            return self._sample(law, shape)
        value = self._sample(map_arguments(lax.stop_gradient, law), shape)
        score = law.score(value) if isinstance(law, StreamDistribution) else law.log_prob(value)
        self.score += tangent_only(jnp.sum(score).astype(self._dtype))
        self.made_counts |= isinstance(law, StreamDistribution)
        return value

    def key(self) -> Array:
        """For a draw that no distribution makes. It gets only a pathwise gradient.

        Returns:
            A fresh key for `jax.random`.
        """
        self._refuse_inner_trace()
        return self._source.take().jax_key()

    def _sample(self, law: Distribution, shape: tuple[int, ...]) -> Array:
        return sample(law, self._source, shape, self._dtype)

    def _refuse_inner_trace(self) -> None:
        if current_trace() != self._trace:
            raise InputError(
                "draw was called inside the model's own scan, loop, cond, vmap or jit, where it "
                "could repeat its numbers; draw an array before it, or use a Python loop"
            )
