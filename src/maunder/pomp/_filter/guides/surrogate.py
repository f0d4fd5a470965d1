"""The best guide for a linear-Gaussian likeness of a model, fitted where a pilot's particles went.

Each step is a regression of the features after it on those before and on its normal scores. Each
log density is a concave parabola. For such a model the likelihood of the later data is Gaussian in
the features, and one pass backward gives it, with the scores' distribution given those data. That
is controlled SMC's policy (Heng, Bishop, Deligiannidis and Doucet 2020), but solved from the fitted
dynamics, so that noise does not pile up along slow states.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.double import in_double
from maunder.pomp._filter.guides.steering import Quadratic, Tilts

_LONGEST_MOVE = 4.0  # of a step's scores, from where the pilot had them
_NARROWEST, _MARGIN = 0.05, 1.15  # of a score's sd: too wide costs little, too narrow much
_MOST_INTERACTING = 8  # features of a log density, beyond which each gets a parabola of its own


class Moments(NamedTuple):
    """By step, of the features before it, its scores, and the features after it."""

    mean: Array
    covariance: Array


def moments(rows: Array, weights: Array) -> Moments:
    """From `rows` by [particle, step, column]."""
    weights = _tempered(jnp.log(weights), 0.4)
    rows = jnp.moveaxis(jnp.nan_to_num(rows, posinf=0, neginf=0), 0, -1)
    mean = rows[..., 0] + (rows - rows[..., :1]) @ weights
    centred = (rows - mean[..., None]) * jnp.sqrt(weights)
    return Moments(mean, jnp.einsum("saj,sbj->sab", centred, centred, precision="highest"))


def parabola(features: Array, log_density: Array) -> Quadratic:
    """Fitted mostly to the likeliest particles: a log density is seldom a parabola far out."""
    possible = jnp.isfinite(log_density)
    value = log_density - jnp.max(log_density, where=possible, initial=-jnp.inf)
    lowest = jnp.min(value, where=possible, initial=-10) - 2
    value = jnp.maximum(jnp.where(possible, value, lowest), -1e9).astype(jnp.float32)
    weights, count = _tempered(value, 0.02), features.shape[1]
    centre = features[0] + weights @ (features - features[0])
    inverse = _inverse_sd(weights @ (features - centre) ** 2, centre)
    z = (features - centre) * inverse

    def regress(columns: Array, target: Array) -> Array:
        columns = columns - weights @ columns
        ridge = np.where(np.arange(columns.shape[1]) < count, 1e-5, 1e-3).astype(np.float32)
        weighted = columns.T * weights
        return jnp.linalg.solve(
            weighted @ columns + np.diag(ridge), weighted @ (target - weights @ target)
        )

    i, j = np.triu_indices(count) if count <= _MOST_INTERACTING else np.diag_indices(count)
    products = regress(jnp.hstack([z, z[:, i] * z[:, j]]), value)[count:]
    half = jnp.zeros((count, count), z.dtype).at[i, j].set(jnp.nan_to_num(products))
    bends, axes = jnp.linalg.eigh(-half - half.T)
    curvature = (axes * jnp.maximum(bends, 0)) @ axes.T
    slope = regress(z, value + jnp.sum((z @ curvature) * z, axis=1) / 2)
    return Quadratic(centre, slope * inverse, curvature * inverse * inverse[:, None])


@in_double
def solve(
    steps: Moments, used: Array, ends: Array, densities: Quadratic, seen: np.ndarray
) -> tuple[Tilts, Quadratic]:
    """Tilts by [observation, step], and the look-aheads.

    Args:
        used: Which of the `steps` an interval takes.
        ends: The features' mean at each observation.
        densities: Over the features that are `seen`.
    """
    d = ends.shape[1]

    def interval(later: Quadratic, now: tuple) -> tuple[Quadratic, tuple[Tilts, Quadratic]]:
        steps, used, end, density = now
        ahead, (_, slope, curvature) = later.about(end), density.about(end[seen])
        whole = Quadratic(
            end,
            ahead.slope.at[seen].add(slope),
            ahead.curvature.at[np.ix_(seen, seen)].add(curvature),
        )
        earlier, tilts = lax.scan(_step_back, whole, (steps, used), reverse=True)
        return _finite(earlier), _finite((tilts, ahead))

    steps, ends, densities = jax.tree.map(
        lambda x: x.astype(float), (steps, ends, _finite(densities))
    )
    nothing = Quadratic(ends[-1], jnp.zeros(d), jnp.zeros((d, d)))
    tilts, ahead = lax.scan(interval, nothing, (steps, used, ends, densities), reverse=True)[1]
    tilts = tilts._replace(scale=jnp.clip(_MARGIN * tilts.scale, _NARROWEST, 1))
    return jax.tree.map(lambda x: x.astype(jnp.float32), (tilts, ahead))


def _step_back(later: Quadratic, now: tuple[Moments, Array]) -> tuple[Quadratic, Tilts]:
    ((mean, covariance), used), d = now, len(later.centre)
    given, scores, after = slice(-d), slice(d, -d), slice(-d, None)
    inverse = _inverse_sd(jnp.diag(covariance)[given], mean[given])[:, None]
    cross = covariance[given, after] * inverse
    correlation = covariance[given, given] * inverse * inverse.T
    fitted = jnp.linalg.solve(correlation + 1e-4 * jnp.eye(len(inverse)), cross)
    a, b = jnp.split((fitted * inverse).T, [d], axis=1)
    noise = covariance[after, after] - fitted.T @ cross + b @ b.T

    _, slope, curvature = later.about(mean[after] - b @ mean[scores])
    blurred = jnp.linalg.solve(jnp.eye(d) + curvature @ noise, jnp.column_stack([slope, curvature]))
    slope, curvature = blurred[:, 0], (blurred[:, 1:] + blurred[:, 1:].T) / 2
    move = b.T @ slope - mean[scores]
    shift = mean[scores] + move * jnp.minimum(1, _LONGEST_MOVE / jnp.linalg.norm(move))
    scale = jnp.sqrt(jnp.maximum(1 - jnp.sum(b * (curvature @ b), axis=0), 0))
    earlier = Quadratic(mean[:d], a.T @ slope, a.T @ curvature @ a)
    tilts = Tilts(mean[:d], shift, -b.T @ curvature @ a, jnp.nan_to_num(scale, nan=1))
    return jax.tree.map(lambda new, old: jnp.where(used, new, old), earlier, later), tilts


def _tempered(log_weights: Array, share: float) -> Array:
    """The weights' highest power, of 1, 1/2, ... 1/256 and 0, that keeps this effective share."""
    root = jnp.exp(jnp.maximum(log_weights - log_weights.max(), -1e3).astype(jnp.float32) / 256)
    powers = [jnp.ones_like(root), root]
    while len(powers) < 11:
        powers.append(powers[-1] ** 2)
    table = lax.optimization_barrier(jnp.stack(powers))
    sums = table @ powers[0]
    enough = sums[1:-1] ** 2 >= share * len(root) * sums[2:]
    return table[enough.sum()] / sums[enough.sum()]


def _inverse_sd(variance: Array, mean: Array) -> Array:
    """Zero for what does not vary beyond float32's rounding."""
    return jnp.where(variance > (1e-6 * mean) ** 2 + 1e-36, lax.rsqrt(variance), 0)


def _finite[T](tree: T) -> T:
    return jax.tree.map(lambda x: jnp.where(jnp.abs(x) < 1e30, x, 0), tree)
