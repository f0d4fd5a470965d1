"""A search that needs no gradient: the separable natural evolution strategy (Schaul, Glasmachers
and Schmidhuber 2011). Each parameter finds its own size of step, from ranks alone."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._filter.particle_filter import AnyLikelihood, as_estimator
from maunder.pomp._infer.evaluate import guides_at, terms_at
from maunder.pomp._infer.iterate import GUIDE_LIFE, Search, Trace, void_if
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import constrain, free_names, supports, unconstrain
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import arrays_for, as_names, floats_as, pick
from maunder.pomp._types import Params

_PAIRS = 8  # of opposite moves in a generation
_FIRST_SD, _WIDEST = 0.5, 1.0  # on the unconstrained scale


class EvolutionState(NamedTuple):
    start: Params
    params: Params
    position: Array  # the free parameters, unconstrained and flat
    sd: Array
    failure: Failure


class Evolution(Search):
    """Maximises any likelihood without its gradient. An iteration compares 16 points.

    They share their random numbers, and one whose likelihood is NaN comes last. The trace has their
    median likelihood.

    Args:
        model: A `Model`, or any likelihood, which has its own data and particles.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        fixed: As for `GradientAscent`.
    """

    def __init__(
        self,
        model: AnyLikelihood,
        data: Data | Panel | None = None,
        particles: int | None = None,
        *,
        fixed: str | Iterable[str] = (),
    ) -> None:
        self.likelihood, self.fixed = as_estimator(model, data, particles), as_names(fixed)

    def free(self, p: Params) -> tuple[str, ...]:
        return free_names(p, self.fixed_whole)

    @in_model_precision
    def init(self, key: Array, p: Params) -> EvolutionState:
        p = self.checked_start(p)
        position = self.position(p)
        held = self.fixed_units(position)
        sd = {
            name: jnp.where(held.get(name, False), 0, jnp.full_like(z, _FIRST_SD))
            for name, z in position.items()
        }
        flat = ravel_pytree(position)[0], ravel_pytree(sd)[0]
        return EvolutionState(p, p, *flat, self.likelihood.no_failure(p))

    def standing_at(self, state: EvolutionState, p: Params) -> EvolutionState:
        return state._replace(position=ravel_pytree(self.position(p))[0], sd=0 * state.sd)

    @in_model_precision
    def update(self, key: Array, state: EvolutionState) -> tuple[EvolutionState, Trace]:
        state, (move_key, key) = floats_as(state, self.model.dtype), jax.random.split(key)
        support = supports(self.model, state.start)
        unflatten = ravel_pytree(self.position(state.start))[1]

        def natural(position: Array) -> Params:
            return constrain(support, state.start, unflatten(position))

        half = jax.random.normal(move_key, (_PAIRS, len(state.sd)), self.model.dtype)
        moves = jnp.concatenate([half, -half])
        terms, failures = lax.map(
            lambda z: self.likelihood.terms(key, natural(z)), state.position + state.sd * moves
        )
        heights = terms.sum(axis=1)
        position, sd = _next_generation(state.position, state.sd, moves, heights)
        failure = state.failure.or_later(pick(failures, 0).only_if(failures.happened.all()))
        params = natural(void_if(failure, position))
        median = jnp.nanquantile(heights, 0.5, method="higher")
        return EvolutionState(state.start, params, position, sd, failure), Trace(params, median)


def evolve(
    key: Array, likelihood: Estimator, p: Params, free: list[str], generations: int
) -> Params:
    """The same steps for `maximise`, made on the host with `evaluate`'s compiled filters."""
    likelihood = likelihood.reusable()
    support, dtype = supports(likelihood.model, p), likelihood.model.dtype
    position, unflatten = ravel_pytree(unconstrain(support, p, free))
    natural = jax.jit(jax.vmap(lambda z: constrain(support, p, unflatten(z.astype(dtype)))))
    position, size = np.asarray(position), len(position)
    sd, rng = np.full(size, _FIRST_SD), np.random.default_rng(jax.random.bits(key, (2,)).tolist())
    for generation in range(generations):
        guide_key, filter_key = jax.random.split(jax.random.fold_in(key, generation))
        if generation % GUIDE_LIFE == 0:
            guides = pick(
                guides_at(guide_key, likelihood, natural(position[None])), np.zeros(2 * _PAIRS, int)
            )
        moves = np.multiply.outer([1, -1], rng.normal(size=(_PAIRS, size))).reshape(-1, size)
        terms, _ = terms_at(filter_key, likelihood, natural(position + sd * moves), guides, 1)
        position, sd = _next_generation(position, sd, moves, terms.sum(axis=(1, 2)))
    return pick(natural(position[None]), 0)


def _next_generation(position: Any, sd: Any, moves: Any, heights: Any) -> tuple[Any, Any]:
    arrays, size = arrays_for(heights), len(position)
    worth = np.maximum(np.log((_PAIRS + 1) / np.arange(1, 2 * _PAIRS + 1)), 0)
    worth = (worth / worth.sum() - 1 / len(worth)).astype(moves.dtype)
    best_first = moves[arrays.argsort(-heights)]  # a NaN comes last
    growth = float((3 + np.log(size)) / (10 * size**0.5)) * (worth @ best_first**2)
    return position + sd * (worth @ best_first), arrays.minimum(sd * arrays.exp(growth), _WIDEST)
