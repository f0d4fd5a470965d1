"""Binomial and Poisson quantiles for a vector of lanes, on a CPU.

A draw is the exact quantile of one uniform, found in the cheapest way that is certain:

- For a small mean, from a short table of probabilities.
- Otherwise from an asymptotic expansion with a bound on its error, as Giles (2016) does for the
  Poisson. The quantile is the expansion's floor unless a whole number lies within the bound.
- For those few lanes, by summing the probabilities.

The first two are in float32 whatever the dtype. For float64, a lane that their rounding could have
changed is in doubt too, and is settled in float64. Each branch asks whether any lane needs it.
"""

from functools import partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp._random.lanes import maxima, settle
from maunder.pomp._random.normal import upper_normal_score


class _Table(NamedTuple):
    """Serves means `below` a limit, and gives counts up to `counts`. The total weight takes as
    many `terms` as leave out less than float32's rounding."""

    below: float
    counts: int
    terms: int


type _Walk = tuple[Array, Array, Array]  # a count, its weight, and a sum of weights

_TABLES = _Table(0.5, 4, 9), _Table(2.5, 9, 16), _Table(6, 15, 24)
_SMALL = _TABLES[-1].below
_ROUNDING = 4e-6  # bounds float32's relative error in the table and the expansion
_DEEPEST = 6.0  # beyond this, a float32 normal score is not to be trusted
# Standard deviations beyond which a tail holds less than the smallest uniform.
_REACH = {"float32": 6.6, "float64": 9.3}


def upper_quantile(u: Array, n: Array, p: Array) -> Array:
    """The greatest k with P(X >= k) > u, where X counts the `rarer` outcome of a binomial."""
    slack = _ROUNDING if u.dtype == jnp.float64 else 0.0
    tail, mean, chance = _single(*jnp.broadcast_arrays(_signed_tail(u), *rarer(n, p)))
    largest, largest_small = maxima(mean, jnp.where(mean < _SMALL, mean, 0))

    def by_table(table: _Table) -> Array:
        return _by_table(jnp.where(tail < 0, tail + 1, tail), mean, chance, table, slack)

    def with_expansion() -> Array:
        small, precise = mean < _SMALL, rarer(n, p)[0]
        (part,) = _single(precise - jnp.floor(precise))
        (k,) = _single(jnp.where(small, tabled, _by_expansion(tail, part, mean, chance, slack)))
        return k.astype(u.dtype) + jnp.where(small, 0, jnp.floor(precise))

    tables = [partial(jnp.zeros_like, mean), *(partial(by_table, table) for table in _TABLES)]
    outgrown = [largest_small > 0, *(largest_small >= table.below for table in _TABLES[:-1])]
    tabled = lax.switch(sum(x.astype(jnp.int32) for x in outgrown), tables)
    guess = lax.cond(largest < _SMALL, lambda: tabled.astype(u.dtype), with_expansion)
    return settle(guess, _in_doubt, u, n, p)


def rarer(n: Array, p: Array) -> tuple[Array, Array]:
    """The mean and the chance of the less likely outcome, or zeros if there is no such law."""
    p = jnp.minimum(p, 1 - p)
    return jnp.where(n * p > 0, n * p, 0), jnp.where(p > 0, p, 0)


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
    """The quantile, or NaN where it lies beyond the table or is in doubt."""
    # Weights relative to that of zero need no exp or log, and keep a rare event's digits.
    a, b = recurrence(mean, p)
    ratios = [a * (1 / k) - b for k in range(1, table.terms)]
    weights = list(accumulate(ratios[: table.counts], lax.mul))
    sums = [jnp.zeros_like(a), *accumulate(weights, lax.add)]
    rest = ratios[-1]
    for ratio in reversed(ratios[table.counts : -1]):
        rest = ratio + ratio * rest
    beyond_zero = sums[-1] + weights[-1] * rest
    share = u * (1 + beyond_zero)
    margin = slack * (beyond_zero + share)
    target = beyond_zero - share + margin if slack else beyond_zero - share
    passed = [total < target for total in sums]
    count, sure = reduce(lax.add, (x.astype(jnp.int32) for x in passed)), ~passed[-1]
    if slack:  # no sum may lie within the margin
        last = jnp.full_like(u, -1)
        for total, is_passed in zip(sums, passed, strict=True):
            last = lax.select(is_passed, total, last)
        sure &= last < target - 2 * margin
    return jnp.where(sure, count.astype(u.dtype), jnp.nan)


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
    """The quantile less the mean's whole part, or NaN where the expansion leaves it in doubt.

    It is rounded apart from that whole part, where float32's spacing can reach 1.
    """
    z = lax.optimization_barrier(jnp.copysign(upper_normal_score(jnp.abs(tail)), tail))
    sd = jnp.sqrt(mean * (1 - p))
    offset, bound = expansion(z, sd, p)
    if slack:
        bound += jnp.where(jnp.abs(z) > _DEEPEST, 1, slack / 2 * (sd + 2) * (jnp.abs(z) + 1))
    low = jnp.floor(offset + part - bound)
    return jnp.where(low == jnp.floor(offset + part + bound), low, jnp.nan)


def _in_doubt(u: Array, n: Array, p: Array) -> Array:
    """One lane's quantile, in its own precision."""
    mean, p = rarer(n, p)
    if u.dtype == jnp.float32:
        return _by_summing(u, n, p)
    # Or a mean of millions would often be summed.
    k = jnp.floor(mean) + _by_expansion(_signed_tail(u), mean - jnp.floor(mean), mean, p, 0)
    return lax.cond(jnp.isnan(k) | (mean < _SMALL), lambda: _by_summing(u, n, p), lambda: k)


def _by_summing(u: Array, n: Array, p: Array) -> Array:
    """Walk up for the total weight, then in from the nearer tail until `u`'s share is reached."""
    mean, odds, tail, down = n * p, p / (1 - p), jnp.minimum(u, 1 - u), u < 0.5
    start = jnp.maximum(jnp.floor(mean - _REACH[u.dtype.name] * jnp.sqrt(mean * (1 - p))), 0)

    def rising(carry: _Walk) -> Array:
        k, weight, total = carry
        return weight * odds * (n - k) > (k + 1) * total * tail * float(jnp.finfo(u.dtype).eps / 4)

    def rise(carry: _Walk) -> _Walk:
        k, weight, total = carry
        weight *= odds * (n - k) / (k + 1)
        return k + 1, weight, total + weight

    def walking(carry: _Walk) -> Array:
        k, weight, left = carry
        # The median is within 1 of the mean, which ends the walk whatever the rounding.
        return (left > weight) & jnp.where(down, k > jnp.maximum(mean - 1, 0), k < mean + 1)

    def walk(carry: _Walk) -> _Walk:
        k, weight, left = carry
        ratio = jnp.where(down, k, odds * (n - k)) / jnp.where(down, odds * (n - k + 1), k + 1)
        return jnp.where(down, k - 1, k + 1), weight * ratio, left - weight

    one = jnp.ones_like(u)
    end, weight, total = lax.while_loop(rising, rise, (start, one, one))
    first = jnp.where(down, end, start), jnp.where(down, weight, one), tail * total
    return lax.while_loop(walking, walk, first)[0]
