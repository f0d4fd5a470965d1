"""Binomial quantiles with no branch or loop, for accelerators.

A GPU must wait for its host at every branch, and has arithmetic to spare. So each lane does all
the work: a table for a small mean, and otherwise the expansion of `inversion`, with any doubt
settled by integrating the tail's probability. The draws are the same quantiles as on a CPU.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from maunder.pomp._random import densities
from maunder.pomp._random.inversion import expansion, rarer, recurrence
from maunder.pomp._random.normal import upper_normal_score


class _Effort(NamedTuple):
    """What a dtype's precision and its smallest uniform call for."""

    table_below: float  # from this mean on, the expansion is within a half of the truth
    terms: int  # of the table
    nodes: int  # of the quadrature
    depth: float  # how far the log of its integrand falls before it is cut off


_EFFORT = {"float32": _Effort(16, 50, 12, 17), "float64": _Effort(40, 112, 24, 34)}


def upper_quantile(u: Array, n: Array, p: Array) -> Array:
    """The greatest k with P(X >= k) > u, where X counts the `rarer` outcome of a binomial."""
    effort, (mean, p) = _EFFORT[u.dtype.name], rarer(n, p)
    return jnp.where(
        mean < effort.table_below,
        _by_table(u, mean, p, effort.terms),
        _by_expansion(u, mean, p, n, effort),
    )


def _by_table(u: Array, mean: Array, p: Array, terms: int) -> Array:
    a, b = recurrence(mean, p)
    weights = [jnp.ones_like(a)]
    for k in range(1, terms):
        weights.append(weights[-1] * (a * (1 / k) - b))
    # Summed from the top, so that a rare event keeps its digits.
    tails = [weights.pop()]
    while weights:
        tails.append(tails[-1] + weights.pop())
    share = u * tails.pop()
    return sum((tail > share).astype(u.dtype) for tail in tails)  # type: ignore[return-value]


def _by_expansion(u: Array, mean: Array, p: Array, n: Array, effort: _Effort) -> Array:
    offset, bound = expansion(upper_normal_score(u), jnp.sqrt(mean * (1 - p)), p)
    # Rounded apart from the mean's whole part, where float32's spacing can reach 1.
    whole = jnp.floor(mean)
    offset += mean - whole
    nearest = jnp.clip(jnp.round(offset), 1 - whole, n - whole)
    k, upper = whole + nearest, u < 0.5
    tail = _tail(k, upper, mean, p, n, effort)
    settled = jnp.where(upper, tail > u, tail < 1 - u)
    reaches_k = jnp.where(jnp.abs(offset - nearest) > bound, offset > nearest, settled)
    return jnp.where(reaches_k, k, k - 1)


def _tail(k: Array, upper: Array, mean: Array, p: Array, n: Array, effort: _Effort) -> Array:
    """P(X >= k) where `upper`, or else P(X < k), by Gauss-Legendre quadrature.

    Each is k pmf(k) times the integral of (1 + s)^(k - 1) (1 - s p / q)^(n - k), over the negative
    or the positive s.
    """
    odds = p / (1 - p)
    decay = (n - k) * odds
    slope, curvature = jnp.abs(k - 1 - decay), k - 1 + decay * odds
    reach = 2 * effort.depth / (slope + jnp.sqrt(slope**2 + 2 * curvature * effort.depth))
    # That is a normal curve's reach. This one's positive side falls more slowly.
    end = jnp.where(upper, -jnp.minimum(reach, 1), jnp.minimum(reach * (1 + reach / 3), 1 / odds))
    integral = jnp.zeros_like(end)
    for node, weight in np.transpose(np.polynomial.legendre.leggauss(effort.nodes)).tolist():
        s = end * ((1 + node) / 2)
        misses = (n - k) * jnp.log1p(-s * odds)
        integral += weight / 2 * jnp.exp((k - 1) * jnp.log1p(s) + misses)
    log_pmf = densities.binomial(k, n, p)
    return k * jnp.exp(log_pmf) * jnp.abs(end) * integral
