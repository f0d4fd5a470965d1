"""Maximum likelihood by gradient steps through the filter, alone or after IF2."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from maunder.errors import InputError, check_count
from maunder.pomp._filter.bootstrap import as_share
from maunder.pomp._filter.particle_filter import AnyLikelihood, Guiding, as_estimator
from maunder.pomp._infer.if2 import If2
from maunder.pomp._infer.iterate import (
    CLEARLY_LOWER,
    GUIDE_LIFE,
    Fit,
    Search,
    Trace,
    iterate,
    iterate_quietly,
    warn_if_start_kept,
)
from maunder.pomp._infer.optimizers import CosineAdam, descent_step, with_settings_as_data
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import constrain, free_names, supports
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import as_names, choose, floats_as, named_leaves, replaced
from maunder.pomp._types import Optimizer, Params, Position, Tree

_RATE = 0.05
_NO_GRADIENT = (
    "the gradient is not finite; look for a root, power or log of zero in the model, also in an "
    "unused branch of jnp.where"
)


class Foothold(NamedTuple):
    """The highest point so far, to which a search goes back when it falls."""

    position: Position
    loglik: Array
    tolerance: Array  # a fall within this is the filter's noise
    fallen_to: Array  # NaN unless the search has just gone back
    stride: Array  # the share of the optimiser's steps that is taken

    @staticmethod
    def at(position: Position, dtype: Any) -> "Foothold":
        return Foothold(position, *jnp.array([-jnp.inf, CLEARLY_LOWER, jnp.nan, 1], dtype))

    def seeing(self, position: Position, loglik: Array) -> "Foothold":
        """Back here, a second estimate shows the noise, and so whether the fall was real."""
        back = ~jnp.isnan(self.fallen_to)
        tolerance = jnp.where(back, CLEARLY_LOWER + 2 * abs(loglik - self.loglik), self.tolerance)
        fell = ~back & (loglik < self.loglik - tolerance)
        change = jnp.where(back & (self.fallen_to < loglik - tolerance), 0.25, 1.05)
        return Foothold(
            *choose(back | (loglik > self.loglik), (position, loglik), self[:2]),
            tolerance,
            jnp.where(fell, loglik, jnp.nan),
            jnp.minimum(self.stride * change, 1),
        )

    def step(self, position: Array, aim: Array, slope: Array) -> Array:
        """After a fall, momentum that would carry a parameter downhill again is waited out."""
        downhill = (self.stride < 1) & ((aim - position) * slope > 0)
        return jnp.where(downhill, position, position + self.stride * (aim - position))


class AscentState(NamedTuple):
    start: Params
    params: Params
    position: Position  # the free parameters, unconstrained
    optimizer: Optimizer
    foothold: Foothold
    guide: Tree
    steps: Array
    failure: Failure


class GradientAscent(Search):
    """Steps up the filter's gradient on the unconstrained scale, with fresh draws for each.

    A step that clearly lowers the likelihood is taken back, and later ones are shortened.

    Args:
        model: A `Model`, or any likelihood, which has its own data and particles.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        optimizer: Any optax optimiser, or `CosineAdam`. It minimises the negative log-likelihood.
        alpha: The gradient's discount. Below 1 it has less variance and some bias.
        fixed: Parameters that do not move. They may sit on a boundary. In a panel, `rho[Leeds]`
            names one unit's value.
        guide: A guide, or True to learn one anew every ten steps.
    """

    optimizer: Optimizer
    alpha: Any

    def __init__(
        self,
        model: AnyLikelihood,
        data: Data | Panel | None = None,
        particles: int | None = None,
        *,
        optimizer: Optimizer,
        alpha: ArrayLike = 0.97,
        fixed: str | Iterable[str] = (),
        guide: Guiding = None,
    ) -> None:
        self.likelihood = as_estimator(model, data, particles, guide)
        self.optimizer, self.alpha, self.fixed = (
            optimizer,
            as_share(alpha, "alpha"),
            as_names(fixed),
        )

    def free(self, p: Params) -> tuple[str, ...]:
        return free_names(p, self.fixed_whole)

    def reusable(self, p: Params) -> Self:
        position = jax.eval_shape(self.position, p)
        optimizer = with_settings_as_data(self.optimizer, position)
        return replaced(super().reusable(p), optimizer=optimizer)

    def checked_start(self, p: Params) -> Params:
        p = super().checked_start(p)
        missed = self.likelihood.without_gradient(p)
        if names := ", ".join(name for name in self.free(p) if name in missed):
            raise InputError(
                f"gradient steps cannot fit {names}: the gradient misses what acts through "
                "rounding, a comparison or a count from draw.key(); use ifad, or name it in fixed"
            )
        return p

    @in_model_precision
    def init(self, key: Array, p: Params) -> AscentState:
        p = self.checked_start(p)
        position = self.position(p)
        foothold = Foothold.at(position, self.model.dtype)
        failure = self.likelihood.no_failure(p)
        optimizer, guide = self.optimizer.init(position), self.likelihood.unlearned(p)
        return AscentState(p, p, position, optimizer, foothold, guide, jnp.int32(0), failure)

    def standing_at(self, state: AscentState, p: Params) -> AscentState:
        return state._replace(params=p, position=self.position(p), steps=jnp.int32(0))

    @in_model_precision
    def update(self, key: Array, state: AscentState) -> tuple[AscentState, Trace]:
        """The row holds the parameters after the step, and the likelihood before it."""
        state = floats_as(state, self.model.dtype)
        support, (key, guide_key) = supports(self.model, state.start), jax.random.split(key)
        guide = self.likelihood.relearned(
            guide_key, state.params, state.guide, state.steps % GUIDE_LIFE == 0
        )

        def loss(position: Position) -> tuple[Array, Any]:
            p = constrain(support, state.start, self._keeping(state.position, position))
            values, failure = self.likelihood.terms(key, p, self.alpha, guide)
            return -values.sum(), (values.sum(), failure)

        aim, optimizer, slope, (value, failure) = descent_step(
            self.optimizer, loss, state.position, state.optimizer
        )
        aim = self._keeping(state.position, aim)
        foothold = state.foothold.seeing(state.position, value)
        fell = ~jnp.isnan(foothold.fallen_to)
        finite = jnp.stack([jnp.isfinite(z).all() for z in aim.values()]).all()
        failure = state.failure.or_later(failure).or_when(
            ~finite & ~fell, _NO_GRADIENT, state.params
        )
        ahead = jax.tree.map(foothold.step, state.position, aim, slope)
        position = choose(fell, foothold.position, ahead)
        position = jax.tree.map(lambda z: jnp.where(failure.happened, jnp.nan, z), position)
        params = constrain(support, state.start, position)
        # The steep slope at a fall would drive the optimiser's momentum the wrong way for long.
        optimizer = choose(fell, state.optimizer, optimizer)
        state = AscentState(
            state.start, params, position, optimizer, foothold, guide, state.steps + 1, failure
        )
        return state, Trace(params, value)

    def _keeping(self, old: Position, new: Position) -> Position:
        """`new`, but for the units whose own value is fixed."""
        held = self.fixed_units(old)
        return new | {name: jnp.where(held[name], old[name], new[name]) for name in held}


def gradient_ascent(
    key: Array,
    model: AnyLikelihood,
    p: Params,
    data: Data | Panel | None = None,
    particles: int | None = None,
    iterations: int = 0,
    *,
    optimizer: Optimizer = None,
    alpha: ArrayLike = 0.97,
    fixed: str | Iterable[str] = (),
    guide: Guiding = None,
) -> Fit:
    """One search by `GradientAscent`.

    Args:
        key: A JAX random key.
        model: A `Model`, or any likelihood, which has its own data and particles.
        p: Where it starts.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        iterations: How many steps to take.
        optimizer: Any optax optimiser. By default `CosineAdam` at a rate of 0.05.
        alpha: The gradient's discount. Below 1 it has less variance and some bias.
        fixed: Parameters that do not move.
        guide: A guide, or True to learn one.

    Returns:
        The `params` where it ended, and its `trace`.

    Examples:
        >>> fit = pomp.gradient_ascent(key, model, p, data, 500, iterations=100)
    """
    optimizer = optimizer or CosineAdam(_RATE, check_count(iterations, "iterations"))
    method = GradientAscent(
        model, data, particles, optimizer=optimizer, alpha=alpha, fixed=fixed, guide=guide
    )
    return iterate(key, method, p, iterations)


@in_model_precision
def ifad(
    key: Array,
    model: Model,
    p: Params,
    data: Data | Panel,
    particles: int,
    iterations: int,
    steps: int,
    *,
    rw_sd: ArrayLike | Mapping[str, Any],
    cooling: ArrayLike = 0.5,
    initial: str | Iterable[str] = (),
    fixed: str | Iterable[str] = (),
    optimizer: Optimizer = None,
    alpha: ArrayLike = 0.97,
    guide: Guiding = None,
) -> Fit:
    """IF2 to find the hill, and then gradient steps to climb it (Tan, Hooker and Ionides 2024).

    Parameters whose effect the gradient would miss stay where IF2 left them.

    Args:
        key: A JAX random key.
        model: The model.
        p: Where it starts.
        data: One series, or a `Panel`.
        particles: How many each filter has.
        iterations: Passes of IF2.
        steps: Up the gradient.
        rw_sd: The size of the parameters' random walk, as for `If2`.
        cooling: The fraction to which the walk shrinks in 50 passes.
        initial: Initial-value parameters, as for `If2`.
        fixed: Parameters that do not move.
        optimizer: Any optax optimiser. By default `CosineAdam` at a rate of 0.05.
        alpha: The gradient's discount. Below 1 it has less variance and some bias.
        guide: For the gradient: a guide, or True to learn one anew every ten steps.

    Returns:
        The `params` where it ended, and a `trace` of both stages.
    """
    search_key, ascent_key = jax.random.split(key)
    search = If2(model, data, particles, rw_sd=rw_sd, cooling=cooling, initial=initial, fixed=fixed)
    search.require_whole_parameters()
    p = search.checked_start(p)
    climbed = set(search.free(p)) - set(search.likelihood.without_gradient(p))
    if not climbed:
        raise InputError("no free parameter has a gradient; use if2")
    held = [*(name for name in named_leaves(p) if name not in climbed), *search.fixed]
    optimizer = optimizer or CosineAdam(_RATE, steps)
    ascent = GradientAscent(
        model, data, particles, optimizer=optimizer, alpha=alpha, fixed=held, guide=guide
    )
    near = iterate_quietly(search_key, search, p, iterations)
    top = iterate_quietly(ascent_key, ascent, near.params, steps)
    trace = jax.tree.map(lambda a, b: jnp.concatenate([a, b]), near.trace, top.trace)
    failure, kept = near.failure.or_later(top.failure), near.kept_start & top.kept_start
    return warn_if_start_kept(
        replace(near, params=top.params, kept_start=kept, trace=trace, failure=failure)
    )
