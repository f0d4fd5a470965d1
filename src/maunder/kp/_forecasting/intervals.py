"""The distribution of Kp in each 3-hour interval of four days, and of each day's maximum.

Small neural networks turn an origin's cues into the mean, spread and chance of a jump of each
interval's latent value; their outputs are averaged. A Gumbel copula joins a day's intervals, with
a strength that the networks also give and that changes with the level, so the maximum's
distribution has a closed form. It runs in NumPy, and in JAX for fitting.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.kp._forecasting import latent
from maunder.kp._forecasting.cues import DAYS, Cues
from maunder.kp._forecasting.history import Floats

EARLIER = 7  # intervals before the origin's: those of its day, whose Kp may not be known yet
LEADS = EARLIER + 8 * DAYS
OUTPUTS = 3 * LEADS + DAYS


class Network(NamedTuple):
    """Each matrix has a last row for its bias."""

    first: Floats
    second: Floats
    straight: Floats  # a linear way round the two layers
    last: Floats
    by_lead: Floats  # (LEADS, 5): weights of usual, excess and last; a jump's size and scatter
    cuts: Floats
    by_level: Floats  # (29,): how the copula's strength differs below each cut, as steps


class Intervals(NamedTuple):
    """The fitted model."""

    centre: Floats  # of each cue
    scale: Floats  # infinite for a cue that never varied in training
    members: Network  # stacked
    wind_days: Floats  # how much wind it was fitted on


class Outputs(NamedTuple):
    by_slot: Floats  # (origins, slots, 5): a `latent.Law`, on unbounded scales
    by_day: Floats  # (origins, DAYS, 29): the copula's strength below each cut, likewise
    cuts: Floats


def distributions(model: Intervals, cues: Cues) -> tuple[Floats, Floats]:
    """Each slot's pmf, as (origins, DAYS, 8, 28), and the copula's strength by day and Kp."""
    cues = cues._replace(values=standardised(model.centre, model.scale, cues.values))
    each = [outputs(Network(*member), cues) for member in zip(*model.members, strict=True)]
    mean = Outputs(*(np.mean(part, axis=0, dtype=float) for part in zip(*each, strict=True)))
    pmf = np.diff(latent.cdf(law_of(mean), latent.cuts(mean.cuts))).clip(0)
    seen = cues.seen[..., None]
    pmf = np.where(np.isnan(seen), pmf, np.rint(3 * seen) == np.arange(pmf.shape[-1]))
    return pmf.reshape(len(pmf), DAYS, 8, -1), strength_of(mean.by_day[..., 1:])


def maximum(pmf: Floats, strength: Floats) -> Floats:
    """The pmf of the maximum over the last axis but one."""
    cdf = pmf.cumsum(axis=-1)
    joint = joint_cdf(cdf / cdf[..., -1:], strength, 1e-70)
    return np.diff(np.maximum.accumulate(joint, axis=-1), prepend=0)


def joint_cdf(cdf: Floats, strength: Floats, tiny: float) -> Floats:
    """The chance that all slots lie below each level, from each one's own (Gumbel's copula)."""
    xp = cdf.__array_namespace__()
    rates = xp.maximum(-xp.log(xp.maximum(cdf, tiny)), tiny)
    return xp.exp(-(xp.sum(rates ** strength[..., None, :], axis=-2) ** (1 / strength)))


def scaling(values: Floats) -> tuple[Floats, Floats]:
    """The `centre` and `scale` of cues like these."""
    sample = pd.DataFrame(values[:: len(values) // 50_000 + 1], dtype=float)
    return np.nan_to_num(sample.mean()), np.where(sample.std() > 1e-6, sample.std(), np.inf)


def standardised(centre: Floats, scale: Floats, values: Floats) -> Floats:
    """What is unknown is usual, and what is beyond all experience is only extreme."""
    return np.nan_to_num((values - centre) / scale).clip(-7, 7)


def outputs(net: Network, cues: Cues, dropout: tuple = (1, 1)) -> Outputs:
    """One network's, from standardised cues. In training `dropout` multiplies the two layers."""
    xp = net.first.__array_namespace__()

    def layer(x: Floats, matrix: Floats) -> Floats:
        return x @ matrix[:-1] + matrix[-1]

    hidden = cues.values
    for matrix, kept in zip((net.first, net.second), dropout, strict=True):
        hidden = layer(hidden, matrix)
        hidden = kept * hidden * (1 + xp.tanh(hidden)) / 2
    out = layer(xp.concatenate([hidden, layer(cues.values, net.straight)], axis=1), net.last)
    lead = EARLIER + np.arange(8 * DAYS) - cues.slot[:, None]
    own = xp.take_along_axis(out[:, DAYS:].reshape(-1, LEADS, 3), lead[..., None], axis=1)
    shared, excess = net.by_lead[lead], xp.repeat(cues.excess, 8, axis=1)
    mean = own[..., 0] + (1 + shared[..., 0]) * cues.usual + shared[..., 1] * excess
    mean += shared[..., 2] * cues.last
    by_slot = xp.concatenate([mean[..., None], own[..., 1:], shared[..., 3:]], axis=-1)
    return Outputs(by_slot, out[:, :DAYS, None] + net.by_level.cumsum() / 4, net.cuts)


def law_of(out: Outputs) -> latent.Law:
    xp = out.by_slot.__array_namespace__()
    mean, spread, odds, size, scatter = (out.by_slot[..., field] for field in range(5))
    variance = 0.01 + 0.4 * xp.exp(spread)
    return latent.Law(mean, variance, odds - 1.5, 0.7 * xp.exp(size), 0.6 * xp.exp(scatter))


def strength_of(unbounded: Floats) -> Floats:
    """From 1, where a day's intervals are independent, to 4."""
    return 2.5 + 1.5 * unbounded.__array_namespace__().tanh(unbounded - 0.5)
