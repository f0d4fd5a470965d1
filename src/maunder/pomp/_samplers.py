"""Exact samplers, written for one lane and fast for a swarm.

Each branch and loop asks whether any lane under `vmap` needs it, so the swarm takes one path and
skips the work that nobody needs. A lane's value never depends on its neighbours. An invalid
parameter, or a count too large for the dtype to hold exactly, gives NaN.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any, unvmap_max
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from maunder.pomp import _densities as densities
from maunder.pomp._stream import Stream

# Hörmann's hat functions hold from this mean upward.
_REJECTION_FROM = 10
_SHORT_TABLE_BELOW = 2
# Terms after which the mass left, at those two means, is below the smallest uniform.
_TERMS = {"float32": (17, 37), "float64": (26, 50)}


def largest_count(dtype: DTypeLike) -> float:
    """The dtype holds every whole number up to this one."""
    return 2.0 ** (jnp.finfo(dtype).nmant + 1)


@jax.jit
def binomial(stream: Stream, n: Array, p: Array) -> Array:
    """Inversion for small means, and BTRS (Hörmann 1993, "The generation of binomial random
    variates") for the rest."""
    valid = densities.is_count(n) & (n <= largest_count(n.dtype)) & densities.is_probability(p)
    rarer = jnp.minimum(p, 1 - p)
    mean = jnp.where(valid, n * rarer, 0)

    def invert(u: Array, terms: int) -> Array:
        odds = rarer / (1 - rarer)
        return jnp.minimum(_invert(u, (n + 1) * odds, odds, terms), n)

    def reject(k: Array) -> Array:
        sd = jnp.sqrt(mean * (1 - rarer))
        b = 1.15 + 2.53 * sd
        a = -0.0873 + 0.0248 * b + 0.01 * rarer
        log_pmf = partial(densities.binomial_unchecked, n=n, p=rarer)
        log_hat = jnp.log((2.83 + 5.1 / b) * sd) + log_pmf(jnp.floor((n + 1) * rarer))
        return _transformed_rejection(stream, k, a, b, mean, 0.5, n, log_hat, log_pmf)

    k = _count(stream, mean, invert, reject)
    return jnp.where(valid, jnp.where(p > 0.5, n - k, k), jnp.nan)


@jax.jit
def poisson(stream: Stream, mean: Array) -> Array:
    """Inversion for small means, and PTRS (Hörmann 1993, "The transformed rejection method for
    generating Poisson random variables") for the rest."""
    valid = (mean >= 0) & (mean <= largest_count(mean.dtype))
    mean = jnp.where(valid, mean, 0)

    def reject(k: Array) -> Array:
        b = 0.931 + 2.53 * jnp.sqrt(mean)
        a = -0.059 + 0.02483 * b
        log_pmf = partial(densities.poisson_unchecked, mean=mean)
        log_hat = jnp.log(1.1239 + 1.1328 / (b - 3.4))
        return _transformed_rejection(stream, k, a, b, mean, 0.43, jnp.inf, log_hat, log_pmf)

    k = _count(stream, mean, lambda u, terms: _invert(u, mean, 0, terms), reject)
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
        u, _ = stream.uniforms(d.dtype, 2 * attempt + 1)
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
    u, _ = stream.uniforms(d.dtype)
    value = jnp.log(_follows_shape(raised, shape + 1)) + jnp.log(u) / shape
    return jnp.where(valid, value, jnp.nan)


@jax.custom_jvp
def _follows_shape(value: Array, shape: Array) -> Array:
    """A gamma draw, which moves with its shape so as to keep its quantile."""
    return value


@_follows_shape.defjvp
def _follows_shape_jvp(
    primals: tuple[Array, ...], tangents: tuple[Array, ...]
) -> tuple[Array, ...]:
    value, shape = jnp.broadcast_arrays(*primals)
    # JAX's series is slow and loses digits at large shapes, where an expansion is good to 1e-4.
    large = shape > 100
    series = lax.random_gamma_grad(jnp.where(large, 1, shape), jnp.where(large, 1, value))
    excess = value / shape - 1
    expansion = 1 + excess * (1 / 2 + excess * (-1 / 6 + excess / 12)) + 1 / (6 * shape)
    return value, jnp.where(large, expansion, series) * tangents[1]


def _count(
    stream: Stream,
    mean: Array,
    invert: Callable[[Array, int], Array],
    reject: Callable[[Array], Array],
) -> Array:
    """Draw each lane by the method for its mean, doing no more than the largest mean needs."""
    need = sum(
        test.astype(jnp.int32)
        for test in (mean > 0, mean >= _SHORT_TABLE_BELOW, mean >= _REJECTION_FROM)
    )
    need = unvmap_max(jnp.max(need))
    short, long = _TERMS[mean.dtype.name]

    def draw() -> Array:
        u, _ = stream.uniforms(mean.dtype)
        k = lax.cond(need > 1, lambda: invert(u, long), lambda: invert(u, short))
        return lax.cond(
            need > 2, lambda: reject(jnp.where(mean >= _REJECTION_FROM, -1, k)), lambda: k
        )

    return lax.cond(need > 0, draw, lambda: jnp.zeros(stream.lane.shape, mean.dtype))


def _invert(u: Array, a: Array, b: ArrayLike, terms: int) -> Array:
    """Invert the upper tail of the law with pmf(k) / pmf(k - 1) = a / k - b.

    Summing from the far end keeps the tail's relative accuracy, and needs no normalising constant.
    """
    weights = [jnp.ones_like(a)]
    for k in range(1, terms):
        weights.append(weights[-1] * (a * (1 / k) - b))
    tails = [weights.pop()]
    while weights:
        tails.append(tails[-1] + weights.pop())
    level = u * tails.pop()
    count = jnp.zeros_like(level)
    for k, tail in enumerate(reversed(tails), start=1):
        count = jnp.where(level < tail, k, count)
    return count


def _transformed_rejection(
    stream: Stream,
    k: Array,
    a: Array,
    b: Array,
    mean: Array,
    shift: float,
    highest: ArrayLike,
    log_hat: Array,
    log_pmf: Callable[[Array], Array],
) -> Array:
    # Offsets are rounded apart from the whole part, whose float32 spacing can reach 1.
    whole = jnp.floor(mean)
    fraction = mean - whole + shift

    def propose(attempt: Array) -> Array:
        u, v = stream.uniforms(k.dtype, attempt)
        inverse_gap = 1 / jnp.minimum(u, 1 - u)
        value = whole + jnp.floor((2 * a * inverse_gap + b) * (u - 0.5) + fraction)
        under = jnp.log(v / (a * inverse_gap**2 + b)) + log_hat <= log_pmf(value)
        return jnp.where(under & (value >= 0) & (value <= highest), value, -1)

    return _until_accepted(propose, k)


def _until_accepted(propose: Callable[[Array], Array], values: Array) -> Array:
    """Replace negative values by fresh proposals, which are themselves negative if refused."""

    def retry(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, values = carry
        return attempt + 1, jnp.where(values < 0, propose(attempt), values)

    return lax.while_loop(
        lambda carry: unvmap_any(jnp.any(carry[1] < 0)), retry, (jnp.uint32(1), values)
    )[1]
