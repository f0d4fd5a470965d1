"""What fitting needs of a likelihood, whether it comes from a filter or from anywhere else."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from maunder._jax.platforms import skip_unless_any
from maunder._jax.programs import Program, opaque
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Parametric
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import as_parameters, check_values, supports
from maunder.pomp._trees import floats_as, named_leaves
from maunder.pomp._types import Params, Tree


class Estimator(eqx.Module):
    """Estimates a log-likelihood, as a sum of independent terms whose exponentials are unbiased."""

    when_zero: ClassVar[str] = (
        "every filter lost all its particles; pfilter's collapse_time says at which observation"
    )

    @property
    @abstractmethod
    def model(self) -> Parametric:
        """Whatever gives the parameters' supports and the precision."""

    @abstractmethod
    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        """A vector of them. A filter takes the gradient's discount, and a guide that it learned."""

    @abstractmethod
    def program(self, p: Params) -> str:
        """A digest of what it computes, by which a checkpoint knows it."""

    @property
    def panel(self) -> Panel | None:
        """The units that its terms belong to, if there are several."""
        return None

    def unit_term(
        self, key: Array, p: Params, index: Array, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        """The term of one unit of the `panel`."""
        raise NotImplementedError

    def reusable(self) -> Self:
        """The same estimates, from compiled code that serves data of nearby lengths too."""
        return self

    @property
    def learns(self) -> bool:
        """Whether its user should `learn` a guide for it, near where it is to be used."""
        return False

    def learn(self, key: Array, p: Params) -> Tree:
        raise NotImplementedError

    def learn_unit(self, key: Array, p: Params, index: Array) -> Tree:
        """One unit's part of what `learn` gives."""
        raise NotImplementedError

    def unlearned(self, p: Params) -> Tree:
        """The guide that a method's state starts with."""
        return None

    def relearned(self, key: Array, p: Params, guide: Tree, due: Array) -> Tree:
        guide = floats_as(guide, jnp.float32)
        return skip_unless_any(due, lambda: self.learn(key, p), guide) if self.learns else None

    @property
    def work(self) -> int:
        """Of one estimate, in steps of one particle."""
        return 10**5

    def settings(self) -> dict[str, Any]:
        """What else a checkpoint must find the same, by name."""
        return {}

    def trial(self, starts: Params, free: tuple[str, ...]) -> Array:
        """By [repeat, draw, quantity]: random numbers whose means tell it from another."""
        p, keys = (
            jax.tree.map(lambda leaf: leaf[0], starts),
            jax.random.split(jax.random.key(0), 16),
        )
        return jax.lax.map(lambda key: self.terms(key, p)[0][None], keys)

    def checked(self, p: Params, free: tuple[str, ...] = ()) -> Params:
        """`p` as arrays, if it suits. Those that are `free` may not sit on a boundary."""
        p = as_parameters(p, self.model.dtype)
        check_values(supports(self.model, p), p, free)
        return p

    def without_gradient(self, p: Params) -> list[str]:
        """The parameters whose effect its gradient is known to miss."""
        return []

    def no_failure(self, p: Params) -> Failure:
        """The `Failure` that a method's state starts with."""
        return Failure.none(p, self.model.dtype)

    @property
    def precision(self) -> str:
        return self.model.precision


class Likelihood(Estimator):
    """Any log-likelihood, to give in place of a model with its data and particles.

    Args:
        function: `function(key, p)` returns the log-likelihood, or the log of an unbiased estimate
            of the likelihood; or a vector of such terms that are independent.
        support: Each parameter's NumPyro constraint. One left out can take any real value.
        precision: `"double"` or `"single"`, as for `Model`.

    Examples:
        >>> exact = pomp.Likelihood(lambda key, p: -((p["a"] - 0.5) ** 2))
        >>> fit = pomp.gradient_ascent(key, exact, dict(a=0.0), iterations=100)
    """

    function: Callable[[Array, Params], ArrayLike]
    _parametric: Parametric

    def __init__(
        self,
        function: Callable[[Array, Params], ArrayLike],
        *,
        support: Mapping[str, Any] | None = None,
        precision: Literal["double", "single"] = "double",
    ) -> None:
        self.function, self._parametric = function, Parametric(support, precision)

    @property
    def model(self) -> Parametric:
        return self._parametric

    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        terms = jnp.ravel(jnp.asarray(self.function(key, p), self.model.dtype))
        failed = jnp.isnan(terms).any()
        return terms, self.no_failure(p).or_when(failed, "the log-likelihood is NaN", p)

    def program(self, p: Params) -> str:
        return self._traced(p).digest()

    def without_gradient(self, p: Params) -> list[str]:
        reached = self._traced(p).smooth_sources()
        return [name for name in named_leaves(p) if name not in reached]

    def _traced(self, p: Params) -> Program:
        def total(p: Params) -> Array:
            words = opaque("key", np.zeros(2, np.uint32))
            return self.terms(jax.random.wrap_key_data(words, impl="threefry2x32"), p)[0]

        return Program(total, [p], list(named_leaves(p)))
