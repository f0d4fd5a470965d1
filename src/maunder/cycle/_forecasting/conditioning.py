"""The current and the next cycle, given the months since the last one ended.

The learned posterior is the prior here, and importance sampling brings in the newer months. Each
draw pairs one learned draw with eight numbers from a Student proposal, which is adapted while
the likelihood is tempered in. Unlike a Markov chain, this is not troubled by the flat stretch of
likelihood that a cycle not yet begun gives, and costs about a second.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import softmax

from maunder._jax.compiling import jit
from maunder.cycle._forecasting import hierarchy, scatter
from maunder.cycle._forecasting.hierarchy import Shared
from maunder.cycle._forecasting.learning import Learned
from maunder.cycle._forecasting.precursors import Precursors
from maunder.errors import FitError

BATCH = 4000
# Batches are added until the effective size is the first share of the draws asked for. Under the
# second is a failure.
WANTED_SHARE, LEAST_SHARE = 1 / 2, 1 / 12
MIN_LEARNED_ESS = 100
_MAX_PROPOSALS = 20  # for each draw asked for
_MAX_ADAPTATIONS = 40
_ADAPTING_ESS = 100
_FREEDOM = 6
_YEARS_STEP = 4


class Conditioned(NamedTuple):
    """Equally weighted posterior draws, and the effective sizes of the sample they came from."""

    shared: Shared
    cycles: np.ndarray  # (draw, 3, parameter): the last finished cycle, the current, the next
    ess: float
    learned_ess: float


class _Batch(NamedTuple):
    picks: np.ndarray  # which learned draw
    points: np.ndarray  # the current cycle's parameters, then the next one's shocks
    cycles: np.ndarray
    log_ratio: np.ndarray  # of prior to proposal
    log_likelihood: np.ndarray


def condition(
    rng: np.random.Generator, learned: Learned, sunspots: pd.Series, signs: Precursors, draws: int
) -> Conditioned:
    """Draw from the posterior given all of `sunspots`, or raise FitError if the checks fail."""
    shared, finished = learned.draws()
    recent = scatter.pack(sunspots[learned.until - pd.DateOffset(years=1) :], _YEARS_STEP)

    def propose(centre: np.ndarray, factor: np.ndarray) -> _Batch:
        picks = rng.integers(len(finished), size=BATCH)
        student = rng.normal(size=(BATCH, len(centre)))
        student /= np.sqrt(rng.chisquare(_FREEDOM, (BATCH, 1)) / _FREEDOM)
        log_proposal = -(_FREEDOM + len(centre)) / 2 * np.log1p(np.sum(student**2, 1) / _FREEDOM)
        points = centre + student @ factor.T
        cycles, log_prior, log_likelihood = jax.device_get(
            _evaluate(shared, finished, picks, points, recent, signs)
        )
        return _Batch(picks, points, cycles, log_prior - log_proposal, log_likelihood)

    typical = hierarchy.TYPICAL + np.array([finished[:, 0].mean(), 0, 0, 0])
    proposal = np.append(typical, np.zeros(4)), np.diag(np.append(hierarchy.VARIETY, np.ones(4)))
    power, settled = 0.0, 0
    for _ in range(_MAX_ADAPTATIONS):
        batch = propose(*proposal)
        power = _next_power(batch, power)
        proposal = _moments(batch.points, batch.log_ratio + power * batch.log_likelihood)
        settled += power == 1
        if settled == 2:
            break

    batches: list[_Batch] = []
    ess, least = 0.0, LEAST_SHARE * draws
    most = _MAX_PROPOSALS * draws // BATCH
    while ess < WANTED_SHARE * draws and len(batches) < most:
        # A quarter more each time, because weighing them all after every batch would be slow.
        more = min(len(batches) // 4 + 1, most - len(batches))
        batches += [propose(*proposal) for _ in range(more)]
        weights = softmax(
            np.concatenate([each.log_ratio + each.log_likelihood for each in batches])
        )
        ess = _ess(weights)
    picks = np.concatenate([batch.picks for batch in batches])
    learned_ess = _ess(np.bincount(picks, weights))
    if not (ess >= least and learned_ess >= MIN_LEARNED_ESS):
        raise FitError(
            f"the months up to {sunspots.index[-1]:%Y-%m} are unlike any cycle the model expects: "
            f"{len(weights)} importance draws are worth {ess:.0f} (at least {least:.0f}), and "
            f"rest on {learned_ess:.0f} draws from the earlier cycles (at least {MIN_LEARNED_ESS})"
        )
    # Systematic resampling, shuffled so that any part of the draws is a fair sample.
    chosen = np.searchsorted(np.cumsum(weights), (np.arange(draws) + rng.random()) / draws)
    chosen = rng.permutation(chosen)
    return Conditioned(
        Shared(*(values[picks[chosen]] for values in shared)),
        np.concatenate([batch.cycles for batch in batches])[chosen],
        ess,
        learned_ess,
    )


@jit
def _evaluate(
    shared: Shared,
    finished: jax.Array,
    picks: jax.Array,
    points: jax.Array,
    months: scatter.Months,
    signs: Precursors,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The three cycles, the log prior and the log likelihood of each point."""
    shared, finished = jax.tree.map(lambda values: values[picks], (shared, finished))
    current, shock = jnp.split(points, 2, axis=-1)
    cycles = [finished, current, hierarchy.successor(shared, current, shock, signs.later(1))]
    level = hierarchy.overlay(months.time, (cycle[:, None] for cycle in cycles))
    log_prior = hierarchy.link_log_density(shared, finished, current, signs)
    log_prior -= jnp.sum(shock**2, -1) / 2
    log_likelihood = jax.vmap(scatter.log_likelihood, (0, 0, None, 0))(
        shared.persistence, shared.noise, months, level
    )
    # The proposal's far tails overflow.
    usable = jnp.isfinite(log_prior + log_likelihood)
    usable &= (current == hierarchy.bounded(finished, current)).all(axis=-1)
    return (
        jnp.stack(cycles, axis=1),
        jnp.where(usable, log_prior, -jnp.inf),
        jnp.where(usable, log_likelihood, 0),
    )


def _next_power(batch: _Batch, power: float) -> float:
    """The highest power of the likelihood that leaves enough draws to fit a proposal to."""
    for trial in power + (1 - power) * 0.7 ** np.arange(30):
        if _ess(softmax(batch.log_ratio + trial * batch.log_likelihood)) >= _ADAPTING_ESS:
            return float(trial)
    return power


def _moments(points: np.ndarray, log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and Cholesky factor, with the top weights cut so that none can rule."""
    weights = softmax(np.minimum(log_weights, np.sort(log_weights)[-2 * points.shape[1]]))
    return weights @ points, np.linalg.cholesky(np.cov(points.T, aweights=weights))


def _ess(weights: np.ndarray) -> float:
    return float(1 / np.sum(weights**2))
