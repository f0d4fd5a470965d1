"""Simulation, from the start of a model or onward from a filtered swarm."""

from collections.abc import Hashable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from maunder._jax.compiling import is_traced, jit
from maunder._jax.devices import replicate
from maunder.errors import FitError, InputError, check_count
from maunder.pomp._filter.bootstrap import FilterResult, require_start_at
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.loop import over_observations
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel, checked, require_one_series
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process, has_nan
from maunder.pomp._random.faults import Fault
from maunder.pomp._random.noise import independent
from maunder.pomp._trees import first_rows, pick, replaced
from maunder.pomp._types import Datum, Params, State, Tree

_NO_SWARM = "the filter lost all its particles, so there is nothing to forecast from"


class Simulation(eqx.Module):
    """States and observations at the data's times. For a panel, both are dicts by unit.

    Attributes:
        states: By [path, time], or by time alone if `paths` is None.
        y: The simulated observations, likewise.
        failure: What first went wrong, if anything did.
        paths: How many there are, or None for one without an axis.
        units: The names of a panel's units.
    """

    states: State
    y: Datum
    failure: Failure
    paths: int | None = eqx.field(static=True)
    units: tuple[Hashable, ...] = eqx.field(static=True, default=())


@in_model_precision
def simulate(
    key: Array, model: Model, p: Params, data: Data | Panel, paths: int | None = None
) -> Simulation:
    """Simulate states and observations.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: Gives the times and covariates. Its observations are not used, and may be None.
        paths: How many. By default one, without an axis for it.

    Returns:
        The `states`, and `y` at every time, also where the data have a gap.

    Examples:
        >>> y = pomp.simulate(key, model, p, pomp.Data(None, range(1, 51), t0=0)).y
    """
    return _checked_simulation(key, model, p, data, paths, None)


@in_model_precision
def forecast(
    key: Array, model: Model, p: Params, run: FilterResult, future: Data, paths: int | None = None
) -> Simulation:
    """Simulate onward from a filter's last swarm.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        run: What `pfilter` gave.
        future: `Data(None, times, t0=...)`, with `t0` the time of the filter's last observation,
            and its own `dt` and covariates.
        paths: By default, as many as the filter has particles.

    Returns:
        The `states` and `y` at the future times, by path.

    Examples:
        >>> run = pomp.pfilter(key, model, p, data, 1000)
        >>> pomp.forecast(key, model, p, run, pomp.Data(None, [41, 42], t0=40)).y
    """
    require_one_series(future, "forecast")
    if not is_traced((run, future)):
        dt, grid = np.asarray(run.dt), future.grid
        if np.isinf(grid.dt) and grid.step_size.max() > dt * 1.001:
            raise InputError(f"the filter's data have dt = {dt:g}; give the forecast's a dt too")
        require_start_at(run.time, future, "the forecast")
        if not np.isfinite(np.asarray(run.loglik)):
            raise FitError(_NO_SWARM)
    paths = len(run.weights) if paths is None else paths
    return _checked_simulation(key, model, p, future, paths, (run.states, run.weights, run.loglik))


def _checked_simulation(
    key: Array, model: Model, p: Params, data: Data | Panel, paths: int | None, swarm: Tree
) -> Simulation:
    p = checked(model, p, data)
    paths = None if paths is None else check_count(paths, "paths")
    axis = int(paths is not None)
    if not isinstance(data, Panel):
        result = simulated(key, model, p, data.reusable(), paths, swarm)
        result.failure.check()
        states, y = first_rows((result.states, result.y), len(data), axis)
        return replaced(result, states=states, y=y)

    one = eqx.Partial(_of_unit, model, p, data.reusable(), paths)
    result = replicate(one, key, np.arange(len(data)))
    result.failure.check()
    result = result if is_traced(result) else jax.device_get(result)
    states, y = {}, {}
    for index, (name, length) in enumerate(zip(data.names, data.lengths, strict=True)):
        states[name], y[name] = first_rows(pick((result.states, result.y), index), length, axis)
    failure = pick(result.failure, result.failure.happened.argmax())
    return Simulation(states, y, failure, paths, data.names)


def _of_unit(
    model: Model, p: Params, panel: Panel, paths: int | None, key: Array, index: Array
) -> Simulation:
    result = simulated(key, model, panel.seen_by(index, p), pick(panel.series, index), paths)
    return replaced(result, failure=panel.blamed(index, result.failure))


@jit
def simulated(
    key: Array, model: Model, p: Params, data: Data, paths: int | None, swarm: Tree = None
) -> Simulation:
    """`simulate` without its checks."""
    process_key, origin_key = jax.random.split(key)
    process = Process(process_key, model, p, data, spread=independent)
    lanes = jnp.arange(paths or 1)
    if swarm is None:
        first, _, _, began, _ = jax.vmap(process.start, (0, None))(lanes, p)
        lost = jnp.zeros((), bool)
    else:
        states, weights, loglik = swarm
        chosen = jax.random.choice(origin_key, len(weights), lanes.shape, p=weights)
        first, lost = process.conform(pick(states, chosen)), ~jnp.isfinite(loglik)
        began = jax.vmap(lambda _: Fault.none(model.dtype))(lanes)

    def interval(lane: Array, x: State, began: Fault, n: Array) -> tuple[Any, Any]:
        x, _, _, moved, _ = process.advance(n, lane, x, p)
        y, observed = process.observe(n, lane, x, p)
        fault = began.or_later(moved).or_later(observed)
        return x, (x, y, fault, fault.fatal | has_nan((x, y)))

    _, rows = over_observations(
        lambda x, n: jax.vmap(interval, (0, 0, 0, None))(lanes, x, began, n), first, data
    )
    states, y, faults, failed = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), rows)
    n = jnp.argmax(failed.any(axis=0))
    time = jnp.where(failed.any(), process.grid.times[n], jnp.nan)
    fault, x = pick((faults, states), (jnp.argmax(failed[:, n]), n))
    failure = process.failure(time, fault, x, p).or_when(lost, _NO_SWARM, p)
    y = jax.tree.map(
        lambda leaf: (
            jnp.where(failure.happened, jnp.nan, leaf) if eqx.is_inexact_array(leaf) else leaf
        ),
        y,
    )
    if paths is None:
        states, y = pick((states, y), 0)
    return Simulation(states, y, failure, paths)
