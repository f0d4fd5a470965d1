"""Models of Kp that ignore the Sun, which a fit of the compartment model has to beat."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from maunder.kp.compartment._drivers import TOP, drivers


class SimpleFit(NamedTuple):
    description: str
    parameters: int
    loglik: float


def fit_simple_models(frame: pd.DataFrame) -> dict[str, SimpleFit]:
    """Maximum log-likelihoods on exactly the days that the compartment model is scored on.

    Where yesterday's Kp is unknown, as on the first day, the autoregression uses the mean.
    """
    thirds = drivers(frame).thirds
    known = ~np.isnan(thirds)
    k = thirds[known]
    yesterday = np.nan_to_num(np.append(np.nan, thirds[:-1]), nan=k.mean())[known]
    constant = np.ones((len(k), 1))
    lagged = np.column_stack([constant, (yesterday - k.mean()) / TOP])
    binomial = float(stats.binom.logpmf(k, TOP, k.mean() / TOP).sum())
    return {
        "binomial": SimpleFit("Independent binomial", 1, binomial),
        "beta_binomial": SimpleFit("Independent beta-binomial", 2, _beta_binomial(k, constant)),
        "autoregression": SimpleFit("Beta-binomial autoregression", 3, _beta_binomial(k, lagged)),
    }


def _beta_binomial(k: np.ndarray, design: np.ndarray) -> float:
    """The maximum log-likelihood with the logit of the mean linear in `design`."""

    def loss(theta: np.ndarray) -> float:
        logit, concentration = design @ theta[1:], np.exp(theta[0])
        high, low = concentration * special.expit([logit, -logit])
        return -stats.betabinom.logpmf(k, TOP, high, low).sum()

    start = np.append(2.0, np.zeros(design.shape[1]))
    return -float(optimize.minimize(loss, start, bounds=[(-15, 15)] * len(start)).fun)
