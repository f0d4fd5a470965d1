"""Binomial and Poisson quantiles for a vector of lanes, on a CPU.

A draw is the exact quantile of one uniform, found in the cheapest way that is certain:

- For a small mean, from a short table of probabilities.
- Otherwise from an asymptotic expansion with a bound on its error, as Giles (2016) does for the
  Poisson. The quantile is the expansion's floor unless a whole number lies within the bound.
- For those few lanes, by summing the probabilities.

The first two are in float32 whatever the dtype. For float64, a lane that their rounding could have
changed is in doubt too, and is settled in float64. Each branch asks whether any lane needs it.
A Poisson is the binomial with `p` zero and `n` infinite.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp._random import densities
from maunder.pomp._random.lanes import fold
from maunder.pomp._random.normal import upper_normal_score


class _Table(NamedTuple):
    """Serves means `below` a limit, and gives counts up to `counts`. The total weight takes as
    many `terms` as leave out less than float32's rounding."""

    below: float
    counts: int
    terms: int


_SHORT, _LONG = _Table(2, 11, 15), _Table(6, 17, 25)
_ROUNDING = 4e-6  # bounds float32's relative error in the table and the expansion
_DEEPEST = 6.0  # beyond this, a float32 normal score is not to be trusted
# Standard deviations beyond which a tail holds less than the smallest uniform.
_REACH = {"float32": 6.6, "float64": 9.3}
_LANES_PER_SLOT = 32
_TERMS_PER_BLOCK = 16


def upper_quantile(u: Array, mean: Array, p: Array, n: Array | None, largest: Array) -> Array:
    """The greatest k with P(X >= k) > u, given the `largest` mean of any lane."""
    slack = _ROUNDING if u.dtype == jnp.float64 else 0.0
    u32, mean32, p32 = _single(u, mean, p)

    def by_table(table: _Table) -> Array:
        return _single(_by_table(u32, mean32, p32, table, slack))[0].astype(u.dtype)

    def by_expansion() -> Array:
        # Rounded apart from the mean's whole part, where float32's spacing can reach 1.
        whole = jnp.floor(mean)
        tail, part = _single(_signed_tail(u), mean - whole)
        (above,) = _single(_by_expansion(tail, part, mean32, p32, slack))
        return jnp.where(jnp.isnan(above), -1, whole + above)

    def beyond_short() -> Array:
        k = by_table(_LONG)
        return lax.cond(
            largest < _LONG.below,
            lambda: k,
            lambda: jnp.where(mean < _LONG.below, k, by_expansion()),
        )

    k = lax.cond(largest < _SHORT.below, lambda: by_table(_SHORT), beyond_short)
    return _settle(k if n is None else jnp.minimum(k, n), u, mean, p, n)


def _single(*arrays: Array) -> Any:
    """In float32, and not fused with any float64: a kernel goes at its widest type's pace."""
    narrow = [x.astype(jnp.float32) for x in arrays]
    return lax.optimization_barrier(narrow) if jax.config.jax_enable_x64 else narrow


def _signed_tail(u: Array) -> Array:
    return jnp.where(u < 0.5, u, u - 1)


def recurrence(mean: Array, p: Array) -> tuple[Array, Array]:
    """(a, b) such that pmf(k) / pmf(k - 1) = a / k - b."""
    inverse = 1 / (1 - p)
    return (mean + p) * inverse, p * inverse


def _by_table(u: Array, mean: Array, p: Array, table: _Table, slack: float) -> Array:
    """The quantile, or -1 where it lies beyond the table or is in doubt."""
    # Weights relative to that of zero need no exp or log, and keep a rare event's digits.
    a, b = recurrence(mean, p)
    ratios = [a * (1 / k) - b for k in range(1, table.terms)]
    beyond_zero = ratios[-1]
    for ratio in reversed(ratios[:-1]):
        beyond_zero = ratio + ratio * beyond_zero
    share = u * (1 + beyond_zero)
    margin = slack * (beyond_zero + share) if slack else 0.0
    # Two short kernels pipeline better than one long one.
    left, margin, a, b = lax.optimization_barrier((beyond_zero - share, margin, a, b))
    count, weight, nearest = jnp.zeros_like(left), jnp.ones_like(a), jnp.abs(left)
    for k in range(1, table.counts + 1):
        count = jnp.where(left > 0, k, count)
        weight *= a * (1 / k) - b
        left -= weight
        nearest = jnp.where(jnp.abs(left) < nearest, jnp.abs(left), nearest)
    return jnp.where((left > 0) | (nearest < margin) if slack else left > 0, -1, count)


def expansion(z: Any, sd: Any, p: Any) -> tuple[Any, Any]:
    """How far the continuous quantile lies above the mean at the normal score `z`, and a bound on
    the error of that, which holds for means from 6."""
    pq, skew, z2, inverse = p * (1 - p), 1 - 2 * p, z * z, 1 / sd
    second = (2 + 2 * p + skew * z2) * (1 / 6)
    third = z * (14 * pq - 2 - (1 + 2 * pq) * z2) * (1 / 72)
    fourth = skew * (2 + pq) * (z2 * (3 * z2 + 7) - 16) * (1 / 1620)
    bound = (0.025 + z2 * z2 * (0.01 + 0.0015 * z2)) * inverse**3
    return sd * z + second + inverse * (third + inverse * fourth), bound


def _by_expansion(tail: Array, part: Array, mean: Array, p: Array, slack: float) -> Array:
    """The quantile less the mean's whole part, or NaN where the expansion leaves it in doubt."""
    z = lax.optimization_barrier(jnp.copysign(upper_normal_score(jnp.abs(tail)), tail))
    sd = jnp.sqrt(mean * (1 - p))
    offset, bound = expansion(z, sd, p)
    if slack:
        bound += jnp.where(jnp.abs(z) > _DEEPEST, 1, slack / 2 * (sd + 2) * (jnp.abs(z) + 1))
    low = jnp.floor(offset + part - bound)
    return jnp.where(low == jnp.floor(offset + part + bound), low, jnp.nan)


def _by_summing(u: Array, mean: Array, p: Array, n: Array | None) -> Array:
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


def _settle(guess: Array, *lanes: Any) -> Array:
    """Replace each negative guess by the quantile, which is worked out for those lanes alone."""

    def doubtful(k: Array) -> Array:
        # A slot serves one of its lanes at a time, which is far cheaper than compacting them.
        return fold(jnp.where(k < 0, jnp.arange(len(k), dtype=jnp.int32), -1), _LANES_PER_SLOT)

    def serve(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        k, served = carry
        u, mean, p, n = jax.tree.map(lambda x: x[served] if x.ndim else x, lanes)
        answer = jnp.full_like(u, -1)
        if u.dtype == jnp.float64:  # or a mean of millions would often be summed
            above = _by_expansion(_signed_tail(u), mean % 1, mean, p, 0)
            answer = jnp.where(jnp.isnan(above) | (mean < _LONG.below), -1, jnp.floor(mean) + above)
        summed = _by_summing(jnp.where((served < 0) | (answer >= 0), 0, u), mean, p, n)
        answer = jnp.where(answer < 0, summed, answer)
        k = k.at[served].set(answer, mode="drop", wrap_negative_indices=False)
        return k, doubtful(k)

    return lax.while_loop(lambda carry: (carry[1] >= 0).any(), serve, (guess, doubtful(guess)))[0]
