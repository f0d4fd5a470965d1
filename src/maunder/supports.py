"""Zero density outside a support, which NumPyro stops giving once JAX copies a distribution."""

from typing import Any

import jax
from numpyro.distributions import Distribution, constraints


def confine_to_support(copied: Any) -> None:
    """Restore it, in place, for every distribution in the pytree `copied`."""
    for law in jax.tree.leaves(copied, lambda node: isinstance(node, Distribution)):
        if not isinstance(law, Distribution):
            continue
        if law._validate_args is None:
            law._validate_args = True
        if type(law).support is constraints.positive:
            # An exponential, say, has a density at zero, and rounded data do land there.
            vars(law)["support"] = constraints.nonnegative
        confine_to_support(vars(law))
