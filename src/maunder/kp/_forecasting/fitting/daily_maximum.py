"""The daily maximum: its centre by ridge regression, and its shape by maximum likelihood."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from scipy.optimize import minimize

from maunder.errors import FitError
from maunder.kp._forecasting.daily_maximum import (
    KNOTS,
    DailyMaximum,
    Inputs,
    Shape,
    cdf,
    design_of,
    hats_of,
    inputs_of,
)
from maunder.kp._forecasting.history import Days, Floats
from maunder.kp._forecasting.predictors import MEMORY, Cases, Predictors
from maunder.kp._scale import to_activity


def fit(predictors: Predictors) -> DailyMaximum:
    """Fit on seven leads from each day, which between them cover all leads."""
    outcomes = np.rint(3 * predictors.maxima)
    day = np.flatnonzero(~np.isnan(outcomes))[27:]
    scatter = day * (np.sqrt(5) - 1) / 2 % 1
    far = [28 * (MEMORY / 28) ** ((half + scatter) / 2) for half in (0, 1)]
    leads = np.array(np.broadcast_arrays(1, 2, 3, 4 + day % 8, 12 + day % 16, *far), int).ravel()
    origins = np.tile(day, 7)
    outcomes = np.append(outcomes, np.full(MEMORY, np.nan))[origins + leads]
    seen = ~np.isnan(outcomes)
    return fit_cases(predictors.at(origins[seen], leads[seen]), outcomes[seen].astype(int))


def fit_cases(cases: Cases, outcomes: Days) -> DailyMaximum:
    """Fit to cases whose maxima were `outcomes`, in thirds."""
    hats = hats_of(cases.leads)
    intercept, weights = _fit_centre(cases, to_activity(outcomes / 3) - cases.forecast)
    usual_variance = cases.variance @ hats / (hats.sum(axis=0) + 1e-9)
    inputs = inputs_of(intercept, weights, usual_variance, cases)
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


def _penalty(cases: int) -> Floats:
    """The prior precision of one predictor's coefficients over the knots."""
    knots = np.array(KNOTS[:-1])
    steps = np.diff(np.eye(len(knots)), axis=0)
    steps[0] *= 0.2  # the first day is unlike the rest
    # Far ahead, neighbouring cases share most of their error, and so say less than their number.
    precision = np.diag(50 * np.maximum(knots / 27, 1) ** 1.5) + 300 * steps.T @ steps
    # A year or two show one phase of the solar cycle, and what they teach does not carry over.
    return precision * (1 + (10_000 / cases) ** 2)


def _fit_centre(cases: Cases, errors: Floats) -> tuple[Floats, Floats]:
    hats, design = hats_of(cases.leads), design_of(cases.centre)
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
@jax.value_and_grad
def _loss(shape: Shape, inputs: Inputs, outcomes: Days) -> jax.Array:
    low, high = cdf(shape, inputs, jnp.column_stack([outcomes, outcomes + 1])).T
    # Each day is the outcome of several cases, so the prior's weight is as many times larger.
    prior = 100 * (jnp.sum(shape.cuts**2) + jnp.sum(shape.base**2))
    prior += 2 * jnp.einsum("kpe,kl,lpe->", shape.weights, _penalty(len(outcomes)), shape.weights)
    return (prior - jnp.sum(jnp.log(high - low + 1e-12))) / len(outcomes)
