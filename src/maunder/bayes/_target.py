"""A NumPyro model as functions of one unconstrained vector, with its data as traced arguments."""

import copy
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.distributions import Distribution, biject_to, constraints
from numpyro.infer import init_to_sample

from maunder.errors import FitError, InputError
from maunder.supports import confine_to_support

# Draws are made and transformed this many at a time, so that one compilation serves any number.
BATCH = 256


class Target(eqx.Module):
    """A model with its arguments. Arrays and floats are traced; everything else is static."""

    arrays: dict[str, Any]
    model: Callable[..., Any] = eqx.field(static=True)
    static: Any = eqx.field(static=True)
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = eqx.field(static=True, default=())
    # A centre and a factor that stretch the prior about it, on the unconstrained scale.
    widening: tuple[Any, Any] | None = None

    @property
    def size(self) -> int:
        return sum(int(np.prod(shape)) for _, shape in self.shapes)

    def log_parts(self, position: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The log prior, with its Jacobian, and the log likelihood. NaN becomes -inf."""
        sites, log_jacobian = self._place(position)
        log_prior = log_jacobian + _log_prob(sites, observed=False)
        if self.widening is not None:
            sites, _ = self._place(self._widened(position))
        return _no_nan(log_prior), _no_nan(_log_prob(sites, observed=True))

    def log_density(self, position: jax.Array) -> jax.Array:
        return jnp.add(*self.log_parts(position))

    def values(self, position: jax.Array) -> dict[str, jax.Array]:
        """The latent and deterministic sites on their own scales."""
        sites, _ = self._place(self._widened(position))
        # JAX would sort a plain dict by name, out of the model's order.
        return OrderedDict(
            (name, site["value"])
            for name, site in sites.items()
            if _is_latent(site) or site["type"] == "deterministic"
        )

    def draw_prior(self, key: jax.Array, exact: bool) -> dict[str, jax.Array]:
        """One unconstrained draw. Unless `exact`, an improper prior gives a point near zero."""
        model = handlers.seed(self.model, key)
        if not exact:
            model = handlers.substitute(model, substitute_fn=init_to_sample)
        latent = {name: site for name, site in self._trace(model).items() if _is_latent(site)}
        for name, site in latent.items():
            if site["fn"].support.is_discrete:
                raise InputError(f"{name!r} is discrete and not observed; sum it out of the model")
        return {
            name: biject_to(site["fn"].support).inv(site["value"]) for name, site in latent.items()
        }

    def _widened(self, position: jax.Array) -> jax.Array:
        if self.widening is None:
            return position
        centre, factor = self.widening
        return centre + factor * (position - centre)

    def _place(self, position: jax.Array) -> tuple[dict[str, Any], jax.Array]:
        free = ravel_pytree({name: np.zeros(shape) for name, shape in self.shapes})[1](position)
        log_jacobians = []

        def constrain(site: dict[str, Any]) -> jax.Array | None:
            if not _is_latent(site):
                return None
            transform = biject_to(site["fn"].support)
            value = transform(free[site["name"]])
            log_jacobians.append(jnp.sum(transform.log_abs_det_jacobian(free[site["name"]], value)))
            return value

        sites = self._trace(handlers.substitute(self.model, substitute_fn=constrain))
        return sites, sum(log_jacobians, jnp.zeros(()))

    def _trace(self, model: Callable[..., Any]) -> dict[str, Any]:
        structure, constants = self.static
        leaves = [self.arrays.get(path, constant) for path, constant in constants]
        arguments, keywords = structure.unflatten(leaves)
        confine_to_support((arguments, keywords))
        return handlers.trace(model).get_trace(*arguments, **keywords)


def bind(
    model: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Target:
    """Join a model to its arguments and find its parameters, without computing anything."""
    if not callable(model):
        raise InputError("a sampler takes a key, then the model function, then its arguments")
    given = arguments, keywords
    # A NumPy integer, such as `groups.max() + 1`, is as likely as Python's to be a plate's size.
    leaves = {
        path: leaf.item() if isinstance(leaf, np.integer | np.bool_) else leaf
        for path, leaf in _named_leaves(given)
    }
    arrays = {
        path: _as_array(leaf)
        for path, leaf in leaves.items()
        if isinstance(leaf, float) or hasattr(leaf, "__array__")
    }
    constants = tuple((path, None if path in arrays else leaf) for path, leaf in leaves.items())
    unsized = Target(arrays, model, (jax.tree.structure(given), constants))
    latent = _draw_one.eval_shape(unsized)
    if not latent:
        raise InputError("the model has no parameter to sample")
    shapes = tuple((name, value.shape) for name, value in latent.items())
    return replace(unsized, shapes=shapes)


def prior_points(
    key: jax.Array, target: Target, count: int, *, exact: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`count` prior draws: their positions, log priors and log likelihoods."""
    try:
        batches = [_prior_batch(key, index, target, exact) for index in range(-(-count // BATCH))]
    except NotImplementedError:
        raise InputError("the evidence needs proper priors that NumPyro can draw from") from None
    position = np.concatenate(batches)[:count]
    log_prior, log_likelihood = log_parts(target, position)
    if not np.isfinite(log_prior + log_likelihood).any():
        raise FitError(
            f"the model's density is zero or undefined at all of {count} draws from its prior; "
            "look for NaN in the data, or priors that rule the data out"
        )
    return position, log_prior, log_likelihood


def widened(target: Target, factor: float) -> Target:
    """`target` with its prior stretched about its median. Every factor shares one compilation."""
    plain = replace(target, widening=(np.zeros(target.size), np.float64(1)))
    if factor == 1:
        return plain
    # A fixed key, so that every seed finds the evidence under the same prior.
    centre = np.median(prior_points(jax.random.key(0), plain, 64 * BATCH, exact=True)[0], axis=0)
    return replace(target, widening=(centre, np.float64(factor)))


def starting_points(key: jax.Array, target: Target, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest `count` of many prior draws, and the prior's spread along each axis."""
    position, log_prior, log_likelihood = prior_points(
        key, target, max(BATCH, 32 * count), exact=False
    )
    log_density = log_prior + log_likelihood
    best = np.argsort(-log_density)[:count]
    if not np.isfinite(log_density[best]).all():
        raise FitError("too few draws from the prior give the data any probability to start from")
    spread = np.subtract(*np.quantile(position[np.isfinite(log_prior)], [0.84, 0.16], axis=0)) / 2
    return position[best], spread


def log_parts(target: Target, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Target.log_parts` for positions in rows."""
    return _by_row(Target.log_parts, target, positions)


def site_values(target: Target, positions: np.ndarray) -> dict[str, np.ndarray]:
    """`Target.values` for positions shaped (chain, draw, size)."""
    values = _by_row(Target.values, target, np.concatenate(positions))
    return {
        name: rows.reshape(positions.shape[:2] + rows.shape[1:]) for name, rows in values.items()
    }


def _by_row(method: Callable[..., Any], target: Target, positions: np.ndarray) -> Any:
    padded = np.resize(positions, (-(-len(positions) // BATCH), BATCH, target.size))
    on_device = jax.device_put(target)
    batches = [_batch(method, on_device, batch) for batch in padded]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(positions)], *batches)


@partial(jax.jit, static_argnames="method")
def _batch(method: Callable[..., Any], target: Target, positions: jax.Array) -> Any:
    return jax.vmap(partial(method, target))(positions)


@jax.jit
def _draw_one(target: Target) -> dict[str, jax.Array]:
    return target.draw_prior(jax.random.key(0), exact=False)


@partial(jax.jit, static_argnames="exact")
def _prior_batch(key: jax.Array, index: int, target: Target, exact: bool) -> jax.Array:
    keys = jax.random.split(jax.random.fold_in(key, index), BATCH)
    return jax.vmap(lambda key: ravel_pytree(target.draw_prior(key, exact))[0])(keys)


def _named_leaves(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A pytree's leaves in JAX's order, under names that sort the same way in every process.

    NumPyro orders a distribution's fields by their hashes, so as arguments they would give each
    process its own program, which the compilation cache would never find again.
    """
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, Distribution))
    for index, node in enumerate(nodes):
        if isinstance(node, Distribution):
            # Numbered past its declared fields, for a class that flattens itself another way.
            fields = itertools.chain(node.gather_pytree_data_fields(), itertools.count())
            for field, child in zip(fields, node.tree_flatten()[0], strict=False):
                yield from _named_leaves(child, f"{prefix}{index}.{field}.")
        else:
            yield f"{prefix}{index}", node


def _as_array(leaf: Any) -> np.ndarray:
    array = np.asarray(leaf)
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def _is_latent(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _log_prob(sites: dict[str, Any], *, observed: bool) -> jax.Array:
    terms = (
        _law(site).log_prob(site["value"]) * (1 if site["scale"] is None else site["scale"])
        for site in sites.values()
        if site["type"] == "sample" and site["is_observed"] == observed
    )
    return sum(map(jnp.sum, terms), jnp.zeros(()))


def _law(site: dict[str, Any]) -> Distribution:
    """A latent value is placed inside its interval, so checking that it is would only cost time."""
    law = site["fn"]
    if _is_latent(site) and (
        law.support is constraints.real or isinstance(law.support, constraints.interval)
    ):
        law = copy.copy(law)
        law._validate_args = False
    return law


def _no_nan(value: jax.Array) -> jax.Array:
    return jnp.where(jnp.isnan(value), -jnp.inf, value)
