"""Simulation, from the start of a model or onward from a filtered swarm."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder.errors import FitError, InputError
from maunder.pomp._compile import jit
from maunder.pomp._data import Data
from maunder.pomp._failure import Failure
from maunder.pomp._filter import FilterResult
from maunder.pomp._model import Model
from maunder.pomp._parameters import checked
from maunder.pomp._process import Process
from maunder.pomp._sweep import check_count
from maunder.pomp._times import describe
from maunder.pomp._trees import is_traced, pick


class Simulation(eqx.Module):
    """States and observations at the data's times; with `paths`, the path is the first axis."""

    states: Any
    y: Any
    failure: Failure
    paths: int | None = eqx.field(static=True)


def simulate(key: Array, model: Model, p: Any, data: Data, paths: int | None = None) -> Simulation:
    """Simulate one path, or `paths` of them, at the times and covariates of `data`.

    Every observation is simulated, also where the data have a gap.
    """
    return _checked_simulation(key, model, p, data, paths, None)


def forecast(
    key: Array, model: Model, p: Any, run: FilterResult, future: Data, paths: int | None = None
) -> Simulation:
    """Simulate onward from a filter's last swarm; by default, as many paths as it has particles.

    `future` is `Data(None, times, t0=...)`, with `t0` the time of the filter's last observation,
    and its own `dt` and covariates.
    """
    if not is_traced((run, future.t0)):
        dt = np.asarray(run.dt)
        if np.isinf(np.asarray(future.dt)) and np.max(np.asarray(future.step_size)) > dt * 1.001:
            raise InputError(f"the filter's data have dt = {dt:g}; give the forecast's a dt too")
        end = np.asarray(run.time)
        if np.asarray(future.t0, end.dtype) != end:
            start, stop = (describe(time, future.dated) for time in (future.t0, end))
            raise InputError(f"the forecast has t0 = {start}, but the filter ends at {stop}")
        if not np.isfinite(np.asarray(run.loglik)):
            raise FitError(
                "the filter lost all its particles, so there is nothing to forecast from"
            )
    paths = len(run.weights) if paths is None else paths
    return _checked_simulation(key, model, p, future, paths, (run.states, run.weights, run.loglik))


def _checked_simulation(
    key: Array, model: Model, p: Any, data: Data, paths: int | None, swarm: Any
) -> Simulation:
    p = checked(model, p)
    paths = None if paths is None else check_count(paths, "paths")
    result = _simulate(key, model, p, data, paths, swarm)
    result.failure.check()
    return result


@jit
def _simulate(
    key: Array, model: Model, p: Any, data: Data, paths: int | None, swarm: Any
) -> Simulation:
    process_key, origin_key = jax.random.split(key)
    process = Process(process_key, model, p, data)
    lanes = jnp.arange(paths or 1)
    if swarm is None:
        first, started = jax.vmap(process.start, (0, None))(lanes, p)
        began_valid = started.valid.all()
    else:
        states, weights, loglik = swarm
        began_valid = jnp.isfinite(loglik)
        first = pick(states, jax.random.choice(origin_key, len(weights), lanes.shape, p=weights))

    def path(lane: Array, x: Any) -> Any:
        def interval(x: Any, n: Array) -> tuple[Any, Any]:
            x, drawn = process.advance(n, lane, x, p)
            y, valid = process.observe(n, lane, x, p)
            has_nan = jnp.stack([jnp.isnan(leaf).any() for leaf in jax.tree.leaves((x, y))]).any()
            return x, (
                x,
                y,
                has_nan | process.loses_counts(x) | ~(valid & drawn.valid & began_valid),
            )

        return lax.scan(interval, x, jnp.arange(len(data)))[1]

    states, y, failed = jax.vmap(path)(lanes, first)
    n = jnp.argmax(failed.any(axis=0))
    time = jnp.where(failed.any(), process.data.times[n], jnp.nan)
    culprit = pick(states, (jnp.argmax(failed[:, n]), n))
    failure = Failure(time, culprit, p, data.dated, "the simulation")
    y = jax.tree.map(
        lambda leaf: jnp.where(failed.any(), jnp.nan, leaf) if eqx.is_inexact_array(leaf) else leaf,
        y,
    )
    if paths is None:
        states, y = pick((states, y), 0)
    return Simulation(states, y, failure, paths)
