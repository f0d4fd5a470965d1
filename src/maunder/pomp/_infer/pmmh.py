"""Particle marginal Metropolis-Hastings (Andrieu, Doucet and Holenstein 2010)."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.distributions import Distribution, biject_to, constraints

from maunder._jax.compiling import is_traced
from maunder._jax.numpyro_internals import packed, unpacked
from maunder.errors import InputError, check_count
from maunder.pomp._filter.particle_filter import AnyLikelihood, Guiding, as_estimator
from maunder.pomp._infer.iterate import Method, iterate, void_if
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.parameters import check_values, constrain, supports, unconstrain
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import choose, floats_as, named_leaves, pick, replaced, select
from maunder.pomp._types import Params, Position, Tree


class PmmhState(NamedTuple):
    params: Params
    position: Array  # the parameters that have a prior, unconstrained and flat
    loglik: Array
    log_prior: Array  # on the unconstrained scale
    mean: Array
    covariance: Array
    iteration: Array
    guide: Tree
    failure: Failure


class Draws(NamedTuple):
    """The parameters that have a prior, by name, and the estimate of their likelihood."""

    params: dict[str, Array]
    loglik: Array
    accepted: Array


class Chain(eqx.Module):
    """A Markov chain. `results.to_datatree` checks its convergence.

    Attributes:
        draws: From the posterior: `params` by name, `loglik` and `accepted`, each by iteration.
        warmup: The same for the iterations before them.
        failure: What first went wrong, if anything did.
    """

    draws: Draws
    warmup: Draws
    failure: Failure


class Pmmh(Method):
    """A random-walk chain whose target is the exact posterior, at any number of particles.

    It mixes well when the log-likelihood estimate has a standard deviation near 1.

    Args:
        model: A `Model`, or any likelihood, which has its own data and particles.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        prior: A NumPyro distribution for each parameter to estimate. The others are fixed. That of
            a panel's specific parameter may be one unit's, which then serves each.
        warmup: The first iterations, in which the proposal learns the posterior's covariance.
        rw_sd: The proposal's first standard deviation, on the unconstrained scale.
        guide: A guide, or True to learn one in the warm-up. Once fixed, the chain is exact.
    """

    prior: dict[str, Any]  # packed
    warmup: int
    rw_sd: Any

    def __init__(
        self,
        model: AnyLikelihood,
        data: Data | Panel | None = None,
        particles: int | None = None,
        *,
        prior: Mapping[str, Any],
        warmup: int = 1000,
        rw_sd: Any = 0.1,
        guide: Guiding = None,
    ) -> None:
        self.likelihood = as_estimator(model, data, particles, guide)
        laws = named_leaves(dict(prior), lambda leaf: isinstance(leaf, Distribution))
        if not laws or not all(isinstance(law, Distribution) for law in laws.values()):
            raise InputError("prior must be a dict of NumPyro distributions")
        # Plain numbers inside a distribution would be static.
        self.prior = jax.tree.map(lambda a: a if is_traced(a) else np.asarray(a), packed(laws))
        self.warmup = check_count(warmup, "warmup")
        if isinstance(rw_sd, Mapping) or np.ndim(rw_sd) or not (is_traced(rw_sd) or rw_sd > 0):
            raise InputError(f"rw_sd must be one positive number, which adapts, not {rw_sd}")
        self.rw_sd = rw_sd if is_traced(rw_sd) else np.asarray(rw_sd, float)

    def free(self, p: Params) -> tuple[str, ...]:
        return tuple(self._laws(p))

    def reusable(self, p: Params) -> Self:
        return replaced(super().reusable(p), warmup=np.asarray(self.warmup, np.int32))

    def checked_start(self, p: Params) -> Params:
        p = super().checked_start(p)
        leaves, support = named_leaves(p), supports(self.model, p)
        for name, law in self._laws(p).items():
            # No proposal off the simplex could ever be accepted.
            if support[name] is constraints.simplex and not law.event_shape:
                raise InputError(f"{name} is a simplex, so it needs a prior such as a Dirichlet")
            shape = leaves[name].shape
            if law.shape() not in ((), shape, shape[1:] if name in self.own(p) else ()):
                raise InputError(f"the prior of {name} has shape {law.shape()}, not {shape}")
        check_values(self._supports(p), p, self.free(p))
        return p

    def check_iterations(self, iterations: int) -> int:
        if iterations <= self.warmup:
            raise InputError(f"{iterations} iterations leave none after a warmup of {self.warmup}")
        return super().check_iterations(iterations)

    @in_model_precision
    def init(self, key: Array, p: Params) -> PmmhState:
        p = self.checked_start(p)
        position, _ = ravel_pytree(unconstrain(self._supports(p), p, self.free(p)))
        p, loglik, log_prior, failure = self._at(key, p, position, None)
        size = len(position)
        covariance = jnp.eye(size, dtype=position.dtype) * jnp.asarray(
            self.rw_sd**2 / _spread(size), position.dtype
        )
        zero = jnp.zeros((), jnp.int32)
        return PmmhState(
            p,
            position,
            loglik,
            log_prior,
            position,
            covariance,
            zero,
            self.likelihood.unlearned(p),
            failure,
        )

    @in_model_precision
    def update(self, key: Array, state: PmmhState) -> tuple[PmmhState, Draws]:
        state = floats_as(state, self.model.dtype)
        move_key, filter_key, accept_key, guide_key = jax.random.split(key, 4)
        due = jnp.isin(state.iteration, jnp.arange(4) * (self.warmup - 1) // 3)
        centre = self._natural(state.params, state.mean)[0]
        guide = self.likelihood.relearned(guide_key, centre, state.guide, due)
        size, dtype = len(state.position), state.position.dtype
        # A little of the diagonal keeps every direction open, however few moves were accepted.
        covariance = state.covariance + jnp.diag(0.01 * jnp.diag(state.covariance) + 1e-12)
        position = jax.random.multivariate_normal(
            move_key, state.position, _spread(size) * covariance, dtype=dtype
        )
        p, loglik, log_prior, failure = self._at(filter_key, state.params, position, guide)
        gain = loglik + log_prior - (state.loglik + state.log_prior)
        accepted = jnp.log(jax.random.uniform(accept_key, dtype=dtype)) < gain
        p, position, loglik, log_prior = choose(
            accepted,
            (p, position, loglik, log_prior),
            (state.params, state.position, state.loglik, state.log_prior),
        )
        # Weights that grow with the iteration forget the way in from the start.
        rate = jnp.where(state.iteration < self.warmup, 3 / (state.iteration + 30), 0).astype(dtype)
        gap = position - state.mean
        state = PmmhState(
            p,
            position,
            loglik,
            log_prior,
            state.mean + rate * gap,
            state.covariance + rate * (jnp.outer(gap, gap) - state.covariance),
            state.iteration + 1,
            guide,
            state.failure.or_later(failure),
        )
        leaves = named_leaves(p)
        return state, Draws({name: leaves[name] for name in self.free(p)}, loglik, accepted)

    def result(self, state: PmmhState, trace: Draws) -> Chain:
        collapsed = trace.loglik[self.warmup] == -np.inf
        failure = self.or_collapsed(state.failure, collapsed, state.params)
        # Refusing a NaN would quietly cut the prior short, so the whole chain is void instead.
        void = void_if(failure, trace.params)
        draws = pick(trace._replace(params=void), slice(self.warmup, None))
        return Chain(draws, pick(trace, slice(self.warmup)), failure)

    def _laws(self, p: Params) -> dict[str, Distribution]:
        named = select(self.prior, named_leaves(p), "prior")
        return {leaf: unpacked(self.prior[named[leaf]]) for leaf in sorted(named)}

    def _supports(self, p: Params) -> dict[str, Any]:
        return {name: law.support for name, law in self._laws(p).items()}

    def _natural(self, p: Params, position: Array) -> tuple[Params, Position]:
        support = self._supports(p)
        named = ravel_pytree(unconstrain(support, p, support))[1](position)
        return constrain(support, p, named), named

    def _at(
        self, key: Array, p: Params, position: Array, guide: Tree
    ) -> tuple[Params, Array, Array, Failure]:
        p, named = self._natural(p, position)
        leaves, log_prior = named_leaves(p), jnp.zeros((), position.dtype)
        for name, law in self._laws(p).items():
            jacobian = biject_to(law.support).log_abs_det_jacobian(named[name], leaves[name])
            log_prior += (jnp.sum(law.log_prob(leaves[name])) + jnp.sum(jacobian)).astype(
                position.dtype
            )
        # A prior that reaches beyond the model's support is cut off there.
        inside = jnp.stack(
            [
                jnp.all(c(leaves[name]))
                for name, c in supports(self.model, p).items()
                if name in named
            ]
        ).all()
        logliks, failure = self.likelihood.terms(key, p, guide=guide)
        return p, jnp.where(inside, logliks.sum(), -jnp.inf), log_prior, failure.only_if(inside)


def pmmh(
    key: Array,
    model: AnyLikelihood,
    p: Params,
    data: Data | Panel | None = None,
    particles: int | None = None,
    draws: int = 0,
    *,
    prior: Mapping[str, Any],
    warmup: int = 1000,
    rw_sd: Any = 0.1,
    guide: Guiding = None,
) -> Chain:
    """One chain of particle MCMC, by `Pmmh`. `run` makes many.

    Args:
        key: A JAX random key.
        model: A `Model`, or any likelihood, which has its own data and particles.
        p: Where it starts.
        data: One series or a `Panel`; None for a likelihood.
        particles: How many each filter has; None for a likelihood.
        draws: How many to keep.
        prior: A NumPyro distribution for each parameter to estimate. The others are fixed.
        warmup: Iterations before the draws, in which the proposal adapts.
        rw_sd: The proposal's first standard deviation, on the unconstrained scale.
        guide: A guide, or True to learn one.

    Returns:
        The `draws`, and the `warmup` before them.

    Examples:
        >>> prior = dict(a=dist.Uniform(-1, 1))
        >>> chain = pomp.pmmh(key, model, p, data, 200, 2000, prior=prior)
    """
    method = Pmmh(model, data, particles, prior=prior, warmup=warmup, rw_sd=rw_sd, guide=guide)
    return iterate(key, method, p, warmup + check_count(draws, "draws"))


def _spread(size: int) -> float:
    """The best ratio of the proposal's covariance to a Gaussian target's."""
    return 2.38**2 / size
