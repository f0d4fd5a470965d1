"""Independent chains, spread over the JAX devices."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec


def map_chains(function: Callable[[Any], Any], chains: Any) -> Any:
    """Apply `function` along the leading axis of `chains`. For use under `jit`.

    Each device takes its chains in turn: in a batch, every one would wait for the slowest.
    """
    count = len(jax.tree.leaves(chains)[0])
    devices = jax.local_devices()
    used = max(n for n in range(1, len(devices) + 1) if count % n == 0)
    return jax.shard_map(
        lambda share: jax.lax.map(function, share),
        mesh=Mesh(np.array(devices[:used]), ("chain",)),
        in_specs=PartitionSpec("chain"),
        out_specs=PartitionSpec("chain"),
        check_vma=False,
    )(chains)


def load_blackjax() -> ModuleType:
    """Import blackjax at first use: it computes on import, which fixes JAX's number of devices."""
    with jax.ensure_compile_time_eval(), jax.enable_x64(False):
        return import_module("blackjax")
