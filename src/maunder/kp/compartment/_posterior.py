"""The posterior of the compartment model's rates, by NUTS on the exact likelihood."""

from functools import partial

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import xarray as xr

from maunder import bayes
from maunder.kp.compartment._drivers import Point
from maunder.kp.compartment._exact import SEARCH_TOLERANCE, ExactLikelihood
from maunder.kp.compartment._model import INITIAL, rates_of

# For the outermost of thousands of draws, whose density may be off by a few per cent.
_EXTREME_TOLERANCE = 0.3
_WIDEST = 64  # beyond this cut a run takes hours


def sample_posterior(
    key: jax.Array, frame: pd.DataFrame, near: Point, *, progress: bool = False
) -> xr.DataTree:
    """Sample the rates, with the initial values held as in `near`, a point of high likelihood.

    Each rate's prior is log-normal, with 95% of it between 0.002 and 5; that of the share
    `capable` is uniform.
    """
    initial = {name: np.float64(near[name]) for name in INITIAL}
    priors = {
        name: dist.Uniform(0.0, 1.0) if name == "capable" else dist.LogNormal(np.log(0.1), 2.0)
        for name in rates_of(near)
    }
    label = "NUTS on the exact likelihood" if progress else None
    nuts = partial(bayes.nuts, warmup=200, draws=600, extra_groups=())
    with jax.enable_x64(True):
        likelihood, used = ExactLikelihood.of(frame).covering(near, SEARCH_TOLERANCE, _WIDEST), 0
        # A cut that is too narrow would fence the chains in, so it must hold at their extremes.
        while used < likelihood.size:
            used = likelihood.size
            result = nuts(key, _model, likelihood, priors, initial, progress=label)
            draws = result["posterior"].to_dataset().to_dataframe()
            for row in {*draws.idxmin(), *draws.idxmax()}:
                point = initial | dict(draws.loc[row])
                likelihood = likelihood.covering(point, _EXTREME_TOLERANCE, _WIDEST)
    return result


def _model(
    likelihood: ExactLikelihood, priors: dict[str, dist.Distribution], initial: Point
) -> None:
    rates = {name: numpyro.sample(name, prior) for name, prior in priors.items()}
    numpyro.factor("kp", likelihood(rates | initial))
