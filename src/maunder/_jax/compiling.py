"""How the engine's entry points are compiled."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.extend.core import get_opaque_trace_state

current_trace = get_opaque_trace_state
outside_any_trace = jax.core.eval_context

# XLA stops at 256-bit vectors unless told. The engine's kernels are long chains of arithmetic,
# which run twice as fast on a CPU that has 512.
_OPTIONS: dict[str, Any] = {"compiler_options": {"xla_cpu_prefer_vector_width": 512}}
jit_unoptimised = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def jit[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` with the options that the engine uses for itself.

    Arrays are traced and all other arguments are static, as in `equinox.filter_jit`. Plain
    `jax.jit` around the engine works too, but forgoes the widest vector instructions.

    Args:
        function: Any function of pytrees.

    Returns:
        The same function, compiled on its first call with each shape.
    """
    outermost = eqx.filter_jit(function, **_OPTIONS)
    nested = eqx.filter_jit(function)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_tracing():
            return outermost(*args, **kwargs)
        args, kwargs = as_new_arrays((args, kwargs))
        return nested(*args, **kwargs)

    call.lower = outermost.lower  # type: ignore[attr-defined]
    return call


def as_new_arrays[T](tree: T) -> T:
    """The same numbers in new NumPy objects.

    While any program holds a NumPy array, JAX remembers its precision by its identity, and fails
    on it wherever float64 is switched the other way.
    """
    return jax.tree.map(lambda leaf: leaf.view() if isinstance(leaf, np.ndarray) else leaf, tree)


def is_tracing() -> bool:
    with outside_any_trace():
        plain = current_trace()
    return current_trace() != plain


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))
