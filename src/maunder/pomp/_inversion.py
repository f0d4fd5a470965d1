"""Binomial and Poisson quantiles, written for one lane and fast for a swarm.

A draw is the exact quantile of one uniform, found in the cheapest way that is certain:

- For a small mean, from a short table of probabilities.
- Otherwise from an asymptotic expansion with a bound on its error, as Giles (2016) does for the
  Poisson. The quantile is the expansion's floor unless a whole number lies within the bound.
- For those few lanes, by summing the probabilities.

Each branch asks whether any lane under `vmap` needs it, so the swarm skips what nobody needs.
A Poisson is the binomial with `p` zero and `n` infinite.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp import _densities as densities
from maunder.pomp._lanes import across_vmap, fold
from maunder.pomp._normal import upper_normal_score


class _Table(NamedTuple):
    """Serves means `below` a limit, and gives counts up to `counts`. The total weight takes as
    many `terms` as leave out less than the dtype's rounding."""

    below: float
    counts: int
    terms: dict[str, int]


_SHORT = _Table(2, 11, {"float32": 15, "float64": 24})
_LONG = _Table(6, 17, {"float32": 25, "float64": 38})
# Standard deviations beyond which a tail holds less than the smallest uniform.
_REACH = {"float32": 6.6, "float64": 9.3}
_LANES_PER_SLOT = 32
_TERMS_PER_BLOCK = 16


def upper_quantile(u: Array, mean: Array, p: Array, n: Array | None, largest: Array) -> Array:
    """The greatest k with P(X >= k) > u, given the `largest` mean of any lane."""

    def beyond_short() -> Array:
        k = _by_table(u, mean, p, n, _LONG)
        return lax.cond(
            largest < _LONG.below,
            lambda: k,
            lambda: jnp.where(mean < _LONG.below, k, _by_expansion(u, mean, p)),
        )

    k = lax.cond(largest < _SHORT.below, lambda: _by_table(u, mean, p, n, _SHORT), beyond_short)
    return _settle(k, u, mean, p, *(() if n is None else (n,)))


def recurrence(mean: Array, p: Array) -> tuple[Array, Array]:
    """(a, b) such that pmf(k) / pmf(k - 1) = a / k - b."""
    inverse = 1 / (1 - p)
    return (mean + p) * inverse, p * inverse


def _by_table(u: Array, mean: Array, p: Array, n: Array | None, table: _Table) -> Array:
    """The quantile, or -1 where it lies beyond the table."""
    # Weights relative to that of zero need no exp or log, and keep a rare event's digits.
    a, b = recurrence(mean, p)
    ratios = [a * (1 / k) - b for k in range(1, table.terms[u.dtype.name])]
    beyond_zero = ratios[-1]
    for ratio in reversed(ratios[:-1]):
        beyond_zero = ratio + ratio * beyond_zero
    # Two short kernels pipeline better than one long one.
    left, a, b = lax.optimization_barrier((beyond_zero - u * (1 + beyond_zero), a, b))
    count, weight = jnp.zeros_like(left), jnp.ones_like(a)
    for k in range(1, table.counts + 1):
        count = jnp.where(left > 0, k, count)
        weight *= a * (1 / k) - b
        left -= weight
    return jnp.where(left > 0, -1, count if n is None else jnp.minimum(count, n))


def expansion(z: Any, sd: Any, p: Any) -> tuple[Any, Any]:
    """How far the continuous quantile lies above the mean at the normal score `z`, and a bound on
    the error of that, which holds for means from 6."""
    pq, skew, z2, inverse = p * (1 - p), 1 - 2 * p, z * z, 1 / sd
    second = (2 + 2 * p + skew * z2) * (1 / 6)
    third = z * (14 * pq - 2 - (1 + 2 * pq) * z2) * (1 / 72)
    fourth = skew * (2 + pq) * (z2 * (3 * z2 + 7) - 16) * (1 / 1620)
    bound = (0.025 + z2 * z2 * (0.01 + 0.0015 * z2)) * inverse**3
    return sd * z + second + inverse * (third + inverse * fourth), bound


def _by_expansion(u: Array, mean: Array, p: Array) -> Array:
    """The quantile, or -1 where the expansion leaves it in doubt."""
    offset, bound = expansion(
        lax.optimization_barrier(upper_normal_score(u)), jnp.sqrt(mean * (1 - p)), p
    )
    # Rounded apart from the mean's whole part, where float32's spacing can reach 1.
    whole = jnp.floor(mean)
    offset += mean - whole
    low = jnp.floor(offset - bound)
    return jnp.where(low == jnp.floor(offset + bound), whole + low, -1)


def _by_summing(u: Array, mean: Array, p: Array, n: Array | None = None) -> Array:
    """Walk in from the nearer tail until the probabilities add up to `u`'s share of it."""
    down = u < 0.5
    reach = _REACH[u.dtype.name]
    width = reach * jnp.sqrt(mean * (1 - p))
    top = jnp.ceil(mean + width + reach**2 / 6)
    start = jnp.where(down, top if n is None else jnp.minimum(top, n), jnp.floor(mean - width))
    start = jnp.maximum(start, 0)
    log_pmf = densities.poisson(start, mean) if n is None else densities.binomial(start, n, p)
    a, b = recurrence(mean, p)
    direction = jnp.where(down, -1, 1).astype(u.dtype)

    def walking(k: Array, left: Array) -> Array:
        # The median is within 1 of the mean, which ends the walk whatever the rounding.
        return (left > 0) & (direction * (k - mean) < 1)

    def walk(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        at, pmf, left, k = carry
        for _ in range(_TERMS_PER_BLOCK):
            upper = jnp.where(down, at, at + 1)
            rise = a - b * upper
            at += direction
            k = jnp.where(left > 0, at, k)
            pmf *= jnp.where(down, upper, rise) / jnp.where(down, rise, upper)
            left -= pmf
        return at, pmf, left, k

    pmf = jnp.exp(log_pmf)
    first = (start, pmf, jnp.minimum(u, 1 - u) - pmf, start)
    *_, k = lax.while_loop(lambda carry: walking(carry[3], carry[2]).any(), walk, first)
    return jnp.maximum(k, 0)  # a negative answer would be asked for again, for ever


@across_vmap
def _settle(guess: Array, u: Array, *law: Array) -> Array:
    """Replace each negative guess by summing, which is done for those lanes alone."""
    columns = [jnp.broadcast_to(x, guess.shape).ravel() if x.ndim else x for x in law]

    def doubtful(k: Array) -> Array:
        # A slot serves one of its lanes at a time, which is far cheaper than compacting them.
        return fold(jnp.where(k < 0, jnp.arange(len(k), dtype=jnp.int32), -1), _LANES_PER_SLOT)

    def serve(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        k, lanes = carry
        idle_or_u = jnp.where(lanes < 0, 0, u.ravel()[lanes])
        answer = _by_summing(idle_or_u, *(x[lanes] if x.ndim else x for x in columns))
        k = k.at[lanes].set(answer, mode="drop", wrap_negative_indices=False)
        return k, doubtful(k)

    k = guess.ravel()
    k, _ = lax.while_loop(lambda carry: (carry[1] >= 0).any(), serve, (k, doubtful(k)))
    return k.reshape(guess.shape)
