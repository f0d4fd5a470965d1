"""Independent replicates, spread over every device of every process."""

import os
from collections.abc import Callable
from numbers import Integral
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec

from maunder._jax.compiling import is_tracing, jit
from maunder._jax.hashing import fold_in
from maunder._jax.processes import gather
from maunder.errors import InputError, check_count

_AXIS = "replicate"
_MEMORY_SHARE = 0.5
_ROUND_BYTES = 2**20  # of the items that a device is sent at once
_MODEST_MEMORY = 4 * 2**30  # assumed where a device's allocator keeps no statistics


def use_all_cores() -> None:
    """Give JAX one CPU device for each core. Call it before JAX computes anything."""
    if jax.config.jax_num_cpu_devices < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        try:
            jax.config.update("jax_num_cpu_devices", cores or 1)
        except RuntimeError:
            raise InputError("call use_all_cores() before JAX computes anything") from None


def replicate(function: Callable[..., Any], key: Array, over: Any, batch: int | None = None) -> Any:
    """Stack the results of many independent calls, made on all devices at once.

    If `over` is a count, call `i` is `function(fold_in(key, i))`. If it is a pytree of arrays, such
    as `stack` makes, call `i` is `function(fold_in(key, i), over[i])`. The number of devices
    does not change the results.

    Args:
        function: Of a key, and of one item of `over` unless that is a count.
        key: A JAX random key.
        over: A count, or a pytree whose arrays have a first axis of calls.
        batch: How many calls a device makes together. By default one on a CPU, where that is
            fastest, and on an accelerator as many as fit its memory.

    Returns:
        What `function` returns, with a first axis of calls.

    Examples:
        >>> pomp.replicate(lambda k: pomp.pfilter(k, model, p, data, 500).loglik, key, 20)
    """
    results = _replicated(function, key, over, batch)
    return results if is_tracing() else jax.device_put(results)


def _replicated(function: Callable[..., Any], key: Array, over: Any, batch: int | None) -> Any:
    items: tuple[Any, ...]
    if isinstance(over, Integral):
        count, items = check_count(over, "the number of replicates"), ()
    else:
        lengths = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(over)}
        if len(lengths) != 1 or lengths & {(), (0,)}:
            raise InputError("replicate needs a count, or arrays with the same first axis")
        (count,), items = lengths.pop(), (over,)
    devices = jax.devices()
    if jax.process_count() == 1 and not is_tracing():  # one program must keep to one set of devices
        devices = devices[:count]
    mesh = Mesh(np.array(devices), (_AXIS,))
    each = -(-count // len(devices))

    def arguments(batch: int) -> tuple[Any, ...]:
        # Equal batches, filled up with repeats of the last call, compile only once.
        rounds = -(-each // batch)
        size = -(-each // rounds)
        indices = np.minimum(np.arange(len(devices) * rounds * size), count - 1)
        return function, key, indices, items, mesh, size

    if batch is None:
        batch = _batch_that_fits(arguments, each)
    results = _mapped(*arguments(check_count(batch, "batch")))
    if is_tracing():
        return _pick(results, slice(count))
    # Gathered on the host: a collective in the program would time out while waiting for a slow
    # device, and results left on the mesh would make every later call run on all devices.
    gathered = gather(results)
    return _pick(gathered, slice(count))


def replicate_in_rounds(
    function: Callable[..., Any], key: Array, items: Any, rows: np.ndarray, most: int = 1
) -> Any:
    """`replicate` over `items[rows]`, such that one compilation serves any number of rows.

    A CPU's devices work in rounds of a fixed size, of at `most` so many calls each.
    """
    if is_tracing() or _accelerator_memory():
        return replicate(function, key, _pick(items, rows))
    items, devices = jax.device_get(items), jax.device_count()
    row_bytes = sum(leaf[:1].nbytes for leaf in jax.tree.leaves(items))
    each = int(np.clip(_ROUND_BYTES // max(row_bytes, 1), 1, most))
    # Dealt out in turn, so that the devices share a short round evenly.
    dealt = np.arange(each * devices).reshape(each, devices).T.ravel()
    call, found = eqx.Partial(_unless_idle, function, key), []
    for first in range(0, len(rows), len(dealt)):
        numbers = np.where(first + dealt < len(rows), first + dealt, -1)
        results = _replicated(call, key, (numbers, _pick(items, rows[numbers])), 1)
        found.append(_pick(results, np.argsort(dealt)[: len(rows) - first]))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *found)


def _unless_idle(
    function: Callable[..., Any], key: Array, _: Array, task: tuple[Array, Any]
) -> Any:
    number, item = task
    call = jax.jit(lambda: function(fold_in(key, number), item))  # so that it is traced once
    blank = jax.tree.map(jnp.zeros_like, call.eval_shape())
    return lax.cond(number >= 0, call, lambda: blank)


def _pick(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _accelerator_memory() -> int | None:
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        return None
    return (device.memory_stats() or {}).get("bytes_limit", _MODEST_MEMORY)


def _batch_that_fits(arguments: Callable[[int], tuple[Any, ...]], each: int) -> int:
    if (memory := _accelerator_memory()) is None:
        return 1
    if is_tracing() or each == 1:
        return each
    lowered = _mapped.lower(*arguments(each))  # type: ignore[attr-defined]
    use = lowered.compile().compiled.memory_analysis()
    return int(np.clip(each * _MEMORY_SHARE * memory / max(use.temp_size_in_bytes, 1), 1, each))


@jit
def _mapped(
    function: Callable[..., Any], key: Array, indices: Array, items: Any, mesh: Mesh, batch: int
) -> Any:
    arrays, static = eqx.partition(function, eqx.is_array)

    def on_device(indices: Array, arrays: Any, key: Array, items: Any) -> Any:
        def call(index: Array) -> Any:
            result = eqx.combine(arrays, static)(fold_in(key, index), *_pick(items, index))
            return jax.tree.map(jnp.asarray, result)

        return lax.map(call, indices, batch_size=batch if batch > 1 else None)

    if mesh.size == 1:  # partitioning would add a tenth to the compiling
        return on_device(indices, arrays, key, items)
    spread, whole = PartitionSpec(_AXIS), PartitionSpec()
    return jax.shard_map(
        on_device,
        mesh=mesh,
        in_specs=(spread, whole, whole, whole),
        out_specs=spread,
        check_vma=False,
    )(indices, arrays, key, items)
