"""Running code in float64 while JAX's own setting stays off.

`jax.enable_x64` covers only what is traced inside it. JAX differentiates, batches and lowers that
code later, outside it, and then fails or rounds. So under a caller's trace the code becomes one
primitive, each of whose rules turns float64 on again.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import compress
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Jaxpr, Primitive
from jax.interpreters import ad, batching, mlir

from maunder._jax.compiling import as_new_arrays, is_traced, is_tracing
from maunder._jax.programs import Closure


def in_double[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` compute in float64.

    JAX cannot work on 64-bit arrays while its setting is off. So the results are then NumPy's,
    which keep every digit, or under `jit`, `vmap` or `grad` are rounded to 32 bits.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if jax.config.jax_enable_x64:
            return function(*args, **kwargs)
        args, kwargs = as_new_arrays((args, kwargs))
        with jax.enable_x64(True):
            if is_tracing():
                return _bind(lambda: jax.tree.map(_narrow, function(*args, **kwargs)))
            return jax.tree.map(_to_numpy, function(*args, **kwargs))

    return call


class _Bits(eqx.Module):
    words: Any  # uint32, with a last axis of two


def keep_double[T](tree: T) -> T:
    """`tree` with its float64 NumPy arrays as bits, which survive being an argument of `jit`."""

    def as_bits(x: Any) -> Any:
        is_double = isinstance(x, np.ndarray | np.generic) and x.dtype == np.float64
        return _Bits(np.array(x, order="C")[..., None].view(np.uint32)) if is_double else x

    return jax.tree.map(as_bits, tree)


def kept[T](tree: T) -> T:
    """The inverse of `keep_double`."""

    def value(x: Any) -> Any:
        if not isinstance(x, _Bits):
            return x
        if is_traced(x):
            return in_double(jax.lax.bitcast_convert_type)(x.words, jnp.float64)
        return np.ascontiguousarray(x.words).view(np.float64)[..., 0]

    return jax.tree.map(value, tree, is_leaf=lambda x: isinstance(x, _Bits))


def _narrow(x: Array) -> Array:
    x = jnp.asarray(x)
    with jax.enable_x64(False):
        dtype = jax.dtypes.canonicalize_dtype(x.dtype, allow_extended_dtype=True)
    return x if dtype == x.dtype else x.astype(dtype)


def _to_numpy(x: Any) -> Any:
    is_numeric = isinstance(x, Array | np.ndarray) and not jnp.issubdtype(
        x.dtype, jax.dtypes.extended
    )
    return np.asarray(x)[()] if is_numeric else x


def _bind(function: Callable[[], Any]) -> Any:
    """Apply the primitive to the tracers that `function` closes over."""
    with jax.enable_x64(True):
        program, operands, structure = Closure.of(function)
        # `jit` looks through each primitive's `jaxpr` for the devices that it needs.
        results = _double.bind(*operands, program=program, jaxpr=program.jaxpr)
        return jax.tree.unflatten(structure, results)


def _evaluate(*operands: Any, program: Closure, jaxpr: Jaxpr) -> list[Array]:
    with jax.enable_x64(True):
        return program(*operands)


def _lower(context: Any, *operands: Any, program: Closure, jaxpr: Jaxpr) -> Any:
    with jax.enable_x64(True):
        return mlir.lower_fun(program)(context, *operands)


def _batch(operands: Sequence[Any], axes: Sequence[Any], *, program: Closure, jaxpr: Jaxpr) -> Any:
    results = _bind(lambda: jax.vmap(program, tuple(axes))(*program.typed(operands)))
    return results, [0] * len(results)


def _jvp(
    operands: Sequence[Any], tangents: Sequence[Any], *, program: Closure, jaxpr: Jaxpr
) -> Any:
    """Two calls, of which the second is linear in the tangents and so can be transposed."""
    operands, tangents = program.typed(operands), program.typed(tangents)
    moving = [not isinstance(tangent, ad.Zero) for tangent in tangents]
    results, linear = _bind(
        lambda: jax.linearize(_of_some(program, operands, moving), *compress(operands, moving))
    )
    smooth = [jnp.issubdtype(result.dtype, jnp.inexact) for result in results]
    slopes = iter(_bind(lambda: list(compress(linear(*compress(tangents, moving)), smooth))))
    return results, [
        next(slopes) if is_smooth else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result, is_smooth in zip(results, smooth, strict=True)
    ]


def _transpose(
    cotangents: Sequence[Any], *operands: Any, program: Closure, jaxpr: Jaxpr
) -> list[Any]:
    linear = [ad.is_undefined_primal(operand) for operand in operands]
    # An unused result must not get a zero, which an infinite slope would turn into NaN.
    used = [not isinstance(cotangent, ad.Zero) for cotangent in cotangents]
    function = _of_some(lambda *x: list(compress(program(*x), used)), operands, linear)
    shapes = [operand.aval for operand in compress(operands, linear)]
    slopes = iter(
        _bind(lambda: jax.linear_transpose(function, *shapes)(list(compress(cotangents, used))))
    )
    return [next(slopes) if is_linear else None for is_linear in linear]


def _of_some(function: Any, operands: Sequence[Any], chosen: Sequence[bool]) -> Any:
    """`function` of the chosen operands, with the others held."""

    def partial(*given: Any) -> Any:
        values = iter(given)
        return function(*(next(values) if c else x for x, c in zip(operands, chosen, strict=True)))

    return partial


_double = Primitive("in_double")
_double.multiple_results = True
# Or JAX would want a rule to simplify its `jaxpr`, which `_lower` does.
_double.is_high = lambda *_, **__: False  # type: ignore[method-assign]
_double.def_impl(_evaluate)
_double.def_effectful_abstract_eval(lambda *_, program, jaxpr: program.abstract_results())
mlir.register_lowering(_double, _lower)
batching.primitive_batchers[_double] = _batch
ad.primitive_jvps[_double] = _jvp
ad.primitive_transposes[_double] = _transpose
