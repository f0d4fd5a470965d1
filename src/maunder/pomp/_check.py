"""A dry run that finds a model's mistakes before anything is compiled."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Var

from maunder.errors import InputError
from maunder.pomp import _observe
from maunder.pomp._data import Data
from maunder.pomp._draw import Draw
from maunder.pomp._model import Model, Observation
from maunder.pomp._parameters import dtype_of, supports
from maunder.pomp._stream import Stream
from maunder.pomp._trees import covers, named_leaves, not_among, pick, select


class Layout(NamedTuple):
    """What the dry run learnt."""

    state: Any  # the shape and dtype of each of one particle's states
    has_counts: bool


def dry_run(model: Model, p: Any, data: Data) -> Layout:
    """Trace the model once for one particle, and refuse it in the user's terms if it is wrong."""
    if data.times.ndim != 1:
        raise InputError("these data are several series stacked; map over them with jax.vmap")
    supports(model, p)
    dtype = dtype_of(p)
    layouts = []

    def trial(p: Any, data: Data, stream: Stream) -> Any:
        draw, u = Draw(stream, dtype), data.at_start
        with _naming_unknowns("init", p, u):
            x = first = _as_state(model.init(draw, p, u), dtype)
        select(model.reset, named_leaves(x), "reset")
        results = [first]
        # A state typed as 0 becomes a float if the step makes it one, and may pass that on.
        while True:
            with _naming_unknowns("step", x, p, u):
                moved = _as_state(model.step(draw, x, p, u, data.step_size[0]), dtype)
            _require_same_state(x, moved)
            results.append(moved)
            wider = jax.tree.map(lambda a, b: a.astype(jnp.result_type(a, b)), x, moved)
            if _shapes(wider) == _shapes(x):
                break
            x = wider
        layouts.append(Layout(_shapes(x), draw.made_counts))
        with _naming_unknowns("observe", x, p, u):
            law = model.observe(x, p, u)
            if data.y is not None:
                results.append(_observe.log_density(law, pick(data.y, 0)))
            if isinstance(law, Observation) and law.sample:
                results.append(law.sample(draw))
        return results, [leaf for leaf in jax.tree.leaves(law) if isinstance(leaf, jax.Array)]

    word = jax.ShapeDtypeStruct((), jnp.uint32)
    read = _inputs_read(trial, p, data, Stream(word, word, word, word))
    for name, is_read in zip(named_leaves(p), read, strict=False):
        # Without data, the parameters of a hand-written density are never reached.
        if not (is_read or data.y is None or any(covers(known, name) for known in model.support)):
            raise InputError(f"unknown parameter {name}: the model neither reads nor lists it")
    return layouts[0]


def _inputs_read(function: Callable[..., Any], *args: Any) -> list[bool]:
    jaxpr = jax.make_jaxpr(function)(*args).jaxpr
    used = [*jaxpr.outvars, *(var for equation in jaxpr.eqns for var in equation.invars)]
    read = {var for var in used if isinstance(var, Var)}
    return [var in read for var in jaxpr.invars]


def _as_state(x: Any, dtype: Any) -> Any:
    if not jax.tree.leaves(x):
        raise InputError(f"init and step must return the state, not {x!r}")
    x = jax.tree.map(jnp.asarray, x)
    return jax.tree.map(
        lambda a: a.astype(dtype) if jnp.issubdtype(a.dtype, jnp.floating) else a, x
    )


def _shapes(x: Any) -> Any:
    return jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), x)


def _require_same_state(before: Any, after: Any) -> None:
    old, new = named_leaves(before), named_leaves(after)
    if lost := old.keys() - new.keys():
        raise InputError(f"step does not return the state {', '.join(sorted(lost))}")
    if added := new.keys() - old.keys():
        raise InputError(f"step returns the state {', '.join(sorted(added))}, but init does not")
    if jax.tree.structure(before) != jax.tree.structure(after):
        raise InputError("init and step must return the state in the same kind of container")
    for name, value in new.items():
        if value.shape != old[name].shape:
            shapes = f"{old[name].shape} from init, but {value.shape} from step"
            raise InputError(f"state {name} has shape {shapes}")


@contextmanager
def _naming_unknowns(function: str, *arguments: Any) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        known = [str(name) for given in arguments if isinstance(given, Mapping) for name in given]
        name = str(error.args[0])
        kinds = "states, parameters or covariates"
        message = f"{function} reads {name!r} from its {kinds}, {not_among(name, known)}"
        raise InputError(message) from error
