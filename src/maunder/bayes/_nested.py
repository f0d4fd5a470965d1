"""Nested sampling (Skilling 2006): blackjax's loop, around a slice sampler built for batches.

Each iteration replaces the lower half of the live points, which costs 4% more evaluations for the
same error than replacing one at a time and lets the replacements move as one batch.
"""

import time
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy.special import logsumexp

from maunder._jax.devices import replicate
from maunder.bayes._blackjax import load_blackjax
from maunder.bayes._evidence import integrate, refine
from maunder.bayes._groups import add_groups, check_names
from maunder.bayes._result import as_tree
from maunder.bayes._sites import Model, Tree
from maunder.bayes._target import Target, bind, prior_points, widened
from maunder.errors import FitError, InputError
from maunder.progress import bar

RUNS = 2  # independent runs, side by side, whose points are merged
LIVE_SHARE = 0.05  # stop when the live points hold less than this share of the evidence
MAX_ITERATIONS = 2000  # each halves the prior volume
REFINING_DRAWS = 32  # importance draws for each live point
MAX_LIVE = 100_000
BRACKET = 3.0  # a slice's first width, in radii of the live points' ellipsoid
GROUP = 128  # points that move as one batch, few enough to stay in the cache
MAX_TRIES = 50  # evaluations allowed for each slice step, on average


class Points(NamedTuple):
    """Points in unconstrained space, under blackjax's names. `logdensity` is the log prior."""

    position: np.ndarray
    logdensity: np.ndarray
    loglikelihood: np.ndarray
    loglikelihood_birth: np.ndarray


def nested(
    key: jax.Array,
    model: Model,
    *arguments: object,
    live: int = 2048,
    draws: int = 4000,
    widen: float = 1.0,
    extra_groups: Collection[str] | None = None,
    progress: str | None = None,
    **keywords: object,
) -> xr.DataTree:
    """The evidence and posterior of the NumPyro `model(*arguments, **keywords)`, in float64.

    Observed sites and factors are the likelihood, and priors must be proper.

    Args:
        key: A JAX random key, which alone decides the draws.
        model: A NumPyro model with continuous parameters.
        *arguments: The model's arguments. Arrays and floats are traced, so new values compile
            nothing.
        live: Live points, at least 32 for each parameter. The error falls as 1 / sqrt(`live`).
        draws: How many posterior draws to resample from the weighted points.
        widen: Stretches the prior about its median, on the unconstrained scale: 2 doubles the sd
            of a normal or log-normal prior, and moves a bounded one's mass towards its bounds.
        extra_groups: Which of `EXTRA_GROUPS` to add for ArviZ. By default all are, except those
            of the data where each would hold more than 2**24 numbers.
        progress: The label of a progress bar, or None for no bar.
        **keywords: The model's keyword arguments.

    Returns:
        A DataTree with one chain in `posterior`, `sample_stats`, `summary` and the extra groups.
            The attributes `log_evidence` and `log_evidence_se` hold the evidence.

    Raises:
        InputError: If the settings or the model cannot be used.
        FitError: If the prior rules the data out, or is too vague to find the posterior in.
    """
    if draws < 2 or not widen > 0:
        raise InputError("nested sampling needs at least 2 draws, and a positive `widen`")
    check_names(extra_groups)
    started = time.perf_counter()
    with jax.enable_x64(True):
        target = bind(model, arguments, keywords)
        if target.improper:
            raise InputError(
                "the evidence needs proper priors that NumPyro can draw from, with no mask or "
                f"scale, and {target.improper[0]!r} has none"
            )
        least = 16 * RUNS * target.size
        if not least <= live <= MAX_LIVE:
            raise InputError(f"this model needs from {least} to {MAX_LIVE} live points, not {live}")
        climb_key, refine_key = jax.random.split(key)
        target = widened(target, widen)
        points = _climb(climb_key, target, live // RUNS, progress)
        rough, weights = integrate(points.loglikelihood, points.loglikelihood_birth)
        generator = np.random.default_rng(np.asarray(jax.random.key_data(refine_key)))
        evenly = (generator.random() + generator.permutation(draws)) / draws
        chosen = np.searchsorted(np.cumsum(weights)[:-1], evenly)[None]
        log_density = points.logdensity + points.loglikelihood
        evidence = refine(
            generator, target, rough, points.position, log_density, weights, REFINING_DRAWS * live
        )
        result = as_tree(target, points.position[chosen], {"lp": log_density[chosen]})
        add_groups(result, key, target, points.position[chosen], extra_groups)
    result.attrs |= {
        "sampler": "nested",
        "log_evidence": evidence.log,
        "log_evidence_se": evidence.se,
        "unrefined_log_evidence": rough.log,
        "unrefined_se": rough.se,
        "min_ess": min(float(1 / np.sum(weights**2)), draws),
        "live": live,
        "seconds": time.perf_counter() - started,
    }
    return result


def _climb(key: jax.Array, target: Target, live: int, progress: str | None) -> Points:
    """Every point of every run, the last live ones included."""
    drawn = prior_points(jax.random.fold_in(key, 0), target, RUNS * live)
    points = Points(*drawn, np.full(RUNS * live, np.nan))
    points = jax.tree.map(lambda field: field.reshape(RUNS, live, *field.shape[1:]), points)
    if (np.isfinite(points.loglikelihood).sum(axis=1) < 2 * target.size + 2).any():
        raise FitError("too few draws from the prior give the data any probability; raise `live`")
    iterate = eqx.Partial(_iterate, target)
    dead: list[Points] = []
    log_evidence, log_volume = -np.inf, 0.0
    with bar(progress, None) as shown:
        for iteration in range(1, MAX_ITERATIONS + 1):
            levels = np.sort(points.loglikelihood)
            remaining = logsumexp(levels) + log_volume - np.log(levels.size)
            on_top = (levels[:, live // 2 - 1] == levels[:, -1]).any()  # a plateau: none is higher
            if on_top or remaining < log_evidence + np.log(LIVE_SHARE):
                return jax.tree.map(lambda *parts: np.concatenate(np.hstack(parts)), *dead, points)
            runs = replicate(iterate, jax.random.fold_in(key, iteration), points)
            points, removed = jax.device_get(runs)
            # Copies of the survivors would pass for new points, and give a wrong evidence.
            if len(np.unique(points.position.sum(axis=-1))) < 0.75 * levels.size:
                raise FitError("nested sampling cannot move its points; are the priors too vague?")
            dead.append(removed)
            gained = logsumexp(removed.loglikelihood) + log_volume - np.log(levels.size)
            log_evidence, log_volume = np.logaddexp(log_evidence, gained), log_volume - np.log(2)
            shown.update(1)
    raise FitError(f"nested sampling had not found the posterior after {MAX_ITERATIONS} iterations")


def _iterate(target: Target, key: jax.Array, live: Points) -> tuple[Points, Points]:
    """Replace the lower half of one run's live points. Returns the live and the dead."""
    base = load_blackjax().ns.base
    count = len(live.position) // 2
    kernel = base.build_kernel(
        partial(base.delete_fn, num_delete=count), partial(_replacements, target, count)
    )
    state, info = kernel(key, base.NSState(live))
    return state.particles, info.particles


def _replacements(
    target: Target, count: int, key: jax.Array, state: Tree, contour: jax.Array
) -> tuple[Points, None]:
    """`count` draws from the prior within `contour`, each by slice sampling from a survivor."""
    live = state.particles
    inside = live.loglikelihood > contour
    chosen = jnp.nonzero(inside, size=count)[0][jnp.arange(count) % inside.sum()]
    starts = jax.tree.map(lambda field: field[chosen], live)
    starts = starts._replace(loglikelihood_birth=jnp.full(count, contour))

    steps = max(6, 3 * target.size)
    covariance = jnp.atleast_2d(jnp.cov(live.position, rowvar=False, fweights=inside.astype(int)))
    factor = jnp.linalg.cholesky(covariance) * BRACKET * np.sqrt(target.size + 2)

    def walk(inputs: tuple[jax.Array, Points]) -> Points:
        return _slice_steps(inputs[0], target, inputs[1], factor, steps)

    return jax.lax.map(walk, (jax.random.split(key, count), starts), batch_size=GROUP), None


def _slice_steps(
    key: jax.Array, target: Target, start: Points, factor: jax.Array, steps: int
) -> Points:
    """Slice sampling (Neal 2003) along random directions, from brackets too wide to need growing.

    One loop makes every evaluation of every step. In a batch, a point then goes on to its next step
    as soon as it can, and the batch waits for its slowest member once, not at each step.
    """
    direction_key, slice_key, shrink_key = jax.random.split(key, 3)
    unit = jax.random.normal(direction_key, (steps, target.size))
    directions = unit / jnp.linalg.norm(unit, axis=1, keepdims=True) @ factor.T
    offsets, heights = jax.random.uniform(slice_key, (2, steps))
    depths, contour = jnp.log(heights), start.loglikelihood_birth

    def attempt(carry: Tree) -> Tree:
        tries, step, point, low, high = carry
        distance = low + (high - low) * jax.random.uniform(jax.random.fold_in(shrink_key, tries))
        position = point.position + distance * directions[step]
        trial = Points(position, *target.log_parts(position), contour)
        in_slice = trial.logdensity > point.logdensity + depths[step]
        moved = in_slice & (trial.loglikelihood > contour)
        point = jax.tree.map(partial(jnp.where, moved), trial, point)
        step += moved
        low = jnp.where(moved, -offsets[step], jnp.where(distance < 0, distance, low))
        high = jnp.where(moved, 1 - offsets[step], jnp.where(distance < 0, high, distance))
        return tries + 1, step, point, low, high

    def unfinished(carry: Tree) -> jax.Array:
        return (carry[0] < MAX_TRIES * steps) & (carry[1] < steps)

    return jax.lax.while_loop(unfinished, attempt, (0, 0, start, -offsets[0], 1 - offsets[0]))[2]
