"""Where a run first met NaN: carried through compiled code, and explained outside it."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from maunder.errors import FitError
from maunder.pomp._samplers import largest_count
from maunder.pomp._times import describe
from maunder.pomp._trees import is_traced, named_leaves, pick


class Failure(eqx.Module):
    """The first particle that went NaN.

    `time` is itself NaN in a run where none did, +inf where only the gradient did, and -inf
    where a method never found a likelihood above zero.
    """

    time: Array
    state: Any
    params: Any
    dated: bool = eqx.field(static=True)
    subject: str = eqx.field(static=True, default="the observation's log density")

    @property
    def happened(self) -> Array:
        return self.time == self.time

    def or_later(self, later: "Failure") -> "Failure":
        return jax.tree.map(lambda a, b: jnp.where(self.happened, a, b), self, later)

    def or_collapsed(self, collapsed: Array, params: Any) -> "Failure":
        time = jnp.where(collapsed, -jnp.inf, jnp.full_like(self.time, jnp.nan))
        return self.or_later(Failure(time, self.state, params, self.dated))

    def check(self) -> None:
        """Raise `FitError` for the first run that failed, if any did. Does nothing under `jit`."""
        if not is_traced(self) and len(failed := np.argwhere(~np.isnan(np.asarray(self.time)))):
            raise FitError(pick(jax.device_get(self), tuple(failed[0]))._explain())

    def _explain(self) -> str:
        if self.time == np.inf:
            return (
                f"the gradient is not finite at parameters {_show(self.params)}; look for a root, "
                "power or log of zero in the model, also in an unused branch of jnp.where"
            )
        if self.time == -np.inf:
            return (
                f"every filter lost all its particles, from parameters {_show(self.params)}; "
                "pfilter's collapse_time says at which observation"
            )
        where = (
            f"at time {describe(self.time, self.dated)}, with state {_show(self.state)} "
            f"and parameters {_show(self.params)}"
        )
        states = [np.asarray(leaf) for leaf in jax.tree.leaves(self.state)]
        limit = largest_count(self.time.dtype)
        too_large = f"counts above {limit:,.0f} do not fit {self.time.dtype} (use jax_enable_x64)"
        if any(np.isnan(leaf).any() for leaf in states):
            return (
                f"a state is NaN {where}; a draw gives NaN for a negative or fractional count, "
                f"a negative rate or a probability outside 0 to 1, and {too_large}"
            )
        if any((np.abs(leaf.astype(float)) >= limit).any() for leaf in states):
            return f"{self.subject} is NaN {where}; {too_large}"
        return (
            f"{self.subject} is NaN {where}; check the arguments of the model's distributions, "
            "and that no joint density meets a partly missing datum"
        )


def _show(tree: Any) -> str:
    def text(value: Any) -> str:
        formatter: Any = {"float_kind": "{:.6g}".format}
        return np.array2string(np.ravel(value).squeeze(), threshold=8, formatter=formatter)

    pairs = (f"{name}={text(value)}" for name, value in named_leaves(tree).items())
    return f"({', '.join(pairs)})"
