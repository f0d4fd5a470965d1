"""Learning a guide from pilot filters, and trying it on fresh ones."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.compiling import is_traced, jit
from maunder._jax.platforms import skip_unless_any
from maunder.errors import InputError, check_count
from maunder.pomp._filter.guides import surrogate
from maunder.pomp._filter.guides.guide import AnyGuide
from maunder.pomp._filter.guides.steering import Steering
from maunder.pomp._filter.sweep import LookAhead, Shared, Sweep, Terms, Weighed
from maunder.pomp._model.data import Data, capacity
from maunder.pomp._model.dynamics import Step, euler
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel, as_panel, checked
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process, Proposal
from maunder.pomp._model.traced import Outcome
from maunder.pomp._trees import choose, named_leaves, pick, replaced
from maunder.pomp._types import Params, Tree

PARTICLES, PILOTS = 1000, 3
_TRIALS = 3  # filters with the guide, and as many without
_SPARE = 0.2
_COST = 2.0  # a guided filter takes up to this many times as long
_GOOD_ENOUGH = 0.2  # a variance that is not worth the risk of a bold guide's heavier tails
_MOST_COLUMNS, _MOST_STORED = 200, 15 * 10**7  # of a step's regression, and of all their moments


class LearnedGuide(AnyGuide):
    """What `learn_guide` found. Unless it `helps`, it leaves the filter as it is.

    Attributes:
        steering: Its proposal and look-ahead, for the filter's own use.
        helps: Whether fresh filters showed that it more than pays for its time.
        variance: A rough one of a guided filter's log-likelihood, at the number of particles that
            it was learned with.
        plain_variance: The same without the guide.
    """

    steering: Steering | None  # None where the model is too large to learn, or has no chance in it
    helps: Array
    variance: Array
    plain_variance: Array

    def parts(self) -> tuple[Proposal | None, LookAhead | None]:
        if self.steering is None:
            return None, None
        return self.steering.propose, self.steering

    def following(self, data: Data, other: Data) -> Self:
        if self.steering is None or data is other:
            return self
        return replaced(self, steering=self.steering.following(data, other))


def worth_using(guide: AnyGuide | None) -> AnyGuide | None:
    """None for a guide that is known not to help, so that it costs no time either."""
    if not isinstance(guide, AnyGuide | None):
        raise InputError(f"guide must come from learn_guide, or be a Guide, not {guide!r}")
    idle = isinstance(guide, LearnedGuide) and not (is_traced(guide) or np.any(guide.helps))
    return None if idle else guide


@in_model_precision
def learn_guide(
    key: Array,
    model: Model,
    p: Params,
    data: Data | Panel,
    particles: int = PARTICLES,
    *,
    pilots: int = PILOTS,
) -> LearnedGuide:
    """Learn to steer the filter of `data` at and near `p`.

    The guide is kept only if fresh filters show that it more than pays for its time. Each unit of a
    panel learns its own.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: One series, or a `Panel`.
        particles: In each pilot. The guide then serves any number.
        pilots: How many filters to learn from. Each improves on the guide of the one before.

    Returns:
        A guide, to give as `guide=`.

    Examples:
        >>> guide = pomp.learn_guide(key, model, p, data)
        >>> pomp.pfilter(key, model, p, data, 200, guide=guide).loglik
    """
    counts = check_count(particles, "particles"), check_count(pilots, "pilots")
    p = checked(model, p, data)
    if isinstance(data, Panel):
        return learned(key, model, p, data.reusable(), *counts)
    padded = data.reusable()
    return learned(key, model, p, padded, *counts).following(padded, data)


@jit
def learned(
    key: Array, model: Model, p: Params, data: Data | Panel, particles: int, pilots: int = PILOTS
) -> LearnedGuide:
    """`learn_guide` without its checks."""
    if (panel := as_panel(data)) is not None:

        def of_unit(index: Array, key: Array, series: Data) -> LearnedGuide:
            return learned(key, model, panel.seen_by(index, p), series, particles, pilots)

        return panel.each(of_unit, jax.random.split(key, len(panel)), panel.series)
    assert isinstance(data, Data)
    untrained = unlearned(model, p, data)
    if (plain := untrained.steering) is None:
        return untrained

    # One loop, so that the filter compiles once: the plain trials, of which the last is the first
    # pilot; the other pilots; a bold filter; and the guided trials.
    first_pilot, bold_try = _TRIALS - 1, _TRIALS - 1 + pilots
    real = jnp.arange(len(data)) < data.observations

    def run(carry: tuple[Steering, Array], i: Array) -> tuple[tuple[Steering, Array], Array]:
        steering, last_spread = carry
        steering = steering._replace(bold=steering.bold | (i == bold_try))
        studies = (i >= first_pilot) & (i < bold_try)
        terms, better = _pilot(
            jax.random.fold_in(key, i), model, p, data, particles, steering, studies
        )
        spread = jnp.sum(1 / terms.ess - 1 / particles, where=real)
        better = better._replace(
            rooted=jnp.where(i == 0, terms.saved.lowest.min(axis=0) >= 0, better.rooted),
            bold=jnp.where(
                i == bold_try,
                (3 * spread < last_spread) & (last_spread > _GOOD_ENOUGH),
                better.bold,
            ),
        )
        return (better, spread), terms.cond_loglik

    (steering, _), terms = lax.scan(
        run, (plain, jnp.zeros((), model.dtype)), jnp.arange(bold_try + 1 + _TRIALS)
    )
    trials = terms[:_TRIALS], terms[-_TRIALS:]
    without, guided = _variance(data, *trials), _variance(data, *trials[::-1])
    helps = _COST * guided < without
    return LearnedGuide(
        choose(helps, steering, plain), helps, jnp.where(helps, guided, without), without
    )


def unlearned(model: Model, p: Params, data: Data | Panel) -> LearnedGuide:
    """A guide that does not help, in the shape of a learned one."""
    if (panel := as_panel(data)) is not None:
        one = unlearned(model, panel.seen_by(0, p), pick(panel.series, 0))
        return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (len(panel), *leaf.shape)), one)
    assert isinstance(data, Data)
    plain, unknown = Steering.none(Process(jax.random.key(0), model, p, data)), jnp.float32(jnp.nan)
    return LearnedGuide(
        plain if _is_learnable(plain, data) else None, jnp.zeros((), bool), unknown, unknown
    )


class _Study(NamedTuple):
    """Of one interval of a pilot."""

    steps: surrogate.Moments
    end: Array
    density: surrogate.Quadratic
    lowest: Array


def _pilot(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    steering: Steering,
    studies: Array,
) -> tuple[Terms, Steering]:
    """A filter with this steering and, if it `studies` its particles, a better one."""

    def recording(step: Step, data: Data, n: Array, start: Outcome) -> Outcome:
        def recorded(i: Array, value: Tree) -> Outcome:
            moved = step(i, value[0])
            row = [*jax.tree.leaves(moved.trail), *steering.features(process, moved.value)]
            rows = (
                value[1].at[i - data.steps_to(n)[0]].set(jnp.concatenate(list(map(jnp.ravel, row))))
            )
            return moved._replace(value=(moved.value, rows))

        rows = jnp.zeros((data.most_steps, _columns(steering)), jnp.float32)
        end = euler(recorded, data, n, start._replace(value=(start.value, rows)))
        return end._replace(value=end.value[0], trail=end.value[1])

    def study(sweep: Sweep, now: Weighed) -> _Study:
        features = jax.vmap(lambda x: jnp.concatenate(steering.features(process, x)))(
            sweep.states(now.swarm)
        )

        def fit() -> tuple[surrogate.Moments, Array, surrogate.Quadratic]:
            density = surrogate.parabola(features[:, seen], now.log_density)
            return (
                surrogate.moments(now.moved.trail, now.swarm.weights),
                features.mean(axis=0),
                density,
            )

        fitted = skip_unless_any(studies, fit, jax.tree.map(jnp.zeros_like, jax.eval_shape(fit)))
        return _Study._make((*fitted, features.min(axis=0)))

    def improved() -> Steering:
        within, grid = jnp.arange(data.most_steps), process.grid
        used = within < grid.step_count[:, None]
        tilts, ahead = surrogate.solve(found.steps, used, found.end, found.density, seen)
        step = jnp.where(used, grid.first_step[:, None] + within, len(grid.at_steps["t"]))
        tilts = jax.tree.map(
            lambda old, new: old.at[step].set(new, mode="drop"), steering.tilts, tilts
        )
        return steering._replace(tilts=tilts, ahead=ahead, spare=jnp.float32(_SPARE))

    process = Process(key, model, p, data, recording, steering.propose)
    seen = _seen_features(process)
    terms = Sweep(process, Shared(p), particles, look_ahead=steering, save=study).run()[1]
    found = terms.saved
    return terms, skip_unless_any(studies, improved, steering)


def _seen_features(process: Process) -> np.ndarray:
    traced = process.traced
    states = named_leaves(dict(x=eqx.filter(traced.state, traced.random_states())))
    read = [name in traced.density.sources().value for name in states]
    return np.flatnonzero(np.repeat(read, [state.size for state in states.values()]))


def _columns(steering: Steering) -> int:
    _, scores, features = steering.tilts.gain.shape
    return scores + 2 * features


def _is_learnable(steering: Steering, data: Data) -> bool:
    rows, columns = len(data) * data.most_steps, _columns(steering)
    # Each interval is recorded at the length of the longest.
    even = 0 < rows <= 16 * len(steering.tilts.shift)
    small = (
        columns <= _MOST_COLUMNS
        and capacity(len(data)) * data.most_steps * columns**2 <= _MOST_STORED
    )
    return even and small and len(steering.rooted) > 0


def _variance(data: Data, terms: Array, others: Array) -> Array:
    """Of the sum of a filter's `terms`, from a few filters, whose stretches are nearly independent.

    A filter that misses a rare event looks steady, but falls short of the `others` that do not.
    """
    stretches = jnp.clip(data.observations // 8, 1, 8)
    stretch = jnp.arange(len(data)) * stretches // data.observations
    sums = jnp.where(stretch == jnp.arange(8)[:, None, None], terms, 0).sum(axis=2)
    spread = sums.var(axis=1, ddof=1).sum()
    gaps = others.sum(axis=1).min() - terms.sum(axis=1).max()
    shortfall = jnp.where(gaps > 2 * jnp.sqrt(spread), gaps, 0)
    return jnp.nan_to_num(spread + 2 * shortfall, nan=jnp.inf, posinf=jnp.inf).astype(jnp.float32)
