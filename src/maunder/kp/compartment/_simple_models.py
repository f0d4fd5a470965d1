"""Models of Kp that ignore the Sun, which a fit of the compartment model has to beat."""

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from maunder.kp._scale import TOP, thirds


def fit_simple_models(frame: pd.DataFrame) -> pd.DataFrame:
    """Maximum log-likelihoods on exactly the days that the compartment model is scored on.

    Where yesterday's Kp is unknown, as on the first day, the autoregression uses the mean.
    """
    days = pd.Series(thirds(frame))
    k = days.dropna().to_numpy()
    yesterday = days.shift().fillna(k.mean())[days.notna()]
    constant = np.ones((len(k), 1))
    lagged = np.column_stack([constant, (yesterday - k.mean()) / TOP])
    binomial = float(stats.binom.logpmf(k, TOP, k.mean() / TOP).sum())
    rows = {
        "binomial": ("Independent binomial", 1, binomial),
        "beta_binomial": ("Independent beta-binomial", 2, _beta_binomial(k, constant)),
        "autoregression": ("Beta-binomial autoregression", 3, _beta_binomial(k, lagged)),
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["description", "parameters", "loglik"])


def _beta_binomial(k: np.ndarray, design: np.ndarray) -> float:
    """The maximum log-likelihood with the logit of the mean linear in `design`."""

    def loss(theta: np.ndarray) -> float:
        logit, concentration = design @ theta[1:], np.exp(theta[0])
        high, low = concentration * special.expit([logit, -logit])
        return -stats.betabinom.logpmf(k, TOP, high, low).sum()

    start = np.append(2.0, np.zeros(design.shape[1]))
    return -float(optimize.minimize(loss, start, bounds=[(-15, 15)] * len(start)).fun)
