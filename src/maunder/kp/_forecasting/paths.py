"""Joint 3-hourly sample paths whose daily maxima have given distributions."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd

from maunder import pomp
from maunder.kp._forecasting import state_space
from maunder.kp._forecasting.history import Floats
from maunder.kp._forecasting.state_space import JUMP_CHANCE, STATES, StateSpace
from maunder.kp._scale import KP_VALUES, to_activity, to_kp


def _init(draw: pomp.Draw, p: dict, u: Mapping) -> dict:
    return dict(state=draw(dist.MultivariateNormal(p["mean"], p["cov"])))


def _step(draw: pomp.Draw, x: dict, p: dict, u: Mapping, dt: jax.Array) -> dict:
    normal = draw(dist.Normal(jnp.zeros(STATES)))
    jumps = draw(dist.Bernoulli(jnp.full(8, JUMP_CHANCE))) * draw(dist.Exponential(jnp.ones(8)))
    # With their jumps the shocks keep the mean of 0 and the variance of 1 that the filter assumes.
    calm = jnp.sqrt(1 - JUMP_CHANCE * (2 - JUMP_CHANCE) * p["jump_size"] ** 2)
    shocks = calm * normal[:8] + p["jump_size"] * (jumps - JUMP_CHANCE)
    change = jnp.concatenate([p["shock_effect"] @ shocks, p["slow_shock"] * normal[8:]])
    return dict(state=p["transition"] @ x["state"] + change)


def _observe(x: dict, p: dict, u: Mapping) -> dist.Distribution:
    return dist.Normal(p["observation"] @ x["state"], p["noise"])


_MODEL = pomp.Model(_init, _step, _observe)


def simulate(
    seed: int, model: StateSpace, mean: Floats, cov: Floats, dates: pd.DatetimeIndex, draws: int
) -> Floats:
    """Activity, of shape (draws, days, 8), from the state's distribution on the eve of `dates`.

    It leaves out the sunspots' effect, which is the same in every path.
    """
    with jax.enable_x64(True):
        p = state_space.system(model.params)._asdict()
        p |= dict(mean=mean, cov=cov, jump_size=model.jump_size)
        days = pomp.Data(None, np.arange(1, len(dates) + 1), t0=0)
        run = pomp.simulate(jax.random.key(seed), _MODEL, p, days, draws)
    return np.asarray(run.y) + state_space.seasonal(model.season, dates)


def with_maxima(activity: Floats, pmf: Floats) -> Floats:
    """Kp in thirds, with each day of each path moved so that the day's maxima follow `pmf`.

    The paths keep their order within each day, and so their dependence from day to day (ensemble
    copula coupling). Their maxima become evenly spaced quantiles, right to one part in `draws`.
    """
    highest = activity.max(axis=-1)
    levels = (highest.argsort(axis=0).argsort(axis=0) + 0.5) / len(activity)
    wanted = KP_VALUES[np.sum(levels[..., None] > pmf.cumsum(axis=-1)[:, :-1], axis=-1)]
    return to_kp(activity + (to_activity(wanted) - highest)[..., None])
