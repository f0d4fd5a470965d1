"""A hierarchical model of the whole sunspot record, in which each cycle leads to the next.

A cycle is a pulse with four parameters, and the expected sunspot number is the sum of the pulses,
which overlap around a minimum. Each parameter is a regression on what came before it:

    onset       on the previous cycle's rise plus fall time
    amplitude   on the `precursors`: the activity four years before this onset, Ap two years before
                it, and whether the cycle's number is odd (Gnevyshev and Ohl's rule)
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

from maunder.cycle._forecasting import precursors, scatter
from maunder.cycle._forecasting.precursors import UNKNOWN, Precursors

# The last axis of an array of cycles. The amplitude is the root of the pulse's height.
PARAMETERS = ("onset", "amplitude", "log_rise", "log_fall")
SLOPES = (
    "onset_on_width",
    "amplitude_on_precursor",
    "rise_on_amplitude",
    "fall_on_amplitude",
    "fall_on_rise",
    "amplitude_on_ap",
    "amplitude_at_typical_ap",
    "amplitude_if_odd",
)
# Their priors. Amplitude on Ap is centred where a cycle's height is in proportion to Ap.
_SLOPE_CENTRES = np.array([0, 1, 0, 0, 0, 6, 0, 1.0])
_SLOPE_SCALES = np.array([1, 1, 0.15, 0.15, 0.5, 2, 2, 0.5])
ACTIVITY_YEARS, AP_YEARS = 4.0, 2.0
# Where both precursors are known. Published correlations with the next maximum, 0.9 for geomagnetic
# activity and 0.82 for sunspots, leave it about half the variance.
AP_SHARE = 2 / 3

# A typical cycle's onset after the previous one, amplitude, log rise and log fall; and how far
# from these any cycle might be.
TYPICAL = np.array([11.0, 12.5, 1.5, 1.75])
VARIETY = np.array([1.5, 3.0, 0.3, 0.3])
# No forecast cycle lies further from the typical one than this. Unbounded, one rare shock feeds the
# next regression, and a few cycles on the number can pass 1,000.
REACH = 3 * VARIETY
# The prior mean of each link's spread is a quarter of this.
_SPREAD_SCALES = np.array([2, 1.5, 3, 3]) * VARIETY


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


def expected(shared: Shared, previous: jax.Array, cycle: jax.Array, signs: Precursors) -> jax.Array:
    """Each parameter's mean, given the previous cycle and the parameters of `cycle` before it."""
    onset, amplitude, log_rise, _ = jnp.moveaxis(cycle, -1, 0)
    width = jnp.exp(previous[..., 2]) + jnp.exp(previous[..., 3])
    late = onset - ACTIVITY_YEARS
    activity, seen = precursors.read(signs.activity, signs.start, late)
    activity += (1 - seen) * scatter.to_root(pulse(late, previous))
    ap, ap_share = AP_SHARE * precursors.read(signs.ap, signs.start, onset - AP_YEARS)
    # Predictors are centred, so that the intercepts describe a typical cycle.
    strength = amplitude - TYPICAL[1]
    slope = jnp.moveaxis(shared.slope, -1, 0)
    from_activity = slope[1] * (activity - 10.0)
    terms = [
        previous[..., 0] + slope[0] * (width - 10.5),
        (1 - ap_share) * from_activity + slope[5] * ap + slope[6] * ap_share + slope[7] * signs.odd,
        slope[2] * strength,
        slope[3] * strength + slope[4] * (log_rise - TYPICAL[2]),
    ]
    return shared.intercept + jnp.stack(terms, axis=-1)


def bounded(previous: jax.Array, cycle: jax.Array) -> jax.Array:
    """`cycle` with each parameter brought within REACH of the typical successor of `previous`."""
    typical = TYPICAL + previous[..., :1] * np.eye(len(PARAMETERS))[0]
    return jnp.clip(cycle, typical - REACH, typical + REACH)


def successor(
    shared: Shared, previous: jax.Array, shock: jax.Array, signs: Precursors = UNKNOWN
) -> jax.Array:
    """The cycle that follows `previous`, given four standard normal numbers."""

    def settle(_: jax.Array, cycle: jax.Array) -> jax.Array:
        return bounded(previous, expected(shared, previous, cycle, signs) + shared.spread * shock)

    # Each pass settles one more parameter, since each depends only on those before it.
    return jax.lax.fori_loop(0, len(PARAMETERS), settle, previous)


def link_log_density(
    shared: Shared, previous: jax.Array, cycle: jax.Array, signs: Precursors = UNKNOWN
) -> jax.Array:
    centre = expected(shared, previous, cycle, signs)
    return dist.Normal(centre, shared.spread).log_prob(cycle).sum(-1)


def model(
    months: scatter.Months,
    signs: Precursors,
    nearest: np.ndarray,
    centre: np.ndarray,
    real: np.ndarray,
) -> None:
    """The NumPyro model. The cycles are offsets from `centre`, which only starts them off.

    The two rows of `nearest` give, by year, the positions of the cycles that can reach it.
    Cycles that are not `real` pad the arrays, so that similar records share compiled code.
    """
    shared = Shared(
        intercept=numpyro.sample("intercept", dist.Normal(TYPICAL, 0.7 * VARIETY)),
        slope=numpyro.sample("slope", dist.Normal(_SLOPE_CENTRES, _SLOPE_SCALES)),
        # No link is exact, and a prior that is thin near zero spares NUTS a funnel.
        spread=numpyro.sample("spread", dist.InverseGamma(5.0, _SPREAD_SCALES)),
        persistence=numpyro.sample("persistence", dist.Normal(np.array([0.3, 0.1, 0.1]), 0.15)),
        noise=numpyro.sample("noise", dist.LogNormal(0.0, 0.3)),
    )
    # Masked out for real cycles, whose density is the two factors below.
    offset = numpyro.sample("offset", dist.Normal(jnp.zeros(centre.shape)).mask(~real[:, None]))
    cycles = numpyro.deterministic("cycles", centre + 0.2 * VARIETY * offset)
    first = dist.Normal(jnp.asarray(TYPICAL).at[0].set(months.time[0] - 1), VARIETY)
    links = link_log_density(shared, cycles[:-1], cycles[1:], signs)
    numpyro.factor("links", first.log_prob(cycles[0]).sum() + jnp.sum(real[1:] * links))
    level = overlay(months.time.reshape(-1, 12), (cycles[side, None] for side in nearest)).ravel()
    numpyro.factor(
        "months", scatter.log_likelihood(shared.persistence, shared.noise, months, level)
    )
