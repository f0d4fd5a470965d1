"""What a filter asks of a guide, and guides that users write."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from maunder.pomp._filter.sweep import LookAhead
from maunder.pomp._model.data import Data
from maunder.pomp._model.process import Process, Proposal
from maunder.pomp._model.traced import Arguments, Outcome
from maunder.pomp._random.draw import Draw
from maunder.pomp._trees import copies, pick
from maunder.pomp._types import Datum, Inputs, Params, State


class AnyGuide(eqx.Module):
    @abstractmethod
    def parts(self) -> tuple[Proposal | None, LookAhead | None]:
        """For a sweep. None leaves the model's own draws, or no look-ahead."""

    def following(self, data: Data, other: Data) -> Self:
        """The guide for `data`, in the shape for the `other` form of them: padded, or not."""
        return self


class Guide(AnyGuide):
    """A guide of your own. In both functions, `y` is the next datum, with NaN where it is missing.

    Attributes:
        proposal: `proposal(draw, x, p, u, dt, y)` takes a step in the model's place. It returns the
            state, and the log density of that move under the model less that under the proposal.
        look_ahead: `look_ahead(x, p, u, y)` guesses the log-likelihood of the data to come, from
            the state at an observation. A poor guess costs precision, but adds no bias.
    """

    proposal: Callable[[Draw, State, Params, Inputs, Array, Datum], tuple[State, Array]] | None = (
        None
    )
    look_ahead: Callable[[State, Params, Inputs, Datum], Array] | None = None

    def parts(self) -> tuple[Proposal | None, LookAhead | None]:
        return self.proposal and self._propose, self.look_ahead and self

    def _propose(self, process: Process, n: Array, i: Array, given: Arguments) -> Outcome:
        def propose(draw: Draw, given: Arguments) -> tuple[State, Array]:
            assert self.proposal
            x, log_weight = self.proposal(draw, given.x, given.p, given.u, given.dt, given.y)
            return process.conform(x), jnp.sum(log_weight).astype(process.dtype)

        given = given._replace(y=pick(process.grid.y, n))
        moved = process.draw("proposal", process.traced.trace("proposal", propose, given), given)
        return moved._replace(value=moved.value[0], log_weight=moved.value[1])

    def guess(self, process: Process, n: Array, x: State, p: Params) -> Array:
        assert self.look_ahead
        grid = process.grid
        guess = self.look_ahead(*copies(x, p), pick(grid.at_times, n), pick(grid.y, n + 1))
        # One that ruled a particle out could not be divided away again.
        return jnp.nan_to_num(jnp.sum(guess), nan=0, neginf=-700, posinf=700).astype(process.dtype)

    def favour(self, process: Process, states: State, weights: Array) -> None:
        return None
