"""The loop over a series' observations, whose number need not be known when it is compiled."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp._model.data import Data
from maunder.pomp._types import Tree

type Body = Callable[[Tree, Array], tuple[Tree, Tree]]


def over_observations(body: Body, start: Tree, data: Data) -> tuple[Tree, Tree]:
    """`lax.scan` over the observations' indices. Padding is not visited, and its rows are zero."""
    if data.count is None:
        return lax.scan(body, start, jnp.arange(len(data), dtype=jnp.int32))
    start = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), start)
    body = jax.jit(body)  # so that it is traced once
    row = jax.eval_shape(body, start, jnp.int32(0))[1]
    rows = jax.tree.map(lambda leaf: jnp.zeros((len(data), *leaf.shape), leaf.dtype), row)
    closed = eqx.filter_closure_convert(body, start, jnp.int32(0))
    return _stopping(closed, start, rows, jnp.asarray(data.count))


@eqx.filter_custom_jvp
def _stopping(body: Body, start: Tree, rows: Tree, count: Array) -> tuple[Tree, Tree]:
    def step(n: Array, last: tuple[Tree, Tree]) -> tuple[Tree, Tree]:
        carry, row = body(last[0], n)
        return carry, jax.tree.map(
            lambda old, new: lax.dynamic_update_index_in_dim(old, new, n, 0), last[1], row
        )

    return lax.fori_loop(jnp.int32(0), count, step, (start, rows))


def _skipping(body: Body, start: Tree, rows: Tree, count: Array) -> tuple[Tree, Tree]:
    """The same, with a fixed number of turns, which a reverse pass needs."""

    def step(carry: Tree, now: tuple[Array, Tree]) -> tuple[Tree, Tree]:
        n, blank = now
        return lax.cond(n < count, lambda: body(carry, n), lambda: (carry, blank))

    turns = jnp.arange(len(jax.tree.leaves(rows)[0]), dtype=jnp.int32)
    # Recomputed in the reverse pass, or the branch would store the whole grid at every turn.
    return lax.scan(jax.checkpoint(step, prevent_cse=False), start, (turns, rows))


@_stopping.def_jvp
def _stopping_jvp(primals: Any, tangents: Any) -> Any:
    return eqx.filter_jvp(_skipping, primals, tangents)
