"""The ensemble Kalman filter, with perturbed observations (Evensen 1994)."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import block_diag, cho_solve
from numpyro import distributions as dist

from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import FilterResult
from maunder.pomp._filter.coupled import Analysis, CoupledFilter
from maunder.pomp._filter.states import Summaries
from maunder.pomp._filter.sweep import Swarm
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Model, Observation
from maunder.pomp._model.observe import sample
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._model.process import Process
from maunder.pomp._random.draw import Draw
from maunder.pomp._random.noise import independent
from maunder.pomp._random.numpyro_laws import name_of, native
from maunder.pomp._random.stream import Stream, StreamSource
from maunder.pomp._types import Datum, Law, Params


class _Forecast(NamedTuple):
    """One particle's, of one observed series."""

    mean: Array  # flat
    covariance: Array  # by [independent part, component, component]


class EnsembleKalman(CoupledFilter):
    """The ensemble Kalman filter as a likelihood. It takes the datum's forecast to be normal.

    It uses the mean and variance of what `observe` returns, or an `Observation`'s samples. Its
    update is linear, so states may come back as fractions or below zero.

    Args:
        model: The model.
        data: The observations.
        particles: The size of the ensemble, at least 2.
    """

    def __init__(self, model: Model, data: Data, particles: int) -> None:
        super().__init__(model, data, particles)
        if self.particles < 2:
            raise InputError("an ensemble needs at least 2 particles")

    def process(self, key: Array, p: Params) -> Process:
        # A lattice's draws would look correlated to the ensemble's covariance.
        return Process(key, self.model, p, self.data, spread=independent)

    def without_gradient(self, p: Params) -> list[str]:
        if self.process(jax.random.key(0), p).traced.has_counts:
            raise InputError("the ensemble filter's gradient misses counts' draws; use Evolution")
        return super().without_gradient(p)

    def evidence(self, draw: Draw, law: Law, y: Datum) -> list[_Forecast]:
        if isinstance(law, Observation):
            return [_drawn(part, like) for part, like in _pairs(sample(law, draw, y), y)]
        return [self._moments(draw, part, like) for part, like in _pairs(law, y)]

    def analyse(
        self, stream: Stream, y: Datum, swarm: Swarm, evidence: list[_Forecast]
    ) -> Analysis:
        y, count = ravel_pytree(y)[0], self.particles
        # A missing component becomes a standard normal, seen at zero and unrelated to the state.
        seen, unit = ~jnp.isnan(y), jnp.eye(len(y), dtype=y.dtype)
        errors = jnp.where(seen, y, 0) - jnp.hstack([part.mean for part in evidence]) * seen
        noise = block_diag(*(_diagonal_of(part.covariance.mean(axis=0)) for part in evidence))
        noise = jnp.where(seen & seen[:, None], noise, unit)
        normals = StreamSource(stream).normal(errors.shape, y.dtype)
        error = errors.mean(axis=0)
        spread = error - errors

        def updated(leaf: Array) -> Array:
            flat = leaf.reshape(count, -1).astype(y.dtype)
            moved = flat + pulls @ (spread.T @ (flat - flat.mean(axis=0))) / (count - 1)
            moved = moved if eqx.is_inexact_array(leaf) else jnp.round(moved)
            return moved.reshape(leaf.shape).astype(leaf.dtype)

        with jax.default_matmul_precision("highest"):
            factor = jnp.linalg.cholesky(spread.T @ spread / (count - 1) + noise), True
            pulls = cho_solve(factor, (errors + normals @ _root(noise).T).T).T
            states = jax.tree.map(updated, swarm.states)
            squares = error @ cho_solve(factor, error)
        constant = math.log(2 * math.pi) * seen.sum(dtype=y.dtype)
        term = -(constant + squares) / 2 - jnp.log(jnp.diag(factor[0])).sum()
        return Analysis(states, (), swarm.score, term[None], jnp.full(1, count, y.dtype))

    def _moments(self, draw: Draw, law: Law, y: Array) -> _Forecast:
        if isinstance(law, Observation):
            return _drawn(sample(law, draw, y), y)
        while isinstance(law, dist.Independent):
            law = law.base_dist
        name, law = name_of(law), native(law, y.dtype)
        draw.watch.check_arguments(law, f"observe's {name}", unless=jnp.isnan(y).all())
        if isinstance(law, dist.MultivariateNormal):
            size = law.event_shape[0]
            covariance = jnp.broadcast_to(law.covariance_matrix, (*y.shape, size))
            return _Forecast(_flat(law.mean, y), covariance.reshape(-1, size, size).astype(y.dtype))
        try:
            if not law.event_shape:
                return _Forecast(_flat(law.mean, y), _flat(law.variance, y)[:, None, None])
        except NotImplementedError:
            pass
        return _drawn(sample(law, draw, y), y)


@in_model_precision
def enkf(
    key: Array,
    model: Model,
    p: Params,
    data: Data,
    particles: int,
    *,
    save: Summaries | None = None,
) -> FilterResult:
    """Filter by `EnsembleKalman`.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: The observations.
        particles: The size of the ensemble, at least 2.
        save: `Summaries`, to keep the states' means and quantiles.

    Returns:
        As `pfilter` does, with equal weights.
    """
    return EnsembleKalman(model, data, particles).run(key, p, save=save)


def _pairs(laws: Law, y: Datum) -> list[tuple[Law, Array]]:
    """Each observed series with its law, in the order of the datum's leaves."""
    if not isinstance(y, Mapping):
        return [(laws, y)]
    return [(laws[name] if isinstance(laws, Mapping) else laws, y[name]) for name in sorted(y)]


def _flat(value: Array, y: Array) -> Array:
    return jnp.broadcast_to(value, y.shape).astype(y.dtype).ravel()


def _drawn(value: Array, y: Array) -> _Forecast:
    """A sample brings the noise with it."""
    return _Forecast(_flat(value, y), jnp.zeros((y.size, 1, 1), y.dtype))


def _diagonal_of(parts: Array) -> Array:
    count, size, _ = parts.shape
    spread = jnp.eye(count, dtype=parts.dtype)[:, None, :, None] * parts[:, :, None, :]
    return spread.reshape(count * size, count * size)


def _root(covariance: Array) -> Array:
    """A Cholesky factor that allows components with no variance."""
    exact = jnp.diag(jnp.diag(covariance) == 0).astype(covariance.dtype)
    return jnp.linalg.cholesky(covariance + exact) - exact
