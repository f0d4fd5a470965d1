"""What went wrong for one particle, kept so that an error can name its cause."""

from typing import NamedTuple

import jax.numpy as jnp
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

    cause: Array  # its place in a list of sentences, or 0 if there was none
    value: Array
    fatal: Array  # otherwise it gave NaN, which the model may have discarded

    @staticmethod
    def none(dtype: DTypeLike) -> "Fault":
        return Fault(jnp.zeros((), jnp.int32), jnp.zeros((), dtype), jnp.zeros((), bool))

    def or_later(self, later: "Fault") -> "Fault":
        return Fault(
            jnp.where(self.cause > 0, self.cause, later.cause),
            jnp.where(self.cause > 0, self.value, later.value),
            self.fatal | later.fatal,
        )


class Watch:
    """Collects a function's `fault` while it is traced, and adds its sentences to `causes`."""

    def __init__(self, causes: list[str], dtype: DTypeLike) -> None:
        self._causes = causes
        self.fault = Fault.none(dtype)

    def require(self, valid: ArrayLike, value: ArrayLike, cause: str, *, fatal: bool) -> None:
        """`cause` has `{value}` in the place of an element that is not `valid`."""
        if cause not in self._causes:
            self._causes.append(cause)
        broken = ~jnp.all(valid)
        value = jnp.asarray(lax.stop_gradient(value), self.fault.value.dtype)
        found = Fault(
            jnp.where(broken, self._causes.index(cause), 0).astype(jnp.int32),
            jnp.max(jnp.where(valid, -jnp.inf, value), initial=-jnp.inf),
            broken & fatal,
        )
        self.fault = self.fault.or_later(found)

    def check_arguments(self, law: Distribution, subject: str, unless: ArrayLike = False) -> None:
        for name, value, valid, requirement, gives_nan in arguments(law):
            cause = f"{subject} has {name} = {{value}}; it must be {requirement}"
            if name == "n":
                cause += "{negative}"
            self.require(valid | unless, value, cause, fatal=not gives_nan)


def describe_fault(cause: str, value: float) -> str:
    shown = repr(value).removesuffix(".0").replace("nan", "NaN")
    return cause.replace("{value}", shown).replace("{negative}", _OVERDRAWN * (value < 0))
