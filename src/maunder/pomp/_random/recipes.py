"""NumPyro's laws, drawn from the engine's uniforms, normals and gammas.

Those are faster than a key for each particle, and a filter's lattice and guides can steer them.
"""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike
from numpyro import distributions as dist

from maunder.pomp._random import samplers
from maunder.pomp._random.distributions import StreamDistribution
from maunder.pomp._random.samplers import Shape
from maunder.pomp._random.stream import StreamSource

_FEW_COLUMNS = 16  # of a matrix, below which adding them up beats a matrix product


def sample(law: Any, source: StreamSource, shape: Shape, dtype: DTypeLike) -> Array:
    """An array of draws of `shape`, to which the law's batch shape broadcasts."""
    if isinstance(law, StreamDistribution):
        return law.sample_from(source, shape)
    whole = (*shape, *law.event_shape)

    def log_gamma(concentration: Any) -> Array:
        return samplers.log_gamma(source, whole, jnp.asarray(concentration, dtype))

    def inside_unit(x: Array) -> Array:
        return jnp.clip(x, jnp.finfo(dtype).tiny, 1 - jnp.finfo(dtype).eps)

    def base(inner: dist.Distribution) -> Array:
        return sample(inner, source, whole[: len(whole) - inner.event_dim], dtype)

    # By the method, since a subclass may sample in a way of its own.
    match type(law).sample:
        case dist.Normal.sample:
            return law.loc + law.scale * source.normal(whole, dtype)
        case dist.MultivariateNormal.sample:
            return law.loc + _product(law.scale_tril, source.normal(whole, dtype))
        case dist.Uniform.sample:
            return law.high - (law.high - law.low) * source.uniform(whole, dtype)
        case dist.Exponential.sample:
            return -jnp.log(source.uniform(whole, dtype)) / law.rate
        case dist.Gamma.sample:
            return jnp.exp(log_gamma(law.concentration)) / law.rate
        case dist.Beta.sample:
            odds = log_gamma(law.concentration1) - log_gamma(law.concentration0)
            return inside_unit(jax.nn.sigmoid(odds))
        case dist.Dirichlet.sample:
            return inside_unit(jax.nn.softmax(log_gamma(law.concentration)))
        case dist.StudentT.sample:
            spread = law.scale * jnp.sqrt(law.df / 2) * jnp.exp(-log_gamma(law.df / 2) / 2)
            return law.loc + spread * source.normal(whole, dtype)
        case dist.BernoulliProbs.sample | dist.BernoulliLogits.sample:
            return (source.uniform(whole, dtype) < law.probs).astype(int)
        case dist.Independent.sample | dist.ExpandedDistribution.sample:
            return base(law.base_dist)
        case dist.TransformedDistribution.sample if law.base_dist.shape() == law.shape():
            return reduce(lambda x, transform: transform(x), law.transforms, base(law.base_dist))
    return jnp.asarray(law.expand(shape).sample(source.take().jax_key()))


def _product(matrix: Array, z: Array) -> Array:
    if z.shape[-1] >= _FEW_COLUMNS:
        return jnp.einsum("...ij,...j->...i", matrix, z, precision="highest")
    return sum(matrix[..., j] * z[..., j, None] for j in range(z.shape[-1]))  # type: ignore[return-value]
