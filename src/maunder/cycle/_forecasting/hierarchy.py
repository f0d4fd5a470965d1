"""A hierarchical model of the whole sunspot record, in which each cycle leads to the next.

A cycle is a pulse with four parameters, and the expected sunspot number is the sum of the pulses,
which overlap around a minimum. Each parameter is a regression on what came before it:

    onset       on the previous cycle's rise plus fall time
    amplitude   on how high the previous cycle still stood three years before this onset
    rise time   on the amplitude (Waldmeier's rule)
    fall time   on the amplitude and the rise time

Months `scatter` about that expectation. Times are in years. The priors assume version 2 of the
sunspot number.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.typing import ArrayLike

from maunder.cycle._forecasting import scatter

# The last axis of an array of cycles. The amplitude is the root of the pulse's height.
PARAMETERS = ("onset", "amplitude", "log_rise", "log_fall")
SLOPES = (
    "onset_on_width",
    "amplitude_on_precursor",
    "rise_on_amplitude",
    "fall_on_amplitude",
    "fall_on_rise",
)
PRECURSOR_YEARS = 3.0

# A typical cycle's onset after the previous one, amplitude, log rise and log fall; and how far
# from these any cycle might be.
TYPICAL = np.array([11.0, 12.5, 1.5, 1.75])
VARIETY = np.array([1.5, 3.0, 0.3, 0.3])
# No forecast cycle lies further from the typical one than this. Unbounded, one rare shock feeds the
# next regression, and a few cycles on the number can pass 1,000.
REACH = 3 * VARIETY


class Shared(NamedTuple):
    """The parameters common to all cycles. Each may have a leading axis of draws."""

    intercept: scatter.Array  # by parameter
    slope: scatter.Array  # in the order of SLOPES
    spread: scatter.Array  # of each parameter about its regression
    persistence: scatter.Array  # by span
    noise: scatter.Array


def pulse(time: ArrayLike, cycle: ArrayLike) -> jax.Array:
    """One cycle's sunspot number: x^3 exp(-1.5 x^2) scaled, with x = 1 at the peak.

    x runs from 0 to 1 in the rise time, and from 1 to 2 in the fall time.
    """
    onset, amplitude, log_rise, log_fall = jnp.moveaxis(cycle, -1, 0)
    from_peak = time - onset - jnp.exp(log_rise)
    rate = jnp.where(from_peak < 0, jnp.exp(-log_rise), jnp.exp(-log_fall))
    x = jnp.maximum(1 + from_peak * rate, 0)
    return amplitude**2 * x**3 * jnp.exp(1.5 * (1 - x**2))


def overlay(time: ArrayLike, cycles: Iterable[ArrayLike]) -> jax.Array:
    """The expected sunspot number: the sum of the cycles' pulses."""
    return reduce(jnp.add, (pulse(time, cycle) for cycle in cycles))


def peak_time(cycle: jax.Array) -> jax.Array:
    return cycle[..., 0] + jnp.exp(cycle[..., 2])


def expected(shared: Shared, previous: jax.Array, cycle: jax.Array) -> jax.Array:
    """Each parameter's mean, given the previous cycle and the parameters of `cycle` before it."""
    onset, amplitude, log_rise, _ = jnp.moveaxis(cycle, -1, 0)
    width = jnp.exp(previous[..., 2]) + jnp.exp(previous[..., 3])
    precursor = scatter.to_root(pulse(onset - PRECURSOR_YEARS, previous))
    # Predictors are centred, so that the intercepts describe a typical cycle.
    strength = amplitude - TYPICAL[1]
    slope = jnp.moveaxis(shared.slope, -1, 0)
    terms = [
        previous[..., 0] + slope[0] * (width - 10.5),
        slope[1] * (precursor - 8.0),
        slope[2] * strength,
        slope[3] * strength + slope[4] * (log_rise - TYPICAL[2]),
    ]
    return shared.intercept + jnp.stack(terms, axis=-1)


def bounded(previous: jax.Array, cycle: jax.Array) -> jax.Array:
    """`cycle` with each parameter brought within REACH of the typical successor of `previous`."""
    typical = TYPICAL + previous[..., :1] * np.eye(len(PARAMETERS))[0]
    return jnp.clip(cycle, typical - REACH, typical + REACH)


def successor(shared: Shared, previous: jax.Array, shock: jax.Array) -> jax.Array:
    """The cycle that follows `previous`, given four standard normal numbers."""

    def settle(_: jax.Array, cycle: jax.Array) -> jax.Array:
        return bounded(previous, expected(shared, previous, cycle) + shared.spread * shock)

    # Each pass settles one more parameter, since each depends only on those before it.
    return jax.lax.fori_loop(0, len(PARAMETERS), settle, previous)


def link_log_density(shared: Shared, previous: jax.Array, cycle: jax.Array) -> jax.Array:
    return dist.Normal(expected(shared, previous, cycle), shared.spread).log_prob(cycle).sum(-1)


def model(
    months: scatter.Months, nearest: np.ndarray, centre: np.ndarray, real: np.ndarray
) -> None:
    """The NumPyro model. The cycles are offsets from `centre`, which only starts them off.

    The two rows of `nearest` give, by year, the positions of the cycles that can reach it.
    Cycles that are not `real` pad the arrays, so that similar records share compiled code.
    """
    shared = Shared(
        intercept=numpyro.sample("intercept", dist.Normal(TYPICAL, 0.7 * VARIETY)),
        slope=numpyro.sample("slope", dist.Normal(0, np.array([1, 1, 0.15, 0.15, 0.5]))),
        # No link is exact, and a prior that is thin near zero spares NUTS a funnel.
        spread=numpyro.sample("spread", dist.InverseGamma(5.0, 3 * VARIETY)),
        persistence=numpyro.sample("persistence", dist.Normal(np.array([0.3, 0.1, 0.1]), 0.15)),
        noise=numpyro.sample("noise", dist.LogNormal(0.0, 0.3)),
    )
    # Masked out for real cycles, whose density is the two factors below.
    offset = numpyro.sample("offset", dist.Normal(jnp.zeros(centre.shape)).mask(~real[:, None]))
    cycles = numpyro.deterministic("cycles", centre + 0.2 * VARIETY * offset)
    first = dist.Normal(jnp.asarray(TYPICAL).at[0].set(months.time[0] - 1), VARIETY)
    links = link_log_density(shared, cycles[:-1], cycles[1:])
    numpyro.factor("links", first.log_prob(cycles[0]).sum() + jnp.sum(real[1:] * links))
    level = overlay(months.time.reshape(-1, 12), (cycles[side, None] for side in nearest)).ravel()
    numpyro.factor(
        "months", scatter.log_likelihood(shared.persistence, shared.noise, months, level)
    )
