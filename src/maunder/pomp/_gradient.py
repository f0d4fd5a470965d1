"""Maximum likelihood by gradient steps through the filter, alone or after IF2."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from maunder.errors import InputError
from maunder.pomp._data import Data
from maunder.pomp._failure import Failure
from maunder.pomp._filter import as_share, total_loglik
from maunder.pomp._if2 import If2
from maunder.pomp._iterate import Fit, Search, Trace, iterate, no_failure_yet
from maunder.pomp._model import Model
from maunder.pomp._parameters import constrain, free_names, supports, unconstrain
from maunder.pomp._sweep import check_count
from maunder.pomp._trees import as_names, is_traced, named_leaves


class CosineAdam(eqx.Module):
    """Adam, at a rate that decays to zero over `steps`. A new rate does not recompile."""

    learning_rate: Any
    steps: Any

    def __init__(self, learning_rate: Any, steps: int) -> None:
        if not is_traced(learning_rate):
            if not np.asarray(learning_rate) > 0:
                raise InputError(f"learning_rate must be positive, not {learning_rate}")
            learning_rate = np.asarray(learning_rate, float)
        self.learning_rate = learning_rate
        self.steps = np.asarray(check_count(steps, "steps"))

    def init(self, params: Any) -> Any:
        return optax.adam(self._rate).init(params)

    def update(self, gradient: Any, state: Any, params: Any = None) -> Any:
        return optax.adam(self._rate).update(gradient, state, params)

    def _rate(self, step: Any) -> Array:
        return self.learning_rate * jnp.cos(jnp.pi / 2 * jnp.minimum(step / self.steps, 1)) ** 2


class AscentState(NamedTuple):
    start: Any
    params: Any
    position: dict[str, Array]  # the free parameters, unconstrained
    optimizer: Any
    failure: Failure


class GradientAscent(Search):
    """Steps up the filter's gradient on the unconstrained scale, with fresh draws for each.

    `data` may be several series joined by `stack`, which then share the parameters.

    Args:
        optimizer: Any optax optimiser, or `CosineAdam`. It minimises the negative log-likelihood.
        alpha: The gradient's discount. Below 1 it has less variance and some bias.
        fixed: Parameters that do not move. They may sit on a boundary.
    """

    optimizer: Any
    alpha: Any

    def __init__(
        self,
        model: Model,
        data: Data,
        particles: int,
        *,
        optimizer: Any,
        alpha: ArrayLike = 0.97,
        fixed: str | Iterable[str] = (),
    ) -> None:
        self.model, self.data, self.particles = model, data, check_count(particles, "particles")
        self.optimizer, self.alpha, self.fixed = (
            optimizer,
            as_share(alpha, "alpha"),
            as_names(fixed),
        )

    def free(self, p: Any) -> tuple[str, ...]:
        return free_names(p, self.fixed)

    def init(self, key: Array, p: Any) -> AscentState:
        p = self.checked_start(p)
        position = unconstrain(supports(self.model, p), p, self.free(p))
        failure = no_failure_yet(self.model, p, self.data)
        return AscentState(p, p, position, self.optimizer.init(position), failure)

    def update(self, key: Array, state: AscentState) -> tuple[AscentState, Trace]:
        """The row holds the parameters after the step, and the likelihood before it."""
        support = supports(self.model, state.start)

        def loss(position: dict[str, Array]) -> tuple[Array, Any]:
            p = constrain(support, state.start, position)
            value, failure = total_loglik(key, self.model, p, self.data, self.particles, self.alpha)
            return -value, (value, failure)

        position, optimizer, (value, failure) = descent_step(
            self.optimizer, loss, state.position, state.optimizer
        )
        finite = jnp.stack([jnp.isfinite(z).all() for z in position.values()]).all()
        time = jnp.where(finite | failure.happened, failure.time, jnp.inf)
        failure = state.failure.or_later(eqx.tree_at(lambda f: f.time, failure, time))
        position = jax.tree.map(lambda z: jnp.where(failure.happened, jnp.nan, z), position)
        params = constrain(support, state.start, position)
        return AscentState(state.start, params, position, optimizer, failure), Trace(params, value)


def gradient_ascent(
    key: Array,
    model: Model,
    p: Any,
    data: Data,
    particles: int,
    iterations: int,
    *,
    optimizer: Any = None,
    alpha: ArrayLike = 0.97,
    fixed: str | Iterable[str] = (),
) -> Fit:
    """One search from `p`; see `GradientAscent`. The default optimiser is `CosineAdam` at 0.05."""
    optimizer = optimizer or CosineAdam(0.05, iterations)
    method = GradientAscent(model, data, particles, optimizer=optimizer, alpha=alpha, fixed=fixed)
    return iterate(key, method, p, iterations)


def ifad(
    key: Array,
    model: Model,
    p: Any,
    data: Data,
    particles: int,
    iterations: int,
    steps: int,
    *,
    rw_sd: ArrayLike | Mapping[str, Any],
    cooling: ArrayLike = 0.5,
    initial: str | Iterable[str] = (),
    fixed: str | Iterable[str] = (),
    optimizer: Any = None,
    alpha: ArrayLike = 0.97,
) -> Fit:
    """`iterations` of IF2 to find the hill, then gradient `steps` to climb it.

    Both move the same parameters, and the trace holds both (Tan, Hooker and Ionides 2024).
    """
    search_key, ascent_key = jax.random.split(key)
    search = If2(model, data, particles, rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
    for sd in jax.tree.leaves(search.rw_sd):
        if not is_traced(sd) and np.any(sd) and not np.all(sd):
            raise InputError("gradient steps cannot fix part of an array; split that parameter")
    near = iterate(search_key, search, p, iterations)
    free = search.free(near.params)
    held = [name for name in named_leaves(near.params) if name not in free]
    settings: dict[str, Any] = dict(optimizer=optimizer, alpha=alpha, fixed=held)
    top = gradient_ascent(ascent_key, model, near.params, data, particles, steps, **settings)
    trace = jax.tree.map(lambda a, b: jnp.concatenate([a, b]), near.trace, top.trace)
    failure = near.failure.or_later(top.failure)
    return Fit(top.params, near.start, trace, failure, near.cond_loglik, near.ess)


def descent_step(
    optimizer: Any, loss: Callable[[Any], tuple[Array, Any]], position: Any, state: Any
) -> tuple[Any, Any, Any]:
    """The next position and optimiser state, and the second output of `loss`."""
    (value, extra), gradient = jax.value_and_grad(loss, has_aux=True)(position)
    # Line searches and plateau schedules want the loss as well as its gradient.
    updates, state = optax.with_extra_args_support(optimizer).update(
        gradient, state, position, value=value, grad=gradient, value_fn=lambda z: loss(z)[0]
    )
    return optax.apply_updates(position, updates), state, extra
