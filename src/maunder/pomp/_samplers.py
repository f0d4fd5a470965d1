"""Exact samplers, written for one lane and fast for a swarm.

Each branch and loop asks whether any lane under `vmap` needs it, so the swarm takes one path and
skips the work that nobody needs. A lane's value never depends on its neighbours. An invalid
parameter, or a count too large for the dtype to hold exactly, gives NaN.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax
from jax.typing import DTypeLike

from maunder.pomp import _densities as densities
from maunder.pomp import _inversion as inversion
from maunder.pomp._stream import Stream


def largest_count(dtype: DTypeLike) -> float:
    """The dtype holds every whole number up to this one."""
    return 2.0 ** (jnp.finfo(dtype).nmant + 1)


@jax.jit
def binomial(stream: Stream, n: Array, p: Array) -> Array:
    n, p = lax.stop_gradient((n, p))
    valid = densities.is_count(n) & (n <= largest_count(n.dtype)) & densities.is_probability(p)
    rarer = jnp.minimum(p, 1 - p)
    k = inversion.sample(stream, jnp.where(valid, n * rarer, 0), rarer, n)
    return jnp.where(valid, jnp.where(p > 0.5, n - k, k), jnp.nan)


@jax.jit
def poisson(stream: Stream, mean: Array) -> Array:
    mean = lax.stop_gradient(mean)
    valid = (mean >= 0) & (mean <= largest_count(mean.dtype))
    k = inversion.sample(stream, jnp.where(valid, mean, 0), jnp.zeros((), mean.dtype), None)
    return jnp.where(valid & (k < largest_count(mean.dtype)), k, jnp.nan)


@jax.jit
def log_gamma(stream: Stream, shape: Array) -> Array:
    """The log of a Gamma(shape, 1) draw, which small shapes need, with a pathwise gradient.

    Marsaglia and Tsang (2000) give Gamma(shape + 1); a uniform to the power 1 / shape lowers it.
    """
    valid = (shape > 0) & (shape < jnp.inf)
    shape = jnp.where(valid, shape, 1)
    d = lax.stop_gradient(shape) + 2 / 3

    def propose(attempt: Array) -> Array:
        z = stream.normal(d.dtype, 2 * attempt)
        u = stream.uniform(d.dtype, 2 * attempt + 1)
        w = z / jnp.sqrt(9 * d)
        # The series is the same bound without the cancellation that large shapes bring.
        log1p_rest = jnp.where(
            jnp.abs(w) < jnp.finfo(d.dtype).eps ** 0.2,
            w**4 * (-1 / 4 + w * (1 / 5 + w * (-1 / 6 + w / 7))),
            jnp.log1p(w) - w * (1 - w * (1 / 2 - w / 3)),
        )
        accept = (w > -1) & (jnp.log(u) < 3 * d * log1p_rest)
        return jnp.where(accept, d + d * w * (3 + w * (3 + w)), -1)

    raised = _until_accepted(propose, jnp.full(stream.lane.shape, -1, d.dtype))
    u = stream.uniform(d.dtype)
    value = jnp.log(_follows_shape(raised, shape + 1)) + jnp.log(u) / shape
    return jnp.where(valid, value, jnp.nan)


@jax.custom_jvp
def _follows_shape(value: Array, shape: Array) -> Array:
    """A gamma draw, which moves with its shape so as to keep its quantile."""
    return value


@_follows_shape.defjvp
def _follows_shape_jvp(
    primals: tuple[Array, ...], tangents: tuple[Array, ...]
) -> tuple[Array, Array]:
    value, shape = jnp.broadcast_arrays(_follows_shape(*primals), primals[1])
    # JAX's series is slow and loses digits at large shapes, where an expansion is good to 1e-4.
    large = shape > 100
    series = lax.random_gamma_grad(jnp.where(large, 1, shape), jnp.where(large, 1, value))
    excess = value / shape - 1
    expansion = 1 + excess * (1 / 2 + excess * (-1 / 6 + excess / 12)) + 1 / (6 * shape)
    return value, jnp.where(large, expansion, series) * tangents[1]


def _until_accepted(propose: Callable[[Array], Array], values: Array) -> Array:
    """Replace negative values by fresh proposals, which are themselves negative if refused."""

    def retry(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, values = carry
        return attempt + 1, jnp.where(values < 0, propose(attempt), values)

    return lax.while_loop(
        lambda carry: unvmap_any(jnp.any(carry[1] < 0)), retry, (jnp.uint32(1), values)
    )[1]
