"""Ways in which a filter could give a plausible number that is wrong."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpyro import distributions as dist
from scipy import stats

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, within_error

ONE = pomp.Data([1], [1], t0=0)


def model(init=lambda draw, p: 1.0, step=lambda draw, x, p: x, observe=lambda x, p: dist.Normal(x)):
    return pomp.Model(
        lambda draw, p, u: init(draw, p),
        lambda draw, x, p, u, dt: step(draw, x, p),
        lambda x, p, u: observe(x, p),
    )


@pytest.mark.parametrize(
    "parts",
    [
        dict(observe=lambda x, p: dist.Poisson(-p["a"])),
        dict(observe=lambda x, p: dist.Bernoulli(p["a"])),
        dict(step=lambda draw, x, p: draw(dist.Normal(x, -p["a"]))),
        dict(step=lambda draw, x, p: draw(dist.Bernoulli(p["a"]))),
        dict(init=lambda draw, p: draw(dist.Bernoulli(p["a"]))),
    ],
)
def test_numpyro_arguments_out_of_range_are_errors(parts):
    with pytest.raises(FitError, match=r"parameters \(a=1.5\)"):
        pomp.pfilter(KEY, model(**parts), dict(a=1.5), ONE, 2)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (lambda x: dist.Uniform(x, 2), -np.inf),
        (lambda x: dist.TruncatedNormal(2, low=x).expand([1]), -np.inf),
        (lambda x: dist.Exponential(2 * x), np.log(2)),
    ],
)
def test_a_datum_outside_the_support_is_impossible(law, expected):
    zero = pomp.Data([[0]], [1], t0=0)
    run = pomp.pfilter(KEY, model(observe=lambda x, p: law(x)), {}, zero, 2)
    assert run.loglik == pytest.approx(expected)


def test_assignments_to_the_state_and_parameters_stay_in_their_function():
    def init(draw, p):
        p["a"] *= 2
        return dict(x=p["a"])

    def observe(x, p):
        x["x"] *= p["a"]
        return dist.Normal(x["x"])

    data = pomp.Data([18, 18], [1, 2], t0=0)
    run = pomp.pfilter(KEY, model(init=init, observe=observe), dict(a=3), data, 2)
    assert run.loglik == pytest.approx(2 * stats.norm.logpdf(0))


def test_a_chain_refuses_settings_that_it_cannot_use():
    shares = pomp.Model(
        model().init, model().step, model().observe, support=dict(a=dist.constraints.simplex)
    )
    with pytest.raises(InputError, match="such as a Dirichlet"):
        pomp.pmmh(KEY, shares, dict(a=[0.3, 0.7]), ONE, 2, 2, prior=dict(a=dist.Uniform()))
    with pytest.raises(InputError, match="one positive number"):
        pomp.Pmmh(model(), ONE, 2, prior=dict(a=dist.Normal()), rw_sd=dict(a=0.1))


def test_numpyros_count_distributions_take_float_states_and_a_mean_of_zero():
    thinned = model(
        step=lambda draw, x, p: draw(dist.Binomial(x + 1, p["keep"])),
        observe=lambda x, p: dist.Poisson(x),
    )
    slope = jax.grad(lambda p, key: pomp.pfilter(key, thinned, p, ONE, 500).loglik)
    slopes = jax.vmap(slope, (None, 0))(dict(keep=0.3), jax.random.split(KEY, 50))
    one, two = stats.poisson([1, 2]).pmf(1)
    within_error(slopes["keep"], (0.8 * one + 0.6 * two) / (0.42 * one + 0.09 * two))


def test_weightless_particles_and_missing_components_add_no_nan_to_the_gradient():
    coin = model(
        step=lambda draw, x, p: draw(dist.Bernoulli(0.5)) * p["a"],
        observe=lambda x, p: dict(
            seen=pomp.Observation(lambda y: y * jnp.log(x)),
            pair=dist.Normal(0, jnp.array([0, 1]) * p["a"]),
        ),
    )
    data = pomp.Data(dict(seen=[3], pair=[[np.nan, 0]]), [1], t0=0)
    slope = jax.grad(lambda a: pomp.pfilter(KEY, coin, dict(a=a), data, 50).loglik)(2.0)
    assert slope == pytest.approx(3 / 2 - 1 / 2)


def test_a_list_is_an_array_under_jit_too():
    doubled = model(init=lambda draw, p: jnp.sum(p["w"] * 2) / len(p["w"] * 2))
    loglik = jax.jit(lambda p: pomp.pfilter(KEY, doubled, p, ONE, 1).loglik)(dict(w=[0.25, 0.75]))
    assert loglik == pytest.approx(stats.norm.logpdf(0))


def test_second_derivatives_pass_through_gamma_draws():
    def squares(sigma):
        return (pomp.GammaNoise(sigma, 4.0).sample(KEY, (20_000,)) - 4) ** 2

    within_error(jax.jit(jax.jacfwd(jax.jacfwd(squares)))(0.1), 8, slack=0.01)


def test_a_collapse_is_not_a_result():
    impossible, p = model(observe=lambda x, p: pomp.Binomial(0, p["a"])), dict(a=0.5)
    run, future = pomp.pfilter(KEY, impossible, p, ONE, 2), pomp.Data(None, [2], t0=1)
    for attempt in (
        lambda: pomp.forecast(KEY, impossible, p, run, future),
        lambda: pomp.gradient_ascent(KEY, impossible, p, ONE, 2, 2),
        lambda: pomp.pmmh(KEY, impossible, p, ONE, 2, 2, prior=dict(a=dist.Uniform()), warmup=1),
    ):
        with pytest.raises(FitError, match="lost all its particles"):
            attempt()
    assert np.isnan(
        jax.jit(lambda run: pomp.forecast(KEY, impossible, p, run, future).y)(run)
    ).all()


def test_the_algorithms_trace_inside_the_users_jit_and_vmap():
    walk, p = model(step=lambda draw, x, p: draw(dist.Normal(p["a"] * x))), dict(a=0.5)
    run, prior, alpha = pomp.pfilter(KEY, walk, p, ONE, 2), dist.Uniform(-1, 1), jnp.float32(0.9)

    def everything(key):
        return (
            pomp.forecast(key, walk, p, run, pomp.Data(None, [2], t0=1)).y,
            pomp.pmmh(key, walk, p, ONE, 2, 3, prior=dict(a=prior), warmup=1).draws.loglik,
            pomp.ifad(key, walk, p, ONE, 2, 3, 4, rw_sd=alpha, alpha=alpha).trace.loglik,
        )

    shapes = jax.eval_shape(jax.vmap(everything), jax.random.split(KEY, 5))
    assert [part.shape for part in shapes] == [(5, 2, 1), (5, 3), (5, 7)]


def test_a_forecast_cannot_forget_the_step_size():
    counter = model(step=lambda draw, x, p: x + 1)
    run = pomp.pfilter(KEY, counter, {}, pomp.Data([5], [1], t0=0, dt=0.25), 2)
    with pytest.raises(InputError, match=r"dt = 0\.25"):
        pomp.forecast(KEY, counter, {}, run, pomp.Data(None, [2], t0=1))
    ahead = pomp.forecast(KEY, counter, {}, run, pomp.Data(None, [2], t0=1, dt=0.25))
    assert (ahead.states == 9).all()


def test_a_covariate_with_times_of_its_own_is_not_read_by_position():
    y, z = pd.Series([1, 2, 3], [1, 2, 3]), pd.Series([0.0, 2, 4], [0, 2, 4])
    with pytest.raises(InputError, match="another index"):
        pomp.Data(y, t0=1, covariates=dict(z=z))
    assert list(pomp.Data(y, t0=1, covariates=z.to_frame("z")).grid.at_times["z"]) == [1, 2, 3]


@pytest.mark.parametrize("noise", [np.random.normal, stats.norm.rvs])
def test_numpys_random_numbers_do_not_become_a_constant(noise):
    with pytest.raises(InputError, match=r"step draws from np\.random"):
        pomp.pfilter(KEY, model(step=lambda draw, x, p: x + noise()), {}, ONE, 2)


def test_gradient_steps_do_not_move_what_if2_held():
    located = model(observe=lambda x, p: dist.Normal(p["a"].sum()))
    with pytest.raises(InputError, match="part of an array"):
        pomp.ifad(KEY, located, dict(a=[0.0, 1.0]), ONE, 2, 1, 1, rw_sd=dict(a=[0.02, 0]))


def test_swapped_parameters_and_data_are_named():
    with pytest.raises(InputError, match="before the data"):
        pomp.pfilter(KEY, model(), ONE, {}, 2)


def test_a_law_that_opts_out_of_its_support_keeps_its_density():
    wrapped = model(observe=lambda x, p: dist.VonMises(x, 2.0, validate_args=False))
    run = pomp.pfilter(KEY, wrapped, {}, pomp.Data([5.0], [1], t0=0), 2)
    assert run.loglik == pytest.approx(stats.vonmises(2.0, loc=1).logpdf(5.0), rel=1e-5)


@pytest.mark.parametrize(
    "law",
    [
        lambda mean: dist.NegativeBinomial2(mean, 4.0),
        lambda mean: dist.Poisson(mean).expand([2]),
        lambda mean: dist.ZeroInflatedNegativeBinomial2(mean, 4.0, gate=0.0).to_event(1),
    ],
)
def test_a_mean_of_zero_has_a_finite_gradient(law):
    counted = model(observe=lambda x, p: law(p["a"] * jnp.array([0, x])))
    data = pomp.Data([[0, 3]], [1], t0=0)
    slope = jax.grad(lambda a: pomp.pfilter(KEY, counted, dict(a=a), data, 2).loglik)(2.0)
    poisson = isinstance(law(jnp.ones(2)), dist.ExpandedDistribution | dist.Poisson)
    assert slope == pytest.approx(3 / 2 - (1 if poisson else 7 / 6))


def overdraw(draw, x, p):
    return x - draw(pomp.Binomial(x, p["a"] - 0.5)) - draw(pomp.Binomial(x, 1.0))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            dict(
                init=lambda draw, p: (
                    draw(dist.Normal()) + draw(pomp.Binomial(5000000.5, p["a"] / 3))
                )
            ),
            r"init's draw 2, Binomial, has n = 5000000\.5 at .*; it must be a whole number",
        ),
        (
            dict(init=lambda draw, p: 7.0, step=overdraw),
            r"step's draw 1, Binomial, has n = -7 at time 2, .* take the same individuals",
        ),
        (
            dict(step=lambda draw, x, p: draw(pomp.Binomial(x, p["a"] - 0.4999999999))),
            r"has p = 1\.0000000001 at .*; it must be from 0 to 1",
        ),
        (
            dict(observe=lambda x, p: dist.Normal(x, -p["a"])),
            r"observe's .*Normal,? has scale = -1\.5 at .*; it must be at least 0",
        ),
    ],
)
def test_an_error_names_the_draw_and_the_argument_at_fault(parts, message):
    data = pomp.Data([1, 1], [1, 2], t0=0)
    for run in (pomp.pfilter, pomp.simulate):
        with pytest.raises(FitError, match=message):
            run(KEY, model(**parts), dict(a=1.5), data, 2)


def test_an_invalid_draw_that_the_model_discards_is_no_error():
    guarded = model(step=lambda draw, x, p: jnp.where(x > 2, draw(pomp.Binomial(x - 2, 0.5)), x))
    assert pomp.pfilter(KEY, guarded, {}, ONE, 2).loglik == pytest.approx(stats.norm.logpdf(0))


def test_pomps_onestep_is_reached_by_starting_a_moment_early():
    counter = model(init=lambda draw, p: 0.0, step=lambda draw, x, p: x + 1)
    table = pomp.Covariates([1, 3], dict(z=[0, 1]))
    data = pomp.Data(None, [1, 2, 3], t0=1 - 1e-9, covariates=table)
    assert pomp.simulate(KEY, counter, {}, data).states.tolist() == [1, 2, 3]
