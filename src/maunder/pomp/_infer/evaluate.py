"""Likelihoods with Monte Carlo errors, from replicated filters."""

import warnings
from itertools import count

import equinox as eqx
import jax
import numpy as np
from jax import Array

from maunder._jax.compiling import is_traced, is_tracing
from maunder._jax.devices import replicate, replicate_in_rounds
from maunder.errors import InputError, check_count
from maunder.pomp._filter.guides.learning import PARTICLES, worth_using
from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._filter.particle_filter import (
    AnyLikelihood,
    Guiding,
    ParticleFilter,
    as_estimator,
)
from maunder.pomp._infer.estimate import (
    Estimate,
    PanelEstimate,
    combined,
    combined_by_unit,
    scatter,
)
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import as_points
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import arrays_for, pick
from maunder.pomp._types import Params, Tree
from maunder.progress import bar

_ROUND = 16  # replicates: enough to judge their scatter
_STEADY = 0.5  # the variance of one, above which more particles serve better than more replicates
_MOST_PARTICLES = 2**20


@in_model_precision
def loglik(
    key: Array,
    model: AnyLikelihood,
    p: Params,
    data: Data | Panel | None = None,
    particles: int | None = None,
    replicates: int = 10,
    *,
    guide: Guiding = None,
    tolerance: float | None = None,
    limit: float = 1e10,
    progress: str | None = "Likelihood",
) -> Estimate | PanelEstimate:
    """The log-likelihood at `p`, from independent filters on all devices.

    A panel's replicates are averaged within each unit, and its result has them `by_unit` too.

    Args:
        key: A JAX random key.
        model: A `Model`, or any likelihood, which has its own data and particles.
        p: The parameters.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        replicates: How many filters to pool.
        guide: A guide, or True to learn one.
        tolerance: Learn a guide, and add particles and replicates until the error is under this.
        limit: With `tolerance`, stop with a warning after so many steps of particles.
        progress: With `tolerance`, the label of a bar that shows once the work is long.

    Returns:
        The `loglik` and its `se`.

    Examples:
        >>> estimate = pomp.loglik(key, model, p, data, tolerance=0.1)
        >>> estimate = pomp.loglik(key, model, p, data, particles=1000, replicates=10)
    """
    if tolerance is not None and isinstance(model, Model):
        particles, guide = particles or PARTICLES, True if guide is None else guide
    likelihood = as_estimator(model, data, particles, guide).reusable()
    points = jax.tree.map(lambda leaf: leaf[None], likelihood.checked(p))
    if tolerance is not None:
        return jax.device_put(_to_tolerance(key, likelihood, points, tolerance, limit, progress))
    estimate, failure = _replicated(key, likelihood, points, replicates)
    failure.check()
    return jax.device_put(pick(estimate, 0))


@in_model_precision
def evaluate(
    key: Array,
    model: AnyLikelihood,
    points: Params,
    data: Data | Panel | None = None,
    particles: int | None = None,
    replicates: int = 10,
    *,
    guide: Guiding = None,
) -> Estimate | PanelEstimate:
    """`loglik` at each of many points.

    Args:
        key: A JAX random key.
        model: A `Model`, or any likelihood, which has its own data and particles.
        points: A list of parameter sets, or stacked ones like `run`'s. One that is NaN, as a failed
            search leaves it, gets NaN and spoils no other.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        replicates: How many filters to pool at each point.
        guide: A guide, or True for each point to learn its own.

    Returns:
        Arrays of `loglik` and `se` by point, and their `ranking`, from the highest down.

    Examples:
        >>> pomp.evaluate(key, model, [p, p | dict(a=0.9)], data, 1000).ranking
    """
    likelihood = as_estimator(model, data, particles, guide).reusable()
    points, count = as_points(points, likelihood.model.dtype)
    if not is_traced(points):
        points = jax.device_get(points)
        for point in (pick(points, i) for i in range(count)):
            if not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(point)):
                likelihood.checked(point)
    estimate, failure = _replicated(key, likelihood, points, replicates)
    if not is_traced(estimate) and np.isnan(np.asarray(estimate.loglik)).all():
        failure.check()
    return jax.device_put(estimate)


def _replicated(
    key: Array, likelihood: Estimator, points: Params, replicates: int
) -> tuple[Estimate | PanelEstimate, Failure]:
    guide_key, key = jax.random.split(key)
    values, failure = terms_at(
        key, likelihood, points, guides_at(guide_key, likelihood, points), replicates
    )
    return _combined(likelihood, values), failure


def _combined(likelihood: Estimator, values: Array) -> Estimate | PanelEstimate:
    data, values = getattr(likelihood, "data", None), arrays_for(values).asarray(values)
    return combined_by_unit(values, data.names) if isinstance(data, Panel) else combined(values)


def _to_tolerance(
    key: Array,
    likelihood: Estimator,
    point: Params,
    tolerance: float,
    limit: float,
    label: str | None,
) -> Estimate | PanelEstimate:
    if is_tracing() or not tolerance > 0:
        raise InputError("tolerance must be positive, and cannot be used under jit, vmap or grad")
    keys = (jax.random.fold_in(key, i) for i in count())
    guide, rounds, spent = guides_at(next(keys), likelihood, point), [], 0
    with bar(label, 100, delay=10) as shown:
        while True:
            values, failure = terms_at(next(keys), likelihood, point, guide, _ROUND)
            failure.check()
            rounds.append(np.asarray(values[0]))
            spent += _ROUND * likelihood.work
            # Judged only at sizes a quarter apart, or the judging would take quadratic time.
            if len(rounds) % (1 << max(len(rounds).bit_length() - 3, 0)) and spent < limit:
                continue
            estimate = _combined(likelihood, np.concatenate(rounds))
            shown.update(
                int(100 * min(np.nan_to_num(tolerance / (estimate.se + 1e-30)) ** 2, 1)) - shown.n
            )
            if estimate.se <= tolerance:
                return estimate
            unsteady = not scatter(np.concatenate(rounds)).mean() < _STEADY
            if spent >= limit:
                reached = f"the error is {estimate.se:.3g}, not {tolerance:g}"
                warnings.warn(f"{reached}, at the limit of {limit:g} steps", stacklevel=5)
                return estimate
            if unsteady and isinstance(likelihood, ParticleFilter):
                if estimate.loglik == -np.inf and likelihood.particles > 16 * PARTICLES:
                    return estimate
                larger = likelihood.with_particles(4 * likelihood.particles)
                if larger.particles <= _MOST_PARTICLES and spent + _ROUND * larger.work <= limit:
                    likelihood, rounds = larger, []
                    guide = guide or guides_at(next(keys), likelihood, point)


def guides_at(key: Array, likelihood: Estimator, points: Params) -> Tree:
    """One for each point, where they are to be learned and any helps."""
    if not likelihood.learns:
        return None
    rows = _rows(points)
    if (panel := likelihood.panel) is None:
        learn = eqx.Partial(type(likelihood).learn, likelihood)
        return worth_using(replicate_in_rounds(learn, key, points, rows))
    tasks = _by_unit(rows, panel)
    guides = replicate_in_rounds(
        eqx.Partial(_guide_of_unit, likelihood),
        key,
        (pick(points, tasks[0]), tasks[1]),
        np.arange(len(tasks[0])),
    )
    return worth_using(
        jax.tree.map(lambda x: x.reshape(len(rows), len(panel), *x.shape[1:]), guides)
    )


def terms_at(
    key: Array, likelihood: Estimator, points: Params, guides: Tree, replicates: int
) -> tuple[Array, Failure]:
    """By [point, replicate, series]."""
    which = np.repeat(_rows(points), check_count(replicates, "replicates"))
    if (panel := likelihood.panel) is not None and not likelihood.learns:
        tasks = _by_unit(which, panel)  # so that even one replicate fills the devices
        values, failure = replicate(eqx.Partial(_term_of_unit, likelihood, points), key, tasks)
        values = values.reshape(-1, len(panel))
    else:
        one = eqx.Partial(_terms, likelihood)
        values, failure = replicate_in_rounds(one, key, (points, guides), which, most=64)
    return values.reshape(-1, replicates, values.shape[-1]), failure


def _rows(points: Params) -> np.ndarray:
    return np.arange(max(map(len, jax.tree.leaves(points)), default=1))


def _by_unit(rows: np.ndarray, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Each of the rows with each unit's index."""
    return np.repeat(rows, len(panel)), np.tile(np.arange(len(panel)), len(rows))


def _guide_of_unit(likelihood: Estimator, key: Array, task: tuple[Params, Array]) -> Tree:
    return likelihood.learn_unit(key, *task)


def _terms(likelihood: Estimator, key: Array, point: Tree) -> tuple[Array, Failure]:
    return likelihood.terms(key, point[0], guide=point[1])


def _term_of_unit(
    likelihood: Estimator, points: Params, key: Array, task: tuple[Array, Array]
) -> tuple[Array, Failure]:
    return likelihood.unit_term(key, pick(points, task[0]), task[1])
