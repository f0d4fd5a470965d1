"""Fitting without a particle filter: by the skeleton's trajectory, or by simulations' summaries."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jax
import optax
from jax import Array
from jax.typing import ArrayLike

from maunder.pomp._filter.synthetic import AbcLikelihood, Summary, SyntheticLikelihood, probe
from maunder.pomp._infer.evolution import Evolution
from maunder.pomp._infer.gradient import gradient_ascent
from maunder.pomp._infer.iterate import Fit, iterate
from maunder.pomp._infer.pmmh import Chain, pmmh
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.skeleton import skeleton
from maunder.pomp._types import Optimizer, Params


def match_trajectory(
    model: Model,
    p: Params,
    data: Data | Panel,
    iterations: int = 50,
    *,
    fixed: str | Iterable[str] = (),
) -> Fit:
    """Maximise the likelihood of the model's `skeleton` from `p`, by L-BFGS.

    It takes no key, since nothing is random. The trace's likelihoods are exact.
    """
    given = skeleton(model), p, data, 1, iterations
    return gradient_ascent(jax.random.key(0), *given, optimizer=_lbfgs(), alpha=1, fixed=fixed)


def match_probes(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    summary: Summary,
    paths: int = 500,
    iterations: int = 50,
    *,
    fixed: str | Iterable[str] = (),
) -> Fit:
    """Maximise the `SyntheticLikelihood` from `p`, by `Evolution`."""
    search = Evolution(SyntheticLikelihood(model, data, summary, paths), fixed=fixed)
    return iterate(key, search, p, iterations)


def abc(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    summary: Summary,
    draws: int,
    *,
    prior: Mapping[str, Any],
    epsilon: ArrayLike,
    scale: ArrayLike | None = None,
    paths: int = 100,
    warmup: int = 1000,
    rw_sd: Any = 0.1,
) -> Chain:
    """One chain of approximate Bayesian computation, from a `p` that is near the data.

    See `AbcLikelihood` and `Pmmh` for the settings. By default each probe's `scale` is its
    standard deviation in simulations at `p`.
    """
    scale_key, key = jax.random.split(key)
    if scale is None:
        scale = probe(scale_key, model, p, data, summary).simulated.std(axis=0)
    near = AbcLikelihood(model, data, summary, paths, scale=scale, epsilon=epsilon)
    return pmmh(key, near, p, draws=draws, prior=prior, warmup=warmup, rw_sd=rw_sd)


@cache  # a line search is known to the compiler by its identity
def _lbfgs() -> Optimizer:
    return optax.lbfgs()
