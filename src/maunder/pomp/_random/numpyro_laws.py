"""NumPyro's distributions, held to the engine's standards."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike
from numpyro import distributions as dist

from maunder.pomp._random.distributions import (
    BetaBinomial,
    Binomial,
    DirichletMultinomial,
    Multinomial,
    NegativeBinomial,
    Poisson,
    StreamDistribution,
)
from maunder.pomp._random.samplers import is_drawable, largest_count


def native(law: dist.Distribution, dtype: DTypeLike) -> dist.Distribution:
    """The engine's version of a count distribution, where it has one.

    NumPyro's need integer arguments or a cap on the count, lose digits at large means, and have
    NaN gradients at a mean of 0.
    """
    law = _counterpart(law, dtype)
    # A distribution made from float32 constants must still count in the model's `dtype`.
    if isinstance(law, StreamDistribution):
        law = copy.copy(law)
        for name in law.arg_constraints:
            setattr(law, name, getattr(law, name).astype(dtype))
    return law


def name_of(law: dist.Distribution) -> str:
    return type(law).__name__.removesuffix("Probs").removesuffix("Logits")


def _counterpart(law: dist.Distribution, dtype: DTypeLike) -> dist.Distribution:
    match law:
        case dist.Poisson():
            return Poisson(law.rate)
        case dist.BinomialProbs() | dist.BinomialLogits():
            return Binomial(law.total_count, law.probs)
        case dist.BetaBinomial():
            return BetaBinomial(law.total_count, law.concentration1, law.concentration0)
        case dist.GammaPoisson():
            return NegativeBinomial(law.concentration / law.rate, law.concentration)
        case dist.MultinomialProbs() | dist.MultinomialLogits():
            return Multinomial(law.total_count, law.probs)
        case dist.DirichletMultinomial():
            return DirichletMultinomial(law.total_count, law.concentration)
        case dist.ExpandedDistribution() | dist.Independent() | dist.discrete.ZeroInflatedProbs():
            law = copy.copy(law)
            law.base_dist = native(law.base_dist, dtype)
    return law


class Argument(NamedTuple):
    """An argument of a distribution, and where it is as it must be."""

    name: str
    value: Array
    valid: Array
    requirement: str
    gives_nan: bool  # the engine's distributions do; NumPyro's check nothing under jit


def arguments(law: dist.Distribution) -> Iterator[Argument]:
    """Each must lie within its bounds or on them."""
    ours = isinstance(law, StreamDistribution)
    for name, value in vars(law).items():
        if isinstance(value, dist.Distribution):
            yield from arguments(value)
        elif name in law.arg_constraints and value is not None:
            constraint = law.arg_constraints[name]
            low, high = bounds(constraint)
            valid, text = value >= low, _describe(low, high)
            if not isinstance(high, float) or high < jnp.inf:
                valid &= value <= high
            if ours and constraint is dist.constraints.positive:
                valid, text = value > 0, "above 0"
            elif ours and (constraint.is_discrete or isinstance(law, Poisson)):
                limit = largest_count(value.dtype)
                valid, text = valid & (value <= limit), f"from 0 to {limit:,.0f}"
                if constraint.is_discrete:
                    valid, text = is_drawable(value), f"a whole number {text}"
            yield Argument(name, value, valid, text, ours)


def _describe(low: Any, high: Any) -> str:
    if not (isinstance(low, int | float) and isinstance(high, int | float)):
        return "within its bounds"
    if high < jnp.inf:
        return f"from {low:g} to {high:g}"
    return f"at least {low:g}" if low > -jnp.inf else "a number"


def bounds(constraint: Any) -> tuple[Any, Any]:
    if constraint is dist.constraints.simplex:
        return 0, 1
    inner = getattr(constraint, "base_constraint", constraint)
    return getattr(inner, "lower_bound", -jnp.inf), getattr(inner, "upper_bound", jnp.inf)
