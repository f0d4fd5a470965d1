"""What went wrong for one particle, kept so that an error can name its cause."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike
from numpyro.distributions import Distribution

from maunder.pomp._random.numpyro_laws import arguments

_OVERDRAWN = (
    " (a count goes negative when separate draws take the same individuals; "
    "EulerMultinomial draws several exits together)"
)


class Fault(NamedTuple):
    """The first value that was not as it must be."""

    # One number for the `cause` and `fatal`, since each array of a swarm costs a pass at each step.
    code: Array
    value: Array

    @staticmethod
    def none(dtype: DTypeLike) -> "Fault":
        return Fault(jnp.zeros((), jnp.int32), jnp.zeros((), dtype))

    @property
    def cause(self) -> Array:
        """Its place in a list of sentences, or 0 if there was none."""
        return self.code >> 1

    @property
    def fatal(self) -> Array:
        """Otherwise it gave NaN, which the model may have discarded."""
        return self.code & 1 > 0

    def or_later(self, later: "Fault") -> "Fault":
        found = self.code > 0
        code = jnp.where(found, self.code | later.code & 1, later.code)
        return Fault(code, jnp.where(found, self.value, later.value))

    def judged(self, spoilt: Array) -> "Fault":
        """Fatal if it has `spoilt` the state, and otherwise forgotten unless it was fatal."""
        return self._replace(
            code=jnp.where(self.fatal | spoilt & (self.code > 0), self.code | 1, 0)
        )


class Watch:
    """Collects a function's `fault` while it is traced, and adds its sentences to `causes`."""

    def __init__(self, causes: list[str], dtype: DTypeLike) -> None:
        self._causes, self.dtype = causes, dtype
        self._checks: list[tuple[Array, int, Array, bool]] = []

    @property
    def fault(self) -> Fault:
        (code, value), is_fatal = Fault.none(self.dtype), jnp.zeros((), bool)
        for valid, cause, given, fatal in reversed(self._checks):
            code = lax.select(valid, code, np.int32(2 * cause))
            value = lax.select(valid, value, given)
            is_fatal = is_fatal | ~valid if fatal else is_fatal
        return Fault(code | is_fatal, value)

    def require(self, valid: ArrayLike, value: ArrayLike, cause: str, *, fatal: bool) -> None:
        """`cause` has `{value}` in the place of an element that is not `valid`."""
        if cause not in self._causes:
            self._causes.append(cause)
        valid, value = jnp.asarray(valid), jnp.asarray(lax.stop_gradient(value), self.dtype)
        if valid.ndim or value.ndim:
            valid, value = _an_invalid(*jnp.broadcast_arrays(valid, value))
        self._checks.append((valid, self._causes.index(cause), value, fatal))

    def check_arguments(self, law: Distribution, subject: str, unless: Array | None = None) -> None:
        for name, value, valid, requirement, gives_nan in arguments(law):
            cause = f"{subject} has {name} = {{value}}; it must be {requirement}"
            if name == "n":
                cause += "{negative}"
            self.require(
                valid if unless is None else valid | unless, value, cause, fatal=not gives_nan
            )


def _an_invalid(valid: Array, value: Array) -> tuple[Array, Array]:
    """Whether all are valid, and if not, one that is not."""
    return valid.all(), jnp.where(valid, -jnp.inf, value).max(initial=-jnp.inf)


def describe_fault(cause: str, value: float) -> str:
    shown = repr(value).removesuffix(".0").replace("nan", "NaN")
    return cause.replace("{value}", shown).replace("{negative}", _OVERDRAWN * (value < 0))
