"""Knowing a model again: by what its functions trace to, or failing that, by what they simulate.

Each draw is left as a blank in the trace, so our generator and samplers play no part.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from numpyro.distributions import Distribution

from maunder._jax.programs import Program, opaque
from maunder.pomp._model.data import Data
from maunder.pomp._model.loop import over_observations
from maunder.pomp._model.model import Model, Observation
from maunder.pomp._model.parameters import supports, unconstrain
from maunder.pomp._model.process import Process
from maunder.pomp._model.traced import Arguments, TracedModel
from maunder.pomp._random.distributions import StreamDistribution
from maunder.pomp._random.draw import Draw
from maunder.pomp._random.faults import Watch
from maunder.pomp._random.noise import independent
from maunder.pomp._random.numpyro_laws import native
from maunder.pomp._trees import copies, named_leaves, pick
from maunder.pomp._types import Datum, Law, Params, State

_TRIAL_PATHS, _TRIALS = 256, 8


class _Blanks(Draw):
    """Draws that show only what was asked for."""

    def _sample(self, law: Distribution, shape: tuple[int, ...]) -> Array:
        if not isinstance(law, StreamDistribution):
            return jnp.asarray(law.expand(shape).sample(self.key()))
        return _blank(
            law, jax.ShapeDtypeStruct((*shape, *law.event_shape), self._dtype), self.key()
        )

    def key(self) -> Array:
        self._count += 1
        words = opaque(f"key {self._count}", jax.ShapeDtypeStruct((2,), jnp.uint32))
        return jax.random.wrap_key_data(words, impl="threefry2x32")


def _blank(law: StreamDistribution, like: Datum, given: Array) -> Array:
    return opaque(
        type(law).__name__, like, given, *(vars(law)[name] for name in law.arg_constraints)
    )


def traced_digest(model: Model, p: Params, data: Data) -> str:
    grid = data.grid.astype(model.dtype)
    support = supports(model, p)

    def density(law: Law, y: Datum) -> Any:
        if isinstance(law, Observation):
            return law.log_density(y)
        if isinstance(law, Mapping) or isinstance(y, Mapping):
            return {
                name: density(law[name] if isinstance(law, Mapping) else law, y[name]) for name in y
            }
        law = native(law, model.dtype)
        return _blank(law, y, y) if isinstance(law, StreamDistribution) else law.log_prob(y)

    def everything(given: Arguments) -> Any:
        draw = _Blanks(None, Watch([""], model.dtype), "")
        return (
            model.init(draw, *copies(given.p, given.u)),
            model.step(draw, *copies(given.x, given.p, given.u), given.dt),
            density(model.observe(*copies(given.x, given.p, given.u)), given.y),
            unconstrain(support, given.p, support),
        )

    given = TracedModel(model, p, grid).given
    given = given._replace(stream=None, dt=grid.step_size[0], y=pick(grid.y, 0))
    program = Program(everything, [given], list(named_leaves(given)))
    return f"{program.digest()} {model.precision} {sorted(model.reset)}"


def simulated_sums(model: Model, starts: Params, data: Data, free: tuple[str, ...]) -> Array:
    """By [trial, path]: sums along unfiltered paths from all the starts, of each state, the
    densities and the transformed parameters."""
    process = Process(jax.random.key(0), model, pick(starts, 0), data, spread=independent)

    def size(x: Array) -> Array:
        return jnp.nan_to_num(jnp.arcsinh(jnp.abs(x).astype(process.dtype)), posinf=0).sum()

    def path(lane: Array) -> Any:
        p = pick(starts, lane % _TRIAL_PATHS % len(jax.tree.leaves(starts)[0]))

        def interval(x: State, n: Array) -> Any:
            x = process.advance(n, lane, x, p).value
            return x, jax.tree.map(size, (x, process.weigh(n, x, p)[0]))

        _, sizes = over_observations(interval, process.start(lane, p).value, data)
        position = unconstrain(supports(model, p), p, free)
        return jnp.stack(
            [part.sum() for part in jax.tree.leaves((sizes, jax.tree.map(size, position)))]
        )

    return jax.vmap(path)(jnp.arange(_TRIALS * _TRIAL_PATHS)).reshape(_TRIALS, _TRIAL_PATHS, -1)
