"""The exact filter and smoother of a linear-Gaussian model.

    x[0] ~ Normal(initial_mean, initial_cov)
    x[n] ~ Normal(transition @ x[n - 1] + transition_offset, transition_cov)
    y[n] ~ Normal(observation @ x[n] + observation_offset, observation_cov),    n = 1, ..., N

The initial state comes one transition before the first observation, as in a particle filter with
t0 < t1. The smoother is de Jong's (1989), which never inverts a state covariance, so states that
are known exactly or have no noise of their own are allowed.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.typing import ArrayLike

from maunder._jax.double import in_double
from maunder.errors import InputError
from maunder.pomp._trees import arrays_for


class LinearGaussian(NamedTuple):
    """A model with S states and M observed components.

    Any field but the initial two may vary in time, with a leading axis of length N. Its entry n
    belongs to row n of the data, and to the transition that leads there.

    Attributes:
        initial_mean: Of the state before the first transition, (S,).
        initial_cov: Its covariance, (S, S).
        transition: The matrix that carries the state on, (S, S).
        transition_cov: Of the noise that each transition adds, (S, S).
        observation: The matrix from the state to the datum's mean, (M, S).
        observation_cov: Of the datum's noise, (M, M).
        transition_offset: Added to the state at each transition, (S,).
        observation_offset: Added to the datum's mean, (M,).
    """

    initial_mean: ArrayLike  # (S,)
    initial_cov: ArrayLike  # (S, S)
    transition: ArrayLike  # (S, S)
    transition_cov: ArrayLike  # (S, S)
    observation: ArrayLike  # (M, S)
    observation_cov: ArrayLike  # (M, M)
    transition_offset: ArrayLike | None = None  # (S,)
    observation_offset: ArrayLike | None = None  # (M,)


class KalmanFilterResult(NamedTuple):
    """The likelihood, and the state at each observation time given the data so far.

    Attributes:
        loglik: The exact log-likelihood.
        cond_loglik: Its terms, one for each observation.
        mean: Given the data up to and including each time, (N, S).
        cov: Its covariance, (N, S, S).
        predicted_mean: Given the data before each time, (N, S).
        predicted_cov: Its covariance, (N, S, S).
    """

    loglik: Array
    cond_loglik: Array  # (N,)
    mean: Array  # (N, S), given the data up to and including each time
    cov: Array  # (N, S, S)
    predicted_mean: Array  # (N, S), given the data before each time
    predicted_cov: Array  # (N, S, S)


class KalmanSmootherResult(NamedTuple):
    """The likelihood, and the state at each observation time given all the data.

    Attributes:
        loglik: The exact log-likelihood.
        cond_loglik: Its terms, one for each observation.
        mean: Of the state, (N, S).
        cov: Its covariance, (N, S, S).
    """

    loglik: Array
    cond_loglik: Array  # (N,)
    mean: Array  # (N, S)
    cov: Array  # (N, S, S)


class _Whitened(NamedTuple):
    """An observation's matrix and forecast error, scaled so that the error has unit covariance."""

    observation: Array
    error: Array


@in_double
def kalman_filter(model: LinearGaussian, y: ArrayLike) -> KalmanFilterResult:
    """Filter a linear-Gaussian model exactly.

    Args:
        model: The model.
        y: Of shape (N, M), or (N,) for one component. NaN is a missing value, so to forecast,
            append rows of NaN.

    Returns:
        The likelihood and the filtered states. The likelihood is NaN where an observation's
        forecast covariance is not positive definite.

    Examples:
        >>> one = np.eye(1)
        >>> walk = pomp.LinearGaussian(np.zeros(1), one, one, one, one, one)
        >>> pomp.kalman_filter(walk, np.array([0.3, np.nan, 1.2])).mean
    """
    return _filtered(model, arrays_for(y).asarray(y, float))


@in_double
def kalman_smoother(model: LinearGaussian, y: ArrayLike) -> KalmanSmootherResult:
    """Smooth a linear-Gaussian model exactly.

    Args:
        model: The model.
        y: As for `kalman_filter`.

    Returns:
        The likelihood, and the states given all the data.
    """
    return _smoothed(model, arrays_for(y).asarray(y, float))


@jax.jit
def _filtered(model: LinearGaussian, y: Array) -> KalmanFilterResult:
    return _filter(*_prepare(model, y))[0]


@jax.jit
def _smoothed(model: LinearGaussian, y: Array) -> KalmanSmootherResult:
    fixed, varying, y = _prepare(model, y)
    run, whitened = _filter(fixed, varying, y)

    # The carry is the gradient and curvature of the later data's log-likelihood in the state.
    def step(later: tuple[Array, Array], now: tuple) -> tuple[tuple, tuple]:
        score, information = later
        fields, (observation, error), mean, cov, predicted_cov = now
        smoothed = mean + cov @ score, _symmetric(cov - cov @ information @ cov)
        learnt = observation.T @ observation
        kept = jnp.eye(len(mean), dtype=y.dtype) - learnt @ predicted_cov
        score = observation.T @ error + kept @ score
        information = learnt + kept @ information @ kept.T
        transition = (fixed | fields)["transition"]
        return (transition.T @ score, transition.T @ information @ transition), smoothed

    nothing = jnp.zeros_like(fixed["initial_mean"]), jnp.zeros_like(fixed["initial_cov"])
    history = varying, whitened, run.mean, run.cov, run.predicted_cov
    with jax.default_matmul_precision("highest"):
        _, (mean, cov) = jax.lax.scan(step, nothing, history, reverse=True)
    return KalmanSmootherResult(run.loglik, run.cond_loglik, mean, cov)


def _filter(
    fixed: dict[str, Array], varying: dict[str, Array], y: Array
) -> tuple[KalmanFilterResult, _Whitened]:
    def step(state: tuple[Array, Array], now: tuple) -> tuple[tuple, tuple]:
        fields, datum = now
        fields = fixed | fields
        transition = fields["transition"]
        mean = transition @ state[0] + fields["transition_offset"]
        cov = _symmetric(transition @ state[1] @ transition.T + fields["transition_cov"])
        loglik, filtered, whitened = _update(mean, cov, datum, fields)
        return filtered, ((loglik, *filtered, mean, cov), whitened)

    initial = fixed["initial_mean"], fixed["initial_cov"]
    # A GPU's default of 10-bit products loses the covariances' positive definiteness.
    with jax.default_matmul_precision("highest"):
        _, (history, whitened) = jax.lax.scan(step, initial, (varying, y))
    return KalmanFilterResult(history[0].sum(), *history), whitened


def _update(
    mean: Array, cov: Array, datum: Array, fields: dict[str, Array]
) -> tuple[Array, tuple[Array, Array], _Whitened]:
    # A missing component becomes a standard normal, seen at zero and unrelated to the state.
    seen = ~jnp.isnan(datum)
    observation = jnp.where(seen[:, None], fields["observation"], 0)
    unit = jnp.eye(len(datum), dtype=datum.dtype)
    noise = jnp.where(seen[:, None] & seen, fields["observation_cov"], unit)
    error = jnp.where(seen, datum - fields["observation_offset"], 0) - observation @ mean

    root = jnp.linalg.cholesky(observation @ cov @ observation.T + noise)
    whiten = solve_triangular(root, unit, lower=True)
    whitened = _Whitened(whiten @ observation, whiten @ error)
    constant = math.log(2 * math.pi) * seen.sum(dtype=datum.dtype)
    loglik = -(constant + whitened.error @ whitened.error) / 2 - jnp.log(jnp.diag(root)).sum()

    # Joseph's form: the shorter one can cancel to nothing after a vague initial state.
    gain = cov @ whitened.observation.T @ whiten
    kept = jnp.eye(len(mean), dtype=datum.dtype) - gain @ observation
    filtered = mean + gain @ error, _symmetric(kept @ cov @ kept.T + gain @ noise @ gain.T)
    return loglik, filtered, whitened


def _prepare(model: LinearGaussian, y: Array) -> tuple[dict[str, Array], dict[str, Array], Array]:
    """Check the shapes, convert to float64, and part the fixed fields from the varying ones."""
    given = {
        name: jnp.asarray(value) for name, value in model._asdict().items() if value is not None
    }
    if y.ndim not in (1, 2):
        raise InputError(f"y must have shape (times,) or (times, components), not {y.shape}")
    dtype = jnp.float64
    y = (y[:, None] if y.ndim == 1 else y).astype(dtype)
    states, (times, components) = given["initial_mean"].size, y.shape
    shapes = dict(
        initial_mean=(states,),
        initial_cov=(states, states),
        transition=(states, states),
        transition_cov=(states, states),
        observation=(components, states),
        observation_cov=(components, components),
        transition_offset=(states,),
        observation_offset=(components,),
    )
    fixed: dict[str, Array] = {}
    varying: dict[str, Array] = {}
    for name, shape in shapes.items():
        value = given.get(name, jnp.zeros(shape, dtype)).astype(dtype)
        allowed = [shape] if name.startswith("initial") else [shape, (times, *shape)]
        if value.shape not in allowed:
            raise InputError(
                f"{name} has shape {value.shape}, but {states} states and {times} observations "
                f"of {components} components need {' or '.join(map(str, allowed))}"
            )
        (fixed if value.shape == shape else varying)[name] = value
    return fixed, varying, y


def _symmetric(matrix: Array) -> Array:
    return (matrix + matrix.T) / 2
