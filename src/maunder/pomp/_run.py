"""Many searches or chains at once, in chunks, with a progress bar and checkpoints."""

import time
import warnings
from os import PathLike
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder.pomp._checkpoint import Checkpoint
from maunder.pomp._compile import jit
from maunder.pomp._devices import replicate
from maunder.pomp._iterate import Method, iteration_key
from maunder.pomp._parameters import as_points
from maunder.pomp._trees import pick
from maunder.progress import bar

_LONGEST_CHUNK = 128
_SECONDS_PER_CHUNK = 2.0


def run(
    key: Array,
    method: Method,
    starts: Any,
    iterations: int,
    *,
    progress: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Any:
    """Run `method` from each of `starts`, on all devices. The result has the start as first axis.

    Start `i` gives what `iterate(fold_in(key, i), method, starts[i], iterations)` would. One that
    fails gives a warning and leaves the others whole; if all fail, that is an error.

    Args:
        starts: A list of parameter sets, a DataFrame with one in each row, or stacked ones.
        progress: The label of a progress bar.
        checkpoint: A file that is rewritten every few seconds. If it exists, the run resumes from
            it and ends with the same numbers; one from other data or settings is refused.
    """
    iterations = method.check_iterations(iterations)
    starts, count = as_points(jax.device_get(starts))
    for i in range(count):
        method.checked_start(pick(starts, i))
    states = replicate(eqx.Partial(_init, method), key, starts)
    rows, done = [], 0
    store = checkpoint and Checkpoint(checkpoint, key, method, starts)
    if store and store.exists():
        _, row = eqx.filter_eval_shape(method.update, key, pick(states, 0))
        states, trace, done = store.load(states, row, iterations)
        rows.append(trace)

    size = 1 if progress or store else _LONGEST_CHUNK
    with bar(progress, iterations, done=done) as shown:
        while done < iterations:
            steps, began = min(size, iterations - done), time.monotonic()
            chunk = eqx.Partial(_chunk, method, np.int32(done), np.int32(steps))
            states, trace = replicate(chunk, key, states)
            rows.append(pick(jax.device_get(trace), np.s_[:, :steps]))
            done += steps
            if store:
                rows = [_joined(rows)]
                store.save(states, rows[0], done)
            shown.update(steps)
            if progress or store:
                size = _next_size(steps, time.monotonic() - began)

    result = _results(method, states, _joined(rows))
    failed = np.flatnonzero(result.failure.happened)
    if len(failed) == count:
        result.failure.check()
    if len(failed):
        message = f"starts {failed.tolist()} of {count} failed; result.failure.check() says why"
        warnings.warn(message, stacklevel=2)
    return result


def _next_size(steps: int, seconds: float) -> int:
    if jax.process_count() > 1:
        return min(2 * steps, 16)  # Processes must agree, and their clocks do not.
    return int(np.clip(steps * _SECONDS_PER_CHUNK / seconds, 1, _LONGEST_CHUNK))


def _joined(rows: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *rows)


def _init(method: Method, key: Array, p: Any) -> Any:
    return method.init(iteration_key(key, 0), p)


def _chunk(method: Method, done: Array, steps: Array, key: Array, state: Any) -> Any:
    """`steps` more iterations. Their number is not static, so runs of any length compile once."""
    # Jitted, so that one trace serves for both its shapes and the loop.
    update = jax.jit(lambda key, state: method.update(key, state))

    def advance(i: Array, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        state, rows = carry
        state, row = update(iteration_key(key, done + i + 1), state)
        return state, jax.tree.map(lambda rows, new: rows.at[i].set(new), rows, row)

    _, row = jax.eval_shape(update, key, state)
    empty = jax.tree.map(lambda leaf: jnp.zeros((_LONGEST_CHUNK, *leaf.shape), leaf.dtype), row)
    return lax.fori_loop(0, steps, advance, (state, empty))


@jit
def _results(method: Method, states: Any, traces: Any) -> Any:
    return jax.vmap(lambda state, trace: method.result(state, trace))(states, traces)
