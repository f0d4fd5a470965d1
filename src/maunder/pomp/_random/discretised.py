"""A normal distribution on the counts, whose log probability holds far into both tails."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import log_ndtr
from jax.typing import ArrayLike
from numpyro.distributions import constraints

from maunder.pomp._random.densities import is_count
from maunder.pomp._random.distributions import StreamDistribution
from maunder.pomp._random.stream import StreamSource


class DiscretisedNormal(StreamDistribution):
    """A normal draw, rounded to a whole number, and zero if that is negative.

    With `scale` zero it is `loc`, rounded. `mean` and `variance` are those before rounding.

    Args:
        loc: The normal's mean.
        scale: Its standard deviation.
    """

    loc: Array
    scale: Array
    arg_constraints = dict(loc=constraints.real, scale=constraints.nonnegative)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(loc=loc, scale=scale)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        value = self.loc + self.scale * source.normal(shape, self.loc.dtype)
        return jnp.where(self.scale >= 0, _count(value), jnp.nan)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return _log_probability(jnp.asarray(value, self.loc.dtype), self.loc, self.scale)

    @property
    def mean(self) -> Array:
        return jnp.broadcast_to(self.loc, self.batch_shape)

    @property
    def variance(self) -> Array:
        return jnp.broadcast_to(self.scale**2, self.batch_shape)


def _count(value: Array) -> Array:
    return jnp.maximum(jnp.floor(value + 0.5), 0)


@jax.jit
def _log_probability(k: Array, loc: Array, scale: Array) -> Array:
    width = 1 / jnp.where(scale > 0, scale, 1)
    z = (k - loc) * width
    # Over a narrow cell the two tails would cancel, and a series in its width is exact enough.
    narrow = width * (1 + abs(z)) < jnp.finfo(z.dtype).eps ** (1 / 7)
    series = jnp.log(width) - (z**2 + math.log(2 * math.pi)) / 2 + width**2 * (z**2 - 1) / 24
    # Otherwise the cell is mirrored into the lower tail, which keeps its digits.
    centre, half = jnp.where(k > 0, -abs(z), z), jnp.where(narrow & (k > 0), 1, width / 2)
    upper, lower = log_ndtr(centre + half), log_ndtr(centre - half)
    cell = upper + jnp.log(-jnp.expm1(jnp.minimum(lower - upper, -jnp.finfo(z.dtype).eps)))
    found = jnp.where(k > 0, jnp.where(narrow, series, cell), upper)
    found = jnp.where(scale > 0, found, jnp.where(k == _count(loc), 0, -jnp.inf))
    return jnp.where(
        (scale >= 0) & ~jnp.isnan(loc), jnp.where(is_count(k), found, -jnp.inf), jnp.nan
    )
