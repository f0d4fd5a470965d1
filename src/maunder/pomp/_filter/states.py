"""What the data say about the hidden states: filtered, predicted and smoothed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder._jax.compiling import is_traced, jit
from maunder._jax.devices import replicate
from maunder._jax.double import in_double
from maunder.errors import FitError, InputError, check_count
from maunder.pomp._filter.bootstrap import pfilter
from maunder.pomp._filter.sweep import Snapshot
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import checked, require_one_series
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import first_rows, pick
from maunder.pomp._types import Params, State

MAX_STORED = 2 * 10**8


class Summary(eqx.Module):
    """Each state's mean, and its quantiles, which have one row for each of `levels`."""

    mean: Any
    quantiles: Any
    levels: tuple[float, ...] = eqx.field(static=True)


class StateSummaries(NamedTuple):
    """What `Summaries` saves. Both parts have each state's `mean` and `quantiles`, by time.

    Attributes:
        filtered: Given the data up to and including each time.
        predicted: Given the data before each time.
    """

    filtered: Summary  # given the data up to and including each time
    predicted: Summary  # given the data before each time


@dataclass(frozen=True)
class Summaries:
    """Give this as `pfilter`'s `save` to get `StateSummaries` at every time in `saved`.

    Args:
        quantiles: The levels to keep beside the mean, such as `(0.05, 0.95)`.
    """

    quantiles: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantiles", tuple(map(float, self.quantiles)))
        if not all(0 < level < 1 for level in self.quantiles):
            raise InputError(f"quantiles must lie between 0 and 1, not {self.quantiles}")

    def __call__(self, swarm: Snapshot) -> StateSummaries:
        return StateSummaries(
            self._summary(swarm.states, swarm.weights),
            self._summary(swarm.states, swarm.predicted_weights),
        )

    def _summary(self, states: State, weights: Array) -> Summary:
        def quantiles(column: Array) -> Array:
            order = jnp.argsort(column)
            mass = jnp.cumsum(weights[order])
            return column[order[jnp.searchsorted(mass, jnp.array(self.quantiles) * mass[-1])]]

        def by_column(x: Array) -> Array:
            return jnp.apply_along_axis(quantiles, 0, x)

        mean = jax.tree.map(lambda x: _weighted_mean(x, weights), states)
        levels = self.quantiles
        return Summary(mean, jax.tree.map(by_column, states) if levels else None, levels)


class Trajectories(eqx.Module):
    """Paths of the state given all the data. `mean` is their weighted mean, by time.

    Attributes:
        states: By [path, time].
        weights: Of the paths. They sum to one.
        failure: What first went wrong, if anything did.
    """

    states: State
    weights: Array
    failure: Failure

    @property
    @in_double
    def mean(self) -> Any:
        return jax.tree.map(lambda x: _weighted_mean(x, self.weights), self.states)


@in_model_precision
def smooth(
    key: Array, model: Model, p: Params, data: Data, particles: int, paths: int = 100
) -> Trajectories:
    """Draw smoothed trajectories, each the ancestral line of a particle from its own filter.

    The lines of one filter merge as they go back in time, so each gives only one path. Weighting
    paths by their filters' likelihoods removes the bias of a finite swarm.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: One series.
        particles: How many each filter has.
        paths: How many trajectories, and so how many filters.

    Returns:
        The paths, with their `weights` and `mean`.
    """
    require_one_series(data, "smooth")
    p = checked(model, p, data)
    if check_count(particles, "particles") * len(data) > MAX_STORED:
        raise InputError(f"smoothing stores particles times observations: at most {MAX_STORED:,}")
    one = eqx.Partial(_trajectory, model, p, data.reusable(), int(particles))
    states, loglik, failure = replicate(one, key, check_count(paths, "paths"))
    failure.check()
    if not is_traced(loglik) and not jnp.isfinite(loglik).any():
        raise FitError("every filter lost all its particles; see pfilter's collapse_time")
    return Trajectories(first_rows(states, len(data), axis=1), jax.nn.softmax(loglik), failure)


@jit
def _trajectory(model: Model, p: Params, data: Data, particles: int, key: Array) -> Any:
    filter_key, choice_key = jax.random.split(key)
    run = pfilter(filter_key, model, p, data, particles, save=_genealogy)

    def step_back(particle: Array, generation: tuple[Any, Array, Array]) -> tuple[Array, Any]:
        states, parents, real = generation
        return jnp.where(real, parents[particle], particle), pick(states, particle)

    last = jax.random.choice(choice_key, particles, p=run.weights).astype(jnp.int32)
    generations = *run.saved, jnp.arange(len(data)) < data.observations
    return lax.scan(step_back, last, generations, reverse=True)[1], run.loglik, run.failure


def _genealogy(swarm: Snapshot) -> tuple[Any, Array]:
    return swarm.states, swarm.parents


def _weighted_mean(x: Array, weights: Array) -> Array:
    weights = weights.reshape(-1, *[1] * (x.ndim - 1))
    # A weightless particle may have run off to infinity.
    return jnp.sum(weights * jnp.where(weights > 0, x, 0), axis=0) / jnp.sum(weights)
