"""What we need of NumPyro's distributions beyond their public interface."""

import copy
from typing import Any

import jax
from numpyro.distributions import Distribution, constraints


def confine_to_support(copied: Any, *, allow_zero: bool = False) -> None:
    """Restore zero density outside a support, which is lost when JAX copies a distribution.

    It changes every distribution in the pytree `copied`.
    `allow_zero` adds zero to positive supports.
    """
    for law in jax.tree.leaves(copied, lambda node: isinstance(node, Distribution)):
        if not isinstance(law, Distribution):
            continue
        if law._validate_args is None:
            law._validate_args = True
        if allow_zero and type(law).support is constraints.positive:
            law.__dict__["support"] = constraints.nonnegative
        confine_to_support(vars(law), allow_zero=allow_zero)


def unchecked(law: Distribution) -> Distribution:
    """A copy that spends no time on whether a value is in its support."""
    law = copy.copy(law)
    law._validate_args = False
    return law


def data_fields(law: Distribution) -> tuple[str, ...]:
    """The names of its leaves, in an order that differs between processes."""
    return law.gather_pytree_data_fields()
