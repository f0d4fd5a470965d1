"""Traced functions: running them again, and reading what they depend on."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import (
    ClosedJaxpr,
    Jaxpr,
    JaxprEqn,
    JaxprTypeError,
    Literal,
    Primitive,
    Var,
    check_jaxpr,
    jaxprs_in_params,
)

from maunder._jax.compiling import is_traced
from maunder._jax.platforms import likeness, together
from maunder.errors import InputError

ROUNDING = frozenset({"round", "floor", "ceil", "sign"})


@dataclass(frozen=True, eq=False)
class Closure:
    """A traced closure, as a function of the tracers that it closed over."""

    jaxpr: Jaxpr
    constants: tuple[Any, ...]  # None in the place of each tracer

    @classmethod
    def of(cls, function: Callable[[], Any]) -> tuple["Closure", list[Any], Any]:
        """The closure, its operands, and the structure of its results."""
        closed, shapes = jax.make_jaxpr(function, return_shape=True)()
        operands = [x for x in closed.consts if isinstance(x, jax.core.Tracer)]
        constants = (None if isinstance(x, jax.core.Tracer) else x for x in closed.consts)
        return cls(closed.jaxpr, tuple(constants)), operands, jax.tree.structure(shapes)

    def __call__(self, *operands: Any) -> list[Array]:
        given = iter(self.typed(operands))
        values = [next(given) if x is None else x for x in self.constants]
        return jax.core.eval_jaxpr(self.jaxpr, values)

    def typed(self, operands: Sequence[Any]) -> list[Any]:
        """With Python's and NumPy's numbers in the dtype that they had when they were traced."""
        places = (v for v, x in zip(self.jaxpr.constvars, self.constants, strict=True) if x is None)
        plain = int | float | np.generic | np.ndarray
        return [
            np.asarray(x, getattr(var.aval, "dtype", None)) if isinstance(x, plain) else x
            for x, var in zip(operands, places, strict=True)
        ]

    def abstract_results(self) -> tuple[list[Any], Any]:
        return [var.aval for var in self.jaxpr.outvars], self.jaxpr.effects


@dataclass(frozen=True)
class Template:
    """A traced function less its numbers. Those that differ only in their numbers are equal."""

    text: str
    structure: Any
    jaxpr: Jaxpr = field(compare=False)

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any) -> tuple["Template", list[Any]]:
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        numbers = dict(zip(closed.jaxpr.constvars, closed.consts, strict=True))

        def lifted(var: Any) -> Any:
            if isinstance(var, Literal):
                var, value = Var(var.aval), var.val
                numbers[var] = np.asarray(value, var.aval.dtype)
            return var

        eqns = [eqn.replace(invars=list(map(lifted, eqn.invars))) for eqn in closed.jaxpr.eqns]
        outvars = list(map(lifted, closed.jaxpr.outvars))
        jaxpr = closed.jaxpr.replace(constvars=list(numbers), outvars=outvars, eqns=eqns)
        names = list(map(str, range(len(jaxpr.constvars) + len(jaxpr.invars))))
        text = _hash([str(jaxpr), *_digests(jaxpr, names)])
        return cls(text, jax.tree.structure(shapes), jaxpr), list(numbers.values())

    def __call__(self, numbers: Sequence[Any], *arguments: Any) -> Any:
        results = jax.core.eval_jaxpr(self.jaxpr, numbers, *jax.tree.leaves(arguments))
        return jax.tree.unflatten(self.structure, results)


class Lookup(NamedTuple):
    """One axis of an array that is read or written at a computed index."""

    array: str | None  # its name, if it is an argument
    length: int
    last: int  # the greatest index that stays inside
    writes: bool
    sources: frozenset[str]  # the arguments that the index depends on


class Program:
    """A function, traced once for arguments of one shape. Arguments' leaves have the `names`."""

    def __init__(self, function: Callable[..., Any], arguments: Any, names: Sequence[str]) -> None:
        self._closed, self.result = _trace(function, arguments)
        self._jaxpr, self.arguments = self._closed.jaxpr, arguments
        self.closes_over_tracers = is_traced(self._closed.consts)
        self._names = dict(zip(self._jaxpr.invars, names, strict=True))
        known = self._flow(lambda eqn: True)
        self.lookups = [
            Lookup(self._names.get(_key(eqn.invars[0])), length, last, writes, known(index))
            for eqn in self._jaxpr.eqns
            for index, _, length, last, writes in _indexing(eqn)
        ]
        self.blanks = [eqn.params for eqn in self._jaxpr.eqns if eqn.primitive is _opaque]
        used = [*self._jaxpr.outvars, *(var for eqn in self._jaxpr.eqns for var in eqn.invars)]
        self.reads = {self._names[var] for var in map(_key, used) if var in self._names}

    def __call__(self, *arguments: Any, fill: Sequence[Array] = ()) -> tuple[Any, list[Array]]:
        """The result, and the indices of each of `lookups`. Quotients have finite slopes.

        `fill` has an array for each of `blanks`, which are the calls of `opaque`; or they are zero.
        """
        variables = [*self._jaxpr.constvars, *self._jaxpr.invars]
        given = [*self._closed.consts, *jax.tree.leaves(arguments)]
        values = dict(zip(variables, given, strict=True))
        blanks = [eqn.outvars[0] for eqn in self._jaxpr.eqns if eqn.primitive is _opaque]
        fill = fill or [jnp.zeros(one["shape"], one["dtype"]) for one in self.blanks]
        values.update(zip(blanks, fill, strict=True))

        def read(var: Any) -> Any:
            return var.val if isinstance(var, Literal) else values[var]

        for group in _schedule([eqn for eqn in self._jaxpr.eqns if eqn.primitive is not _opaque]):
            results = _apply(group, [read(var) for eqn in group for var in eqn.invars])
            values.update(zip((var for eqn in group for var in eqn.outvars), results, strict=True))
        indices = [
            jnp.asarray(read(index))[part]
            for eqn in self._jaxpr.eqns
            for index, part, *_ in _indexing(eqn)
        ]
        return self._shaped(jnp.asarray(read(var)) for var in self._jaxpr.outvars), indices

    def sources(self) -> Any:
        """For each result, the names of the arguments that it depends on."""
        return self._shaped(map(self._flow(lambda eqn: True), self._jaxpr.outvars))

    def smooth_sources(self, stops: Collection[str] = ROUNDING) -> Any:
        """Those that reach it through floats, past none of the primitives in `stops`."""

        def passes(eqn: JaxprEqn) -> bool:
            stopped = eqn.primitive.name in {"stop_gradient", *stops}
            return not stopped and any(map(_is_float, eqn.outvars))

        return self._shaped(map(self._flow(passes), self._jaxpr.outvars))

    def digest(self) -> str:
        """A hash of what is computed, whatever the variables' names and the order of the lines."""
        constants = map(_value_digest, self._closed.consts)
        return _hash(_digests(self._jaxpr, [*constants, *self._names.values()]))

    def _flow(self, passes: Callable[[JaxprEqn], bool]) -> Callable[[Any], frozenset[str]]:
        return _flow(self._jaxpr, [frozenset([name]) for name in self._names.values()], passes)

    def _shaped(self, leaves: Any) -> Any:
        return jax.tree.unflatten(jax.tree.structure(self.result), leaves)


def _schedule(eqns: Sequence[JaxprEqn]) -> list[list[JaxprEqn]]:
    """Each as late as it can be, so that like calls of `across_lanes` come together."""
    needed_by: dict[Any, int] = {}  # how many such calls must follow a variable, one after another
    groups: dict[Any, list[JaxprEqn]] = {}
    for place, eqn in reversed(list(enumerate(eqns))):
        depth, kind = max((needed_by.get(var, 0) for var in eqn.outvars), default=0), likeness(eqn)
        for var in map(_key, eqn.invars):
            needed_by[var] = max(needed_by.get(var, 0), depth + (kind is not None))
        groups.setdefault((-depth, place if kind is None else -1, kind), []).append(eqn)
    return [groups[key] for key in sorted(groups, key=lambda key: key[:2])]


def _apply(group: Sequence[JaxprEqn], operands: Sequence[Any]) -> Sequence[Any]:
    eqn = group[0]
    if len(group) > 1:
        return together(group, operands)
    if eqn.primitive.name == "div" and _is_float(eqn.outvars[0]):
        return [_divide(*operands)]
    with eqn.ctx.manager:
        results = eqn.primitive.bind(*operands, **eqn.primitive.get_bind_params(eqn.params))
    return results if eqn.primitive.multiple_results else [results]


def _trace(function: Callable[..., Any], arguments: Any, again: bool = True) -> tuple[Any, Any]:
    """Trace, minding that JAX knows one precision for each NumPy array that a program holds."""
    closed, result = jax.make_jaxpr(lambda *x: function(*x), return_shape=True)(*arguments)
    # Copies, or the caller's own code would fail on its arrays while this program lives.
    closed = ClosedJaxpr(
        closed.jaxpr, [x.copy() if isinstance(x, np.ndarray) else x for x in closed.consts]
    )
    try:
        if any(isinstance(constant, np.ndarray) for constant in closed.consts):
            check_jaxpr(closed.jaxpr)
    except (TypeError, JaxprTypeError) as error:
        if not again:
            raise InputError(
                "the model and the code being compiled around it read the same NumPy array, in "
                "different precisions, which JAX cannot do; give the model a copy"
            ) from error
    else:
        return closed, result
    jax.clear_caches()  # some program of the caller's holds one in the other precision
    return _trace(function, arguments, again=False)


def opaque(label: str, like: Any, *operands: Any) -> Array:
    """Stands for an array that depends on `operands`, which a `Program` is given later."""
    return _opaque.bind(*operands, label=label, shape=like.shape, dtype=like.dtype)


_opaque = Primitive("opaque")
_opaque.def_abstract_eval(lambda *_, label, shape, dtype: jax.core.ShapedArray(shape, dtype))


@jax.custom_jvp
def _divide(x: Array, y: Array) -> Array:
    return lax.div(x, y)


def _divide_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    # NumPyro's NegativeBinomial2 divides by its mean. At zero that is harmless, but the infinite
    # slope would turn every gradient into NaN, as it would in an unused branch of `jnp.where`.
    quotient, y = _divide(*primals), primals[1]
    finite = jnp.isfinite(quotient / y)
    inverse, ratio = (
        jnp.where(finite, 1 / jnp.where(finite, y, 1), 0),
        jnp.where(finite, quotient, 0),
    )
    terms = (
        slope * tangent
        for slope, tangent in zip((inverse, -ratio * inverse), tangents, strict=True)
        if not isinstance(tangent, jax.custom_derivatives.SymbolicZero)
    )
    return quotient, sum(terms, start=jnp.zeros_like(quotient))


_divide.defjvp(_divide_jvp, symbolic_zeros=True)


def _indexing(eqn: JaxprEqn) -> Iterator[tuple[Any, Any, int, int, bool]]:
    """Each index that JAX would silently clamp or drop: its variable and part, then as `Lookup`."""
    name, settings = eqn.primitive.name, eqn.params
    shape = getattr(eqn.invars[0].aval, "shape", ()) if eqn.invars else ()
    if name == "dynamic_slice":
        for index, length, size in zip(eqn.invars[1:], shape, settings["slice_sizes"], strict=True):
            if size < length or length == 1:
                yield index, (), length, length - size, False
    elif name == "gather" and settings["mode"] == lax.GatherScatterMode.PROMISE_IN_BOUNDS:
        for k, axis in enumerate(settings["dimension_numbers"].start_index_map):
            last = shape[axis] - settings["slice_sizes"][axis]
            yield eqn.invars[1], (..., k), shape[axis], last, False
    elif name.startswith("scatter") and settings["mode"] != lax.GatherScatterMode.CLIP:
        for k, axis in enumerate(settings["dimension_numbers"].scatter_dims_to_operand_dims):
            yield eqn.invars[1], (..., k), shape[axis], shape[axis] - 1, True


def _flow(
    jaxpr: Jaxpr, inputs: Sequence[frozenset[str]], passes: Callable[[JaxprEqn], bool]
) -> Callable[[Any], frozenset[str]]:
    found = dict(zip(jaxpr.invars, inputs, strict=True))

    def sources(var: Any) -> frozenset[str]:
        return found.get(_key(var), frozenset())

    for eqn in filter(passes, jaxpr.eqns):
        given = list(map(sources, eqn.invars))
        if eqn.primitive.name == "jit":
            inner = eqn.params["jaxpr"].jaxpr
            found.update(
                zip(eqn.outvars, map(_flow(inner, given, passes), inner.outvars), strict=True)
            )
        elif eqn.primitive.name == "while":
            found.update(zip(eqn.outvars, _loop_flow(eqn, given, passes), strict=True))
        else:
            found.update(dict.fromkeys(eqn.outvars, frozenset().union(*given)))
    return sources


def _loop_flow(
    eqn: JaxprEqn, given: list[frozenset[str]], passes: Callable[[JaxprEqn], bool]
) -> list[frozenset[str]]:
    """`jax.random`'s counts are floats that come out of such a loop."""
    test, body = (eqn.params[name].jaxpr for name in ("cond_jaxpr", "body_jaxpr"))
    first, start = eqn.params["cond_nconsts"], len(given) - len(eqn.outvars)
    carry = given[start:]
    for _ in carry:
        ending = _flow(test, given[:first] + carry, passes)(test.outvars[0])
        moved = _flow(body, given[first:start] + carry, passes)
        carry = [old | moved(var) | ending for old, var in zip(carry, body.outvars, strict=True)]
    return carry


def _digests(jaxpr: Jaxpr, inputs: Sequence[str]) -> list[str]:
    found = dict(zip([*jaxpr.constvars, *jaxpr.invars], inputs, strict=True))

    def digest(var: Any) -> str:
        return _value_digest(var.val) if isinstance(var, Literal) else found[var]

    for eqn in jaxpr.eqns:
        given = [eqn.primitive.name, *map(digest, eqn.invars)]
        if eqn.primitive.name != "jit":  # whose settings are names and layouts
            given += [f"{k}={v!r}" for k, v in sorted(eqn.params.items()) if _is_plain(v)]
        constants = (c for v in jax.tree.leaves(eqn.params) for c in getattr(v, "consts", ()))
        given += map(_value_digest, constants)
        for inner in jaxprs_in_params(eqn.params):
            given += _digests(
                inner, list(map(str, range(len(inner.constvars) + len(inner.invars))))
            )
        found.update((var, _hash([str(i), *given])) for i, var in enumerate(eqn.outvars))
    return list(map(digest, jaxpr.outvars))


def _is_plain(setting: Any) -> bool:
    plain = int | float | str | Enum | np.dtype | np.generic | None
    return isinstance(setting, plain) or (
        type(setting) is not list and isinstance(setting, tuple) and all(map(_is_plain, setting))
    )


def _value_digest(value: Any) -> str:
    if jnp.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    # To twelve digits: another machine's exp or log may differ in the last.
    fraction, exponent = np.frexp(np.asarray(value, float))
    rounded = np.ldexp(np.round(fraction * 2.0**40), exponent - 40)
    return _hash([str(rounded.shape), hashlib.sha256(rounded.tobytes()).hexdigest()])


def _hash(parts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _key(var: Any) -> Any:
    return None if isinstance(var, Literal) else var  # a literal cannot be hashed


def _is_float(var: Any) -> bool:
    return jnp.issubdtype(var.aval.dtype, jnp.inexact)
