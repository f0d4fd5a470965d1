"""How the engine's entry points are compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.extend.core import get_opaque_trace_state

# XLA stops at 256-bit vectors unless told. The engine's kernels are long chains of arithmetic,
# which run twice as fast on a CPU that has 512.
_OPTIONS: dict[str, Any] = {"compiler_options": {"xla_cpu_prefer_vector_width": 512}}


def jit[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` with the options that the engine uses for itself.

    Arrays are traced and all other arguments are static, as in `equinox.filter_jit`. Plain
    `jax.jit` around the engine works too, but forgoes the widest vector instructions.
    """
    outermost = eqx.filter_jit(function, **_OPTIONS)
    nested = eqx.filter_jit(function)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_tracing():
            return outermost(*args, **kwargs)
        # JAX remembers a captured array's precision by its identity, and would then fail on the
        # same data once float64 was switched on or off.
        args, kwargs = jax.tree.map(
            lambda leaf: leaf.view() if isinstance(leaf, np.ndarray) else leaf, (args, kwargs)
        )
        return nested(*args, **kwargs)

    call.lower = outermost.lower  # type: ignore[attr-defined]
    return call


def is_tracing() -> bool:
    with jax.core.eval_context():
        plain = get_opaque_trace_state()
    return get_opaque_trace_state() != plain
