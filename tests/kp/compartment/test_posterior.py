import jax
import numpy as np
import pytest
import xarray as xr
from numpyro.infer.util import log_density
from scipy import stats

from maunder import data
from maunder.kp.compartment._exact import exact_loglik
from maunder.kp.compartment._posterior import sample_posterior
from tests.kp.compartment.cases import BEST, GUESS, RATES, late_2004


def test_the_posterior_is_prior_times_likelihood_at_a_cut_that_holds_its_draws(monkeypatch):
    window = late_2004(data.daily(need=("kp_max", "sunspots")))
    seen = []

    def nuts(key, model, *arguments, **settings):
        rates = {name: GUESS[name] for name in RATES}
        seen.append(float(log_density(model, arguments, {}, rates)[0]))
        draws = {name: (("chain", "draw"), [[BEST[name], GUESS[name]]]) for name in RATES}
        return xr.DataTree.from_dict({"posterior": xr.Dataset(draws)})

    monkeypatch.setattr("maunder.bayes.nuts", nuts)
    near = BEST | {name: GUESS[name] for name in GUESS if name not in RATES}
    sample_posterior(jax.random.key(0), window, near)
    prior = stats.lognorm(2, scale=0.1).logpdf([GUESS[name] for name in RATES]).sum()
    too_narrow, wide_enough = np.subtract(seen, prior)
    assert too_narrow < wide_enough - 1
    assert wide_enough == pytest.approx(exact_loglik(GUESS, window), abs=0.3)
