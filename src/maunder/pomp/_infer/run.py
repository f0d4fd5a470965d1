"""Many searches or chains at once, in chunks, with a progress bar and checkpoints."""

import time
import warnings
from os import PathLike
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array

from maunder._jax.devices import replicate
from maunder.pomp._infer.checkpoint import Checkpoint
from maunder.pomp._infer.iterate import CHUNK, Method, advance, begin, finish, warn_if_start_kept
from maunder.pomp._model.parameters import as_points
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import pick, stack
from maunder.pomp._types import Params
from maunder.progress import bar

_SECONDS_PER_CHUNK = 2.0


def run(
    key: Array,
    method: Method,
    starts: Params,
    iterations: int,
    *,
    progress: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Any:
    """Run a method from many starts, on all devices.

    Start `i` gives what `iterate(fold_in(key, i), method, starts[i], iterations)` would. One that
    fails gives a warning and leaves the others whole; if all fail, that is an error.

    Args:
        key: A JAX random key.
        method: Such as an `If2` or a `Pmmh`.
        starts: A list of parameter sets, a DataFrame with one in each row, or stacked ones.
        iterations: From each start.
        progress: The label of a progress bar.
        checkpoint: A file that is rewritten every few seconds. If it exists, the run resumes from
            it and ends with the same numbers; one from other data or settings is refused.

    Returns:
        The method's `Fit` or `Chain`, with the start as first axis.

    Examples:
        >>> search = pomp.If2(model, data, 1000, rw_sd=0.02)
        >>> fits = pomp.run(key, search, [p, p | dict(a=-0.5)], iterations=50)
    """
    return warn_if_start_kept(run_quietly(key, method, starts, iterations, progress, checkpoint))


@in_model_precision
def run_quietly(
    key: Array,
    method: Method,
    starts: Params,
    iterations: int,
    label: str | None,
    checkpoint: str | PathLike[str] | None,
) -> Any:
    iterations = method.check_iterations(iterations)
    starts, count = as_points(jax.device_get(starts), method.model.dtype)
    for i in range(count):
        method.checked_start(pick(starts, i))
    reusable = method.reusable(pick(starts, 0))
    progress = replicate(eqx.Partial(begin, reusable), key, starts)
    rows, done = [], 0
    store = checkpoint and Checkpoint(checkpoint, key, method, starts)
    if store and store.exists():
        _, row = eqx.filter_eval_shape(reusable.update, key, pick(progress.state, 0))
        states, trace, done = store.load(progress.state, row, iterations)
        progress, rows = progress._replace(state=states), [trace]

    def chunk(done: int, steps: int) -> Any:
        # The counts are not static, so that runs of any length compile once.
        counts = np.int32(iterations), np.int32(done), np.int32(steps)
        return replicate(eqx.Partial(advance, reusable, *counts, CHUNK), key, progress)

    size = 1 if label or store else CHUNK
    with bar(label, iterations, done=done) as shown:
        while done < iterations:
            steps, began = min(size, iterations - done), time.monotonic()
            progress, trace = chunk(done, steps)
            rows.append(pick(jax.device_get(trace), np.s_[:, :steps]))
            done += steps
            if store:
                rows = [_joined(rows)]
                store.save(progress.state, rows[0], done)
            shown.update(steps)
            if label or store:
                size = _next_size(steps, time.monotonic() - began)
        progress, _ = chunk(done, 2 * method.comparisons)

    ends = jax.device_get(progress), _joined(rows)
    result = jax.device_put(stack([finish(method, *pick(ends, i)) for i in range(count)]))
    failed = np.flatnonzero(jax.device_get(result.failure).happened)
    if len(failed) == count:
        result.failure.check()
    if len(failed):
        message = f"starts {failed.tolist()} of {count} failed; result.failure.check() says why"
        warnings.warn(message, stacklevel=5)
    return result


def _next_size(steps: int, seconds: float) -> int:
    if jax.process_count() > 1:
        return min(2 * steps, 16)  # Processes must agree, and their clocks do not.
    return int(np.clip(steps * _SECONDS_PER_CHUNK / seconds, 1, CHUNK))


def _joined(rows: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *rows)
