"""The compartment model, and three changes to it that each add one parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from math import isfinite

import jax.numpy as jnp
from jax import Array
from numpyro.distributions.constraints import Constraint, positive, unit_interval

from maunder import pomp
from maunder.errors import InputError
from maunder.kp._scale import ROTATION, TOP
from maunder.kp.compartment import _model as basic
from maunder.kp.compartment._drivers import Point
from maunder.kp.compartment._model import Values

type Range = tuple[float, float]


@dataclass(frozen=True)
class Variant:
    """`change` tells a reader how it differs; `exact`, whether `ExactLikelihood` serves it."""

    description: str
    model: pomp.Model
    guess: Point
    box: dict[str, Range]
    change: str = ""
    exact: bool = True

    @property
    def rates(self) -> list[str]:
        return basic.rates_of(self.guess)

    def parameters(self, changes: Mapping[str, float]) -> Point:
        """The starting guess with `changes`, whose names and ranges are checked."""
        for name, value in changes.items():
            if name not in self.guess:
                close = get_close_matches(name, self.guess, n=1)
                hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(self.guess)}"
                raise InputError(f"the model has no parameter {name!r}; {hint}")
            if not ((support := self.model.support[name])(value) and isfinite(value)):
                rule = "be positive and finite" if support is positive else "lie between 0 and 1"
                raise InputError(f"parameter {name} must {rule}, not {value:g}")
        return self.guess | dict(changes)


def _inert_step(draw: pomp.Draw, x: Values, p: Values, u: Values, dt: Array) -> Values:
    """Spots that can never become active are not counted."""
    capable = draw(pomp.Binomial(u["births"], p["capable"]))
    return basic.step(draw, x, p, u, dt) | {"S1": capable}


def _return_init(draw: pomp.Draw, p: Values, u: Values) -> Values:
    x = basic.init(draw, p, u)
    return x | {"travelling": jnp.zeros(ROTATION, x["I"].dtype)}


def _return_step(draw: pomp.Draw, x: Values, p: Values, u: Values, dt: Array) -> Values:
    """`travelling` counts the spots that became active on each day of the last rotation."""
    after = basic.step(draw, x, p, u, dt)
    after["I"] += draw(pomp.Binomial(x["travelling"][0], p["recur"]))
    became_active = after["I"] + after["R"] - x["I"] - x["R"]
    return after | {"travelling": jnp.append(x["travelling"][1:], became_active)}


def _beta_binomial_observe(x: Values, p: Values, u: Values) -> pomp.BetaBinomial:
    rate = p["base"] + p["rho"] * x["I"]
    low = jnp.exp(-jnp.minimum(rate, 60))  # a shape must stay above zero in float32
    return pomp.BetaBinomial(TOP, -jnp.expm1(-rate) / p["dispersion"], low / p["dispersion"])


def _adding(
    name: str, support: Constraint, guess: float, box: Range, **changed: Callable
) -> tuple[pomp.Model, Point, dict[str, Range]]:
    """The basic model, guess and box, with one more parameter and the `changed` functions."""
    init, step, observe = (changed.get(f, getattr(basic, f)) for f in ("init", "step", "observe"))
    supports = basic.SUPPORT | {name: support}
    model = pomp.Model(init, step, observe, support=supports, precision=basic.model.precision)
    return model, basic.GUESS | {name: guess}, basic.BOX | {name: box}


VARIANTS = {
    "basic": Variant("Compartment model", basic.model, basic.GUESS, basic.BOX),
    "inert": Variant(
        "Compartment model with inert spots",
        *_adding("capable", unit_interval, 0.5, (0.05, 0.95), step=_inert_step),
        "Only the share capable of new spots can ever become active. Lower Betas do just the "
        "same, so capable is not identified and only the initial spots can change the fit.",
    ),
    "returning": Variant(
        "Compartment model with returning spots",
        *_adding("recur", unit_interval, 0.2, (0.01, 0.6), init=_return_init, step=_return_step),
        f"A spot travels on after it decays, and with the chance recur it is active again "
        f"{ROTATION} days after it became so.",
        exact=False,
    ),
    "beta-binomial": Variant(
        "Compartment model with beta-binomial Kp",
        *_adding("dispersion", positive, 0.03, (0.005, 0.1), observe=_beta_binomial_observe),
        "The binomial's chance varies from day to day, by a beta distribution whose "
        "concentration is 1 / dispersion.",
    ),
}


def variant_named(name: str, *, exact: bool = False) -> Variant:
    """With `exact`, a variant that has no exact likelihood is refused."""
    if name not in VARIANTS:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(VARIANTS)}")
    if exact and not VARIANTS[name].exact:
        raise InputError(f"the {name} model has no exact likelihood: its hidden state is too large")
    return VARIANTS[name]
