"""The sample sites of a NumPyro model, moved to and from the unconstrained scale.

Inside NumPyro's `scan` or `cond`, a value can leave only as a field of its site. So each latent
site carries its unconstrained value and log Jacobian out in its `intermediates`, where no mask or
scale of the model's reaches them.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from numpyro import handlers
from numpyro.distributions import Distribution, MaskedDistribution, biject_to, constraints
from numpyro.distributions.transforms import Transform
from numpyro.infer import init_to_uniform

from maunder._jax.numpyro_internals import unchecked
from maunder.errors import InputError

type Model = Callable[..., object]
type Site = dict[str, Any]  # NumPyro's record of one statement in a model
type Tree = Any  # a pytree, for which JAX has no narrower type


class Unconstrained(NamedTuple):
    """`value` has as many axes as the site's own, because `scan` finds its steps by counting."""

    value: jax.Array
    log_jacobian: Tree = None


def drawing(model: Model, key: jax.Array) -> Model:
    """`model` with its latent sites drawn from their priors, or near zero where none can be."""
    return handlers.substitute(handlers.seed(model, key), substitute_fn=_draw)


def placing(model: Model, free: Mapping[str, jax.Array]) -> Model:
    """`model` with its latent sites at the unconstrained values `free`."""
    return handlers.substitute(handlers.substitute(model, dict(free)), substitute_fn=_constrain)


def is_latent(site: Site) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def unconstrained(sites: Mapping[str, Site]) -> dict[str, jax.Array]:
    return {name: site["intermediates"].value for name, site in sites.items() if is_latent(site)}


def log_prior(sites: Mapping[str, Site]) -> jax.Array:
    """The latent sites' log density on the unconstrained scale."""
    terms = (
        _log_prob(site) + jnp.sum(site["intermediates"].log_jacobian)
        for site in sites.values()
        if is_latent(site)
    )
    return sum(terms, jnp.zeros(()))


def log_likelihood(sites: Mapping[str, Site]) -> jax.Array:
    observed = (site for site in sites.values() if site.get("is_observed"))
    return sum((_log_prob(site) for site in observed if site["type"] == "sample"), jnp.zeros(()))


def is_improper(site: Site) -> bool:
    """Whether a latent site of a `drawing` model has a density other than that of its draws."""
    law = site["fn"]
    while hasattr(law, "base_dist") and not isinstance(law, MaskedDistribution):
        law = law.base_dist
    return (
        isinstance(law, MaskedDistribution)
        or site["scale"] is not None
        or "undrawable" in site["infer"]
    )


def _draw(site: Site) -> jax.Array | None:
    if site["type"] == "plate" and site["value"] is None:
        raise InputError(
            f"the plate {site['name']!r} is subsampled, but a posterior needs all of the data; "
            "remove its subsample_size"
        )
    if not is_latent(site):
        return None
    if site["fn"].support.is_discrete:
        raise InputError(f"{site['name']!r} is discrete and not observed; sum it out of the model")
    if site["value"] is not None:
        raise InputError(
            f"{site['name']!r} has a value but is not observed; to hold it there, use "
            "numpyro.handlers.condition"
        )
    try:
        value = site["fn"](**site["kwargs"])
    except NotImplementedError:
        value, site["infer"] = init_to_uniform(site), site["infer"] | {"undrawable": True}
    transform = biject_to(site["fn"].support)
    site["intermediates"] = Unconstrained(transform.inv(value)[(None,) * _axes_gained(transform)])
    return value


def _constrain(site: Site) -> jax.Array | None:
    if not is_latent(site):
        return None
    transform = biject_to(site["fn"].support)
    free = site["value"][(0,) * _axes_gained(transform)]
    value = transform(free)
    log_jacobian = jnp.sum(transform.log_abs_det_jacobian(free, value))
    site["intermediates"] = Unconstrained(site["value"], log_jacobian)
    return value


def _axes_gained(transform: Transform) -> int:
    return transform.codomain.event_dim - transform.domain.event_dim


def _log_prob(site: Site) -> jax.Array:
    scale = 1 if site["scale"] is None else site["scale"]
    return jnp.sum(_law(site).log_prob(site["value"]) * scale)


def _law(site: Site) -> Distribution:
    """A latent value is placed inside its interval, so checking that it is would only cost time."""
    law = site["fn"]
    if is_latent(site) and (
        law.support is constraints.real or isinstance(law.support, constraints.interval)
    ):
        return unchecked(law)
    return law
