"""A dry run that finds a model's mistakes before anything is compiled."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from operator import or_
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.errors import ConcretizationTypeError, TracerArrayConversionError
from jax.extend.core import Jaxpr, Var

from maunder.errors import InputError
from maunder.pomp import _observe
from maunder.pomp._data import Data
from maunder.pomp._draw import Draw
from maunder.pomp._model import Model, Observation
from maunder.pomp._parameters import dtype_of, supports
from maunder.pomp._stream import Stream
from maunder.pomp._trees import copies, covers, named_leaves, not_among, pick, select


class Layout(NamedTuple):
    """What the dry run learnt."""

    state: Any  # the shape and dtype of each of one particle's states
    random: Any  # for each, whether it can differ between particles with the same parameters
    has_counts: bool


def dry_run(model: Model, p: Any, data: Data) -> Layout:
    """Trace the model once for one particle, and refuse it in the user's terms if it is wrong."""
    if data.times.ndim != 1:
        raise InputError("these data are several series stacked; map over them with jax.vmap")
    supports(model, p)
    dtype = dtype_of(p)
    word: Any = jax.ShapeDtypeStruct((), jnp.uint32)
    made_counts = []

    def init(draw: Draw, x: None, p: Any, data: Data) -> Any:
        return _as_state(model.init(draw, *copies(p, data.at_start)), dtype)

    def step(draw: Draw, x: Any, p: Any, data: Data) -> Any:
        moved = model.step(draw, *copies(x, p, data.at_start), data.step_size[0])
        moved = _as_state(moved, dtype)
        _require_same_state(x, moved)
        made_counts.append(draw.made_counts)
        return jax.tree.map(lambda old, new: new.astype(jnp.result_type(old, new)), x, moved)

    def observe(draw: Draw, x: Any, p: Any, data: Data) -> Any:
        law = model.observe(x, p, data.at_start)
        results = [leaf for leaf in jax.tree.leaves(law) if isinstance(leaf, jax.Array)]
        if data.y is not None:
            results.append(_observe.log_density(law, pick(data.y, 0)))
        return results, law.sample(draw) if isinstance(law, Observation) and law.sample else None

    def trace(function: Callable[..., Any], x: Any) -> _Traced:
        def call(x: Any, p: Any, stream: Stream, data: Data) -> Any:
            return function(Draw(stream, dtype), x, p, data)

        with _in_users_terms(function.__name__, x, p, data.at_start):
            closed, result = jax.make_jaxpr(call, return_shape=True)(
                x, p, Stream(*[word] * 4), data
            )
        inputs = iter(closed.jaxpr.invars)
        state, parameters, key = jax.tree.map(lambda _: next(inputs), (x, p, word))
        return _Traced(closed.jaxpr, state, parameters, key, _shapes(result))

    started = trace(init, None)
    select(model.reset, named_leaves(started.result), "reset")
    stepped = trace(step, x := started.result)
    # A state typed as 0 becomes a float if the step makes it one, and may pass that on.
    while stepped.result != x:
        stepped = trace(step, x := stepped.result)
    observed = trace(observe, x)

    read = started.parameters_read() | stepped.parameters_read() | observed.parameters_read()
    # Without data, the parameters of a hand-written density are never reached.
    for name in named_leaves(p) if data.y is not None else ():
        if name not in read and not any(covers(known, name) for known in model.support):
            raise InputError(f"unknown parameter {name}: the model neither reads nor lists it")

    random = started.random_results([])
    while (wider := list(map(or_, random, stepped.random_results(random)))) != random:
        random = wider
    return Layout(x, jax.tree.unflatten(jax.tree.structure(x), random), any(made_counts))


class _Traced(NamedTuple):
    """One of the model's functions as a program, and the variables that are its arguments."""

    program: Jaxpr
    state: Any
    parameters: Any
    key: Var
    result: Any

    def parameters_read(self) -> set[str]:
        used = [*self.program.outvars, *(var for eqn in self.program.eqns for var in eqn.invars)]
        read = {var for var in used if isinstance(var, Var)}
        return {name for name, var in named_leaves(self.parameters).items() if var in read}

    def random_results(self, random_states: list[bool]) -> list[bool]:
        """Which results depend on a draw, or on one of the states that do."""
        random = {self.key, *compress(jax.tree.leaves(self.state), random_states)}
        for eqn in self.program.eqns:
            if any(isinstance(var, Var) and var in random for var in eqn.invars):
                random.update(eqn.outvars)
        return [isinstance(var, Var) and var in random for var in self.program.outvars]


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
    for name, value in new.items():
        if value.shape != old[name].shape:
            shapes = f"{old[name].shape} from init, but {value.shape} from step"
            raise InputError(f"state {name} has shape {shapes}")
    if jax.tree.map(jnp.shape, before) != jax.tree.map(jnp.shape, after):
        raise InputError("init and step must return the state in the same kind of container")


@contextmanager
def _in_users_terms(function: str, *arguments: Any) -> Iterator[None]:
    before = _numpy_generator()
    try:
        yield
    except KeyError as error:
        known = [str(name) for given in arguments if isinstance(given, Mapping) for name in given]
        name = str(error.args[0])
        kinds = "states, parameters or covariates"
        message = f"{function} reads {name!r} from its {kinds}, {not_among(name, known)}"
        raise InputError(message) from error
    except (ConcretizationTypeError, TracerArrayConversionError) as error:
        raise InputError(
            f"{function} branches on a value, or gives it to math or NumPy, which compiled code "
            "cannot do; use jnp.where and the functions of jax.numpy"
        ) from error
    if _numpy_generator() != before:
        raise InputError(
            f"{function} draws from np.random or scipy.stats, which compiled code would turn into "
            "one constant; use draw"
        )


def _numpy_generator() -> dict[str, bytes]:
    state = named_leaves(np.random.get_state(legacy=False))
    return {name: np.asarray(part).tobytes() for name, part in state.items()}
