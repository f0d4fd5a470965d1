"""What iterative methods have in common: an `init`/`update` pair, and the scan over it."""

import copy
from abc import abstractmethod
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from maunder.pomp._check import dry_run
from maunder.pomp._compile import jit
from maunder.pomp._data import Data
from maunder.pomp._failure import Failure
from maunder.pomp._model import Model
from maunder.pomp._parameters import as_parameters, check_values, dtype_of, supports
from maunder.pomp._sweep import check_count
from maunder.pomp._trees import named_leaves, pick, with_leaves


class Method(eqx.Module):
    """An iterative method with its settings. Its state and its result have a `failure`."""

    model: Model
    data: Data
    particles: int

    @abstractmethod
    def free(self, p: Any) -> tuple[str, ...]:
        """The names of the parameters that the method moves."""

    @abstractmethod
    def init(self, key: Array, p: Any) -> Any:
        """The state before the first iteration."""

    @abstractmethod
    def update(self, key: Array, state: Any) -> tuple[Any, Any]:
        """One iteration: the next state, and a row of the trace."""

    @abstractmethod
    def result(self, state: Any, trace: Any) -> Any:
        """The result, from the last state and the stacked rows."""

    def checked_start(self, p: Any) -> Any:
        p = as_parameters(p)
        check_values(supports(self.model, p), p, self.free(p))
        return p

    def check_iterations(self, iterations: int) -> int:
        return check_count(iterations, "iterations")


class Search(Method):
    """A method that maximises the likelihood over all parameters but the `fixed` ones."""

    fixed: tuple[str, ...] = eqx.field(static=True)

    def holding(self, name: str) -> Self:
        """The same search with one more parameter fixed."""
        held = copy.copy(self)
        object.__setattr__(held, "fixed", (*self.fixed, name))
        return held

    def result(self, state: Any, trace: "Trace") -> "Fit":
        failure = state.failure.or_collapsed(jnp.all(trace.loglik == -jnp.inf), state.start)
        ends = named_leaves(state.params)
        void = {
            name: jnp.where(failure.happened, jnp.nan, ends[name])
            for name in self.free(state.start)
        }
        return Fit(with_leaves(state.params, void), state.start, trace, failure)


class Trace(NamedTuple):
    """One row for each iteration. `loglik` is noisy: judge a fit by `evaluate`."""

    params: Any
    loglik: Array


class Fit(eqx.Module):
    """Where a search ended. The estimated `params` are NaN if it failed.

    `cond_loglik` and `ess` describe IF2's last pass, and are None for other methods.
    """

    params: Any
    start: Any
    trace: Trace
    failure: Failure
    cond_loglik: Array | None = None
    ess: Array | None = None


def iteration_key(key: Array, iteration: Any) -> Array:
    """Iterations count from 1, and `init` gets 0. So a resumed run equals a whole one."""
    return jax.random.fold_in(key, iteration)


def no_failure_yet(model: Model, p: Any, data: Data) -> Failure:
    """The `Failure` that a method's state starts with."""
    dtype = dtype_of(p)
    series = data if data.times.ndim == 1 else pick(data, 0)
    state = jax.tree.map(jnp.zeros_like, dry_run(model, p, series.astype(dtype)).state)
    return Failure(jnp.full((), jnp.nan, dtype), state, p, data.dated)


def iterate(key: Array, method: Method, p: Any, iterations: int) -> Any:
    """Run `method` from `p` in one compiled loop. `run` does the same for many starts."""
    result = _iterate(key, method, method.checked_start(p), method.check_iterations(iterations))
    result.failure.check()
    return result


@jit
def _iterate(key: Array, method: Method, p: Any, iterations: int) -> Any:
    state, trace = lax.scan(
        lambda state, iteration: method.update(iteration_key(key, iteration), state),
        method.init(iteration_key(key, 0), p),
        jnp.arange(1, iterations + 1),
    )
    return method.result(state, trace)
