"""The networks, by the likelihood of each interval and of each day's maximum.

They meet every origin many times over, each time knowing a different part of its past. So one
model serves whatever a live forecast has: Kp that is late or old, and wind that is gappy, partial,
old, an hour ahead or absent.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd

from maunder.kp._forecasting import latent
from maunder.kp._forecasting.cues import DAYS, Cues, Origins, cues_at
from maunder.kp._forecasting.daily_maximum import Distributions
from maunder.kp._forecasting.history import SLOTS, Days, Floats
from maunder.kp._forecasting.intervals import (
    LEADS,
    OUTPUTS,
    Intervals,
    Network,
    joint_cdf,
    law_of,
    outputs,
    scaling,
    standardised,
    strength_of,
)
from maunder.kp._forecasting.wind import LEAST_DAYS, MEASURED, MEMORY_HOURS, as_if_live, spells

WIDTHS = (128, 48, 32)  # of the two layers, and of the linear way round them
VIEWS = 10  # of each origin that has wind
EPOCHS = 3
BATCH = 256
RATE = 2e-3
DECAY = 0.4
DROPOUT = 0.25
NEAR = 0.5  # an interval weighs one over this plus its lead
DAY_WEIGHT = 0.25  # of a day's maximum, beside all its intervals
_FIRST_DAY = 30
_STEPS_AT_ONCE = 50


def fit(
    daily: Distributions,
    history: pd.DataFrame,
    wind: pd.DataFrame,
    *,
    members: int = 1,
    origins: Days | None = None,
) -> Intervals:
    """Fit on the `origins`, by default every 3-hour boundary. Under a year of wind is left out."""
    rng = np.random.default_rng(0)
    origins = np.arange(8 * _FIRST_DAY, 8 * len(history)) if origins is None else origins
    wind = wind.reindex(pd.date_range(history.index[0], periods=24 * len(history), freq="h"))
    windy = origins[wind[["bz", "speed"]].notna().any(axis=1).to_numpy()[3 * origins - 1]]
    if len(windy) < 8 * LEAST_DAYS:
        wind, windy = wind[:0], windy[:0]
    wind = wind.dropna(how="all").asfreq("h")
    calm = np.setdiff1d(origins, windy)
    views = [windy] * VIEWS + np.array_split(calm, len(calm) // 30_000 + 1)
    parts = [_view(daily, history, wind, o, rng) for o in views if len(o)]
    # Storms are too rare to be learnt at their own rate. To pick origins by what they know does not
    # bias what follows, so long as they still know it.
    latest = history[SLOTS].to_numpy().ravel()[origins - 1]
    stormy = origins.repeat(np.nan_to_num(2 ** (latest - 4.5)).astype(int))
    if len(stormy):
        parts.append(_view(daily, history, wind[:0], stormy, rng, punctual=True))
    cues, outcomes = _joined(parts)

    centre, scale = scaling(cues.values)
    for block in np.array_split(cues.values, len(views)):
        block[:] = standardised(centre, scale, block)
    with jax.enable_x64(False):
        nets = [_trained(cues, outcomes, rng) for _ in range(members)]
    stacked = Network(*map(np.stack, zip(*nets, strict=True)))
    return Intervals(centre, scale, stacked, np.asarray(len(windy) / 8))


def _view(
    daily: Distributions,
    history: pd.DataFrame,
    wind: pd.DataFrame,
    origins: Days,
    rng: np.random.Generator,
    *,
    punctual: bool = False,
) -> tuple[Cues, Floats]:
    """The origins' cues with some of their past hidden, and the Kp in thirds that they lack."""

    def drawn(chances: dict[int, float]) -> Days:
        return rng.choice(list(chances), len(origins), p=list(chances.values()))

    if rng.random() < 0.4:
        wind = as_if_live(wind, rng)
        for names in (["bt", "bx", "by", "b_sigma", "temperature"], *MEASURED):
            wind.loc[spells(rng, len(wind), share=0.08, length=200), names] = np.nan
    # Kp late by so many intervals; wind that runs so many hours on, and so many back.
    late = drawn({0: 0.76, 1: 0.08, 2: 0.02, 4: 0.02, 8: 0.02, 20: 0.02, 100: 0.03, 3000: 0.05})
    on = drawn(
        {0: 0.45, 1: 0.12, 2: 0.12, 3: 0.1, 4: 0.05, -1: 0.04, -3: 0.03, -9: 0.03, -99: 0.06}
    )
    back = drawn({MEMORY_HOURS: 0.7, 24: 0.2, 6: 0.05, 2: 0.05})
    at = Origins(origins, origins - late * (not punctual), 3 * origins - back, 3 * origins + on)
    cues = cues_at(daily, history, wind, at)
    kp = np.append(history[SLOTS].to_numpy(), np.full(8 * DAYS, np.nan))
    outcomes = np.rint(3 * kp[origins[:, None] // 8 * 8 + np.arange(8 * DAYS)])
    outcomes[~np.isnan(cues.seen)] = np.nan
    return jax.tree.map(_small, (cues._replace(seen=None, news=None), outcomes))


def _small(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32 if array.dtype == float else np.int32)


def _joined[T](parts: list[T]) -> T:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)


def _trained(cues: Cues, outcomes: Floats, rng: np.random.Generator) -> Network:
    def matrix(rows: int, columns: int, size: float = 1) -> Floats:
        return np.pad(rng.normal(0, size / np.sqrt(rows), (rows, columns)), [(0, 1), (0, 0)])

    inputs, (first, second, straight) = cues.values.shape[1], WIDTHS
    layers = matrix(inputs, first), matrix(first, second), matrix(inputs, straight)
    net = Network(
        *layers,
        matrix(second + straight, OUTPUTS, 0),
        np.zeros((LEADS, 5)),
        np.zeros(27),
        np.zeros(29),
    )
    net = jax.tree.map(_small, net)
    if np.isnan(outcomes).all():  # daily maxima alone teach it nothing
        return net
    state = _ADAM.init(net)
    rounds = max(EPOCHS * len(outcomes) // (BATCH * _STEPS_AT_ONCE), 6)
    order = np.concatenate([rng.permutation(len(outcomes)) for _ in range(EPOCHS)])
    done = np.linspace(0, 1, rounds * _STEPS_AT_ONCE).reshape(rounds, -1)
    rates = RATE * np.minimum(20 * done, 1 - done)
    for rows, rate in zip(np.resize(order, (*rates.shape, BATCH)), rates, strict=True):
        batches = jax.tree.map(lambda array, rows=rows: array[rows], (cues, outcomes))
        kept = [rng.random((*rows.shape, n), np.float32) > DROPOUT for n in (first, second)]
        net, state = _steps(net, state, (*batches, kept), _small(rate))
    return jax.device_get(net)


_ADAM = optax.chain(
    optax.clip_by_global_norm(10.0),
    optax.scale_by_adam(),
    optax.add_decayed_weights(DECAY, Network._make([True] * 4 + [False] * 3)),
)


@jax.jit
def _steps(net: Network, state: optax.OptState, batches: tuple, rates: Floats) -> tuple:
    def step(carry: tuple, now: tuple) -> tuple[tuple, None]:
        (net, state), (batch, rate) = carry, now
        change, state = _ADAM.update(jax.grad(_loss)(net, *batch), state, net)
        return (jax.tree.map(lambda old, by: old - rate * by, net, change), state), None

    return jax.lax.scan(step, (net, state), (batches, rates))[0]


def _loss(net: Network, cues: Cues, outcomes: jax.Array, kept: list[jax.Array]) -> jax.Array:
    out = outputs(net, cues, tuple(layer / (1 - DROPOUT) for layer in kept))
    wanted = ~jnp.isnan(outcomes)
    thirds = jnp.nan_to_num(outcomes).astype(int)
    highest = thirds.reshape(-1, DAYS, 8).max(axis=-1).repeat(8, axis=1)
    levels = jnp.stack([thirds, thirds + 1, highest, highest + 1], axis=-1)
    cdf = latent.cdf(law_of(out), latent.cuts(out.cuts)[levels])
    by_day = jnp.where(wanted[..., None], cdf[..., 2:], 1).reshape(-1, DAYS, 8, 2)
    strength = strength_of(jnp.take_along_axis(out.by_day, levels[:, ::8, 2:], axis=-1))
    of_days = joint_cdf(by_day, strength, 1e-7)
    # Far ahead there is little to learn and much noise, which neighbouring origins share.
    lead = np.arange(8 * DAYS) - cues.slot[:, None]
    weight = wanted / (NEAR + jnp.maximum(lead, 0))
    day_weight = weight.reshape(-1, DAYS, 8).sum(axis=-1) * DAY_WEIGHT

    def surprise(bounds: jax.Array) -> jax.Array:
        return -jnp.log(jnp.maximum(bounds[..., 1] - bounds[..., 0], 0) + 1e-6)

    return (jnp.sum(weight * surprise(cdf)) + jnp.sum(day_weight * surprise(of_days))) / len(cdf)
