"""The density that every sampler sees, against NumPyro's own."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from jax.flatten_util import ravel_pytree
from numpyro import handlers, sample
from numpyro.contrib.control_flow import cond, scan
from numpyro.infer.reparam import LocScaleReparam
from numpyro.infer.util import log_density
from scipy import stats

from maunder import bayes
from maunder.bayes._target import Target, bind, prior_points
from maunder.errors import InputError

KEY = jax.random.key(0)
Y = np.array([0.4, 1.1, 0.7, 1.9])


def scanned(y):
    def step(level, datum):
        level = sample("level", dist.Uniform(level, level + 1))
        with numpyro.plate("pair", 2):
            rate = sample("rate", dist.Gamma(2.0, 1.0))
        sample("y", dist.Normal(level, rate.sum()), obs=datum)
        return level, None

    scan(step, sample("start", dist.Normal()), y)


def branch(large):
    return cond(
        large,
        lambda _: sample("size", dist.LogNormal(1.0, 0.5)),
        lambda _: sample("size", dist.LogNormal(-1.0, 0.3)),
        None,
    )


def branched(y):
    sample("y", dist.Normal(branch(sample("switch", dist.Normal()) > 0)), obs=y)


def branched_in_a_scan(y):
    def step(_, datum):
        return None, sample("y", dist.Normal(branch(datum > 1)), obs=datum)

    scan(step, None, y)


def masked_and_scaled(y):
    with handlers.scale(scale=0.5), numpyro.plate("datum", len(y)):
        rate = sample("rate", dist.Gamma(3.0, 2.0))
        with handlers.mask(mask=y < 1):
            sample("y", dist.Exponential(rate), obs=jnp.where(y < 1, y, jnp.nan))
            sample("share", dist.Beta(2.0, 5.0))
    sample("again", dist.Normal(rate[0]).mask(y > 1), obs=y)


def dependent_supports(y):
    low = sample("low", dist.Normal())
    high = sample("high", dist.TruncatedNormal(low=low))
    middle = sample("middle", dist.Uniform(low, high), sample_shape=(2,))
    sample("y", dist.Normal(middle.sum()), obs=y)


def handled(y):
    def inner():
        spread = sample("spread", dist.HalfNormal())
        shift = sample("shift", dist.Normal(sample("held", dist.Normal()), spread))
        sample("y", dist.Normal(shift + numpyro.param("offset", 0.3)), obs=y)

    inner = handlers.reparam(handlers.condition(inner, {"held": 0.5}), {"shift": LocScaleReparam()})
    handlers.scope(inner, "part")()


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    "model",
    [scanned, branched, branched_in_a_scan, masked_and_scaled, dependent_supports, handled],
)
def test_the_density_is_numpyros_with_the_jacobian_of_the_whole_map(model):
    target = bind(model, (Y,), {})

    def latent(position):
        return {name: target.values(position)[name] for name, _ in target.shapes}

    def both(position):
        jacobian = jax.jacfwd(lambda x: ravel_pytree(latent(x))[0])(position)
        return (
            target.log_density(position),
            log_density(model, (Y,), {}, latent(position))[0],
            jacobian,
        )

    compiled = jax.jit(both, compiler_options={"xla_backend_optimization_level": 0})
    for position in np.random.default_rng(0).normal(size=(6, target.size)):
        ours, theirs, jacobian = compiled(position)
        assert np.isfinite(ours)
        assert ours == pytest.approx(theirs + np.linalg.slogdet(jacobian)[1])


@pytest.mark.usefixtures("x64")
def test_a_scanned_matrix_may_have_fewer_free_numbers_and_axes():
    def correlations():
        scan(lambda *_: (None, sample("root", dist.LKJCholesky(2, 3.0))), None, None, length=3)

    free = np.array([-0.5, 0.2, 1.0])
    # A 2 by 2 correlation is tanh of its free number, and a stretched Beta(3, 3).
    rho = np.tanh(free)
    exact = stats.beta(3, 3, -1, 2).logpdf(rho) + np.log(1 - rho**2)
    assert jax.jit(Target.log_density)(bind(correlations, (), {}), free) == pytest.approx(
        exact.sum()
    )


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("reverse", [False, True])
def test_prior_draws_belong_to_their_own_step_of_a_scan(reverse):
    def steps(means):
        scan(lambda _, mean: (None, sample("x", dist.Normal(mean))), None, means, reverse=reverse)

    log_prior = prior_points(KEY, bind(steps, (10 * Y,), {}), 256)[1]
    assert stats.kstest(-2 * log_prior - 4 * np.log(2 * np.pi), stats.chi2(4).cdf).pvalue > 0.001


@pytest.mark.usefixtures("x64")
def test_a_dictionary_reaches_the_model_in_its_own_order():
    def regression(columns, **more):
        values = jnp.array([*columns.values(), *more.values()])
        numpyro.deterministic("seen", values * sample("x", dist.Normal()))

    target = bind(regression, ({"weight": 1.0, "age": 2.0},), {"z": 3.0, "a": 4.0})
    assert jax.jit(Target.values)(target, np.ones(1))["seen"].tolist() == [1, 2, 3, 4]


@pytest.mark.usefixtures("x64")
def test_a_distribution_given_as_an_argument_keeps_its_support():
    def shifted(y, prior, noise):
        sample("y", noise, obs=y - sample("floor", prior))

    target = bind(shifted, (Y, dist.Exponential(1.0)), {"noise": dist.Exponential(2.0)})
    for floor in (0.3, 0.5):  # either side of the least datum
        exact = stats.expon(floor, 0.5).logpdf(Y).sum() - floor + np.log(floor)
        assert jax.jit(Target.log_density)(target, np.log([floor])) == pytest.approx(exact)


def subsampled():
    with numpyro.plate("rows", 4, subsample_size=2) as rows:
        sample("y", dist.Normal(sample("x", dist.Normal())), obs=jnp.asarray(Y)[rows])


def plain():
    sample("x", dist.Normal())


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (subsampled, (), "'rows' is subsampled"),
        (handlers.substitute(plain, {"x": 1.0}), (), "'x' has a value but is not observed"),
        (scanned, (np.ma.masked_greater(Y, 1),), "array's mask"),
        (handlers.scale(plain, 0.5), (), "proper priors.*'x'"),
        (handlers.mask(plain, False), (), "proper priors.*'x'"),
        (lambda: sample("x", dist.Normal().mask(False).expand([2])), (), "proper priors.*'x'"),
    ],
)
def test_a_model_whose_answer_would_not_be_the_one_meant_is_refused(model, arguments, cause):
    with pytest.raises(InputError, match=cause):
        bayes.nested(KEY, model, *arguments)
