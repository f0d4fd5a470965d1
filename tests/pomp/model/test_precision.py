"""Models written as for R's pomp, which is in double precision throughout."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import ndtr
from numpyro import distributions as dist
from scipy import special, stats

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, Linear, with_precision, within_error

pytestmark = pytest.mark.all_devices


def stateless(observe, **settings):
    return pomp.Model(lambda *_: 0.0, lambda draw, x, *_: x, observe, **settings)


def sir_step(draw, x, p, u, dt):
    ill = draw(pomp.Binomial(x["S"], 1 - jnp.exp(-p["beta"] * x["I"] / p["people"] * dt)))
    well = draw(pomp.Binomial(x["I"], 1 - jnp.exp(-0.5 * dt)))
    return dict(S=x["S"] - ill, I=x["I"] + ill - well, R=x["R"] + well, new=x["new"] + ill)


SIR = pomp.Model(
    lambda draw, p, u: dict(S=p["people"] - 1, I=1.0, R=0.0, new=0.0),
    sir_step,
    lambda x, *_: pomp.Poisson(x["new"]),
    reset="new",
)


@pytest.mark.parametrize("people", [10**7, 1_400_000_001])
def test_one_case_starts_an_epidemic_in_a_nation(people):
    reports, rng, size = [3, 6, 17, 38], np.random.default_rng(0), 200_000
    # The same filter in NumPy. So early, the susceptibles have not begun to run out.
    ill, expected = np.ones(size, int), 0
    for report in reports:
        new = 0
        for _ in range(7):
            cases = rng.poisson(1.5 * ill / 7)
            ill, new = ill + cases - rng.binomial(ill, 1 - np.exp(-0.5 / 7)), new + cases
        weights = stats.poisson(new).pmf(report)
        ill, expected = (
            rng.choice(ill, size, p=weights / weights.sum()),
            expected + np.log(weights.mean()),
        )
    data = pomp.Data(reports, [1, 2, 3, 4], t0=0, dt=1 / 7)
    estimate = pomp.loglik(KEY, SIR, dict(beta=1.5, people=people), data, 4000, 20)
    assert abs(estimate.loglik - expected) < 4.5 * 1.2 * estimate.se < 0.15


def test_a_nation_keeps_every_person():
    people, times = 1_400_000_001, np.arange(1, 41)
    x = pomp.simulate(
        KEY, SIR, dict(beta=2.0, people=people), pomp.Data(None, times, t0=0, dt=0.2), 8
    ).states
    assert (x["S"] + x["I"] + x["R"] == people).all()
    assert x["R"].max() > 0.9 * people


WAVE = stateless(
    lambda x, p, u: dist.Normal(p["height"] * jnp.sin(2 * jnp.pi * u["t"] / u["period"]), 0.1)
)


def wave(start, gap, period, count=500):
    times = start + gap * np.arange(count)
    y = np.sin(2 * np.pi * times / period)
    return pomp.Data(y, times, t0=start, covariates=dict(period=np.full(count, period)))


WAVES = [wave(1950, 1 / 365.25, 7 / 365.25), wave(1.7e9, 60, 3600)]
ON_THE_CURVE = 500 * stats.norm(0, 0.1).logpdf(0)


def wave_loglik(height, data):
    return pomp.pfilter(KEY, WAVE, dict(height=height), data, 1).loglik


def test_times_and_covariates_are_double_under_every_transformation():
    both, one = pomp.stack(WAVES), WAVES[1]
    found = [
        *(wave_loglik(1.0, data) for data in WAVES),
        jax.jit(wave_loglik)(1.0, one),
        *jax.vmap(jax.jit(wave_loglik), (None, 0))(1.0, both),
        *jax.jit(lambda: jax.lax.map(lambda data: wave_loglik(1.0, data), both))(),
    ]
    np.testing.assert_allclose(found, ON_THE_CURVE, rtol=2e-7)
    curvature = -np.sum(one.y**2) / 0.01
    assert jax.grad(jax.jit(wave_loglik))(0.5, one) == pytest.approx(-0.5 * curvature, rel=1e-6)
    assert jax.hessian(wave_loglik)(0.5, one) == pytest.approx(curvature, rel=1e-6)
    assert not jax.config.jax_enable_x64
    np.testing.assert_allclose(jax.vmap(lambda data: data.y)(both), both.y, atol=1e-7)


@pytest.mark.parametrize("steps_a_day", [1, 4])
def test_a_yearly_pulse_fires_once_a_year(steps_a_day):
    def step(draw, x, p, u, dt):
        return x + (jnp.abs(u["t"] % 1 - p["day"] / 365) < dt / 2)

    model = pomp.Model(lambda draw, p, u: 0 * p["day"], step, lambda *_: dist.Normal())
    years = pomp.Data(None, np.arange(1951, 1965), t0=1950, dt=1 / 365 / steps_a_day)
    fired = pomp.simulate(KEY, model, dict(day=np.arange(1.0, 365)), years).states
    assert (fired[-1] == 14).all()


def test_a_large_state_grows_by_small_steps():
    model = pomp.Model(
        lambda *_: 1.4e9, lambda draw, x, p, u, dt: x + 3e-4 * x * dt, lambda *_: dist.Normal()
    )
    end = pomp.simulate(KEY, model, {}, pomp.Data(None, [1], t0=0, dt=1 / 8766)).states[0]
    assert end - 1.4e9 == pytest.approx(1.4e9 * np.expm1(3e-4), abs=0.1)


def test_densities_keep_their_digits():
    def observe(x, p, u):
        rounded = pomp.Observation(lambda y: jnp.log(ndtr(y + 0.5) - ndtr(y - 0.5)))
        return dict(far=rounded, many=dist.ZeroInflatedPoisson(0.1, 1e7))

    data = pomp.Data(dict(far=[6, np.nan], many=[np.nan, 10_003_000]), [1, 2], t0=0)
    expected = [
        np.log(special.ndtr(-5.5) - special.ndtr(-6.5)),
        np.log(0.9) + stats.poisson(1e7).logpmf(10_003_000),
    ]
    found = pomp.pfilter(KEY, stateless(observe), {}, data, 1).cond_loglik
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_arrays_and_tracers_that_a_model_closes_over_serve_in_any_precision():
    single, plain, many = (
        jnp.array([0.5, 3e7]),
        np.array([0.25, 0.5]),
        pomp.Poisson(jnp.float32(3e7)),
    )
    data = pomp.Data([1.0], [1], t0=0)

    def loglik(scale, precision="double"):
        model = stateless(
            lambda *_: dist.Normal(scale * single[0] + (scale * plain).sum()), precision=precision
        )
        return pomp.pfilter(KEY, model, {}, data, 1).loglik

    def all_three(scale):
        return loglik(scale, "single") + loglik(scale) + (scale * plain).sum()

    assert jax.jit(jax.grad(all_three))(2.0) == pytest.approx(2 * 1.25 * (1 - 2.5) + 0.75)
    mine = jax.jit(lambda scale: (scale * plain).sum())
    assert mine(2.0) + loglik(2.0) + mine(4.0) == pytest.approx(4.5 + stats.norm(2.5).logpdf(1))
    counts = pomp.simulate(KEY, stateless(lambda *_: many), {}, data, 4000).y
    within_error(counts % 2, 0.5)


def test_results_are_numpys_doubles_unless_traced():
    def run(key):
        return pomp.pfilter(key, Linear.model, Linear.p, Linear.data, 10)

    assert run(KEY).loglik.dtype == run(KEY).states["x"].dtype == np.float64
    assert jax.eval_shape(run, KEY).loglik.dtype == np.float32
    with jax.enable_x64(True):
        assert isinstance(run(KEY).loglik, jax.Array)
        assert jax.eval_shape(run, KEY).loglik.dtype == np.float64
        single = with_precision(Linear.model, "single")
        assert pomp.pfilter(KEY, single, Linear.p, Linear.data, 10).loglik.dtype == np.float32


def test_a_users_own_scan_carries_a_methods_state():
    method = pomp.If2(Linear.model, Linear.data, 50, rw_sd=0.05)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(KEY, jnp.arange(1, 3))
    state, rows = jax.lax.scan(
        lambda s, key: method.update(key, s), method.init(KEY, Linear.p), keys
    )
    assert state.passes == 2
    assert rows.loglik[0] == pytest.approx(
        pomp.iterate(KEY, method, Linear.p, 2).trace.loglik[0], rel=1e-5
    )


def test_single_precision_refuses_what_it_cannot_hold():
    single = with_precision(WAVE, "single")
    with pytest.raises(InputError, match="cannot tell the times apart"):
        pomp.pfilter(KEY, single, dict(height=1), WAVES[1], 1)
    runs = jax.vmap(lambda data: pomp.pfilter(KEY, single, dict(height=1), data, 1))(
        pomp.stack(WAVES)
    )
    assert np.isnan(runs.loglik).tolist() == [False, True]
    growing = pomp.Model(
        lambda *_: 3e7,
        lambda draw, x, *_: x + draw(pomp.Poisson(0.5)),
        lambda *_: dist.Normal(),
        precision="single",
    )
    with pytest.raises(FitError, match=r"counts such as 3000000\d do not fit float32"):
        pomp.pfilter(KEY, growing, {}, pomp.Data([0], [1], t0=0), 10)
    with pytest.raises(InputError, match="'double' or 'single'"):
        with_precision(WAVE, "half")


def seasonal_step(draw, x, p, u, dt):
    season = 1 + 0.5 * jnp.sin((u["t"] - p["origin"]) / p["unit"])
    rate = u["rain"] * season * draw(pomp.GammaNoise(0.3 * p["unit"] ** 0.5, dt)) / p["unit"]
    return x + draw(pomp.Poisson(8 * rate)) - draw(pomp.Binomial(x, 1 - jnp.exp(-dt / p["unit"])))


def test_the_likelihood_does_not_change_when_time_is_shifted_or_rescaled():
    model = pomp.Model(
        lambda *_: 5.0, seasonal_step, lambda x, p, u: pomp.Poisson(x * u["rain"] + 1)
    )
    rng = np.random.default_rng(0)
    times, y, rain = (
        np.cumsum(rng.uniform(0.3, 1.5, 15)),
        rng.poisson(9, 15),
        rng.uniform(0.5, 1.5, 31),
    )

    def loglik(origin, unit):
        table = pomp.Covariates(origin + unit * np.arange(31), dict(rain=rain))
        data = pomp.Data(y, origin + unit * times, t0=origin, dt=0.25 * unit, covariates=table)
        return pomp.pfilter(KEY, model, dict(origin=origin, unit=unit), data, 50).loglik

    expected = loglik(0, 1)
    for unit in 10 ** rng.uniform(-4, 5, 20):
        origin = unit * rng.choice([-1, 1]) * 10 ** rng.uniform(0, 7)
        assert loglik(origin, unit) == pytest.approx(expected, abs=1e-5)
