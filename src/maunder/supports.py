"""Zero density outside a support, which NumPyro stops giving once JAX copies a distribution."""

from typing import Any

import jax
from numpyro.distributions import Distribution, constraints


def confine_to_support(copied: Any, *, allow_zero: bool = False) -> None:
    """Restore it, in place, for every distribution in the pytree `copied`.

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
