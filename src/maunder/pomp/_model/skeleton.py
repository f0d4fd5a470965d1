"""A model's deterministic skeleton: the same functions, with every draw at its mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array
from numpyro.distributions import Distribution

from maunder.errors import InputError
from maunder.pomp._model.model import Model
from maunder.pomp._random.distributions import EulerMultinomial
from maunder.pomp._random.draw import Draw
from maunder.pomp._random.numpyro_laws import name_of
from maunder.pomp._trees import replaced


def skeleton(model: Model) -> Model:
    """The model with each draw of `init` and `step` replaced by its mean. `observe` is as it was.

    A `gillespie` step becomes the ODE of its rates. One particle gives the exact likelihood.

    Args:
        model: A random model.

    Returns:
        The deterministic one.
    """
    if not isinstance(model, Model):
        raise InputError(f"a skeleton is of a Model, not of a {type(model).__name__}")
    return replaced(model, init=_AtMeans(model.init), step=_AtMeans(model.step))


class Means:
    """Takes the place of `draw`."""

    def __init__(self, draw: Draw) -> None:
        self.watch = draw.watch

    def __call__(self, law: Distribution, shape: tuple[int, ...] | None = None) -> Array:
        if isinstance(law, EulerMultinomial):
            return (law.for_groups(shape) if shape else law).mean
        try:
            mean = law.mean
        except NotImplementedError:
            raise InputError(f"the skeleton needs a mean, and {name_of(law)} has none") from None
        batch = jnp.broadcast_shapes(law.batch_shape, shape or ())
        return jnp.broadcast_to(mean, (*batch, *law.event_shape))

    def key(self) -> Array:
        raise InputError(
            "the skeleton cannot know the mean of what is drawn with draw.key(); "
            "use draw, or write the deterministic model yourself"
        )


@dataclass(frozen=True)  # equal for one function, so that a model's skeleton compiles once
class _AtMeans:
    function: Callable[..., Any]

    def __call__(self, draw: Draw, *arguments: Any) -> Any:
        return self.function(Means(draw), *arguments)
