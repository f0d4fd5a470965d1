from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpyro import distributions as dist
from scipy import special, stats

from examples import consett, dhaka
from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.filter import dhaka_in_numpy
from tests.pomp.models import KEY, Counts, Linear, slopes_of, within_error

KEYS = jax.random.split(KEY, 100)


@cache
def filters(case, threshold):
    def run(p, key):
        return pomp.pfilter(key, case.model, p, case.data, 1000, resample_below=threshold)

    return jax.jit(jax.vmap(run, (None, 0)))(case.p, KEYS)


@pytest.mark.parametrize(("case", "threshold"), [(Linear, None), (Linear, 0.5), (Counts, None)])
def test_the_likelihood_is_unbiased(case, threshold):
    runs = filters(case, threshold)
    within_error(np.exp(runs.loglik - case.loglik(case.p)), 1)
    np.testing.assert_allclose(runs.cond_loglik.sum(axis=1), runs.loglik, rtol=1e-5)
    assert runs.loglik.std() < 0.4


def gradients(case, particles, **settings):
    def loglik(p, key):
        return pomp.pfilter(key, case.model, p, case.data, particles, **settings).loglik

    return jax.jit(jax.vmap(jax.value_and_grad(loglik), (None, 0)))(case.p, KEYS)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_the_gradient_agrees_with_kalman_across_gaps(threshold):
    _, slopes = gradients(Linear, 4000, resample_below=threshold)
    for name, expected in Linear.score().items():
        within_error(slopes[name], expected)
        assert slopes[name].std() < 2


def test_discrete_states_have_a_gradient_and_the_plain_filters_value():
    values, slopes = gradients(Counts, 1000)
    np.testing.assert_allclose(values, filters(Counts, None).loglik, rtol=1e-6)
    for name, expected in slopes_of(Counts.loglik, Counts.p).items():
        within_error(slopes[name], expected)
        assert slopes[name].std() < 1


def test_the_gradients_memory_does_not_grow_with_substeps_times_length():
    def memory(length, substeps):
        data = pomp.Data(np.zeros((length, 2)), np.arange(length) + 1, t0=0, dt=1 / substeps)
        slope = jax.grad(lambda p: pomp.pfilter(KEY, Linear.model, p, data, 1000).loglik)
        return jax.jit(slope).lower(Linear.p).compile().memory_analysis().temp_size_in_bytes

    assert memory(200, 50) < 2 * memory(200, 2)


def test_a_missing_datum_leaves_the_weights_equal():
    run = pomp.pfilter(KEY, Linear.model, Linear.p, Linear.data, 500)
    assert run.cond_loglik[4] == 0
    assert run.ess[4] == pytest.approx(500, rel=1e-4)
    assert run.ess[-1] == pytest.approx(1 / float(np.sum(run.weights**2)), rel=1e-4)
    assert np.isnan(run.collapse_time)


def test_a_missing_datum_hides_an_infinite_slope():
    model = pomp.Model(
        lambda draw, p, u: 0.0,
        lambda draw, x, p, u, dt: x + p["a"] * u["t"],
        lambda x, p, u: dist.Normal(x, jnp.sqrt(x), validate_args=False),
    )
    data = pomp.Data([np.nan, 1.5], [1, 2], t0=0)
    slope = jax.grad(lambda a: pomp.pfilter(KEY, model, dict(a=a), data, 4).loglik)(1.0)
    assert slope == pytest.approx(0.5 + 0.125 - 0.5)


def test_new_values_do_not_recompile(caplog):
    pomp.pfilter(KEY, Linear.model, Linear.p, Linear.data, 500)
    other = pomp.Data(Linear.series(2), np.arange(1, 31) / 4, t0=0, dt=0.25)
    with jax.log_compiles():
        pomp.pfilter(KEY, Linear.model, dict(a=0.1, q=1, r=2.0), other, 500, alpha=0.5)
    assert not caplog.records


def test_the_same_data_serve_both_precisions_in_turn():
    data = pomp.Data(Linear.y.copy(), np.arange(1, 31), t0=0)
    loglik = jax.jit(lambda key: pomp.pfilter(key, Linear.model, Linear.p, data, 10).loglik)
    single = loglik(KEY)
    with jax.enable_x64(True):
        double = loglik(KEY)
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    assert float(single) == pytest.approx(float(double), rel=1e-5)


def test_a_collapse_is_minus_infinity_and_names_its_time():
    data = pomp.Data([14, 11, 9, 500, 4, 3], Counts.times, t0=0, dt=0.5)
    run = pomp.pfilter(KEY, Counts.model, Counts.p, data, 100)
    assert (run.loglik, run.collapse_time, run.ess[3]) == (-np.inf, 3.5, 0)


def test_a_nan_density_is_never_floored():
    model = pomp.Model(
        lambda draw, p, u: dict(level=2.5),
        lambda draw, x, p, u, dt: dict(level=x["level"] - p["fall"]),
        lambda x, p, u: pomp.Poisson(x["level"]),
    )
    data = pomp.Data([1, 1, 0, 0], pd.date_range("2020-01-02", periods=4), t0="2020-01-01")
    with pytest.raises(FitError, match=r"2020-01-04, with state \(level=-0.5\).*\(fall=1\)"):
        pomp.pfilter(KEY, model, dict(fall=1), data, 10)
    run = jax.jit(lambda p: pomp.pfilter(KEY, model, p, data, 10))(dict(fall=1.0))
    assert np.isnan(run.loglik)
    assert run.failure.happened
    with pytest.raises(FitError, match="2020-01-04"):
        run.failure.check()


def test_partly_missing_data_of_every_kind():
    covariance = np.array([[2.0, 0.9], [0.9, 1.0]])
    model = pomp.Model(
        lambda draw, p, u: p["mean"],
        lambda draw, x, p, u, dt: x,
        lambda x, p, u: dict(
            pair=dist.MultivariateNormal(x, covariance),
            count=pomp.Poisson(x[1]),
            kind=dist.Categorical(jnp.array([0.2, 0.8])),
            own=pomp.Observation(lambda y: -jnp.abs(y - x)),
        ),
    )
    nan = np.nan
    y = dict(pair=[[0, 1], [nan, 1]], count=[nan, 3], kind=[0, nan], own=[[nan, 0], [4, nan]])
    run = pomp.pfilter(KEY, model, dict(mean=[1, 2]), pomp.Data(y, [1, 2], t0=0), 3)
    first = stats.multivariate_normal([1, 2], covariance).logpdf([0, 1]) + np.log(0.2) - 2
    second = stats.norm(2, 1).logpdf(1) + stats.poisson(2).logpmf(3) - 3
    np.testing.assert_allclose(run.cond_loglik, [first, second], rtol=1e-5)


def test_series_that_share_parameters():
    series = [Linear.series(seed) for seed in range(3)]
    panel = pomp.stack([pomp.Data(y, np.arange(1, 31), t0=0) for y in series])
    estimate = pomp.loglik(KEY, Linear.model, Linear.p, panel, 2000, 30)
    expected = sum(Linear.loglik(Linear.p, y) for y in series)
    assert abs(estimate.loglik - expected) < 4.5 * estimate.se < 0.5
    with pytest.raises(InputError, match="vmap"):
        pomp.pfilter(KEY, Linear.model, Linear.p, panel, 10)


def test_replicates_are_averaged_within_each_series():
    series = [Linear.series(seed) for seed in range(40)]
    panel = pomp.stack([pomp.Data(y, np.arange(1, 31), t0=0) for y in series])
    estimate = pomp.loglik(KEY, Linear.model, Linear.p, panel, 50, 20)
    expected = sum(Linear.loglik(Linear.p, y) for y in series)
    # The log of a mean runs low by half its variance. Averaged whole, these sums are 20 too low.
    assert abs(estimate.loglik + estimate.se**2 / 2 - expected) < 4 * estimate.se < 10


@pytest.mark.parametrize("wrap", [lambda function: function, pomp.jit], ids=["NumPy", "traced"])
def test_logmeanexp_and_its_jackknife(wrap, x64):
    values = np.array([-1000.0, -1001.5, -1030, -999.2, -np.inf])
    left_out = [special.logsumexp(np.delete(values, i)) - np.log(4) for i in range(5)]
    logmeanexp = wrap(pomp.logmeanexp)
    value, se = logmeanexp(values, se=True)
    assert value == logmeanexp(values) == pytest.approx(special.logsumexp(values) - np.log(5))
    assert se == pytest.approx(4 * np.std(left_out, ddof=1) / np.sqrt(5), rel=1e-3)


def test_consett_measles(samples):
    cases = pd.read_csv(samples / "pomp" / "consett_measles_1948.csv")["cases"][:42]
    estimate = pomp.loglik(KEY, consett.model, consett.PARAMS, consett.data(cases), 5000, 20)
    assert abs(estimate.loglik + 104.27) < 4 * np.hypot(estimate.se, 0.04) < 0.3


def test_dhaka_cholera(samples):
    deaths, table, params = (
        pd.read_csv(samples / "pomp" / f"dhaka_{name}.csv")
        for name in ("deaths", "covariates", "params")
    )
    flat = params.set_index("name")["value"].to_dict()
    data = dhaka.data(deaths["time"], deaths["deaths"], table)
    p = dhaka.parameters(flat)
    terms = pomp.replicate(
        lambda k: pomp.pfilter(k, dhaka.model, p, data, 2000).cond_loglik, KEY, 20
    )
    # A filter's log runs low by half its variance, which is under 2 here.
    totals = terms.sum(axis=1)
    within_error(totals + totals.var(ddof=1) / 2, -3748.1, slack=0.1)

    rng, ours = np.random.default_rng(0), terms[:, :96].sum(axis=1)
    theirs = [dhaka_in_numpy.loglik(rng, flat, deaths["deaths"][:96], table, 2000) for _ in ours]
    within_error(ours - np.array(theirs), 0)
    assert ours.std() < 2 * np.std(theirs)  # or the comparison would have no power
