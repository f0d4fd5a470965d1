"""NumPyro's distributions, held to the engine's standards."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from numpyro import distributions as dist

from maunder.pomp._distributions import (
    BetaBinomial,
    Binomial,
    NegativeBinomial,
    Poisson,
    StreamDistribution,
)


def native(law: dist.Distribution) -> dist.Distribution:
    """The engine's version of a count distribution, where it has one.

    NumPyro's need integer arguments, lose digits in float32 and have NaN gradients at a mean of 0.
    """
    match law:
        case dist.Poisson():
            return Poisson(law.rate)
        case dist.BinomialProbs() | dist.BinomialLogits():
            return Binomial(law.total_count, law.probs)
        case dist.BetaBinomial():
            return BetaBinomial(law.total_count, law.concentration1, law.concentration0)
        case dist.GammaPoisson():
            return NegativeBinomial(law.concentration / law.rate, law.concentration)
    return law


def has_valid_arguments(law: dist.Distribution) -> Array:
    """Whether they lie within their bounds or on them, which NumPyro does not check under jit."""
    valid = jnp.ones((), bool)
    if isinstance(law, StreamDistribution):
        return valid  # these give NaN by themselves
    for name, value in vars(law).items():
        if isinstance(value, dist.Distribution):
            valid &= has_valid_arguments(value)
        elif name in law.arg_constraints and value is not None:
            low, high = bounds(law.arg_constraints[name])
            valid &= jnp.all((value >= low) & (value <= high))
    return valid


def bounds(constraint: Any) -> tuple[Any, Any]:
    if constraint is dist.constraints.simplex:
        return 0, 1
    inner = getattr(constraint, "base_constraint", constraint)
    return getattr(inner, "lower_bound", -jnp.inf), getattr(inner, "upper_bound", jnp.inf)
