"""Exact samplers, written for one lane and fast for a swarm.

On a CPU, each branch and loop asks whether any lane under `vmap` needs it, so the swarm takes one
path and skips the work that no lane needs. On an accelerator nothing branches. A lane's value never
depends on its neighbours. An invalid parameter, or a count too large for the dtype to hold exactly,
gives NaN.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import DTypeLike

from maunder._jax.platforms import across_lanes
from maunder.pomp._random import branchless, densities, inversion
from maunder.pomp._random.lanes import folded_maximum
from maunder.pomp._random.stream import Stream, StreamSource

type Shape = tuple[int, ...]

# A gamma proposal is refused one time in 20 at most. That so many are all refused is rarer than
# the dtype's smallest uniform.
_ENOUGH_ATTEMPTS = {"float32": 8, "float64": 15}


def largest_count(dtype: DTypeLike) -> float:
    """The dtype holds every whole number up to this one."""
    return 2.0 ** (jnp.finfo(dtype).nmant + 1)


def binomial(source: StreamSource, lanes: Shape, n: Array, p: Array) -> Array:
    return across_lanes(_binomial, source.uniform(lanes, n.dtype), n, p)


def poisson(source: StreamSource, lanes: Shape, mean: Array) -> Array:
    return across_lanes(_poisson, source.uniform(lanes, mean.dtype), mean)


def log_gamma(source: StreamSource, lanes: Shape, shape: Array) -> Array:
    """The log of a Gamma(shape, 1) draw, which small shapes need, with a pathwise gradient.

    Marsaglia and Tsang (2000) give Gamma(shape + 1); a uniform to the power 1 / shape lowers it.
    """
    first, u = source.normal(lanes, shape.dtype), source.uniform(lanes, shape.dtype)
    return _log_gamma(source.take(lanes), first, u, shape)


@jax.jit
def _log_gamma(stream: Stream, first: Array, u: Array, shape: Array) -> Array:
    valid = (shape > 0) & (shape < jnp.inf)
    shape = jnp.where(valid, shape, 1)
    raised = across_lanes(_raised_gamma, *stream, first, shape)
    value = jnp.log(_follows_shape(raised, shape + 1)) + jnp.log(u) / shape
    return jnp.where(valid, value, jnp.nan)


def _binomial(on_cpu: bool, u: Array, n: Array, p: Array) -> Array:
    valid = densities.is_count(n) & (n <= largest_count(n.dtype)) & densities.is_probability(p)
    rarer = jnp.minimum(p, 1 - p)
    k = _count(on_cpu, u, jnp.where(valid, n * rarer, 0), rarer, n)
    return jnp.where(valid, jnp.where(p > 0.5, n - k, k), jnp.nan)


def _poisson(on_cpu: bool, u: Array, mean: Array) -> Array:
    valid = (mean >= 0) & (mean <= largest_count(mean.dtype))
    k = _count(on_cpu, u, jnp.where(valid, mean, 0), jnp.zeros((), mean.dtype), None)
    return jnp.where(valid & (k < largest_count(mean.dtype)), k, jnp.nan)


def _count(on_cpu: bool, u: Array, mean: Array, p: Array, n: Array | None) -> Array:
    """A count with this `mean`: binomial with `p` at most a half, or Poisson if `n` is None."""
    if not on_cpu:
        k = branchless.upper_quantile(u, mean, p, n)
        return lax.optimization_barrier(k)  # or each use would compute it again
    largest = folded_maximum(mean)
    return lax.cond(
        largest > 0,
        lambda: inversion.upper_quantile(u, mean, p, n, largest),
        lambda: jnp.zeros_like(u),
    )


def _raised_gamma(on_cpu: bool, *operands: Array) -> Array:
    *words, first, shape = operands
    stream, d = Stream(*words), shape + 2 / 3

    def propose(attempt: Array) -> Array:
        z = jnp.where(attempt == 1, first, stream.normal(d.dtype, 2 * attempt))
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

    return _first_accepted(on_cpu, propose, jnp.broadcast_to(d, stream.lane.shape))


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


def _first_accepted(on_cpu: bool, propose: Callable[[Array], Array], typical: Array) -> Array:
    """Each lane's first proposal that is not negative, or `typical` if none of enough is."""
    if not on_cpu:
        attempts = jnp.arange(_ENOUGH_ATTEMPTS[typical.dtype.name], 0, -1, dtype=jnp.uint32)
        first = typical
        for proposal in jax.vmap(propose)(attempts):
            first = jnp.where(proposal < 0, first, proposal)
        return first

    def retry(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, values = carry
        return attempt + 1, jnp.where(values < 0, propose(attempt), values)

    unserved = (jnp.uint32(1), jnp.full_like(typical, -1))
    return lax.while_loop(lambda carry: jnp.any(carry[1] < 0), retry, unserved)[1]
