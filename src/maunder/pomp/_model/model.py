"""A partially observed Markov process, as three pure functions written for one particle."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import equinox as eqx
import numpy as np
from jax import Array
from numpyro.distributions.constraints import Constraint

from maunder.errors import InputError
from maunder.pomp._random.draw import Draw
from maunder.pomp._trees import as_names, named_leaves
from maunder.pomp._types import Datum, Inputs, Law, Params, State


@dataclass(frozen=True)
class Observation:
    """What `observe` returns when no one distribution gives both the density and the sampler.

    Args:
        log_density: `log_density(y)` returns one number, or one for each component of `y` if some
            may be missing.
        sample: `sample(draw)` returns a datum. It is needed only to simulate.

    Examples:
        >>> def observe(x, p, u):
        ...     return pomp.Observation(lambda y: -abs(y - x) - np.log(2))
    """

    log_density: Callable[[Datum], Array]
    sample: Callable[[Draw], Datum] | None = None


class Parametric(eqx.Module):
    """Parameters' supports, and the precision in which they are used."""

    precision: Literal["double", "single"] = eqx.field(static=True)
    _constraints: tuple[tuple[str, "_Hashable"], ...] = eqx.field(static=True)

    def __init__(
        self, support: Mapping[str, Any] | None, precision: Literal["double", "single"]
    ) -> None:
        if precision not in ("double", "single"):
            raise InputError(f"precision must be 'double' or 'single', not {precision!r}")
        constraints = named_leaves(dict(support or {}), lambda leaf: isinstance(leaf, Constraint))
        for name, constraint in constraints.items():
            if not isinstance(constraint, Constraint):
                raise InputError(f"the support of {name} must be a NumPyro constraint")
        self.precision = precision
        self._constraints = tuple((name, _Hashable(c)) for name, c in constraints.items())

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float64 if self.precision == "double" else np.float32)

    @property
    def support(self) -> dict[str, Constraint]:
        return {name: held.constraint for name, held in self._constraints}


class Model(Parametric):
    """A model. `x` is the state, `p` the parameters, and `u` the covariates with the time `u["t"]`.

    Args:
        init: `init(draw, p, u)` returns the state at `t0`: a dict, or any pytree, of arrays.
        step: `step(draw, x, p, u, dt)` returns the state `dt` later.
        observe: `observe(x, p, u)` returns the distribution of the datum, an `Observation`, or a
            dict of these when the data are a dict.
        reset: States that are set to zero at the start of every interval between observations.
        support: Each parameter's NumPyro constraint. One left out can take any real value.
        precision: Of the model's arithmetic, times and covariates, whatever JAX's own setting.
            `"single"` is faster, but holds counts only to 16,777,216 and numbers to seven digits.

    Examples:
        >>> from numpyro.distributions import constraints
        >>> births = pomp.Model(
        ...     init=lambda draw, p, u: 10.0,
        ...     step=lambda draw, x, p, u, dt: x + draw(pomp.Poisson(p["rate"] * x * dt)),
        ...     observe=lambda x, p, u: pomp.Binomial(x, p["seen"]),
        ...     support=dict(rate=constraints.positive, seen=constraints.unit_interval),
        ... )
    """

    init: Callable[[Draw, Params, Inputs], State] = eqx.field(static=True)
    step: Callable[[Draw, State, Params, Inputs, Array], State] = eqx.field(static=True)
    observe: Callable[[State, Params, Inputs], Law] = eqx.field(static=True)
    reset: tuple[str, ...] = eqx.field(static=True)

    def __init__(
        self,
        init: Callable[[Draw, Params, Inputs], State],
        step: Callable[[Draw, State, Params, Inputs, Array], State],
        observe: Callable[[State, Params, Inputs], Law],
        *,
        reset: str | Iterable[str] = (),
        support: Mapping[str, Any] | None = None,
        precision: Literal["double", "single"] = "double",
    ) -> None:
        super().__init__(support, precision)
        self.init, self.step, self.observe, self.reset = init, step, observe, as_names(reset)


@dataclass(frozen=True, eq=False)
class _Hashable:
    """Compares by identity: constraints hold arrays, and jit needs to hash a model."""

    constraint: Constraint

    def __hash__(self) -> int:
        return id(self.constraint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Hashable) and other.constraint is self.constraint
