"""Exact samplers, written for one lane and fast for a swarm.

On a CPU, each branch and loop asks whether any lane under `vmap` needs it, so the swarm takes one
path and skips the work that no lane needs. On an accelerator nothing branches. A lane's value never
depends on its neighbours. An invalid parameter, or a count too large for the dtype to hold exactly,
gives NaN.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from maunder._jax.platforms import across_lanes
from maunder.pomp._random import branchless, densities, inversion
from maunder.pomp._random.lanes import settle
from maunder.pomp._random.stream import Stream, StreamSource

type Shape = tuple[int, ...]

# A gamma proposal is refused one time in 20 at most. That so many are all refused is rarer than
# the dtype's smallest uniform.
_ENOUGH_ATTEMPTS = {"float32": 8, "float64": 15}


def largest_count(dtype: DTypeLike) -> float:
    """The dtype holds every whole number up to this one."""
    return 2.0 ** (jnp.finfo(dtype).nmant + 1)


def is_drawable(n: Array) -> Array:
    """Whether `n` is a count that its dtype holds."""
    return n == jnp.floor(
        lax.clamp(jnp.zeros((), n.dtype), n, jnp.asarray(largest_count(n.dtype), n.dtype))
    )


def binomial(source: StreamSource, lanes: Shape, n: Array, p: Array) -> Array:
    n = jnp.where(is_drawable(n), n, jnp.nan)
    return across_lanes(_binomial, source.uniform(lanes, n.dtype), n, p)


def poisson(source: StreamSource, lanes: Shape, mean: Array) -> Array:
    """A binomial with so many trials that no digit can tell the two apart."""
    limit = largest_count(mean.dtype)
    p, n = (
        jnp.where(mean <= limit, mean, jnp.nan) / (4 * limit**2),
        jnp.asarray(4 * limit**2, mean.dtype),
    )
    k = across_lanes(_binomial, source.uniform(lanes, mean.dtype), n, p)
    return jnp.where(k < limit, k, jnp.nan)


def log_gamma(source: StreamSource, lanes: Shape, shape: Array) -> Array:
    """The log of a Gamma(shape, 1) draw, which small shapes need, with a pathwise gradient.

    Marsaglia and Tsang (2000) give Gamma(shape + 1); a uniform to the power 1 / shape lowers it.
    """
    first, u = source.normal(lanes, shape.dtype), source.uniform(lanes, shape.dtype)
    stream = source.take(lanes)
    valid = (shape > 0) & (shape < jnp.inf)
    shape = jnp.where(valid, shape, 1)
    raised = across_lanes(_raised_gamma, *stream, first, shape)
    value = jnp.log(_follows_shape(raised, shape + 1)) + jnp.log(u) / shape
    return jnp.where(valid, value, jnp.nan)


def _binomial(on_cpu: bool, u: Array, n: Array, p: Array) -> Array:
    quantile = inversion.upper_quantile if on_cpu else branchless.upper_quantile
    k = jnp.minimum(quantile(u, n, p), n)
    k = jnp.where(densities.is_probability(p) & (n >= 0), jnp.where(p > 0.5, n - k, k), jnp.nan)
    return lax.optimization_barrier(k)  # or each use would compute it again


def _raised_gamma(on_cpu: bool, *operands: Array) -> Array:
    """The first proposal that is accepted. On an accelerator, the mode if none of enough is."""
    *words, first, shape = operands

    def again(attempt: Array, *lane: Array) -> Array:
        stream = Stream(*lane[:-1])
        return _propose(stream, attempt, stream.normal(shape.dtype, 2 * attempt), lane[-1])

    def until_accepted(*lane: Array) -> Array:
        return lax.while_loop(
            lambda carry: jnp.isnan(carry[1]),
            lambda carry: (carry[0] + 1, again(carry[0], *lane)),
            (jnp.uint32(1), jnp.full((), jnp.nan, shape.dtype)),
        )[1]

    value = _propose(Stream(*words), jnp.uint32(0), first, shape)
    if on_cpu:
        return settle(value, until_accepted, *words, shape)
    attempts = jnp.arange(1, _ENOUGH_ATTEMPTS[shape.dtype.name], dtype=jnp.uint32)
    for later in (*jax.vmap(lambda attempt: again(attempt, *words, shape))(attempts), shape):
        value = jnp.where(jnp.isnan(value), later, value)
    return value


def _propose(stream: Stream, attempt: Array, z: Array, shape: Array) -> Array:
    """NaN if it is refused."""
    d = shape + 2 / 3
    w, u = z * lax.rsqrt(9 * d), stream.uniform(d.dtype, 2 * attempt + 1)
    # The series is the same bound without the cancellation that large shapes bring.
    log1p_rest = jnp.where(
        jnp.abs(w) < jnp.finfo(d.dtype).eps ** 0.2,
        w**4 * (-1 / 4 + w * (1 / 5 + w * (-1 / 6 + w / 7))),
        jnp.log1p(w) - w * (1 - w * (1 / 2 - w / 3)),
    )
    accept = (w > -1) & (jnp.log(u) < 3 * d * log1p_rest)
    return jnp.where(accept, d + d * w * (3 + w * (3 + w)), jnp.nan)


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
