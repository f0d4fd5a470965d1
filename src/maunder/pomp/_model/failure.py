"""Why a run failed: carried through compiled code, and explained outside it."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from maunder._jax.compiling import is_traced
from maunder.errors import FitError
from maunder.pomp._model.times import describe
from maunder.pomp._random.faults import describe_fault
from maunder.pomp._trees import choose, named_leaves, pick
from maunder.pomp._types import Params, State, Tree

_LONGEST_CAUSE = 200


class Failure(eqx.Module):
    """A run's first failure. Under `jit`, `vmap` or `grad` nothing can be raised: call `check`
    later.

    Attributes:
        cause: A sentence, as bytes; all zero if the run did not fail.
        value: The number that the sentence is about.
        time: At which a particle failed; NaN if no one particle did.
        state: That particle's.
        params: Its parameters.
        dated: Whether `time` stands for a date.
    """

    cause: Array  # a sentence, as bytes; all zero if the run did not fail
    value: Array  # the number that the sentence is about
    time: Array  # NaN if no one particle failed
    state: State
    params: Params
    dated: bool = eqx.field(static=True)

    @staticmethod
    def none(p: Params, dtype: DTypeLike, state: State = None, dated: bool = False) -> "Failure":
        return Failure(
            encode([""], 0), jnp.zeros((), dtype), jnp.full((), jnp.nan, dtype), state, p, dated
        )

    @property
    def happened(self) -> Array:
        return self.cause[..., 0] != 0

    def or_later(self, later: "Failure") -> "Failure":
        return choose(self.happened, self, later)

    def or_when(self, failed: ArrayLike, cause: str, params: Params) -> "Failure":
        """This failure, or else one of the whole run if it `failed`."""
        text, never = (
            encode(["", cause], jnp.asarray(failed, int)),
            jnp.full_like(self.time, jnp.nan),
        )
        return self.or_later(Failure(text, self.value, never, self.state, params, self.dated))

    def only_if(self, counts: ArrayLike) -> "Failure":
        return eqx.tree_at(lambda failure: failure.cause, self, jnp.where(counts, self.cause, 0))

    def check(self) -> None:
        """Raise `FitError` for the first run that failed, if any did. Does nothing under `jit`."""
        if not is_traced(self) and len(failed := np.argwhere(np.asarray(self.cause)[..., 0])):
            raise FitError(pick(jax.device_get(self), tuple(failed[0]))._explain())

    def _explain(self) -> str:
        text = bytes(self.cause).rstrip(b"\0").decode(errors="ignore")
        cause, _, advice = describe_fault(text, float(str(self.value))).partition("; ")
        where = f"parameters {_show(self.params)}"
        if not np.isnan(self.time):
            when = describe(self.time, self.dated)
            where = f"time {when}, with state {_show(self.state)} and {where}"
        return "; ".join(filter(None, [f"{cause} at {where}", advice]))


def encode(causes: Sequence[str], which: ArrayLike) -> Array:
    """One of the sentences as an array. Anything after a semicolon is advice."""
    table = np.array([cause.encode() for cause in causes], f"S{_LONGEST_CAUSE}")
    return jnp.asarray(table[:, None].view(np.uint8))[which]


def _show(tree: Tree) -> str:
    def text(value: Any) -> str:
        formatter: Any = {"float_kind": "{:.6g}".format}
        return np.array2string(np.ravel(value).squeeze(), threshold=8, formatter=formatter)

    pairs = (
        f"{name}={text(value)}".removeprefix("=") for name, value in named_leaves(tree).items()
    )
    return f"({', '.join(pairs)})"
