"""Collecting results from the processes of a cluster."""

import itertools
from typing import Any

import jax
from jax._src.distributed import global_state
from jax.experimental.multihost_utils import process_allgather

_PATIENCE_MS = 20 * 24 * 3600 * 1000  # a process that dies is noticed by its heartbeat instead
_gatherings = itertools.count()


def gather(results: Any) -> Any:
    """Every process's share of `results`, on the host, however late the others finish."""
    if global_state.client:
        # The collective below gives up after half a minute, so all must be ready before it.
        jax.block_until_ready(results)
        global_state.client.wait_at_barrier(f"maunder-{next(_gatherings)}", _PATIENCE_MS)
    return process_allgather(results, tiled=True)
