"""A NumPyro model as functions of one unconstrained vector, with its data as traced arguments."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.distributions import Distribution

from maunder._jax.compiling import jit_unoptimised
from maunder._jax.numpyro_internals import confine_to_support, packed, unpacked
from maunder.bayes import _sites
from maunder.bayes._sites import Model, Site, Tree
from maunder.errors import FitError, InputError

# Draws are made and transformed this many at a time, so that one compilation serves any number.
BATCH = 256


class Target(eqx.Module):
    """A model with its arguments. Arrays and floats are traced; everything else is static."""

    arrays: dict[int, np.ndarray]
    model: Model = eqx.field(static=True)
    static: Tree = eqx.field(static=True)
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = eqx.field(static=True, default=())
    # The latent sites whose prior cannot be drawn from, or is masked or scaled.
    improper: tuple[str, ...] = eqx.field(static=True, default=())
    # How many numbers the observed sites and factors hold.
    data_size: int = eqx.field(static=True, default=0)
    # A centre and a factor that stretch the prior about it, on the unconstrained scale.
    widening: tuple[np.ndarray, np.float64] | None = None

    @property
    def size(self) -> int:
        return sum(int(np.prod(shape)) for _, shape in self.shapes)

    def log_parts(self, position: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The log prior, with its Jacobian, and the log likelihood. NaN becomes -inf."""
        sites = self._place(position)
        log_prior = _sites.log_prior(sites)
        if self.widening is not None:
            sites = self._place(self._widened(position))
        return _no_nan(log_prior), _no_nan(_sites.log_likelihood(sites))

    def log_density(self, position: jax.Array) -> jax.Array:
        return jnp.add(*self.log_parts(position))

    def values(self, position: jax.Array) -> dict[str, jax.Array]:
        """The latent and deterministic sites on their own scales."""
        # JAX would sort a plain dict by name, out of the model's order.
        return OrderedDict(
            (name, site["value"])
            for name, site in self.sites(position).items()
            if _sites.is_latent(site) or site["type"] == "deterministic"
        )

    def sites(self, position: jax.Array) -> dict[str, Site]:
        return self._place(self._widened(position))

    def draw_prior(self, key: jax.Array) -> jax.Array:
        """A position drawn from the prior, in which an undrawable site lies near zero."""
        drawn = _sites.unconstrained(self._trace(_sites.drawing, key))
        # A scan in reverse reads its sites' values in one order and reports them in the other.
        # Passing them through it once more undoes that.
        return ravel_pytree(_sites.unconstrained(self._trace(_sites.placing, drawn)))[0]

    def _widened(self, position: jax.Array) -> jax.Array:
        if self.widening is None:
            return position
        centre, factor = self.widening
        return centre + factor * (position - centre)

    def _place(self, position: jax.Array) -> dict[str, Site]:
        free = ravel_pytree({name: np.zeros(shape) for name, shape in self.shapes})[1](position)
        return self._trace(_sites.placing, free)

    def _trace(self, handler: Callable[..., Model], setting: Tree) -> dict[str, Site]:
        structure, constants = self.static
        leaves = [self.arrays.get(path, constant) for path, constant in constants]
        arguments, keywords = unpacked(structure.unflatten(leaves))
        confine_to_support((arguments, keywords))
        # As in NumPyro's samplers, a model that asks for a key always gets the same one.
        model = handlers.seed(self.model, 0, hide_types=["sample", "plate", "control_flow"])
        return handlers.trace(handler(model, setting)).get_trace(*arguments, **keywords)


def bind(model: Model, arguments: Sequence[object], keywords: Mapping[str, object]) -> Target:
    """Join a model to its arguments and find its parameters, without computing anything."""
    if not callable(model):
        raise InputError("a sampler takes a key, then the model function, then its arguments")
    given = packed(_in_order((arguments, keywords)))
    # A NumPy integer, such as `groups.max() + 1`, is as likely as Python's to be a plate's size.
    leaves = {
        path: leaf.item() if isinstance(leaf, np.integer | np.bool_) else leaf
        for path, leaf in enumerate(jax.tree.leaves(given))
    }
    arrays = {
        path: _as_array(leaf)
        for path, leaf in leaves.items()
        if isinstance(leaf, float) or hasattr(leaf, "__array__")
    }
    constants = tuple((path, None if path in arrays else leaf) for path, leaf in leaves.items())
    unsized = Target(arrays, model, (jax.tree.structure(given), constants))
    latent, improper, data = _survey.eval_shape(unsized)
    if not latent:
        raise InputError("the model has no parameter to sample")
    shapes = tuple((name, value.shape) for name, value in latent.items())
    data_size = sum(value.size for value in data.values())
    return replace(unsized, shapes=shapes, improper=tuple(improper), data_size=data_size)


def prior_positions(key: jax.Array, target: Target, count: int) -> np.ndarray:
    plain = replace(target, widening=None)  # so that every sampler shares one compilation
    batches = [_prior_batch(key, index, plain) for index in range(-(-count // BATCH))]
    return np.concatenate(batches)[:count]


def prior_points(
    key: jax.Array, target: Target, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`count` prior draws: their positions, log priors and log likelihoods."""
    position = prior_positions(key, target, count)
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
    centre = np.median(prior_points(jax.random.key(0), plain, 64 * BATCH)[0], axis=0)
    return replace(target, widening=(centre, np.float64(factor)))


def starting_points(key: jax.Array, target: Target, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest `count` of many prior draws, and the prior's spread along each axis."""
    position, log_prior, log_likelihood = prior_points(key, target, max(BATCH, 32 * count))
    log_density = log_prior + log_likelihood
    best = np.argsort(-log_density)[:count]
    if not np.isfinite(log_density[best]).all():
        raise FitError("too few draws from the prior give the data any probability to start from")
    spread = np.subtract(*np.quantile(position[np.isfinite(log_prior)], [0.84, 0.16], axis=0)) / 2
    return position[best], spread


def log_parts(target: Target, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Target.log_parts` for positions in rows."""
    return in_batches(partial(_batch, Target.log_parts), target, positions)


def site_values(target: Target, positions: np.ndarray) -> dict[str, np.ndarray]:
    """`Target.values` for positions shaped (chain, draw, size)."""
    return in_batches(partial(_batch, Target.values), target, positions)


def in_batches(
    function: Callable[..., Tree], target: Target, positions: np.ndarray, *others: np.ndarray
) -> Tree:
    """`function(target, positions, *others)` of BATCH rows, over any leading axes of positions."""
    leading, on_device = positions.shape[:-1], jax.device_put(target)
    count = int(np.prod(leading))
    rows = [array.reshape(count, *array.shape[len(leading) :]) for array in (positions, *others)]
    whole: list[np.ndarray] = []
    for start in range(0, count, BATCH):
        chosen = np.arange(start, start + BATCH) % count
        batch = function(on_device, *(row[chosen] for row in rows))
        parts = jax.tree.leaves(batch)
        whole = whole or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for array, part in zip(whole, parts, strict=True):
            array[start : start + BATCH] = np.asarray(part)[: count - start]
    shaped = [array.reshape(leading + array.shape[1:]) for array in whole]
    return jax.tree.unflatten(jax.tree.structure(batch), shaped)


@partial(jax.jit, static_argnames="method")
def _batch(method: Callable[..., Tree], target: Target, positions: jax.Array) -> Tree:
    return jax.vmap(partial(method, target))(positions)


@jax.jit
def _survey(target: Target) -> tuple[dict[str, jax.Array], dict[str, None], dict[str, jax.Array]]:
    """The latent sites' unconstrained values, the improper ones' names as keys, and the data."""
    sites = target._trace(_sites.drawing, jax.random.key(0))
    free = _sites.unconstrained(sites)
    improper = dict.fromkeys(name for name in free if _sites.is_improper(sites[name]))
    return free, improper, _sites.log_terms(sites, _sites.is_observed) | _sites.data(sites)


# It runs for milliseconds, and optimising its random number generators would take seconds.
@jit_unoptimised
def _prior_batch(key: jax.Array, index: int, target: Target) -> jax.Array:
    return jax.vmap(target.draw_prior)(jax.random.split(jax.random.fold_in(key, index), BATCH))


def _in_order(tree: Tree) -> Tree:
    """`tree` with ordered dictionaries for plain ones, which JAX would hand back sorted by key."""

    def ordered(node: Tree) -> Tree:
        return _in_order(OrderedDict(node)) if type(node) is dict else node

    return jax.tree.map(
        ordered, tree, is_leaf=lambda node: type(node) is dict or isinstance(node, Distribution)
    )


def _as_array(leaf: object) -> np.ndarray:
    if np.ma.is_masked(leaf):
        raise InputError("a model cannot see a NumPy array's mask; pass the mask as an argument")
    array = np.asarray(leaf)
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def _no_nan(value: jax.Array) -> jax.Array:
    return jnp.where(jnp.isnan(value), -jnp.inf, value)
