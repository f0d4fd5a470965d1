"""Likelihoods of a summary of the data, from simulations alone."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.stats import norm
from jax.typing import ArrayLike

from maunder._jax.compiling import is_traced, jit
from maunder._jax.programs import Program
from maunder.errors import InputError, check_count
from maunder.pomp._filter.model_likelihood import ModelLikelihood
from maunder.pomp._filter.simulate import simulated
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.panel import require_one_series
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import floats_as, named_leaves
from maunder.pomp._types import Datum, Params, Tree

type Summary = Callable[[Datum], Tree]


class Probes(eqx.Module):
    """The data's summary beside those of simulations.

    Attributes:
        names: Of the probes. An array's elements are named like `acf[0]`.
        observed: By probe.
        simulated: By [path, probe].
        p_values: Two-sided, for each probe; NaN for one that is NaN in any simulation.
        loglik: The synthetic log-likelihood.
        failure: What first went wrong, if anything did.
    """

    names: tuple[str, ...] = eqx.field(static=True)
    observed: Array
    simulated: Array
    p_values: Array
    loglik: Array
    failure: Failure


class _OfSummary(ModelLikelihood):
    summary: Summary

    def __init__(self, model: Model, data: Data, summary: Summary, paths: int) -> None:
        require_one_series(data, "a summary")
        super().__init__(model, data, check_count(paths, "paths"))
        self.summary = summary
        if not callable(summary) or data.y is None or data.stacked:
            raise InputError("probes need one observed series, and a function that summarises it")

    def checked(self, p: Params, free: tuple[str, ...] = ()) -> Params:
        observed = _flat_summary(self.summary, floats_as(self.data.y, self.model.dtype))
        if not is_traced(observed) and len(bad := np.flatnonzero(~np.isfinite(observed))):
            raise InputError(
                f"the probe {self.names[bad[0]]} of the data is not finite; if they have gaps, "
                "use jnp.nanmean and the like"
            )
        return super().checked(p, free)

    @property
    def names(self) -> tuple[str, ...]:
        shapes = named_leaves(jax.eval_shape(self.summary, self.data.y))
        return tuple(
            f"{name or 'probe'}{list(index) or ''}"
            for name, leaf in shapes.items()
            for index in np.ndindex(leaf.shape)
        )

    def summaries(self, key: Array, p: Params, paths: int) -> tuple[Array, Array, Failure]:
        """Of the data, and of simulations that have the same gaps."""
        y = floats_as(self.data.y, self.model.dtype)
        run = simulated(key, self.model, p, self.data, paths)
        gapped = jax.tree.map(
            lambda seen, x: jnp.where(jnp.isnan(seen), jnp.nan, x.astype(seen.dtype)), y, run.y
        )
        each = jax.vmap(lambda y: _flat_summary(self.summary, y))(gapped)
        return _flat_summary(self.summary, y), each, run.failure

    def reusable(self) -> Self:
        return self  # a summary would see the padding

    def program(self, p: Params) -> str:
        y = self.data.y
        return f"{super().program(p)} {Program(self.summary, [y], list(named_leaves(y))).digest()}"

    def settings(self) -> dict[str, Any]:
        return super().settings() | dict(likelihood=type(self).__name__)

    def without_gradient(self, p: Params) -> list[str]:
        raise InputError("the likelihood of a summary has no gradient; use Evolution or pmmh")


class SyntheticLikelihood(_OfSummary):
    """The density of the data's summary under a normal fitted to simulations' (Wood 2010).

    Give it in place of a model with its data and particles. It is zero where a simulated probe is
    not finite, never varies, or is a linear function of the others.

    Args:
        model: The model.
        data: The observations.
        summary: `summary(y)` gives a series' probes, as an array or a dict of numbers and arrays.
        paths: Simulations for each estimate. They must be several times as many as the probes.
    """

    when_zero: ClassVar[str] = (
        "the synthetic likelihood was always zero; a probe is not finite, never varies, or repeats "
        "others, so look at pomp.probe's simulated ones"
    )

    def __init__(self, model: Model, data: Data, summary: Summary, paths: int = 500) -> None:
        super().__init__(model, data, summary, paths)
        if paths <= len(self.names) + 1:
            raise InputError(f"{paths} paths are too few for {len(self.names)} probes")

    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        found = _probed(self, key, p)
        return found.loglik[None], found.failure


class AbcLikelihood(_OfSummary):
    """The share of simulations whose summary lies within `epsilon` of the data's.

    Particle MCMC on it is approximate Bayesian computation (Marjoram et al. 2003).

    Args:
        model: The model.
        data: The observations.
        summary: As for `SyntheticLikelihood`.
        paths: Simulations for each estimate. Any number gives the same posterior.
        scale: Each probe's unit of distance, in the order of `Probes.names`.
        epsilon: The greatest Euclidean distance, in those units.
    """

    scale: Any
    epsilon: Any
    when_zero: ClassVar[str] = (
        "no simulation came within epsilon of the data; raise it or the paths, or start nearer"
    )

    def __init__(
        self,
        model: Model,
        data: Data,
        summary: Summary,
        paths: int = 100,
        *,
        scale: ArrayLike,
        epsilon: ArrayLike,
    ) -> None:
        super().__init__(model, data, summary, paths)
        self.scale, self.epsilon = (
            x if is_traced(x) else np.asarray(x, float) for x in (scale, epsilon)
        )
        if self.scale.shape not in ((), (len(self.names),)):
            raise InputError(f"scale must have a number for each of {', '.join(self.names)}")
        if not is_traced(self.epsilon) and not np.all(self.epsilon > 0):
            raise InputError(f"epsilon must be positive, not {self.epsilon}")
        if not is_traced(self.scale) and len(bad := np.flatnonzero(~(self.scale > 0))):
            name, value = self.names[bad[0]], self.scale.flat[bad[0]]
            raise InputError(f"scale must be positive, but that of the probe {name} is {value:g}")

    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        observed, each, failure = self.summaries(key, p, self.particles)
        near = jnp.linalg.norm((each - observed) / self.scale, axis=1) < self.epsilon
        share = near.mean(dtype=self.model.dtype)
        return jnp.where(failure.happened, jnp.nan, jnp.log(share))[None], failure

    def settings(self) -> dict[str, Any]:
        return super().settings() | dict(scale=self.scale, epsilon=self.epsilon)


@in_model_precision
def probe(
    key: Array, model: Model, p: Params, data: Data, summary: Summary, paths: int = 1000
) -> Probes:
    """Compare the data's `summary` with those of `paths` simulations at `p`.

    Args:
        key: A JAX random key.
        model: The model.
        p: The parameters.
        data: The observations.
        summary: As for `SyntheticLikelihood`. `pomp.probes` has the usual parts of one.
        paths: How many series to simulate.

    Returns:
        The probes of the data and of each simulation, with p-values and the synthetic likelihood.

    Examples:
        >>> def summary(y):
        ...     return dict(spread=y.std(), acf=pomp.probes.acf(y, [1, 2]))
        >>> pomp.probe(key, model, p, data, summary).p_values
    """
    likelihood = SyntheticLikelihood(model, data, summary, paths)
    found = _probed(likelihood, key, likelihood.checked(p))
    found.failure.check()
    return found


@jit
def _probed(likelihood: SyntheticLikelihood, key: Array, p: Params) -> Probes:
    observed, each, failure = likelihood.summaries(key, p, likelihood.particles)
    loglik = jnp.where(failure.happened, jnp.nan, _fitted_log_density(observed, each))
    tail = jnp.minimum((each <= observed).sum(axis=0), (each >= observed).sum(axis=0))
    p_values = jnp.minimum(2 * (tail + 1).astype(each.dtype) / (len(each) + 1), 1)
    # A NaN lies in neither tail, and would make both look small.
    p_values = jnp.where(jnp.isnan(each).any(axis=0), jnp.nan, p_values)
    return Probes(likelihood.names, observed, each, p_values, loglik, failure)


def _fitted_log_density(observed: Array, each: Array) -> Array:
    """Under the normal that fits `each`, or -inf where that has no density."""
    # From the first path's, so that rounding gives a constant probe no spread.
    observed, each = observed - each[0], each - each[0]
    # Standardised, since probes may differ in size by more than a covariance can hold.
    mean, sd = each.mean(axis=0), each.std(axis=0, ddof=1)
    z = (each - mean) / sd
    root = jnp.linalg.cholesky(jnp.matmul(z.T, z, precision="highest") / (len(z) - 1))
    errors = solve_triangular(root, (observed - mean) / sd, lower=True)
    # The share of each probe's sd that the earlier ones leave. A repeat leaves only rounding.
    left = jnp.diag(root)
    regular = (left**2 > 100 * jnp.finfo(z.dtype).eps).all()
    return jnp.where(regular, jnp.sum(norm.logpdf(errors) - jnp.log(left * sd)), -jnp.inf)


@jit
def _flat_summary(summary: Summary, y: Datum) -> Array:
    dtype = jax.tree.leaves(y)[0].dtype
    return jnp.concatenate([jnp.ravel(part).astype(dtype) for part in jax.tree.leaves(summary(y))])
