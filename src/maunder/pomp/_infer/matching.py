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
    """Maximise the likelihood of the model's `skeleton`, by L-BFGS. Nothing here is random.

    Args:
        model: The model.
        p: Where it starts.
        data: One series, or a `Panel`.
        iterations: How many to make.
        fixed: Parameters that do not move.

    Returns:
        The `params` where it ended, and a `trace` whose likelihoods are exact.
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
    """Maximise the `SyntheticLikelihood`, by `Evolution`.

    Args:
        key: A JAX random key.
        model: The model.
        p: Where it starts.
        data: One series.
        summary: `summary(y)` gives a series' probes, as an array or a dict of numbers and arrays.
        paths: Simulations for each estimate.
        iterations: How many to make.
        fixed: Parameters that do not move.

    Returns:
        The `params` where it ended, and its `trace`.
    """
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
    """One chain of approximate Bayesian computation: `Pmmh` on an `AbcLikelihood`.

    Args:
        key: A JAX random key.
        model: The model.
        p: Where it starts, which must give simulations near the data.
        data: One series.
        summary: `summary(y)` gives a series' probes, as an array or a dict of numbers and arrays.
        draws: How many to keep.
        prior: A NumPyro distribution for each parameter to estimate. The others are fixed.
        epsilon: The greatest Euclidean distance between summaries, in units of `scale`.
        scale: Each probe's unit. By default its standard deviation in simulations at `p`.
        paths: Simulations for each estimate.
        warmup: Iterations before the draws, in which the proposal adapts.
        rw_sd: The proposal's first standard deviation, on the unconstrained scale.

    Returns:
        The `draws`, and the `warmup` before them.
    """
    scale_key, key = jax.random.split(key)
    if scale is None:
        scale = probe(scale_key, model, p, data, summary).simulated.std(axis=0)
    near = AbcLikelihood(model, data, summary, paths, scale=scale, epsilon=epsilon)
    return pmmh(key, near, p, draws=draws, prior=prior, warmup=warmup, rw_sd=rw_sd)


@cache  # a line search is known to the compiler by its identity
def _lbfgs() -> Optimizer:
    return optax.lbfgs()
