"""The density of a datum with missing components, and the sampling of one."""

from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.distributions import Distribution, Independent, MultivariateNormal

from maunder._jax.numpyro_internals import confine_to_support, map_arguments
from maunder.errors import InputError
from maunder.pomp._model.model import Observation
from maunder.pomp._random.distributions import StreamDistribution
from maunder.pomp._random.draw import Draw
from maunder.pomp._random.faults import Watch
from maunder.pomp._random.numpyro_laws import name_of, native
from maunder.pomp._types import Datum, Law, Tree


def log_density(
    law: Law, y: Datum, watch: Watch, name: str = "y", total: Callable[[Array], Array] = jnp.sum
) -> Array:
    """The log density of the components of `y` that are present, summed by `total`.

    A missing component is replaced by a possible value before it meets the model and masked after,
    so that no NaN reaches the gradient. A joint density that cannot leave one out gives NaN.
    """
    if isinstance(law, Mapping) or (isinstance(y, Mapping) and not isinstance(law, Observation)):
        laws = _by_series(law, y)
        return jnp.stack(
            [log_density(laws[key], y[key], watch, f"y[{key!r}]", total) for key in laws]
        ).sum(axis=0)
    if isinstance(law, Observation):
        return total(_own_density(law, y))
    if not isinstance(law, Distribution):
        kind = type(law).__name__
        raise InputError(f"observe must return a distribution or an Observation, not {kind}")
    while isinstance(law, Independent):
        law = law.base_dist
    subject, law = f"observe's {name_of(law)}", native(law, y.dtype)
    if law.shape() not in ((), y.shape):
        raise InputError(f"observe gives shape {law.shape()}, but each {name} has shape {y.shape}")
    seen = ~jnp.isnan(y)
    watch.check_arguments(law, subject, unless=~seen.any())
    return total(_seen_density(law, y, seen))


def differentiable_where(condition: Array, tree: Tree) -> Any:
    """`tree`, with no gradient elsewhere: not even the NaN of zero times an infinite slope."""

    def gated(a: Array) -> Array:
        return jnp.where(condition, a, lax.stop_gradient(a)) if eqx.is_inexact_array(a) else a

    return jax.tree.map(gated, tree)


def sample(law: Law, draw: Draw, like: Datum) -> Datum:
    """A datum from `law`, shaped as `like` if that is given."""
    if isinstance(law, Observation):
        if law.sample is None:
            raise InputError("to simulate, the Observation needs a sample function")
        return law.sample(draw)
    if isinstance(law, Mapping) or isinstance(like, Mapping):
        laws = law if like is None else _by_series(law, like)
        return {key: sample(laws[key], draw, like and like[key]) for key in sorted(laws)}
    return draw(law, like.shape if like is not None and law.shape() == () else None)


def _seen_density(law: Distribution, y: Array, seen: Array) -> Array:
    if isinstance(law, MultivariateNormal):
        return _marginal_normal(law, y, seen)

    def guarded(argument: Any) -> Any:
        if not isinstance(argument, Array):
            return argument
        by_component = argument.shape == law.batch_shape == y.shape
        return differentiable_where(seen if by_component else seen.any(), argument)

    filled = jnp.where(seen, y, law.support.feasible_like(jnp.zeros_like(y)))
    law = map_arguments(guarded, law)
    # An exponential, say, has a density at zero, and rounded data do land there.
    confine_to_support(law, allow_zero=True)
    if law.support.is_discrete and not isinstance(law, StreamDistribution):
        # Some of NumPyro's discrete laws index by the datum.
        whole = filled.astype(int)
        return _masked(jnp.where(jnp.all(whole == filled), law.log_prob(whole), -jnp.inf), seen)
    return _masked(law.log_prob(filled), seen)


def _by_series(law: Law, y: Datum) -> Mapping[str, Any]:
    if not isinstance(y, Mapping):
        raise InputError(f"observe gives a dict of {', '.join(law)}, but y is one array")
    if not isinstance(law, Mapping) and len(y) == 1:
        return dict.fromkeys(y, law)
    if not isinstance(law, Mapping) or set(law) != set(y):
        given = ", ".join(law) if isinstance(law, Mapping) else "one distribution"
        raise InputError(f"the data hold {', '.join(y)}, but observe gives {given}")
    return law


def _own_density(law: Observation, y: Datum) -> Array:
    if not isinstance(y, Mapping):
        return _masked(jnp.asarray(law.log_density(jnp.nan_to_num(y, nan=1))), ~jnp.isnan(y))
    value = law.log_density({key: jnp.nan_to_num(part, nan=1) for key, part in y.items()})
    seen = jnp.concatenate([~jnp.isnan(part).ravel() for part in y.values()])
    return _masked(jnp.sum(value), seen)


def _masked(log_densities: Array, seen: Array) -> Array:
    """Zero for what was not seen. Each density speaks for the trailing axes that it lacks."""
    if seen.shape[: log_densities.ndim] != log_densities.shape:
        shapes = f"{log_densities.shape} for a datum of shape {seen.shape}"
        raise InputError(f"the log density has shape {shapes}")
    joint = tuple(range(log_densities.ndim, seen.ndim))
    absent = jnp.where(seen.any(axis=joint), jnp.nan, 0)
    return jnp.where(seen.all(axis=joint), log_densities, absent)


def _marginal_normal(law: MultivariateNormal, y: Array, seen: Array) -> Array:
    # A missing component becomes an independent standard normal at its mean.
    both = seen[..., :, None] & seen[..., None, :]
    covariance = jnp.where(both, law.covariance_matrix, jnp.eye(y.shape[-1], dtype=y.dtype))
    residual = jnp.where(seen, y, law.loc) - law.loc
    padded = MultivariateNormal(0, covariance, validate_args=False).log_prob(residual)
    return padded + 0.5 * jnp.log(2 * jnp.pi) * jnp.sum(~seen, axis=-1)
