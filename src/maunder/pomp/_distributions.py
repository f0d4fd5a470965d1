"""Exact, fast distributions for counts and rates.

They are NumPyro distributions, so they also serve in NumPyro models. Counts come back as floats,
like the states they are added to.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from numpyro.distributions import Distribution, constraints

from maunder.pomp import _densities as densities
from maunder.pomp import _samplers as samplers
from maunder.pomp._stream import Stream, StreamSource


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

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        source = StreamSource(Stream.several(key, 1)[0])
        return self.sample_from(source, (*sample_shape, *self.batch_shape))


class Binomial(StreamDistribution):
    """Successes in `n` trials of probability `p`."""

    n: Array
    p: Array
    arg_constraints = dict(n=constraints.nonnegative_integer, p=constraints.unit_interval)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, n: ArrayLike, p: ArrayLike) -> None:
        super().__init__(n=n, p=p)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        return samplers.binomial(source.take(shape), self.n, self.p)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.binomial(*_floats(value, self.n, self.p))

    @property
    def mean(self) -> Array:
        return self.n * self.p


class Poisson(StreamDistribution):
    """A count with mean `rate`."""

    rate: Array
    arg_constraints = dict(rate=constraints.nonnegative)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(rate=rate)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        return samplers.poisson(source.take(shape), self.rate)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.poisson(*_floats(value, self.rate))

    @property
    def mean(self) -> Array:
        return self.rate


class NegativeBinomial(StreamDistribution):
    """A count with variance `mean + mean**2 / size`, as R's `dnbinom(mu=, size=)`.

    A mean of zero is a point mass at zero.
    """

    mu: Array
    size: Array
    arg_constraints = dict(mu=constraints.nonnegative, size=constraints.positive)  # noqa: RUF012
    support = constraints.nonnegative_integer

    def __init__(self, mean: ArrayLike, size: ArrayLike) -> None:
        super().__init__(mu=mean, size=size)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        mixing = jnp.exp(samplers.log_gamma(source.take(shape), self.size)) / self.size
        return samplers.poisson(source.take(shape), self.mu * mixing)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.negative_binomial(*_floats(value, self.mu, self.size))

    @property
    def mean(self) -> Array:
        return jnp.broadcast_to(self.mu, self.batch_shape)


class BetaBinomial(StreamDistribution):
    """Successes in `n` trials that share a probability drawn from Beta(`alpha`, `beta`)."""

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
        logit = samplers.log_gamma(source.take(shape), self.alpha)
        logit -= samplers.log_gamma(source.take(shape), self.beta)
        # Count the rarer outcome: a probability near one has lost its digits.
        rarer = samplers.binomial(source.take(shape), self.n, jax.nn.sigmoid(-jnp.abs(logit)))
        return jnp.where(logit > 0, self.n - rarer, rarer)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.beta_binomial(*_floats(value, self.n, self.alpha, self.beta))

    @property
    def mean(self) -> Array:
        return self.n * self.alpha / (self.alpha + self.beta)


class GammaNoise(StreamDistribution):
    """An increment of gamma white noise over `dt`: mean `dt` and variance `sigma**2 * dt`.

    With `sigma` zero, the increment is `dt`.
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
        noisy = variance * jnp.exp(samplers.log_gamma(source.take(shape), self.dt / variance))
        return jnp.where(self.sigma == 0, self.dt, noisy)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return densities.gamma(*_floats(value, self.dt / self.sigma**2, self.sigma**2))

    @property
    def mean(self) -> Array:
        return jnp.broadcast_to(self.dt, self.batch_shape)


class EulerMultinomial(StreamDistribution):
    """How many of `n` leave by each route within `dt`, given the routes' `rates` (last axis)."""

    n: Array
    rates: Array
    dt: Array
    arg_constraints = dict(  # noqa: RUF012
        n=constraints.nonnegative_integer,
        rates=constraints.independent(constraints.nonnegative, 1),
        dt=constraints.nonnegative,
    )
    support = constraints.independent(constraints.nonnegative_integer, 1)

    def __init__(self, n: ArrayLike, rates: Any, dt: ArrayLike) -> None:
        self.n, self.rates, self.dt = _floats(n, jnp.atleast_1d(jnp.asarray(rates)), dt)
        batch = jnp.broadcast_shapes(self.n.shape, self.rates.shape[:-1], self.dt.shape)
        Distribution.__init__(self, batch, self.rates.shape[-1:], validate_args=False)

    def sample_from(self, source: StreamSource, shape: tuple[int, ...]) -> Array:
        leaving, shares = self._probabilities()
        left = samplers.binomial(source.take(shape), self.n, leaving)
        counts = []
        for share in shares:
            counts.append(samplers.binomial(source.take(shape), left, share))
            left -= counts[-1]
        return jnp.stack([*counts, left], axis=-1)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        value, n = _floats(value, self.n)
        leaving, shares = self._probabilities()
        possible = densities.is_count(value).all(axis=-1)
        value = jnp.where(possible[..., None], value, 0)
        left = value.sum(axis=-1)
        log_pmf = densities.binomial(left, n, leaving)
        for route, share in enumerate(shares):
            log_pmf += densities.binomial(value[..., route], left, share)
            left -= value[..., route]
        return jnp.where(possible, log_pmf, -jnp.inf)

    @property
    def mean(self) -> Array:
        total = self.rates.sum(axis=-1)
        per_rate = self.n * -jnp.expm1(-total * self.dt) / jnp.where(total > 0, total, 1)
        return self.rates * per_rate[..., None]

    def _probabilities(self) -> tuple[Array, list[Array]]:
        """The chance to leave, and each route's share of those who took no earlier route."""
        *rates, later = jnp.unstack(jnp.where(self.rates >= 0, self.rates, jnp.nan), axis=-1)
        shares: list[Array] = []
        for rate in reversed(rates):
            later += rate
            # Division by a reciprocal can round a share of one to just above it.
            share = rate / jnp.where(later > 0, later, 1)
            shares.insert(0, jnp.where(share > 1, 1, share))
        return -jnp.expm1(-later * self.dt), shares
