"""The compartment model, and three changes to it that each add one parameter."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import jax.numpy as jnp
from jax import Array
from numpyro.distributions import constraints

from maunder import pomp
from maunder.errors import InputError
from maunder.kp.compartment import _model as basic
from maunder.kp.compartment._drivers import TOP
from maunder.kp.compartment._model import Values

ROTATION = 27  # days


@dataclass(frozen=True)
class Variant:
    """`change` tells a reader how it differs; `exact`, whether `ExactLikelihood` serves it."""

    description: str
    model: pomp.Model
    guess: dict[str, float]
    box: dict[str, tuple[float, float]]
    change: str = ""
    exact: bool = True

    @property
    def rates(self) -> list[str]:
        """The parameters that are not initial values."""
        return [name for name in self.guess if name not in basic.INITIAL]

    def parameters(self, changes: Mapping[str, float]) -> dict[str, float]:
        """The starting guess with `changes`, whose names and ranges are checked."""
        for name, value in changes.items():
            if name not in self.guess:
                close = get_close_matches(name, self.guess, n=1)
                hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(self.guess)}"
                raise InputError(f"the model has no parameter {name!r}; {hint}")
            if self.model.support[name] is constraints.unit_interval:
                if not 0 <= value <= 1:
                    raise InputError(f"parameter {name} must lie between 0 and 1, not {value:g}")
            elif not 0 < value < float("inf"):
                raise InputError(f"parameter {name} must be positive and finite, not {value:g}")
        return self.guess | dict(changes)


def _inert_step(draw: pomp.Draw, x: Values, p: Values, u: Values, dt: Array) -> dict[str, Array]:
    """Spots that can never become active are not counted."""
    capable = draw(pomp.Binomial(u["births"], p["capable"]))
    return basic.step(draw, x, p, u, dt) | {"S1": capable}


def _returning_init(draw: pomp.Draw, p: Values, u: Values) -> dict[str, Array]:
    x = basic.init(draw, p, u)
    return x | {"travelling": jnp.zeros(ROTATION, x["I"].dtype)}


def _returning_step(
    draw: pomp.Draw, x: Values, p: Values, u: Values, dt: Array
) -> dict[str, Array]:
    """`travelling` counts the spots that became active on each day of the last rotation."""
    after = basic.step(draw, x, p, u, dt)
    after["I"] += draw(pomp.Binomial(x["travelling"][0], p["recur"]))
    became_active = after["I"] + after["R"] - x["I"] - x["R"]
    return after | {"travelling": jnp.append(x["travelling"][1:], became_active)}


def _beta_binomial_observe(x: Values, p: Values, u: Values) -> pomp.BetaBinomial:
    rate = p["base"] + p["rho"] * x["I"]
    low = jnp.exp(-jnp.minimum(rate, 60))  # a shape must stay above zero in float32
    return pomp.BetaBinomial(TOP, -jnp.expm1(-rate) / p["dispersion"], low / p["dispersion"])


VARIANTS = {
    "basic": Variant("Compartment model", basic.model, basic.GUESS, basic.BOX),
    "inert": Variant(
        "Compartment model with inert spots",
        pomp.Model(
            basic.init,
            _inert_step,
            basic.observe,
            support=basic.SUPPORT | dict(capable=constraints.unit_interval),
            precision=basic.model.precision,
        ),
        basic.GUESS | dict(capable=0.5),
        basic.BOX | dict(capable=(0.05, 0.95)),
        "Only the share capable of new spots can ever become active. Lower Betas do just the "
        "same, so capable is not identified and only the initial spots can change the fit.",
    ),
    "returning": Variant(
        "Compartment model with returning spots",
        pomp.Model(
            _returning_init,
            _returning_step,
            basic.observe,
            support=basic.SUPPORT | dict(recur=constraints.unit_interval),
            precision=basic.model.precision,
        ),
        basic.GUESS | dict(recur=0.2),
        basic.BOX | dict(recur=(0.01, 0.6)),
        f"A spot travels on after it decays, and with the chance recur it is active again "
        f"{ROTATION} days after it became so.",
        exact=False,
    ),
    "beta-binomial": Variant(
        "Compartment model with beta-binomial Kp",
        pomp.Model(
            basic.init,
            basic.step,
            _beta_binomial_observe,
            support=basic.SUPPORT | dict(dispersion=constraints.positive),
            precision=basic.model.precision,
        ),
        basic.GUESS | dict(dispersion=0.03),
        basic.BOX | dict(dispersion=(0.005, 0.1)),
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
