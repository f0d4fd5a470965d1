"""The checks that need the values of a model's parameters and data, made before it runs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from maunder._jax.compiling import is_traced, outside_any_trace
from maunder._jax.programs import Lookup, Program
from maunder.errors import InputError
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Model
from maunder.pomp._model.parameters import as_parameters, check_values, supports
from maunder.pomp._model.times import describe
from maunder.pomp._model.traced import Arguments, TracedModel, describe_lookup, index_as_given
from maunder.pomp._random.faults import describe_fault
from maunder.pomp._trees import covers
from maunder.pomp._types import Params, State

BLURRED_TIMES = (
    "single precision cannot tell the times apart"
    "; leave the model in double, or count time from a nearer origin"
)


def checked(model: Model, p: Params, data: Data, free: tuple[str, ...] = ()) -> Params:
    """`p` as arrays, if it and the data suit the model. Those `free` may not be on a boundary."""
    p = as_parameters(p, model.dtype)
    check_values(supports(model, p), p, free)
    _check_data(model, p, data)
    return p


def _check_data(model: Model, p: Params, data: Data) -> None:
    """Data that are traced get the same checks as the model runs."""
    if is_traced(data):
        return
    grid = data.grid
    if grid.is_blurred(model.dtype).any():
        raise InputError(BLURRED_TIMES)
    # Rows past the last step are padding, which repeats the last time.
    rows = dict(init=grid.at_start, step=grid.at_steps, observe=grid.at_times)
    for name, lookups, indices_at in _findings(model, p, data).lookups:
        times = rows[name]["t"]
        u = {
            k: v.reshape(-1, *v.shape[times.ndim :]).astype(model.dtype)
            for k, v in rows[name].items()
        }
        used = (times < grid.times[..., -1:]).ravel() if name == "step" else True
        with outside_any_trace():
            found = jax.device_get(indices_at(u))
        for lookup, (index, inside) in zip(lookups, found, strict=True):
            if len(strays := np.argwhere(~inside.T & used)):
                _examine.cache_clear()  # the user may now mend an array that the model reads
                cause = describe_fault(describe_lookup(name, lookup), float(index.T[*strays[0]]))
                when = describe(times.flat[strays[0, -1]], data.dated)
                raise InputError(cause.replace(";", f", at time {when};", 1))


def without_gradient(model: Model, p: Params, data: Data) -> list[str]:
    """The parameters whose effect a gradient misses: all of it, or that through rounding."""
    return _findings(model, p, data).without_gradient


def state_shapes(model: Model, p: Params, data: Data) -> State:
    return _findings(model, p, data).state


class _Findings(NamedTuple):
    state: State
    without_gradient: list[str]
    # For each function, the indices that only the covariates decide, and their values by row.
    lookups: list[tuple[str, list[Lookup], Callable[[Any], Any]]]


def _findings(model: Model, p: Params, data: Data) -> _Findings:
    grid = data.first_series.grid

    def shape(x: State) -> Any:
        return jax.ShapeDtypeStruct(x.shape, model.dtype if eqx.is_inexact_array(x) else x.dtype)

    leaves, structure = jax.tree.flatten(jax.tree.map(shape, (p, grid)))
    return _examine(model, structure, tuple(leaves))


@lru_cache(maxsize=64)
def _examine(model: Model, structure: Any, leaves: Any) -> _Findings:
    traced = TracedModel(model, *jax.tree.unflatten(structure, leaves))
    found: list[Any] = []
    for name, program in dict(init=traced.init, step=traced.step, observe=traced.density).items():
        known = [all(covers("u", source) for source in one.sources) for one in program.lookups]
        if any(known) and not program.closes_over_tracers:
            lookups = [
                one for one, is_known in zip(program.lookups, known, strict=True) if is_known
            ]
            found.append((name, lookups, jax.jit(jax.vmap(_indices(program, known)))))
    return _Findings(traced.state, traced.without_gradient(), found)


def _indices(program: Program, known: list[bool]) -> Callable[[Any], list[Any]]:
    def at(u: Any) -> list[Any]:
        given: Arguments = jax.tree.map(jnp.zeros_like, program.arguments[0])
        pairs = zip(program.lookups, program(given._replace(u=u))[1], known, strict=True)
        return [index_as_given(lookup, index) for lookup, index, is_known in pairs if is_known]

    return at
