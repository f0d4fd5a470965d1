"""Sunspots that cross the disk, become geoeffective and decay, as a model for `maunder.pomp`.

A new spot spends a day in each of S1 to S8. On days 6, 7 and 8 it may become active (I), and an
active spot decays (R) at the rate gamma. The day's maximum Kp, in thirds, is

    k ~ Binomial(27, 1 - exp(-base - rho I))
"""

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jax.scipy.special import gammaln
from numpyro.distributions import constraints

from maunder import pomp
from maunder.kp._scale import TOP
from maunder.kp.compartment._drivers import Point, drivers, initial_count

type Values = dict[str, Array]  # a state, the parameters or the covariates

RATES = ("Beta_6", "Beta_7", "Beta_8", "gamma", "rho", "base")
INITIAL = tuple(f"init{stage}" for stage in "12345678I")

GUESS = dict(Beta_6=0.14, Beta_7=0.14, Beta_8=0.4, gamma=0.16, rho=0.02, base=0.2)
"""The parameters' starting guess."""
GUESS |= dict.fromkeys(INITIAL, 0.1)

TYPICAL = dict(Beta_6=0.01, Beta_7=0.01, Beta_8=0.01, gamma=0.4, rho=0.3, base=0.25)
"""Parameters near the fits to years of version 2 numbers, where few spots are active."""
TYPICAL |= dict.fromkeys(INITIAL, 0.0)

# Where global searches start.
BOX = dict(Beta_6=(0.01, 0.3), Beta_7=(0.01, 0.3), Beta_8=(0.01, 0.1), gamma=(0.1, 1.5))
BOX |= dict(rho=(0.001, 0.5), base=(0.001, 0.5)) | dict.fromkeys(INITIAL, (0.0, 0.2))

SUPPORT = dict.fromkeys(RATES, constraints.positive)
SUPPORT |= dict.fromkeys(INITIAL, constraints.unit_interval)


def init(draw: pomp.Draw, p: Values, u: Values) -> Values:
    x = {f"S{day}": initial_count(p[f"init{day}"], u["sunspots"]) for day in range(1, 9)}
    x["I"] = initial_count(p["initI"], u["sunspots"])
    return x | {"R": jnp.maximum(u["sunspots"] - sum(x.values()), 0)}


def step(draw: pomp.Draw, x: Values, p: Values, u: Values, dt: Array) -> Values:
    def leaving(state: str, rate: str) -> Array:
        return draw(pomp.Binomial(x[state], -jnp.expm1(-p[rate])))

    d6, d7, d8 = (leaving(f"S{day}", f"Beta_{day}") for day in (6, 7, 8))
    decayed = leaving("I", "gamma")
    return {
        "S1": u["births"],
        **{f"S{day}": x[f"S{day - 1}"] for day in range(2, 7)},
        "S7": x["S6"] - d6,
        "S8": x["S7"] - d7,
        "I": x["I"] + d6 + d7 + d8 - decayed,
        "R": x["R"] + decayed,
    }


def observe(x: Values, p: Values, u: Values) -> pomp.Observation:
    rate = p["base"] + p["rho"] * x["I"]
    chance = -jnp.expm1(-rate)

    # In terms of the rate: past 17 the chance rounds to one in float32, and a filter far from
    # the fit would find every Kp below 9 impossible rather than unlikely.
    def log_density(k: Array) -> Array:
        ways = gammaln(TOP + 1.0) - gammaln(k + 1) - gammaln(TOP - k + 1)
        return ways + k * jnp.log(chance) - (TOP - k) * rate

    return pomp.Observation(log_density, lambda draw: draw(pomp.Binomial(TOP, chance)))


# Its counts are in the hundreds, so single precision is as right as double, and faster.
model = pomp.Model(init, step, observe, support=SUPPORT, precision="single")
"""The compartment model, for any function of the engine."""


def data(frame: pd.DataFrame) -> pomp.Data:
    """The compartment model's data, for the engine.

    Args:
        frame: A window of `data.daily`.

    Returns:
        Those days, with their covariates. The first meets the initial state.
    """
    thirds, sunspots, births = drivers(frame)
    covariates = dict(sunspots=sunspots, births=births)
    return pomp.Data(thirds, frame.index, t0=frame.index[0], covariates=covariates)


def rates_of(params: Point) -> list[str]:
    """The names of the parameters that are not initial values."""
    return [name for name in params if name not in INITIAL]


def activated_share(p: pd.Series | pd.DataFrame) -> float | pd.Series:
    """The share of new spots that ever become active."""
    return -np.expm1(-p["Beta_6"] - p["Beta_7"] - p["Beta_8"]) * p.get("capable", 1)
