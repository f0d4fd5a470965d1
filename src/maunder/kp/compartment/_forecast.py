"""The compartment model as a forecaster: the exact distribution of Kp on the coming days.

Spots move independently, so the generating function of a later day's active count is a product
over the spots there are now and those yet to be born. It is evaluated on the unit circle and
turned into probabilities by a Fourier transform.
"""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from maunder.kp.compartment._drivers import Params
from maunder.kp.compartment._exact import ExactLikelihood, kp_pmf
from maunder.kp.compartment._maximum import maximise
from maunder.kp.compartment._model import TYPICAL

CYCLE_DAYS = 4018  # eleven years
YEAR_DAYS = 365


def compartment_forecasts(training: pd.DataFrame, recent: pd.DataFrame, leads: int) -> np.ndarray:
    """Probabilities of the 28 values of Kp, by origin and lead, from each of the `recent` days.

    The rates maximise the exact likelihood of the last eleven years of `training`. An origin's
    forecast uses the Kp and sunspots up to that day. Births after it are independent draws from
    those of the year before it.
    """
    training = training.tail(CYCLE_DAYS)
    params = maximise(TYPICAL, training, initial_values=False).params
    with jax.enable_x64(True):
        # The training years choose the cut, so that it too owes nothing to later data.
        size = ExactLikelihood.of(training).covering(params).size
        return forecast_pmf(replace(ExactLikelihood.of(recent), size=size), params, leads)


def forecast_pmf(likelihood: ExactLikelihood, params: Params, leads: int) -> np.ndarray:
    """The forecasts from every day of the likelihood's window, at the given parameters."""
    most = int(max(likelihood.births.max(), likelihood.first_sunspots + 1, 2 * likelihood.size))
    born = pd.DataFrame(likelihood.births[:, None] == np.arange(most + 1))
    birth_pmf = born.rolling(YEAR_DAYS, min_periods=1).mean().to_numpy()
    pmf = np.asarray(_forecast(likelihood, params, birth_pmf, leads)).clip(min=0)
    return pmf / pmf.sum(-1, keepdims=True)


@partial(jax.jit, static_argnames="leads")
def _forecast(likelihood: ExactLikelihood, params: Params, birth_pmf: Array, leads: int) -> Array:
    points = 2 * likelihood.size
    circle = jnp.exp(-2j * jnp.pi * jnp.arange(points // 2 + 1) / points)
    lead = jnp.arange(1, leads + 1)
    p6, p7, p8 = (-jnp.expm1(-params[f"Beta_{day}"]) for day in (6, 7, 8))

    def still_active(days: Array) -> Array:
        return jnp.where(days >= 0, jnp.exp(-params["gamma"] * days), 0)

    def from_s8(days: Array) -> Array:
        return p8 * still_active(days - 1)

    def from_s7(days: Array) -> Array:
        return p7 * still_active(days - 1) + (1 - p7) * from_s8(days - 1)

    def from_s6(days: Array) -> Array:
        return p6 * still_active(days - 1) + (1 - p6) * from_s7(days - 1)

    # The chance of being active at each lead, for a spot that is in I, S8, S7, S6, ... S1, or is
    # born today or tomorrow. Then by [spots, lead, point], the function of so many such spots.
    now = jnp.stack([still_active(lead), from_s8(lead), from_s7(lead)])
    active = jnp.concatenate([now, from_s6(lead - jnp.arange(8)[:, None])])[:, None, :, None]
    spots = jnp.arange(birth_pmf.shape[1])[:, None, None]
    in_i, in_s8, in_s7, *waiting, unborn = jnp.exp(spots * jnp.log1p(active * (circle - 1)))
    cohorts, count = likelihood.cohorts(params), jnp.arange(likelihood.size // 2)

    def read(day: Array, chance: Array, weight: Array, held: Array) -> Array:
        s7 = jnp.tensordot(weight, in_s7[cohorts[day + 1] - count] * in_i[count], (0, 0))
        s8 = jnp.tensordot(held, in_s8[cohorts[day] - count], (0, 0))
        product = (s7 * s8 * in_i[: likelihood.size]).sum(0)
        for wait, table in enumerate(waiting):
            product *= table[cohorts[day + 2 + wait]]
        # Births n days after tomorrow act at lead h as tomorrow's do at lead h - n.
        product *= jnp.cumprod(jnp.tensordot(birth_pmf[day], unborn, 1), axis=0)
        return jnp.fft.irfft(product, points) @ kp_pmf(params, points).T

    return likelihood.scan(params, read, likelihood.size)
