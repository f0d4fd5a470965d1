"""Nested sampling (Skilling 2006): blackjax's loop, around a slice sampler built for batches.

Each iteration replaces the lower half of the live points, which costs 4% more evaluations for the
same error than replacing one at a time and lets the replacements move as one batch.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy.special import logsumexp

from maunder.bayes._devices import load_blackjax, map_chains
from maunder.bayes._result import as_tree
from maunder.bayes._target import Target, bind, prior_points
from maunder.errors import FitError, InputError
from maunder.progress import bar

RUNS = 2  # independent runs, side by side, whose points are merged
LIVE_SHARE = 0.05  # stop when the live points hold less than this share of the evidence
MAX_ITERATIONS = 2000  # each halves the prior volume
MAX_LIVE = 100_000
BRACKET = 3.0  # a slice's first width, in radii of the live points' ellipsoid
MAX_TRIES = 50  # evaluations allowed for each slice step, on average


class Points(NamedTuple):
    """Points in unconstrained space, under blackjax's names. `logdensity` is the log prior."""

    position: Any
    logdensity: Any
    loglikelihood: Any
    loglikelihood_birth: Any


def nested(
    key: jax.Array,
    model: Callable[..., Any],
    *arguments: Any,
    live: int = 2048,
    draws: int = 4000,
    progress: str | None = None,
) -> xr.DataTree:
    """The evidence of the NumPyro `model(*arguments)`, with posterior draws, in float64.

    Observed sites and factors are the likelihood; priors must be proper. The attributes
    `log_evidence` and `log_evidence_se` hold the result, whose error falls as 1 / sqrt(`live`).
    """
    started = time.perf_counter()
    with jax.enable_x64(True):
        target = bind(model, arguments)
        least = 16 * RUNS * target.size
        if not least <= live <= MAX_LIVE:
            raise InputError(f"this model needs from {least} to {MAX_LIVE} live points, not {live}")
        points = _climb(key, target, live // RUNS, progress)
        log_evidence, error, weights = integrate(points.loglikelihood, points.loglikelihood_birth)
        generator = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        evenly = (generator.random() + generator.permutation(draws)) / draws
        chosen = np.searchsorted(np.cumsum(weights)[:-1], evenly)[None]
        log_density = points.logdensity + points.loglikelihood
        result = as_tree(target, points.position[chosen], {"lp": log_density[chosen]})
    result.attrs = {
        "sampler": "nested",
        "log_evidence": log_evidence,
        "log_evidence_se": error,
        "min_ess": min(float(1 / np.sum(weights**2)), draws),
        "live": live,
        "seconds": time.perf_counter() - started,
    }
    return result


def integrate(death: np.ndarray, birth: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The log evidence, its standard error and each point's posterior weight.

    Points are given by their log likelihood and that of the contour they were drawn within (NaN for
    the whole prior). Counting the live points from these is right for merged runs and for plateaus.
    """
    order = np.argsort(death)
    level = death[order]
    born = np.searchsorted(np.sort(birth), level) + np.isnan(birth).sum()
    live = born - np.arange(len(level))
    log_volume = -np.cumsum(1 / live)
    log_weight = level + log_volume + np.log(np.expm1(1 / live))
    log_weight[-1] = level[-1] + log_volume[-2]
    log_evidence = logsumexp(log_weight)
    weight = np.exp(log_weight - log_evidence)
    # Each shrinkage has sd 1 / live on the log scale, and moves the evidence by this much.
    sensitivity = 1 - np.cumsum(weight) - np.exp(level + log_volume - log_evidence)
    error = np.sqrt(np.sum((sensitivity / live)[:-1] ** 2))
    return float(log_evidence), float(error), weight[np.argsort(order)]


def _climb(key: jax.Array, target: Target, live: int, progress: str | None) -> Points:
    """Every point of every run, the last live ones included."""
    try:
        drawn = prior_points(key, target, RUNS * live, exact=True)
    except NotImplementedError:
        raise InputError("the evidence needs proper priors that NumPyro can draw from") from None
    points = Points(*drawn, np.full(RUNS * live, np.nan))
    points = jax.tree.map(lambda field: field.reshape(RUNS, live, *field.shape[1:]), points)
    if (np.isfinite(points.loglikelihood).sum(axis=1) < 2 * target.size + 2).any():
        raise FitError("too few draws from the prior give the data any probability; raise `live`")
    dead, log_evidence, log_volume = [], -np.inf, 0.0
    with bar(progress, None) as shown:
        for iteration in range(1, MAX_ITERATIONS + 1):
            levels = np.sort(points.loglikelihood)
            remaining = logsumexp(levels) + log_volume - np.log(levels.size)
            on_top = (levels[:, live // 2 - 1] == levels[:, -1]).any()  # a plateau: none is higher
            if on_top or remaining < log_evidence + np.log(LIVE_SHARE):
                return jax.tree.map(lambda *parts: np.concatenate(np.hstack(parts)), *dead, points)
            points, removed = jax.device_get(_iterate(key, iteration, target, points))
            dead.append(removed)
            gained = logsumexp(removed.loglikelihood) + log_volume - np.log(levels.size)
            log_evidence, log_volume = np.logaddexp(log_evidence, gained), log_volume - np.log(2)
            shown.update(1)
    raise FitError(f"nested sampling had not found the posterior after {MAX_ITERATIONS} iterations")


@jax.jit
def _iterate(key: jax.Array, iteration: int, target: Target, runs: Points) -> tuple[Points, Points]:
    """Replace the lower half of each run's live points. Returns the live and the dead."""
    base = load_blackjax().ns.base
    count = runs.loglikelihood.shape[1] // 2
    kernel = base.build_kernel(
        partial(base.delete_fn, num_delete=count), partial(_replacements, target, count)
    )

    def run(inputs: tuple[jax.Array, Points]) -> tuple[Points, Points]:
        state, info = kernel(inputs[0], base.NSState(inputs[1]))
        return state.particles, info.particles

    # Negative, so that no key is one that `prior_points` derived.
    return map_chains(run, (jax.random.split(jax.random.fold_in(key, -iteration), RUNS), runs))


def _replacements(
    target: Target, count: int, key: jax.Array, state: Any, contour: jax.Array
) -> tuple[Points, None]:
    """`count` draws from the prior within `contour`, by slice sampling from the survivors.

    A slice step shrinks its bracket a random number of times. Here each point goes on to its next
    step as soon as it can, so the batch waits once for its slowest member, not at every step.
    """
    steps = max(6, 3 * target.size)
    live = state.particles
    start_key, direction_key, slice_key, shrink_key = jax.random.split(key, 4)
    inside = live.loglikelihood > contour
    survivors = jnp.nonzero(inside, size=len(inside))[0]
    start = survivors[
        (jax.random.randint(start_key, (), 0, len(inside)) + jnp.arange(count)) % inside.sum()
    ]

    covariance = jnp.atleast_2d(jnp.cov(live.position, rowvar=False, fweights=inside.astype(int)))
    factor = jnp.linalg.cholesky(covariance) * BRACKET * np.sqrt(target.size + 2)
    unit = jax.random.normal(direction_key, (count, steps, target.size))
    directions = unit / jnp.linalg.norm(unit, axis=-1, keepdims=True) @ factor.T
    offsets, heights = jax.random.uniform(slice_key, (2, count, steps))
    depths, each = jnp.log(heights), jnp.arange(count)

    def attempt(carry: Any) -> Any:
        tries, points, step, low, high = carry
        now = each, jnp.minimum(step, steps - 1)
        distance = low + (high - low) * jax.random.uniform(
            jax.random.fold_in(shrink_key, tries), (count,)
        )
        position = points.position + distance[:, None] * directions[now]
        log_prior, log_likelihood = jax.vmap(target.log_parts)(position)
        moved = (
            (step < steps)
            & (log_likelihood > contour)
            & (log_prior > points.logdensity + depths[now])
        )
        points = points._replace(
            position=jnp.where(moved[:, None], position, points.position),
            logdensity=jnp.where(moved, log_prior, points.logdensity),
            loglikelihood=jnp.where(moved, log_likelihood, points.loglikelihood),
        )
        step += moved
        offset = offsets[each, jnp.minimum(step, steps - 1)]
        low = jnp.where(moved, -offset, jnp.where(distance < 0, distance, low))
        high = jnp.where(moved, 1 - offset, jnp.where(distance < 0, high, distance))
        return tries + 1, points, step, low, high

    points = jax.tree.map(lambda field: field[start], live)
    points = points._replace(loglikelihood_birth=jnp.full(count, contour))
    carry = 0, points, jnp.zeros(count, int), -offsets[:, 0], 1 - offsets[:, 0]
    carry = jax.lax.while_loop(
        lambda carry: (carry[2].min() < steps) & (carry[0] < MAX_TRIES * steps), attempt, carry
    )
    return carry[1], None
