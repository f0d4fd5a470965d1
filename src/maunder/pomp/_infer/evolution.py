"""A search that needs no gradient: the separable natural evolution strategy (Schaul, Glasmachers
and Schmidhuber 2011). Each parameter finds its own size of step, from ranks alone."""

import jax
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._infer.evaluate import guides_at, terms_at
from maunder.pomp._infer.iterate import GUIDE_LIFE
from maunder.pomp._model.parameters import constrain, supports, unconstrain
from maunder.pomp._trees import pick
from maunder.pomp._types import Params

_PAIRS = 8  # of opposite moves in a generation
_FIRST_SD, _WIDEST = 0.5, 1.0  # on the unconstrained scale


def evolve(
    key: Array, likelihood: Estimator, p: Params, free: list[str], generations: int
) -> Params:
    """Move the `free` parameters. It runs on the host, with `evaluate`'s compiled filters."""
    likelihood = likelihood.reusable()
    support, dtype = supports(likelihood.model, p), likelihood.model.dtype
    position, unflatten = ravel_pytree(unconstrain(support, p, free))
    natural = jax.jit(jax.vmap(lambda z: constrain(support, p, unflatten(z.astype(dtype)))))
    position, size = np.asarray(position), len(position)
    sd, rng = np.full(size, _FIRST_SD), np.random.default_rng(jax.random.bits(key, (2,)).tolist())
    worth = np.maximum(np.log((_PAIRS + 1) / np.arange(1, 2 * _PAIRS + 1)), 0)
    worth = worth / worth.sum() - 1 / len(worth)
    for generation in range(generations):
        guide_key, filter_key = jax.random.split(jax.random.fold_in(key, generation))
        if generation % GUIDE_LIFE == 0:
            guides = pick(
                guides_at(guide_key, likelihood, natural(position[None])), np.zeros(len(worth), int)
            )
        moves = np.multiply.outer([1, -1], rng.normal(size=(_PAIRS, size))).reshape(-1, size)
        terms, _ = terms_at(filter_key, likelihood, natural(position + sd * moves), guides, 1)
        best_first = moves[np.argsort(-terms.sum(axis=(1, 2)))]  # a NaN comes last
        position = position + sd * (worth @ best_first)
        growth = (3 + np.log(size)) / (10 * size**0.5) * (worth @ best_first**2)
        sd = np.minimum(sd * np.exp(growth), _WIDEST)
    return pick(natural(position[None]), 0)
