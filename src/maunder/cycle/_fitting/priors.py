"""The priors of a fit: the defaults, and those that a user gives in their place."""

import math
import re
from collections.abc import Mapping, Sequence

import jax
import numpy as np
import numpyro.distributions as dist

from maunder.cycle._fitting.models import LIKELIHOODS
from maunder.cycle._fitting.shapes import Priors, Shape
from maunder.errors import InputError

type GivenPriors = Priors | str | Sequence[str]

_FAMILIES = {"normal": dist.Normal, "lognormal": dist.LogNormal, "uniform": dist.Uniform}


def choose_priors(shape: Shape, likelihood: str, minimum: float, given: GivenPriors = ()) -> Priors:
    """The shape's priors for a cycle that starts at `minimum`, then the likelihood's."""
    if likelihood not in LIKELIHOODS:
        raise InputError(f"no likelihood is called {likelihood!r}; use {', '.join(LIKELIHOODS)}")
    if not isinstance(given, Mapping):
        given = _parse([given] if isinstance(given, str) else given)
    with jax.enable_x64(True):
        noise = {"sigma": dist.LogNormal(math.log(1.4), 0.4), "phi": dist.Kumaraswamy(2.0, 3.0)}
        priors = shape.priors(minimum)
        if taken := priors.keys() & {*noise, "y", "smoothed_peak", "smoothed_tmax"}:
            raise InputError(
                f"the shape's parameter {taken.pop()!r} has a name the likelihood uses"
            )
        return _override(priors | {name: noise[name] for name in LIKELIHOODS[likelihood]}, given)


def _parse(texts: Sequence[str]) -> Priors:
    """From texts such as "c=normal(13,1)"."""
    priors = {}
    for text in texts:
        match = re.fullmatch(r"(\w+)=(\w+)\((.*),(.*)\)", str(text).replace(" ", "").lower())
        try:
            name, family, *numbers = match.groups() if match else ()
            make, (first, second) = _FAMILIES[family], map(float, numbers)
        except (KeyError, ValueError):
            raise InputError(
                f"the prior {text!r} is not NAME=normal(MEAN,SD), NAME=uniform(LOW,HIGH) "
                "or NAME=lognormal(MEAN,SD), with the last on the log scale"
            ) from None
        if not (math.isfinite(first + second) and second > (first if family == "uniform" else 0)):
            raise InputError(
                f"the prior {text!r} needs finite numbers that give it a positive width"
            )
        if name in priors:
            raise InputError(f"{text!r} is the second prior for {name}")
        priors[name] = make(first, second)
    return priors


def _override(defaults: Priors, priors: Priors) -> Priors:
    """`defaults` with `priors` in their places. A normal one is cut to its parameter's range."""
    chosen = dict(defaults)
    for name, prior in priors.items():
        if name not in defaults:
            raise InputError(f"{name!r} has no prior to replace; these have: {', '.join(defaults)}")
        if not isinstance(prior, dist.Distribution):
            raise InputError(f"the prior of {name} must be a NumPyro distribution, not {prior!r}")
        (least, most), (low, high) = _limits(defaults[name]), _limits(prior)
        if isinstance(prior, dist.Normal) and (least, most) != (low, high):
            prior = dist.TruncatedNormal(
                prior.loc, prior.scale, low=least, high=most if most < np.inf else None
            )
        elif low < least or high > most:
            raise InputError(f"the prior of {name} must stay between {least:g} and {most:g}")
        chosen[name] = prior
    return chosen


def _limits(prior: dist.Distribution) -> tuple[float, float]:
    support = prior.support
    low, high = getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf)
    return float(np.min(low)), float(np.max(high))
