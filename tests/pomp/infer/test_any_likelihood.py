"""Fitting with a likelihood that is not a particle filter's: a normal sample's, in closed form."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from numpyro.distributions import constraints as c
from scipy import stats

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, within_error

pytestmark = pytest.mark.all_devices

Y = np.random.default_rng(0).normal(3, 2, 50)
START = dict(mean=2.0, sd=1.5)


def normal(y):
    return pomp.Likelihood(
        lambda key, p: dist.Normal(p["mean"], p["sd"]).log_prob(y).sum(),
        support=dict(sd=c.positive),
    )


SAMPLE = normal(Y)


def test_evaluate_and_gradient_steps():
    fit = pomp.gradient_ascent(KEY, SAMPLE, START, iterations=300)
    assert fit.params == pytest.approx(dict(mean=Y.mean(), sd=Y.std()), abs=1e-3)
    found = pomp.evaluate(KEY, SAMPLE, [START, fit.params])
    exact = [stats.norm(p["mean"], p["sd"]).logpdf(Y).sum() for p in (START, fit.params)]
    np.testing.assert_allclose([found.loglik, found.se], [exact, [0, 0]], atol=1e-9)


def test_a_profile_has_the_likelihood_ratio_interval():
    method = pomp.GradientAscent(SAMPLE, optimizer=pomp.CosineAdam(0.05, 100))
    values = np.linspace(2.2, 4.4, 20)
    interval = pomp.profile(KEY, method, START, "mean", values, 100, replicates=1).interval()
    half = Y.std() * np.expm1(stats.chi2.ppf(0.95, 1) / len(Y)) ** 0.5
    assert (interval.lower, interval.upper) == pytest.approx(
        Y.mean() + np.array([-half, half]), abs=0.01
    )


def test_a_chain_has_the_conjugate_posterior_and_knows_its_checkpoint(tmp_path):
    def chain(likelihood, iterations):
        method = pomp.Pmmh(likelihood, prior=dict(mean=dist.Normal(0, 1)), warmup=200)
        return pomp.run(KEY, method, [START], iterations, checkpoint=tmp_path / "chain")

    chain(SAMPLE, 300)
    draws = chain(SAMPLE, 4200).draws.params["mean"].reshape(20, -1)
    within_error(draws.mean(axis=1), Y.sum() / (len(Y) + 1.5**2))
    with pytest.raises(InputError, match="different model"):
        chain(normal(Y + 0.001), 4300)


def test_mistakes_are_named():
    with pytest.raises(FitError, match=r"NaN at parameters \(a=-1\)"):
        pomp.loglik(KEY, lambda key, p: jnp.log(p["a"]), dict(a=-1))
    with pytest.raises(InputError, match="no data or particles"):
        pomp.gradient_ascent(KEY, SAMPLE, START, Y, 100, 3)
    with pytest.raises(InputError, match="cannot fit a"):
        pomp.gradient_ascent(KEY, lambda key, p: jnp.round(p["a"]), dict(a=1), iterations=3)
    with pytest.raises(InputError, match="needs a Model"):
        pomp.If2(SAMPLE, None, 10, rw_sd=0.1)
