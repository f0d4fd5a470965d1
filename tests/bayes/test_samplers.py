import subprocess
import sys
from contextlib import nullcontext

import arviz_stats
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray as xr
from numpyro.contrib.control_flow import cond, scan
from scipy import stats

from maunder import bayes, results
from maunder.bayes import _groups
from maunder.bayes._result import checked
from maunder.bayes._target import bind
from maunder.errors import FitError, InputError
from maunder.plots import posterior as posterior_plots

pytestmark = pytest.mark.all_devices

KEY = jax.random.key(0)
X = np.column_stack([np.ones(12), np.linspace(1, 3, 12)])
Y = X @ [1.0, -0.5] + 0.5 * np.random.default_rng(0).normal(size=12)
COUNT = np.array(3)
traces = []


def conjugate(x, y, count, scale):
    """Its parameters are drawn inside `cond` and `scan`, which every sampler must see into."""

    def exponential(rate):
        return lambda _: numpyro.sample("rate", dist.Exponential(rate))

    def coefficient(*_):
        return None, numpyro.sample("beta", dist.Normal(0, scale))

    traces.append(x.dtype)
    rate = cond(count > 0, exponential(1.0), exponential(9.0), None)
    _, beta = scan(coefficient, None, None, length=2)
    numpyro.deterministic("fitted", x @ beta)
    numpyro.sample("y", dist.Normal(x @ beta, 0.5), obs=y)
    numpyro.sample("count", dist.Poisson(rate), obs=count)


def exact_moments(y, scale):
    covariance = np.linalg.inv(X.T @ X / 0.25 + np.eye(2) / scale**2)
    rate = stats.gamma(1 + COUNT, scale=1 / 2)
    return [rate.mean(), *(covariance @ X.T @ y / 0.25)], [rate.std(), *np.diag(covariance) ** 0.5]


def regression_evidence(scale):
    return stats.multivariate_normal(cov=scale**2 * X @ X.T + 0.25 * np.eye(12)).logpdf(Y)


def assert_posterior_is_exact(result, y=Y, scale=2.0):
    mean, sd = exact_moments(y, scale)
    error = 1 / np.sqrt(result.attrs["min_ess"])
    assert list(result["summary"]["parameter"]) == ["rate", "beta[0]", "beta[1]"]
    np.testing.assert_allclose((result["summary"]["mean"] - mean) / sd, 0, atol=4 * error)
    np.testing.assert_allclose(result["summary"]["sd"] / sd, 1, atol=4 * error)


def assert_groups_are_exact(result):
    draws, ess = result["posterior"], result.attrs["min_ess"]
    np.testing.assert_array_equal(result["observed_data"]["y"], Y)
    terms = result["log_likelihood"]
    np.testing.assert_allclose(terms["y"], stats.norm.logpdf(Y, draws["fitted"], 0.5))
    np.testing.assert_allclose(terms["count"], stats.poisson.logpmf(COUNT, draws["rate"]))
    np.testing.assert_allclose(result["log_prior"]["rate"], -draws["rate"])
    np.testing.assert_allclose(result["log_prior"]["beta"], stats.norm.logpdf(draws["beta"], 0, 2))
    assert stats.kstest(result["prior"]["rate"].values.ravel(), "expon").pvalue > 1e-4
    for group in ("prior", "posterior"):
        noise = result[f"{group}_predictive"]["y"].values - result[group]["fitted"].values
        assert stats.kstest(noise.ravel() / 0.5, "norm").pvalue > 1e-4
        assert len(np.unique(noise)) == noise.size

    precision = np.linalg.inv(4 * X @ X.T + 0.25 * np.eye(12))
    exact = stats.norm.logpdf(precision @ Y / np.diag(precision), 0, np.diag(precision) ** -0.5)
    ratios = np.exp(-terms["y"].values.reshape(-1, 12))
    error = ratios.std(axis=0) / ratios.mean(axis=0) / np.sqrt(ess)
    loo = arviz_stats.loo(result, var_name="y", pointwise=True)
    np.testing.assert_array_less(abs(loo.elpd_i - exact), 4 * error)


@pytest.mark.parametrize("name", bayes.SAMPLERS)
def test_each_sampler_finds_a_conjugate_posterior_and_compiles_once(name, tmp_path):
    result = bayes.sampler(name)(KEY, conjugate, X, Y, COUNT, 2.0)
    assert_posterior_is_exact(result)
    posterior = result["posterior"]
    np.testing.assert_allclose(posterior["fitted"], posterior["beta"].values @ X.T, atol=1e-12)
    assert not jax.config.jax_enable_x64

    results.save(result, tmp_path / "fit.nc")
    table = arviz_stats.summary(results.load(tmp_path / "fit.nc"), round_to="none", kind="stats")
    assert table.loc["beta[1]", "mean"] == pytest.approx(result["summary"]["mean"][2].item())

    assert_groups_are_exact(results.load(tmp_path / "fit.nc"))

    traces.clear()
    assert_posterior_is_exact(bayes.sampler(name)(KEY, conjugate, X, -Y, COUNT, 0.5), -Y, 0.5)
    assert not traces


def test_keywords_numpy_sizes_and_constrained_arrays_reach_the_corner_plot():
    def mixture(groups, *, counts):
        with numpyro.plate("group", groups):
            shares = numpyro.sample("shares", dist.Dirichlet(jnp.ones(2)))
            numpyro.factor("counts", jnp.sum(counts * jnp.log(shares), axis=-1))

    counts = np.array([[1, 7], [5, 3]])
    result = bayes.nuts(KEY, mixture, np.int64(2), counts=counts)
    error = 4 * result["summary"]["sd"] / np.sqrt(result.attrs["min_ess"])
    assert (abs(result["summary"]["mean"] - (1 + counts.ravel()) / 10) < error).all()
    drawn = posterior_plots.corner(result, {"shares[0, 0]": "first", "shares[1, 0]": "second"})
    assert drawn.axes[0].get_xlim()[1] < drawn.axes[-1].get_xlim()[1]
    assert posterior_plots.sampled(result) == list(result["summary"]["parameter"].values)
    with pytest.raises(InputError, match="no scalar 'shares'"):
        posterior_plots.corner(result, {"shares": "pooled"})


def test_groups_are_chosen_by_name_or_else_by_their_size(monkeypatch):
    def added(**choice):
        result = bayes.nuts(KEY, conjugate, X, Y, COUNT, 2.0, **choice)
        return set(result) & set(bayes.EXTRA_GROUPS), result.attrs.get("left_out")

    assert added(extra_groups=()) == (set(), None)
    monkeypatch.setattr(_groups, "MAX_NUMBERS", 4000 * 13 - 1)
    left_out = "log_likelihood observed_data posterior_predictive prior_predictive"
    assert added() == ({"prior", "log_prior"}, left_out)
    assert added(extra_groups=["log_likelihood"]) == ({"log_likelihood"}, None)
    with pytest.raises(InputError, match="extra_groups must list"):
        added(extra_groups="prior")


@pytest.mark.usefixtures("x64")
def test_masked_data_and_what_cannot_be_drawn_are_left_out():
    def awkward(table, votes):
        level = numpyro.sample("level", dist.ImproperUniform(dist.constraints.real, (), ()))
        pair = dist.MultivariateNormal(jnp.full(2, level), jnp.eye(2))
        each = dist.Normal(level).expand((2,)).to_event(1)
        numpyro.sample("table", pair.mask(~jnp.isnan(table[..., 0])), obs=table)
        numpyro.sample("votes", dist.Multinomial(votes.sum(), jnp.full(2, 0.5)), obs=votes)
        scan(lambda _, y: (None, numpyro.sample("y", each, obs=y)), None, table[1])
        with numpyro.plate("twice", 2):
            numpyro.factor("penalty", -(level**2))

    table = np.arange(12.0).reshape(2, 3, 2)
    table[0, 1] = np.nan
    target, result = bind(awkward, (table, np.array([1, 2])), {}), xr.DataTree()
    _groups.add_groups(result, KEY, target, np.array([[[0.0], [100.0]]]), None)
    assert set(result) == set(bayes.EXTRA_GROUPS) - {"prior", "prior_predictive"}
    assert list(result["log_likelihood"]) == ["table", "votes", "y", "penalty"]
    assert set(result["observed_data"]) == {"table", "votes", "y"}
    new, kept = result["posterior_predictive"], [0, 2, 3, 4, 5]
    assert {name: new[name].shape[2:] for name in new} == {"table": (5, 2), "y": (3, 2)}
    assert list(new["table_dim_0"]) == list(result["log_likelihood"]["table_dim_0"]) == kept
    np.testing.assert_array_equal(result["observed_data"]["table"], table.reshape(6, 2)[kept])
    np.testing.assert_allclose(new["y"][0, 1], 100, atol=5)
    assert len(np.unique(new["y"])) == 12


def test_the_key_alone_decides_the_draws():
    first, again, other = (
        bayes.nuts(jax.random.key(seed), conjugate, X, Y, COUNT, 2.0)["posterior"]["rate"]
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert len(np.unique(first[:, 0])) == first.sizes["chain"]


def test_evidence_is_exact_within_an_error_that_matches_its_scatter():
    exact = regression_evidence(2.0) + stats.nbinom(1, 0.5).logpmf(COUNT)
    runs = [
        bayes.nested(jax.random.key(seed), conjugate, X, Y, COUNT, 2.0, extra_groups=()).attrs
        for seed in range(10)
    ]
    low, high = stats.chi2(len(runs)).interval(0.999)
    for value, se in (
        ("log_evidence", "log_evidence_se"),
        ("unrefined_log_evidence", "unrefined_se"),
    ):
        assert low < sum(((run[value] - exact) / run[se]) ** 2 for run in runs) < high
    assert all(run["log_evidence_se"] < run["unrefined_se"] / 4 for run in runs)


def test_widening_stretches_the_prior_about_its_median():
    rate = stats.expon.ppf((np.arange(100_000) + 0.5) / 100_000) ** 2 / np.log(2)
    exact = regression_evidence(4.0) + np.log(stats.poisson(rate).pmf(COUNT).mean())
    result = bayes.nested(KEY, conjugate, X, Y, COUNT, 2.0, widen=2.0)
    assert result.attrs["log_evidence"] == pytest.approx(exact, abs=0.03)
    assert result["prior"]["beta"].std() == pytest.approx(4, rel=4 / np.sqrt(2 * 2000))
    assert "log_prior" not in result
    np.testing.assert_allclose(
        result["summary"]["mean"][1:], exact_moments(Y, 4.0)[0][1:], atol=0.05
    )


def test_evidence_survives_plateaus_and_an_undefined_likelihood():
    def steps():
        x = numpyro.sample("x", dist.Uniform())
        numpyro.factor("y", jnp.select([x < 0.6, x < 0.95], [jnp.nan, 0.0], jnp.log(20.0)))

    attrs = bayes.nested(KEY, steps).attrs
    assert abs(attrs["unrefined_log_evidence"] - np.log(1.35)) < 4 * attrs["unrefined_se"] < 0.3
    assert abs(attrs["log_evidence"] - np.log(1.35)) < 4 * attrs["log_evidence_se"]


def test_a_short_run_is_repeated_until_it_passes():
    result = bayes.nuts(KEY, conjugate, X, Y, COUNT, 2.0, draws=100)
    assert result.attrs["attempts"] > 1
    assert result["posterior"].sizes["draw"] == 100 * 2 ** (result.attrs["attempts"] - 1)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("none", None),
        ("apart", r"failed its checks 3 times.*R-hat 1\.0[2-9]\d for beta\[1\]"),
        ("sticky", r"R-hat (0\.99|1\.00)\d .* \d\d effective draws"),
        ("divergent", " 1 divergences"),
    ],
)
def test_each_check_alone_stops_a_run(fault, message):
    # Positions are in the order of the sites' names: beta, then rate.
    positions = np.random.default_rng(0).normal(size=(4, 1000, 3))
    diverging = np.zeros((4, 1000), bool)
    positions[0, :, 1] += 0.6 * (fault == "apart")
    diverging[2, 7] = fault == "divergent"
    if fault == "sticky":
        # The same draws in every half chain, so that R-hat sees nothing.
        positions = np.tile(positions[0, :25].repeat(20, axis=0), (4, 2, 1))
    target = bind(conjugate, (X, Y, COUNT, 2.0), {})
    with pytest.raises(FitError, match=message) if message else nullcontext():
        checked("made-up", target, lambda _: (positions, {"diverging": diverging}))


def test_data_that_the_model_rules_out_are_an_error():
    with pytest.raises(FitError, match="NaN in the data"):
        bayes.nuts(KEY, conjugate, X, Y * np.nan, COUNT, 2.0)


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        (lambda: numpyro.sample("k", dist.Bernoulli(0.5)), "'k' is discrete"),
        (
            lambda: numpyro.sample("x", dist.ImproperUniform(dist.constraints.real, (), ())),
            "proper",
        ),
        (lambda: numpyro.factor("y", 0.0), "no parameter"),
    ],
)
def test_a_model_without_an_evidence_is_refused(site, cause):
    with pytest.raises(InputError, match=cause):
        bayes.nested(KEY, site)


def test_importing_after_arviz_leaves_numpyro_whole_and_the_number_of_devices_open():
    code = (
        "import arviz_base, maunder.bayes, maunder.pomp, numpyro;"
        "maunder.pomp.use_all_cores(); numpyro.factor('y', 0.0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("log_factor", "se", "words"),
    [
        (0.5, 0.01, "do not choose"),
        (2, 0.6, "do not choose"),
        (2, 0.1, "positive evidence for a"),
        (-6, 0.1, "very strong evidence for b"),
    ],
)
def test_a_bayes_factor_is_read_with_its_error(log_factor, se, words):
    assert words in bayes.describe_bayes_factor(log_factor, se, "a", "b")
