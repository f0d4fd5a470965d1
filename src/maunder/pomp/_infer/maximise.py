"""From scattered starts to a maximum with its error."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

from maunder.errors import check_count
from maunder.pomp._filter.particle_filter import ParticleFilter
from maunder.pomp._infer.estimate import Estimate
from maunder.pomp._infer.evaluate import evaluate, loglik
from maunder.pomp._infer.evolution import evolve
from maunder.pomp._infer.gradient import GradientAscent
from maunder.pomp._infer.if2 import If2
from maunder.pomp._infer.iterate import Fit, Search
from maunder.pomp._infer.optimizers import CosineAdam
from maunder.pomp._infer.run import run_quietly
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import named_leaves, pick, stack
from maunder.pomp._types import MethodState, Params, Position

_FLATTEST = 0.01  # so that a step along a ridge is at most ten times one parameter's


class Maximum(eqx.Module):
    """What `maximise` found.

    Attributes:
        params: The best point.
        loglik: Its likelihood, from filters that did not choose it.
        se: The standard error of that.
        searches: Those of IF2.
        scores: The likelihoods at their ends.
        finalists: Those that the best of them climbed to. If they differ by much, they are on
            different hills.
    """

    params: Params
    loglik: Array
    se: Array
    searches: Fit
    scores: Estimate
    finalists: Estimate


@in_model_precision
def maximise(
    key: Array,
    model: Model,
    starts: Params,
    data: Data | Panel,
    particles: int = 1000,
    *,
    rw_sd: ArrayLike | Mapping[str, Any] = 0.02,
    initial: str | Iterable[str] = (),
    fixed: str | Iterable[str] = (),
    iterations: int = 40,
    steps: int = 100,
    finalists: int = 2,
    tolerance: float = 0.1,
    progress: str | None = None,
) -> Maximum:
    """Maximise the likelihood: IF2 finds the hills, and the guided gradient climbs the best.

    Parameters that the gradient misses move by an evolution strategy, between two such climbs.

    Args:
        key: A JAX random key.
        model: The model.
        starts: As for `run`.
        data: One series, or a `Panel`.
        particles: How many each filter has.
        rw_sd: The size of the parameters' random walk, as for `If2`.
        initial: Initial-value parameters, as for `If2`.
        fixed: Parameters that do not move.
        iterations: Passes of IF2 from each start.
        steps: Up the gradient, for each finalist.
        finalists: How many of IF2's ends go on to the climb.
        tolerance: The standard error to which the maximum's likelihood is found.
        progress: The label of a progress bar.

    Returns:
        The best `params`, with their `loglik` and `se`, and the stages that led there.

    Examples:
        >>> top = pomp.maximise(key, model, [p, p | dict(a=-0.5)], data)
    """
    keys = (jax.random.fold_in(key, i) for i in count())
    guided = ParticleFilter(model, data, particles, guide=True)
    # However many passes there are, the walk shrinks to a fifth by the last.
    cooling = 0.2 ** (50 / check_count(iterations, "iterations"))
    search = If2(model, data, particles, rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
    search.require_whole_parameters()

    def run(stage: str, method: Search, starts: Params, length: int) -> Fit:
        return run_quietly(
            next(keys), method, starts, length, progress and f"{progress}: {stage}", None
        )

    searches = run("IF2", search, starts, iterations)
    scores = evaluate(next(keys), guided, searches.params, replicates=4)
    best = pick(searches.params, scores.ranking[: check_count(finalists, "finalists")])

    one = pick(best, 0)
    names, free, missed = (
        set(named_leaves(one)),
        set(search.free(one)),
        set(guided.without_gradient(one)),
    )
    # An array of which some units are fixed would be moved whole, so it is left to IF2.
    rounded, smooth = (
        sorted(free & missed - set(search.fixed_units(named_leaves(one)))),
        free - missed,
    )
    length = -(-check_count(steps, "steps") // (2 if rounded else 1))

    def climb(starts: Params, rate: float) -> Params:
        if not smooth:
            return starts
        optimizer = _RidgeAdam(rate, length)
        ascent = GradientAscent(
            guided, optimizer=optimizer, fixed=[*sorted(names - smooth), *search.fixed]
        )
        fits = run("gradient", ascent, starts, length)
        return stack(
            [
                pick(starts if failed else fits.params, i)
                for i, failed in enumerate(fits.failure.happened)
            ]
        )

    climbed = climb(best, 0.3)
    if rounded:
        each = range(len(jax.tree.leaves(best)[0]))
        evolved = [evolve(next(keys), guided, pick(climbed, i), rounded, 40) for i in each]
        climbed = climb(stack(evolved), 0.1)

    # IF2's best stands among them, so that nothing is lost by going on.
    points = jax.tree.map(lambda ends, starts: np.concatenate([ends, starts[:1]]), climbed, best)
    heights = evaluate(next(keys), guided, points, replicates=16)
    top = pick(points, heights.ranking[0])
    height, se = loglik(next(keys), guided, top, tolerance=tolerance, progress=progress)
    reached = pick(Estimate(*heights), slice(-1))
    return Maximum(top, height, se, searches, Estimate(*scores), reached)


class _RidgeAdam(CosineAdam):
    """Adam for a likelihood, whose parameters have any scales and lie along ridges.

    No one parameter's step may change the log-likelihood by more than about 2, so a sharp one is
    slowed, and not the others with it. Their slopes are then decorrelated, which lengthens the
    steps along a ridge and shortens those across it.
    """

    def init(self, params: Position) -> MethodState:
        zeros = jnp.zeros_like(ravel_pytree(params)[0])
        return jnp.int32(0), zeros, jnp.outer(zeros, zeros)

    def update(
        self, gradient: Position, state: MethodState, params: Params = None
    ) -> tuple[Position, MethodState]:
        (slope, unflatten), steps = ravel_pytree(gradient), state[0] + 1
        mean, products = (
            old + (new - old) * ((1 - memory) / (1 - memory**steps)).astype(slope.dtype)
            for old, new, memory in zip(
                state[1:], (slope, jnp.outer(slope, slope)), (0.9, 0.95), strict=True
            )
        )
        size = jnp.sqrt(jnp.diag(products)) + 1e-8
        spreads, axes = jnp.linalg.eigh(products / size / size[:, None])
        direction = axes @ ((mean / size) @ axes / jnp.sqrt(spreads + _FLATTEST))
        # The first steps are short, since their slopes say little yet about the scales.
        share = self.rate(steps - 1) / self.learning_rate * jnp.minimum(steps / 10, 1)
        step = -share * direction * jnp.minimum(self.learning_rate, 2 / size)
        return unflatten(step.astype(slope.dtype)), (steps, mean, products)
