"""The distribution of a day's maximum Kp, given the state-space forecast and the predictors.

A latent value is normal about a centre, and on some days jumps; 27 cuts turn it into Kp. The
centre is the state-space forecast plus a ridge regression. The spread and the chance of a jump are
regressions too, fitted with the cuts by maximum likelihood. All coefficients change smoothly with
the lead, and fade to zero, so that the forecast ends as the season's climatology.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.special import ndtr
from scipy.optimize import minimize

from maunder.errors import FitError
from maunder.kp._forecasting.history import Days, Floats
from maunder.kp._forecasting.predictors import MEMORY, USUAL_MAXIMUM, Cases
from maunder.kp._scale import KP_VALUES, to_activity

# Coefficients are linear in the log of the lead between these, and zero from the last on.
_KNOTS = (1, 2, 3, 8, 27, 90, 400, MEMORY)
_PLAIN_CUTS = to_activity(KP_VALUES[:-1] + 1 / 6)


class Shape(NamedTuple):
    """How the maximum lies about its centre. All zeros is the prior's guess."""

    cuts: Floats  # the shift of the first cut, and the log stretch of each later gap
    base: Floats  # log spread, log odds of a jump, log size of a jump, log scatter of its size
    weights: Floats  # (knots, predictors, 2), for the first two of those


class DailyMaximum(NamedTuple):
    intercept: Floats
    weights: Floats  # (knots, predictors), of the centre
    usual_variance: Floats  # by knot: of the state-space forecast, from not knowing the state
    shape: Shape


def fit(cases: Cases, outcomes: Days) -> DailyMaximum:
    """Fit to cases whose maxima were `outcomes`, in thirds."""
    hats = _hats(cases.leads)
    intercept, weights = _fit_centre(cases, to_activity(outcomes / 3) - cases.forecast)
    usual_variance = cases.variance @ hats / (hats.sum(axis=0) + 1e-9)
    inputs = _inputs(intercept, weights, usual_variance, cases)
    guess = Shape(np.zeros(27), np.zeros(4), np.zeros((hats.shape[1], inputs.spread.shape[1], 2)))
    with jax.enable_x64(True):
        start, unravel = ravel_pytree(guess)

        def objective(vector: Floats) -> tuple[jax.Array, Floats]:
            value, gradient = _loss(unravel(jnp.asarray(vector)), inputs, outcomes)
            return value, np.concatenate(gradient, axis=None)

        found = minimize(objective, start, method="L-BFGS-B", jac=True, options=dict(maxcor=100))
        if not np.isfinite(found.fun):
            raise FitError("the daily maximum Kp has no finite likelihood on these data")
        shape = Shape(*map(np.asarray, unravel(found.x)))
    return DailyMaximum(intercept, weights, usual_variance, shape)


def centre(model: DailyMaximum, cases: Cases) -> Floats:
    """The expected maximum, on the scale of activity."""
    return _inputs(model.intercept, model.weights, model.usual_variance, cases).centre


def pmf(model: DailyMaximum, cases: Cases) -> Floats:
    """The probabilities of Kp 0, 1/3, ... 9 for each case."""
    inputs = _inputs(model.intercept, model.weights, model.usual_variance, cases)
    with jax.enable_x64(True):
        return np.diff(np.asarray(_cdf(model.shape, inputs, np.arange(29)[None]))).clip(0)


class _Inputs(NamedTuple):
    centre: Floats
    doubt: Floats  # variance beyond the usual, after a gap or from daily-only data
    hats: Floats
    spread: Floats


def _inputs(intercept: Floats, weights: Floats, usual_variance: Floats, cases: Cases) -> _Inputs:
    hats = _hats(cases.leads)
    middle = cases.forecast + intercept + np.sum(hats @ weights * _design(cases.centre), axis=1)
    doubt = np.maximum(cases.variance - hats @ usual_variance, 0)
    height = middle - USUAL_MAXIMUM
    return _Inputs(middle, doubt, hats, np.column_stack([_design(cases.spread), height, height**2]))


def _design(predictors: dict[str, Floats]) -> Floats:
    columns = np.column_stack(list(predictors.values()))
    return np.column_stack([np.ones(len(columns)), columns])


def _hats(leads: Days) -> Floats:
    """The share of each knot but the last in each lead."""
    knots = np.eye(len(_KNOTS))[:-1]
    return np.column_stack([np.interp(np.log(leads), np.log(_KNOTS), knot) for knot in knots])


def _penalty(cases: int) -> Floats:
    """The prior precision of one predictor's coefficients over the knots."""
    knots = np.array(_KNOTS[:-1])
    steps = np.diff(np.eye(len(knots)), axis=0)
    steps[0] *= 0.2  # the first day is unlike the rest
    # Far ahead, neighbouring cases share most of their error, and so say less than their number.
    precision = np.diag(50 * np.maximum(knots / 27, 1) ** 1.5) + 300 * steps.T @ steps
    # A year or two show one phase of the solar cycle, and what they teach does not carry over.
    return precision * (1 + (10_000 / cases) ** 2)


def _fit_centre(cases: Cases, errors: Floats) -> tuple[Floats, Floats]:
    hats, design = _hats(cases.leads), _design(cases.centre)
    precision = np.pad(np.kron(_penalty(len(errors)), np.eye(design.shape[1])), (1, 0))
    moment = np.zeros(len(precision))
    for rows in np.array_split(np.arange(len(errors)), len(errors) // 10_000 + 1):
        block = (hats[rows, :, None] * design[rows, None, :]).reshape(len(rows), -1)
        block = np.column_stack([np.ones(len(rows)), block])
        precision += block.T @ block
        moment += block.T @ errors[rows]
    solution = np.linalg.solve(precision, moment)
    return solution[0], solution[1:].reshape(hats.shape[1], -1)


@jax.jit
def _cdf(shape: Shape, inputs: _Inputs, below: Days) -> jax.Array:
    """The chance that the maximum, in thirds, is less than each entry of `below`."""
    gaps = np.diff(_PLAIN_CUTS) * jnp.exp(shape.cuts[1:])
    cuts = _PLAIN_CUTS[0] + shape.cuts[0] + jnp.cumsum(jnp.append(0, gaps))
    cuts = jnp.concatenate([jnp.array([-100]), cuts, jnp.array([100])])[below]

    by_knot = jnp.einsum("np,kpe->nke", inputs.spread, shape.weights)
    effects = jnp.sum(by_knot * inputs.hats[:, :, None], axis=1)
    variance = (0.6 * jnp.exp(2 * (shape.base[0] + effects[:, 0])) + inputs.doubt)[:, None]
    chance = jax.nn.sigmoid(3 * (shape.base[1] + effects[:, 1:]) - 1.5)
    size, scatter = jnp.exp(shape.base[2]), 0.5 * jnp.exp(shape.base[3])
    gap = cuts - inputs.centre[:, None] + chance * size
    plain, jumped = gap / jnp.sqrt(variance), (gap - size) / jnp.sqrt(variance + scatter**2)
    return (1 - chance) * ndtr(plain) + chance * ndtr(jumped)


@jax.jit
@jax.value_and_grad
def _loss(shape: Shape, inputs: _Inputs, outcomes: Days) -> jax.Array:
    low, high = _cdf(shape, inputs, jnp.column_stack([outcomes, outcomes + 1])).T
    # Each day is the outcome of several cases, so the prior's weight is as many times larger.
    prior = 100 * (jnp.sum(shape.cuts**2) + jnp.sum(shape.base**2))
    prior += 2 * jnp.einsum("kpe,kl,lpe->", shape.weights, _penalty(len(outcomes)), shape.weights)
    return (prior - jnp.sum(jnp.log(high - low + 1e-12))) / len(outcomes)
