"""The sample sites of a NumPyro model, moved to and from the unconstrained scale.

Inside NumPyro's `scan` or `cond`, a value can leave only as a field of its site. So each latent
site carries its unconstrained value and log Jacobian out in its `intermediates`, where no mask or
scale of the model's reaches them.
"""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from numpyro import handlers
from numpyro.distributions import (
    Distribution,
    ExpandedDistribution,
    Independent,
    MaskedDistribution,
    Unit,
    biject_to,
    constraints,
)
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


def is_observed(site: Site) -> bool:
    return site["type"] == "sample" and site["is_observed"]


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
    return sum((_log_prob(site) for site in sites.values() if is_observed(site)), jnp.zeros(()))


def log_terms(sites: Mapping[str, Site], chosen: Callable[[Site], bool]) -> dict[str, jax.Array]:
    """The log density of each element of the `chosen` sites, on their own scales."""
    return OrderedDict((name, _log_terms(site)) for name, site in sites.items() if chosen(site))


def data(sites: Mapping[str, Site]) -> dict[str, jax.Array]:
    """The observed values, with one for each term of the likelihood. A factor has none."""
    found = OrderedDict()
    for name, site in sites.items():
        if is_observed(site) and not _is_factor(site["fn"]):
            # A likelihood of the user's own may take any object, and declare any shape.
            with suppress(TypeError, ValueError):
                value = jnp.asarray(site["value"])
                shape = jnp.broadcast_shapes(value.shape, site["fn"].shape())
                found[name] = jnp.broadcast_to(value, shape)
    return found


def new_data(key: jax.Array, sites: Mapping[str, Site]) -> dict[str, jax.Array]:
    """A draw in place of each observed value, from the distribution that scores it."""
    drawn = OrderedDict()
    for index, (name, value) in enumerate(data(sites).items()):
        law = sites[name]["fn"]
        # What `scan` stacks keeps its parameters' shapes, but not its plan for expanding them.
        while isinstance(law, MaskedDistribution | ExpandedDistribution | Independent):
            law = law.base_dist
        # A likelihood need have no sampler, and some samplers need their sizes untraced.
        with suppress(NotImplementedError, TypeError, ValueError):
            wide = law.expand(value.shape[: value.ndim - law.event_dim])
            if (new := wide.sample(jax.random.fold_in(key, index))).shape == value.shape:
                drawn[name] = new
    return drawn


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


def _is_factor(law: Distribution) -> bool:
    return _is_factor(law.base_dist) if hasattr(law, "base_dist") else isinstance(law, Unit)


def _log_prob(site: Site) -> jax.Array:
    return jnp.sum(_log_terms(site))


def _log_terms(site: Site) -> jax.Array:
    scale = 1 if site["scale"] is None else site["scale"]
    return _law(site).log_prob(site["value"]) * scale


def _law(site: Site) -> Distribution:
    """A latent value is placed inside its interval, so checking that it is would only cost time."""
    law = site["fn"]
    if is_latent(site) and (
        law.support is constraints.real or isinstance(law.support, constraints.interval)
    ):
        return unchecked(law)
    return law
