"""What iterative methods have in common: an `init`/`update` pair, and the loop over it."""

import re
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.compiling import is_traced, is_tracing, jit
from maunder._jax.hashing import fold_in
from maunder._jax.platforms import skip_unless_any
from maunder.errors import InputError, check_count
from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Parametric
from maunder.pomp._model.parameters import as_parameters, supports, unconstrain
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import (
    arrays_for,
    choose,
    covers,
    named_leaves,
    pick,
    replaced,
    select,
    with_leaves,
)
from maunder.pomp._types import MethodState, Params, Position, Row, Tree

CHUNK = 128  # iterations in one call of the compiled loop
GUIDE_LIFE = 10  # a search's iterations, after which it learns a new one
CLEARLY_LOWER = 2.0  # in log-likelihood: about the edge of a 95% interval


class Method(eqx.Module):
    """An iterative method with its settings. Its state and its result have a `failure`.

    Attributes:
        likelihood: What it climbs or samples, such as a `ParticleFilter`.
    """

    likelihood: Estimator
    comparisons: ClassVar[int] = 0  # of the end with the start, after the last iteration

    @abstractmethod
    def free(self, p: Params) -> tuple[str, ...]:
        """The names of the parameters that the method moves."""

    @abstractmethod
    def init(self, key: Array, p: Params) -> MethodState:
        """Start the method.

        Args:
            key: A JAX random key.
            p: The parameters that it starts from.

        Returns:
            The state before the first iteration.
        """

    @abstractmethod
    def update(self, key: Array, state: MethodState) -> tuple[Any, Any]:
        """Make one iteration.

        Args:
            key: A JAX random key, new for each iteration.
            state: From `init`, or the last `update`.

        Returns:
            The next state, and a row of the trace.
        """

    @abstractmethod
    def result(self, state: MethodState, trace: Row) -> Any:
        """End the method.

        Args:
            state: From the last `update`.
            trace: The rows of all of them, stacked.

        Returns:
            A `Fit` or a `Chain`.
        """

    def reusable(self, p: Params) -> Self:
        """The same steps from starts like `p`, by compiled code that serves nearby lengths of data
        and other settings too. The result still comes from the method as it was."""
        return replaced(self, likelihood=self.likelihood.reusable())

    @property
    def model(self) -> Parametric:
        return self.likelihood.model

    @property
    def precision(self) -> str:
        return self.likelihood.precision

    def own(self, p: Params) -> dict[str, Any]:
        """The leaves of `p` of which each unit has its own."""
        return {} if (panel := self.likelihood.panel) is None else panel.own(p)

    def checked_start(self, p: Params) -> Params:
        return self.likelihood.checked(p, self.free(as_parameters(p, self.model.dtype)))

    def check_iterations(self, iterations: int) -> int:
        return check_count(iterations, "iterations")

    def or_collapsed(self, failure: Failure, collapsed: Any, p: Params) -> Failure:
        if not is_traced((failure, collapsed)) and not collapsed:
            return failure
        return failure.or_when(collapsed, self.likelihood.when_zero, p)


class Search(Method):
    """A method that maximises the likelihood over all parameters but the `fixed` ones."""

    fixed: tuple[str, ...] = eqx.field(static=True)
    comparisons: ClassVar[int] = 4

    @abstractmethod
    def standing_at(self, state: MethodState, p: Params) -> MethodState:
        """A state whose next row has a plain filter's likelihood of `p`, with no new compiling."""

    def position(self, p: Params) -> Position:
        """The free parameters, on the unconstrained scale."""
        return unconstrain(supports(self.model, p), p, self.free(p))

    def holding(self, name: str) -> Self:
        """The same search with one more parameter fixed."""
        return replaced(self, fixed=(*self.fixed, name))

    @property
    def fixed_whole(self) -> list[str]:
        return [name for name in self.fixed if split_unit(name)[1] is None]

    def fixed_units(self, leaves: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """For those of the `leaves` that are fixed in some units: a mask along their first axis."""
        masks: dict[str, np.ndarray] = {}
        for name, unit in map(split_unit, self.fixed):
            if unit is not None:
                index = self.unit_index(name, unit)
                for leaf in (leaf for leaf in leaves if covers(name, leaf)):
                    shape = np.shape(leaves[leaf])
                    masks.setdefault(leaf, np.zeros(shape, bool))[index] = True
        return masks

    def unit_index(self, name: str, unit: str) -> int:
        panel = self.likelihood.panel
        if panel is None or not any(covers(own, name) for own in panel.specific):
            raise InputError(f"{name}[{unit}] is one unit's value, but {name} is not specific")
        return panel.index(unit)

    def checked_start(self, p: Params) -> Params:
        p = super().checked_start(p)
        select([split_unit(name)[0] for name in self.fixed], named_leaves(p), "fixed")
        self.fixed_units(named_leaves(p))
        return p

    def result(self, state: MethodState, trace: "Trace") -> "Fit":
        failure = self.or_collapsed(state.failure, (trace.loglik == -np.inf).all(), state.start)
        ends = named_leaves(state.params)
        void = void_if(failure, {name: ends[name] for name in self.free(state.start)})
        kept_start = np.zeros((), bool)
        return Fit(with_leaves(state.params, void), state.start, kept_start, trace, failure)


class Trace(NamedTuple):
    """The course of a search, with one row for each iteration.

    Attributes:
        params: The parameters.
        loglik: Their likelihood. It is noisy: judge a fit by `evaluate`.
    """

    params: Params
    loglik: Array


class Fit(eqx.Module):
    """Where a search ended. From `run`, every array has a first axis of searches.

    Attributes:
        params: The end, which is NaN if the search failed.
        start: Where it began.
        kept_start: Whether fresh filters found the end clearly below the start. `params` are then
            the start's.
        trace: The parameters and likelihood at each iteration.
        failure: What first went wrong, if anything did.
        cond_loglik: Of IF2's last pass, by observation; None for other methods.
        ess: The effective sample sizes in that pass.
    """

    params: Params
    start: Params
    kept_start: Array
    trace: Trace
    failure: Failure
    cond_loglik: Array | None = None
    ess: Array | None = None


class Progress(NamedTuple):
    state: MethodState
    logliks: Array  # of the end and of the start, for each comparison


def split_unit(name: str) -> tuple[str, str | None]:
    """`rho[Leeds]` as the parameter and the unit."""
    found = re.fullmatch(r"([^\[]+)\[(.+)\]", name)
    return (found[1], found[2]) if found else (name, None)


def void_if(failure: Failure, values: Tree) -> Tree:
    where = arrays_for(failure, values).where
    return jax.tree.map(lambda leaf: where(failure.happened, np.nan, leaf), values)


def iteration_key(key: Array, iteration: Any) -> Array:
    """Iterations count from 1, and `init` gets 0. So a resumed run equals a whole one."""
    return fold_in(key, iteration)


def iterate(key: Array, method: Method, p: Params, iterations: int) -> Any:
    """Run a method in one compiled loop. `run` does the same for many starts.

    Args:
        key: A JAX random key.
        method: Such as an `If2` or a `Pmmh`.
        p: Where it starts.
        iterations: How many to make.

    Returns:
        The method's result: a `Fit` or a `Chain`.
    """
    return warn_if_start_kept(iterate_quietly(key, method, p, iterations))


@in_model_precision
def iterate_quietly(key: Array, method: Method, p: Params, iterations: int) -> Any:
    p, iterations = method.checked_start(p), method.check_iterations(iterations)
    result = (_in_one_loop if is_tracing() else _in_chunks)(key, method, p, iterations)
    result.failure.check()
    return result


def warn_if_start_kept[Result](result: Result) -> Result:
    if isinstance(result, Fit) and not is_traced(result) and np.any(kept := result.kept_start):
        which = f"searches {np.flatnonzero(kept).tolist()}" if kept.ndim else "the search"
        message = f"{which} ended clearly below the start, so the start is kept; take smaller steps"
        warnings.warn(message, stacklevel=3)
    return result


def _in_chunks(key: Array, method: Method, p: Params, iterations: int) -> Any:
    """The counts are data here, and the result is made on the host, so no count recompiles."""
    reusable, total, chunks = method.reusable(p), iterations + 2 * method.comparisons, []
    progress = jax.device_get(_begin(reusable, key, p))
    for done in range(0, total, CHUNK):
        counts = np.int32(iterations), np.int32(done), np.int32(min(CHUNK, total - done))
        progress, rows = jax.device_get(_advance(reusable, *counts, CHUNK, key, progress))
        chunks.append(rows)
    trace = jax.tree.map(lambda *parts: np.concatenate(parts)[:iterations], *chunks)
    return jax.device_put(finish(method, progress, trace))


@jit
def _in_one_loop(key: Array, method: Method, p: Params, iterations: int) -> Any:
    steps = iterations + 2 * method.comparisons
    progress, rows = advance(method, iterations, 0, steps, steps, key, begin(method, key, p))
    return finish(method, progress, pick(rows, slice(iterations)))


def begin(method: Method, key: Array, p: Params) -> Progress:
    logliks = jnp.zeros((method.comparisons, 2), method.model.dtype)
    return Progress(method.init(iteration_key(key, 0), p), logliks)


def advance(
    method: Method, last: Any, done: Any, steps: Any, room: int, key: Array, progress: Progress
) -> tuple[Progress, Any]:
    """`steps` more iterations, in a trace with `room` rows. After the `last` come comparisons."""
    # Jitted, so that one trace serves for both its shapes and the loop.
    update = jax.jit(lambda key, state: method.update(key, state))
    no_row = jax.tree.map(jnp.zeros_like, jax.eval_shape(update, key, progress.state)[1])

    def step(i: Array, carry: tuple[Progress, Any]) -> tuple[Progress, Any]:
        (state, logliks), rows = carry
        own_key = iteration_key(key, done + i + 1)
        if isinstance(method, Search):
            searching, (pair, side) = done + i < last, divmod(done + i - last, 2)
            needed = searching | (_fell(logliks, pair) & ~state.failure.happened)
            standing = method.standing_at(state, choose(side == 0, state.params, state.start))
            given = choose(searching, state, standing)
            moved, row = skip_unless_any(needed, lambda: update(own_key, given), (state, no_row))
            state = choose(searching, moved, state)
            loglik = jnp.where(jnp.isnan(row.loglik), -jnp.inf, row.loglik)
            logliks = jnp.where(needed & ~searching, logliks.at[pair, side].set(loglik), logliks)
        else:
            state, row = update(own_key, state)
        return Progress(state, logliks), jax.tree.map(lambda a, new: a.at[i].set(new), rows, row)

    empty = jax.tree.map(lambda leaf: jnp.zeros((room, *leaf.shape), leaf.dtype), no_row)
    return lax.fori_loop(0, steps, step, (progress, empty))


_begin, _advance = jit(begin), jit(advance)


def finish(method: Method, progress: Progress, trace: Row) -> Any:
    result = method.result(progress.state, trace)
    if not isinstance(method, Search):
        return result
    fell = _fell(progress.logliks, method.comparisons) & ~result.failure.happened
    params = jax.tree.map(partial(arrays_for(fell).where, fell), result.start, result.params)
    return replace(result, params=params, kept_start=fell)


def _fell(logliks: Array, pairs: Any) -> Array:
    """Whether the end's mean was clearly below the start's after each of so many comparisons."""
    counts = np.arange(1, len(logliks) + 1)
    with np.errstate(invalid="ignore"):  # both may be -inf
        lower = (logliks[:, 0] - logliks[:, 1]).cumsum() < -CLEARLY_LOWER * counts
    return (lower | (counts > pairs)).all()
