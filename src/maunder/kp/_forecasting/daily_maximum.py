"""The distribution of a day's maximum Kp, given the state-space forecast and the predictors.

A latent value is normal about a centre, and on some days jumps; 27 cuts turn it into Kp. The
centre is the state-space forecast plus a ridge regression. The spread and the chance of a jump are
regressions too, fitted with the cuts by maximum likelihood. All coefficients change smoothly with
the lead, and fade to zero, so that the forecast ends as the season's climatology.
"""

from typing import NamedTuple

import numpy as np

from maunder.kp._forecasting import latent
from maunder.kp._forecasting.history import Days, Floats, recent
from maunder.kp._forecasting.predictors import MEMORY, USUAL_MAXIMUM, Cases, Predictors
from maunder.kp._scale import to_activity

# Coefficients are linear in the log of the lead between these, and zero from the last on.
KNOTS = (1, 2, 3, 8, 27, 90, 400, MEMORY)


class Shape(NamedTuple):
    """How the maximum lies about its centre. All zeros is the prior's guess."""

    cuts: Floats  # as `latent.cuts` takes them
    base: Floats  # log spread, log odds of a jump, log size of a jump, log scatter of its size
    weights: Floats  # (knots, predictors, 2), for the first two of those


class DailyMaximum(NamedTuple):
    intercept: Floats
    weights: Floats  # (knots, predictors), of the centre
    usual_variance: Floats  # by knot: of the state-space forecast, from not knowing the state
    shape: Shape


class Distributions:
    """Forecasts of the daily maximum from any day of a filtered record."""

    def __init__(self, model: DailyMaximum, predictors: Predictors) -> None:
        self._model, self.predictors = model, predictors
        self._drift = [self._mean_error(lead) for lead in (1, 7)]

    def pmf(self, origins: Days, leads: Days) -> Floats:
        """The probabilities of Kp 0, 1/3, ... 9 so many days after those rows of the record."""
        return pmf(self._model, self._cases(origins, leads))

    def centre(self, origins: Days, leads: Days) -> Floats:
        """The expected maximum, on the scale of activity."""
        return centre(self._model, self._cases(origins, leads))

    def _cases(self, origins: Days, leads: Days) -> Cases:
        cases = self.predictors.at(origins, leads)
        first, later = (drift[cases.origins] for drift in self._drift)
        drift = np.where(cases.leads == 1, first, later) * np.exp(-cases.leads / MEMORY)
        return cases._replace(forecast=cases.forecast + drift)

    def _mean_error(self, lead: int) -> Floats:
        """Over the last four years. Activity drifts over decades, away from any fitted mean."""
        outcomes = to_activity(self.predictors.maxima[lead:])
        cases = self.predictors.at(np.arange(len(outcomes)), np.full(len(outcomes), lead))
        return np.append(np.zeros(lead), recent(outcomes - centre(self._model, cases), 1500))


def centre(model: DailyMaximum, cases: Cases) -> Floats:
    """The expected maximum, on the scale of activity."""
    return inputs_of(model.intercept, model.weights, model.usual_variance, cases).centre


def pmf(model: DailyMaximum, cases: Cases) -> Floats:
    """The probabilities of Kp 0, 1/3, ... 9 for each case."""
    inputs = inputs_of(model.intercept, model.weights, model.usual_variance, cases)
    return np.diff(cdf(model.shape, inputs, np.arange(29)[None])).clip(0)


class Inputs(NamedTuple):
    centre: Floats
    doubt: Floats  # variance beyond the usual, after a gap or from daily-only data
    hats: Floats
    spread: Floats


def inputs_of(intercept: Floats, weights: Floats, usual_variance: Floats, cases: Cases) -> Inputs:
    hats = hats_of(cases.leads)
    middle = cases.forecast + intercept + np.sum(hats @ weights * design_of(cases.centre), axis=1)
    doubt = np.maximum(cases.variance - hats @ usual_variance, 0)
    height = middle - USUAL_MAXIMUM
    return Inputs(
        middle, doubt, hats, np.column_stack([design_of(cases.spread), height, height**2])
    )


def design_of(predictors: dict[str, Floats]) -> Floats:
    columns = np.column_stack(list(predictors.values()))
    return np.column_stack([np.ones(len(columns)), columns])


def hats_of(leads: Days) -> Floats:
    """The share of each knot but the last in each lead."""
    knots = np.eye(len(KNOTS))[:-1]
    return np.column_stack([np.interp(np.log(leads), np.log(KNOTS), knot) for knot in knots])


def cdf(shape: Shape, inputs: Inputs, below: Days) -> Floats:
    """The chance that the maximum, in thirds, is less than each entry of `below`."""
    xp = shape.base.__array_namespace__()
    by_knot = xp.einsum("np,kpe->nke", inputs.spread, shape.weights)
    effects = xp.sum(by_knot * inputs.hats[:, :, None], axis=1)
    law = latent.Law(
        mean=inputs.centre,
        variance=0.6 * xp.exp(2 * (shape.base[0] + effects[:, 0])) + inputs.doubt,
        jump_odds=3 * (shape.base[1] + effects[:, 1]) - 1.5,
        jump_size=xp.exp(shape.base[2]),
        jump_scatter=0.5 * xp.exp(shape.base[3]),
    )
    return latent.cdf(law, latent.cuts(shape.cuts)[below])
