"""Exact, fast distributions for counts and rates.

They are NumPyro distributions, so they also serve in NumPyro models. Counts come back as floats,
like the states they are added to.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike
from numpyro.distributions import Distribution, constraints

from maunder.errors import InputError
from maunder.pomp._random import densities, samplers
from maunder.pomp._random.stream import Stream, StreamSource


def _floats(*values: ArrayLike) -> list[Array]:
    dtype = jnp.result_type(*values, float)
    return [jnp.asarray(value, dtype) for value in values]


class StreamDistribution(Distribution):
    """A distribution that samples from counter-based streams instead of a key per particle."""

    def __init__(self, **parameters: ArrayLike) -> None:
        arrays = _floats(*parameters.values())
        for name, array in zip(parameters, arrays, strict=True):
            setattr(self, name, array)
        super().__init__(jnp.broadcast_shapes(*(a.shape for a in arrays)), validate_args=False)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        """Draw an array of `shape`, to which the batch shape broadcasts."""
        raise NotImplementedError

    def score(self, value: Array) -> Array:
        """Anything with the gradient of `log_prob`, for a `value` that was drawn."""
        return self.log_prob(value)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        source = StreamSource(Stream.several(key, 1)[0])
        return self.sample_from(source, (*sample_shape, *self.batch_shape))


class Binomial(StreamDistribution):
    """Successes in independent trials.

    Args:
        n: The number of trials, which must be whole.
        p: The probability of each.
    """

    n: Array
    p: Array
    arg_constraints = dict(n=constraints.nonnegative_integer, p=constraints.unit_interval)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, n: ArrayLike, p: ArrayLike) -> None:
        super().__init__(n=n, p=p)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        return samplers.binomial(source, shape, self.n, self.p)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.binomial(*_floats(value, self.n, self.p))

    def score(self, value: Array) -> Array:
        return densities.binomial_score(value, self.n, self.p)

    @property
    def mean(self) -> Array:
        return self.n * self.p

    @property
    def variance(self) -> Array:
        return self.mean * (1 - self.p)


class Poisson(StreamDistribution):
    """A Poisson count.

    Args:
        rate: Its mean.
    """

    rate: Array
    arg_constraints = dict(rate=constraints.nonnegative)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate=rate)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        return samplers.poisson(source, shape, self.rate)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.poisson(*_floats(value, self.rate))

    def score(self, value: Array) -> Array:
        return densities.poisson_score(value, self.rate)

    @property
    def mean(self) -> Array:
        return self.rate

    @property
    def variance(self) -> Array:
        return self.rate


class NegativeBinomial(StreamDistribution):
    """A count with variance `mean + mean**2 / size`, as R's `dnbinom(mu=, size=)`.

    Args:
        mean: A mean of zero is a point mass at zero.
        size: The larger it is, the nearer the count is to a Poisson.
    """

    mu: Array
    size: Array
    arg_constraints = dict(mu=constraints.nonnegative, size=constraints.positive)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, mean: ArrayLike, size: ArrayLike) -> None:
        super().__init__(mu=mean, size=size)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        mixing = jnp.exp(samplers.log_gamma(source, shape, self.size)) / self.size
        return samplers.poisson(source, shape, self.mu * mixing)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.negative_binomial(*_floats(value, self.mu, self.size))

    @property
    def mean(self) -> Array:
        return jnp.broadcast_to(self.mu, self.batch_shape)

    @property
    def variance(self) -> Array:
        return self.mu + self.mu**2 / self.size


class BetaBinomial(StreamDistribution):
    """Successes in trials that share a probability, which is drawn from a beta distribution.

    Args:
        n: The number of trials, which must be whole.
        alpha: The beta's first shape. The mean probability is `alpha / (alpha + beta)`.
        beta: Its second.
    """

    n: Array
    alpha: Array
    beta: Array
    arg_constraints = dict(  # noqa: RUF012
        n=constraints.nonnegative_integer, alpha=constraints.positive, beta=constraints.positive
    )
    support = constraints.nonnegative_integer

    def __init__(self, n: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        super().__init__(n=n, alpha=alpha, beta=beta)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        logit = samplers.log_gamma(source, shape, self.alpha)
        logit -= samplers.log_gamma(source, shape, self.beta)
        # Count the rarer outcome: a probability near one has lost its digits.
        rarer = samplers.binomial(source, shape, self.n, jax.nn.sigmoid(-jnp.abs(logit)))
        return jnp.where(logit > 0, self.n - rarer, rarer)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.beta_binomial(*_floats(value, self.n, self.alpha, self.beta))

    @property
    def mean(self) -> Array:
        return self.n * self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Array:
        total = self.alpha + self.beta
        return self.mean * self.beta / total * (total + self.n) / (total + 1)


class GammaNoise(StreamDistribution):
    """An increment of gamma white noise, with mean `dt` and variance `sigma**2 * dt`.

    Args:
        sigma: The noise's intensity. With zero, the increment is `dt`.
        dt: The length of the step.
    """

    sigma: Array
    dt: Array
    arg_constraints = dict(sigma=constraints.nonnegative, dt=constraints.positive)  # noqa: RUF012
    support = constraints.positive
    reparametrized_params = ["sigma", "dt"]  # noqa: RUF012

    def __init__(self, sigma: ArrayLike, dt: ArrayLike) -> None:
        super().__init__(sigma=sigma, dt=dt)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        variance = jnp.where(self.sigma == 0, 1, self.sigma**2)
        noisy = variance * jnp.exp(samplers.log_gamma(source, shape, self.dt / variance))
        return jnp.where(self.sigma == 0, self.dt, noisy)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.gamma(*_floats(value, self.dt / self.sigma**2, self.sigma**2))

    @property
    def mean(self) -> Array:
        return jnp.broadcast_to(self.dt, self.batch_shape)


class EulerMultinomial(StreamDistribution):
    """How many of `n` leave by each route within `dt`. Route `k` has the rate `rates[k]`.

    `n`, `dt` and each rate may be an array of groups. The result has the routes first.

    Args:
        n: How many there are to leave.
        rates: Of one individual, by route.
        dt: The length of the step.

    Examples:
        >>> def step(draw, x, p, u, dt):
        ...     well, dead = draw(pomp.EulerMultinomial(x["I"], [p["gamma"], p["mu"]], dt))
        ...     return dict(I=x["I"] - well - dead, R=x["R"] + well)
    """

    n: Array
    rates: Array
    dt: Array
    arg_constraints = dict(  # noqa: RUF012
        n=constraints.nonnegative_integer, rates=constraints.nonnegative, dt=constraints.nonnegative
    )

    def __init__(self, n: ArrayLike, rates: Any, dt: ArrayLike) -> None:
        routes = rates if isinstance(rates, list | tuple) else jnp.atleast_1d(jnp.asarray(rates))
        self.n, self.dt, *routes = _floats(n, dt, *map(jnp.asarray, routes))
        self.rates = jnp.stack(jnp.broadcast_arrays(*routes))
        try:
            groups = jnp.broadcast_shapes(self.n.shape, self.rates.shape[1:], self.dt.shape)
        except ValueError:
            shapes = f"n has shape {self.n.shape}, and each route's rate {self.rates.shape[1:]}"
            raise InputError(f"EulerMultinomial's rates[k] is route k, but {shapes}") from None
        Distribution.__init__(self, (), (len(routes), *groups), validate_args=False)

    @constraints.dependent_property(is_discrete=True)
    def support(self) -> constraints.Constraint:
        return constraints.independent(constraints.nonnegative_integer, len(self.event_shape))

    def for_groups(self, shape: tuple[int, ...]) -> "EulerMultinomial":
        groups = jnp.broadcast_shapes(shape, self.event_shape[1:])
        return EulerMultinomial(jnp.broadcast_to(self.n, groups), self.rates, self.dt)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        leaving, shares = self._probabilities()
        lanes = (*shape, *self.event_shape[1:])
        left = samplers.binomial(source, lanes, self.n, leaving)
        counts = []
        for share in shares:
            counts.append(samplers.binomial(source, lanes, left, share))
            left -= counts[-1]
        return jnp.stack([*counts, left], axis=len(shape))

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        value = jnp.moveaxis(_floats(value, self.n)[0], -len(self.event_shape), 0)
        possible = densities.is_count(value).all(axis=0)
        log_pmf = self._in_stages(densities.binomial, jnp.where(possible, value, 0))
        return jnp.where(possible, log_pmf, -jnp.inf).sum(range(1 - len(self.event_shape), 0))

    def score(self, value: Array) -> Array:
        routes = jnp.moveaxis(value, -len(self.event_shape), 0)
        return self._in_stages(densities.binomial_score, routes)

    def _in_stages(self, binomial: Callable[..., Array], routes: Array) -> Array:
        """The sum over the binomial draws that give these counts."""
        (leaving, shares), left = self._probabilities(), reduce(jnp.add, routes)
        total = binomial(left, self.n.astype(left.dtype), leaving)
        for count, share in zip(routes, shares, strict=False):
            total, left = total + binomial(count, left, share), left - count
        return total

    @property
    def mean(self) -> Array:
        total = self.rates.sum(axis=0)
        per_rate = self.n * -jnp.expm1(-total * self.dt) / jnp.where(total > 0, total, 1)
        return jnp.stack([rate * per_rate for rate in self.rates])

    def _probabilities(self) -> tuple[Array, list[Array]]:
        """The chance to leave, and each route's share of those who took no earlier route."""
        *rates, later = (jnp.where(rate >= 0, rate, jnp.nan) for rate in self.rates)
        shares: list[Array] = []
        for rate in reversed(rates):
            shares.insert(0, _share(rate, later))
            later += rate
        return -jnp.expm1(-later * self.dt), shares


class Multinomial(StreamDistribution):
    """NumPyro's `Multinomial`, for any `n`: each category takes its part of what is left."""

    n: Array
    weights: Array
    arg_constraints = dict(n=constraints.nonnegative_integer, weights=constraints.nonnegative)  # noqa: RUF012
    support = constraints.independent(constraints.nonnegative_integer, 1)

    def __init__(self, n: ArrayLike, weights: ArrayLike) -> None:
        self.n, self.weights = _floats(n, weights)
        batch = jnp.broadcast_shapes(self.n.shape, self.weights.shape[:-1])
        Distribution.__init__(self, batch, self.weights.shape[-1:], validate_args=False)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        def take(left: Array, category: tuple[Array, ...]) -> tuple[Array, Array]:
            index, weight, later = category
            count = self._part(left, weight, later).sample_from(branches(index), shape)
            return left - count, count

        branches, count = source.branches(), self.event_shape[0] - 1
        weights = (jnp.moveaxis(part, -1, 0) for part in self._weights())
        left, counts = lax.scan(
            take, jnp.broadcast_to(self.n, shape), (jnp.arange(count), *weights)
        )
        return jnp.moveaxis(jnp.concatenate([counts, left[None]]), 0, -1)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        value, n = _floats(value, self.n)
        possible = densities.is_count(value).all(axis=-1) & (value.sum(axis=-1) == n)
        value = jnp.where(possible[..., None], value, 0)
        left = lax.cumsum(value, value.ndim - 1, reverse=True)[..., :-1]
        log_pmf = self._part(left, *self._weights()).log_prob(value[..., :-1]).sum(axis=-1)
        return jnp.where(possible, log_pmf, -jnp.inf)

    def _weights(self) -> tuple[Array, Array]:
        """Each category's but the last's, and the sum of those after it."""
        weights = jnp.where(self.weights >= 0, self.weights, jnp.nan)
        return weights[..., :-1], lax.cumsum(weights[..., 1:], weights.ndim - 1, reverse=True)

    def _part(self, left: Array, weight: Array, later: Array) -> StreamDistribution:
        return Binomial(left, _share(weight, later))


class DirichletMultinomial(Multinomial):
    """NumPyro's `DirichletMultinomial`, with its concentrations as the `weights`."""

    def _part(self, left: Array, weight: Array, later: Array) -> StreamDistribution:
        return BetaBinomial(left, weight, later)


def _share(part: Array, rest: Array) -> Array:
    # Division by a reciprocal can round a share of one to just above it.
    share = part / jnp.where(part + rest == 0, 1, part + rest)
    return jnp.where(share > 1, 1, share)
