"""What went wrong for one particle, kept so that an error can name its cause."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike
from numpyro.distributions import Distribution

from maunder.pomp._random.numpyro_laws import arguments

_NONE = 2**30  # above every code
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


class _Check(NamedTuple):
    valid: Array
    value: Array
    cause: int
    fatal: bool


class Watch:
    """Collects a function's `fault` while it is traced, and adds its sentences to `causes`."""

    def __init__(self, causes: list[str], dtype: DTypeLike) -> None:
        self._causes, self.dtype = causes, dtype
        self._checks: list[_Check] = []

    @property
    def fault(self) -> Fault:
        """Of the earliest check that fails. Those of one shape are merged before it is reduced."""
        code, value, fatal = jnp.int32(_NONE), jnp.zeros((), self.dtype), jnp.zeros((), bool)
        for shape in dict.fromkeys(check.valid.shape for check in self._checks):
            found, shown = _earliest(
                [check for check in self._checks if check.valid.shape == shape]
            )
            code, value = lax.min(code, found), lax.select(found < code, shown, value)
        for check in self._checks:
            fatal = fatal | ~check.valid.all() if check.fatal else fatal
        return Fault(code & _NONE - 1 | fatal, value)

    def require(self, valid: ArrayLike, value: ArrayLike, cause: str, *, fatal: bool) -> None:
        """`cause` has `{value}` in the place of an element that is not `valid`."""
        if cause not in self._causes:
            self._causes.append(cause)
        valid, value = jnp.broadcast_arrays(
            valid, jnp.asarray(lax.stop_gradient(value), self.dtype)
        )
        self._checks.append(_Check(valid, value, self._causes.index(cause), fatal))

    def check_arguments(self, law: Distribution, subject: str, unless: Array | None = None) -> None:
        for name, value, valid, requirement, gives_nan in arguments(law):
            cause = f"{subject} has {name} = {{value}}; it must be {requirement}"
            if name == "n":
                cause += "{negative}"
            self.require(
                valid if unless is None else valid | unless, value, cause, fatal=not gives_nan
            )


def _earliest(checks: list[_Check]) -> tuple[Array, Array]:
    """The code and a value of the first cause that any element has."""
    code, value = jnp.full(checks[0].valid.shape, _NONE, jnp.int32), checks[-1].value
    for check in reversed(checks):
        code = lax.select(check.valid, code, jnp.full_like(code, 2 * check.cause))
        value = lax.select(check.valid, value, check.value)
    if not code.ndim:
        return code, value
    code = lax.optimization_barrier(code)
    first = code.min(initial=_NONE)
    return first, jnp.where(code == first, value, -jnp.inf).max(initial=-jnp.inf)


def describe_fault(cause: str, value: float) -> str:
    shown = repr(value).removesuffix(".0").replace("nan", "NaN")
    return cause.replace("{value}", shown).replace("{negative}", _OVERDRAWN * (value < 0))
