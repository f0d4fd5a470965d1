"""What every likelihood of a model and its data has in common, however it is estimated."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from maunder.errors import InputError, check_count
from maunder.pomp._filter.likelihood import Estimator
from maunder.pomp._model import preflight
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.fingerprint import simulated_sums, traced_digest
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import Panel, as_panel, checked
from maunder.pomp._trees import pick, replaced, with_leaves
from maunder.pomp._types import Params


class ModelLikelihood(Estimator):
    """It gets its checks, and its identity in a checkpoint, from the model's dry run."""

    _model: Model
    data: Any  # Data, or a Panel where the estimator takes one
    particles: int

    def __init__(self, model: Model, data: Data | Panel, particles: int) -> None:
        if not isinstance(model, Model) or not isinstance(data, Data | Panel):
            kind = type(self).__name__
            raise InputError(f"a {kind} needs a Model, then its Data, then the particles")
        self._model, self.data, self.particles = model, data, check_count(particles, "particles")

    @property
    def model(self) -> Model:
        return self._model

    @property
    def panel(self) -> Panel | None:
        return as_panel(self.data)

    @property
    def series(self) -> Data:
        """The data, stacked if there are several units."""
        return self.data.series if isinstance(self.data, Panel) else self.data

    @property
    def work(self) -> int:
        counts, observations = self.series.grid.step_count, self.series.observations
        real = np.arange(len(self.series)) < np.expand_dims(observations, -1)
        return self.particles * int(np.maximum(counts, real).sum())

    def reusable(self) -> Self:
        return replaced(self, data=self.data.reusable())

    def program(self, p: Params) -> str:
        return traced_digest(self.model, *self._unit(p))

    def settings(self) -> dict[str, Any]:
        found = dict(data=self.series.grid, particles=self.particles)
        if isinstance(self.data, Panel):
            found |= dict(units=(self.series.count, self.data.names), specific=self.data.specific)
        return found

    def trial(self, starts: Params, free: tuple[str, ...]) -> Array:
        if (panel := self.panel) is not None:
            starts = with_leaves(starts, pick(panel.own(starts), np.s_[:, 0]))
        return simulated_sums(self.model, starts, self.series.first_series, free)

    def checked(self, p: Params, free: tuple[str, ...] = ()) -> Params:
        return checked(self.model, p, self.data, free)

    def without_gradient(self, p: Params) -> list[str]:
        p, data = self._unit(p)
        return preflight.without_gradient(self.model, p, data.reusable())

    def no_failure(self, p: Params) -> Failure:
        state = preflight.state_shapes(self.model, *self._unit(p))
        return Failure.none(
            p, self.model.dtype, jax.tree.map(jnp.zeros_like, state), self.series.dated
        )

    def _unit(self, p: Params, index: Any = 0) -> tuple[Params, Data]:
        """One unit's parameters and data."""
        if (panel := self.panel) is None:
            return p, self.data
        return panel.seen_by(index, p), pick(panel.series, index)
