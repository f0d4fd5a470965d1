"""The random walk that iterated filtering gives to parameters: its sizes, and its steps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpyro.distributions.constraints import Constraint

from maunder._jax.compiling import is_traced
from maunder.errors import InputError, check_count
from maunder.pomp._model.data import Data, capacity
from maunder.pomp._model.parameters import constrain
from maunder.pomp._random.noise import Slot, fill, lattice, split
from maunder.pomp._random.stream import Stream
from maunder.pomp._trees import arrays_for, pick
from maunder.pomp._types import Inherited, Params, Position


@dataclass(frozen=True)
class InitialValue:
    sd: ArrayLike
    lag: int


def ivp(sd: ArrayLike, lag: int = 1) -> InitialValue:
    """An entry of `rw_sd` for an initial value, which moves only early in each pass.

    Args:
        sd: The walk's standard deviation at the first observations.
        lag: How many those are. After them it is zero.

    Returns:
        A value for the dict `rw_sd`.

    Examples:
        >>> search = pomp.If2(model, data, 1000, rw_sd=dict(a=0.02, sd=pomp.ivp(0.2, lag=12)))
    """
    return InitialValue(sd, check_count(lag, "lag"))


def read_size(name: str, given: Any, data: Data) -> tuple[Any, Any]:
    """An entry of `rw_sd` as a size, and a factor for each observation unless that is constant."""
    if isinstance(given, InitialValue):
        size, factors = as_sd(given.sd), np.arange(len(data)) < given.lag
    elif callable(given):
        size, factors = as_sd(1), given(data.times if is_traced(data) else data.index)
    else:
        return as_sd(given), None
    shape, factors = data.grid.step_count.shape, as_sd(factors)
    if factors.shape not in ((), shape[-1:], shape):
        raise InputError(f"the function in rw_sd must give {name} one size for each time")
    rows = np.minimum(np.arange(capacity(len(data))), len(data) - 1)
    return size, arrays_for(factors).broadcast_to(factors, shape)[..., rows]


def as_sd(sd: Any) -> Any:
    if is_traced(sd):
        return sd
    if not np.all((np.asarray(sd) >= 0) & np.isfinite(np.asarray(sd))):
        raise InputError(f"rw_sd must be zero or positive, not {sd}")
    return np.asarray(sd, float)


def is_zero(sd: Any) -> bool:
    return sd is not None and not is_traced(sd) and not np.asarray(sd).any()


class RandomWalk:
    """The parameters of one pass's particles, as a part of a `Sweep`.

    The `initial` ones stay in a table, and a particle inherits only its row's number.

    Args:
        p: Has the values of those that are not in the `swarm`.
        sd, factors: By name, the size of a step, and for some a factor for each observation.
        scale: The factor for each observation that all have.
    """

    def __init__(
        self,
        key: Array,
        support: Mapping[str, Constraint],
        p: Params,
        swarm: Position,
        sd: Mapping[str, Array],
        factors: Mapping[str, Array],
        scale: Array,
        initial: Collection[str],
    ) -> None:
        self._p, self._support, self._dtype = p, support, scale.dtype
        self._sd, self._factors = sd, factors
        (self._stream,) = Stream.several(key, 1)
        # The first perturbation comes before the initial state is drawn, so it is made here.
        self._scale = scale.at[0].set(0)
        self._lanes = jnp.arange(len(jax.tree.leaves(swarm)[0]), dtype=jnp.int32)
        first = jax.vmap(self._jitter, (None, None, 0, 0))(0, scale[0], self._lanes, swarm)
        self._table = {name: z for name, z in first.items() if name in initial}
        self._walking = {name: z for name, z in first.items() if name not in initial}

    def initial(self) -> Inherited:
        return self._walking, self._lanes

    def perturb(self, n: Array, lane: Array, inherited: Inherited) -> Inherited:
        walking, row = inherited
        return self._jitter(n, self._scale[n], lane, walking), row

    def position(self, inherited: Inherited) -> Position:
        walking, row = inherited
        return walking | pick(self._table, row)

    def natural(self, inherited: Inherited) -> Params:
        return constrain(self._support, self._p, self.position(inherited))

    def _jitter(self, n: Any, scale: Array, lane: Array, position: Position) -> Any:
        # The steps need no more digits than float32 has, and are drawn as one array.
        slots = [Slot("normal", (sum(z.size for z in position.values()),))]
        stream, moved = self._stream.at_step(n).for_particle(lane), {}
        (steps,) = fill(slots, lattice(stream, slots, jnp.float32))
        parts = split(steps, [Slot("normal", z.shape) for z in position.values()])
        for (name, z), step in zip(position.items(), parts, strict=True):
            sd = self._sd[name] * (self._factors[name][n] if name in self._factors else 1)
            moved[name] = z + scale * sd * step.astype(self._dtype)
        return moved
