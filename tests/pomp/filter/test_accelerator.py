"""The code that an accelerator runs, tested on whatever device there is."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder._jax import platforms
from maunder.errors import FitError
from tests.pomp.models import KEY, Counts, within_error

LAWS = {
    "binomial": pomp.Binomial(np.round(np.geomspace(1, 1e6, 20_000, dtype="f")), np.float32(0.3)),
    "poisson": pomp.Poisson(np.geomspace(1e-3, 1e6, 20_000, dtype="f")),
    "gamma": pomp.GammaNoise(np.geomspace(1e-2, 2, 20_000, dtype="f"), np.float32(1)),
}


@pytest.fixture
def write_for(monkeypatch):
    def write_for(accelerator):
        monkeypatch.setattr(platforms, "CPU", "tpu" if accelerator else "cpu")
        jax.clear_caches()

    yield write_for
    jax.clear_caches()


def test_draws_are_those_of_a_cpu(write_for):
    draws = []
    for accelerator in (False, True):
        write_for(accelerator)
        draws.append(jax.jit(lambda key: {name: LAWS[name].sample(key) for name in LAWS})(KEY))
    cpu, accelerator = draws
    np.testing.assert_allclose(accelerator.pop("gamma"), cpu["gamma"], rtol=1e-4)
    for name, counts in accelerator.items():
        # Rounding may put a uniform on the other side of a step of the distribution function.
        assert np.abs(counts - cpu[name]).max() <= 1
        assert np.mean(counts != cpu[name]) < 1e-3


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_filter_lowered_for_a_gpu_from_here_does_not_branch_on_its_particles(precision):
    def step(draw, x, p, u, dt):
        rate = p["death"] * draw(pomp.GammaNoise(0.1, dt)) / dt
        deaths = draw(pomp.EulerMultinomial(x["n"], jnp.stack([rate, rate]), dt))
        return dict(n=x["n"] - deaths.sum() + draw(pomp.Poisson(dt)))

    model = pomp.Model(Counts.model.init, step, Counts.model.observe, precision=precision)
    data = pomp.Data(Counts.y, np.arange(1, 7), t0=0, dt=0.5)
    traced = jax.jit(lambda key: pomp.pfilter(key, model, Counts.p, data, 100).loglik).trace(KEY)

    def loops_that_ask_the_particles(platform):
        text = traced.lower(lowering_platforms=(platform,)).as_text()
        tests = re.findall(r"(?s)cond \{(.*?)\} do", text)
        return sum(bool(re.search("reduce|slice|f32|f64", test)) for test in tests)

    assert loops_that_ask_the_particles("cpu") > 0
    assert loops_that_ask_the_particles("cuda") == 0


def test_an_accelerators_filter_has_no_branch_and_the_exact_likelihood_at_uneven_times(write_for):
    def compiled(accelerator):
        write_for(accelerator)
        run = jax.jit(lambda key: pomp.pfilter(key, Counts.model, Counts.p, Counts.data, 500))
        return run.lower(KEY).compile()

    assert " conditional(" in compiled(accelerator=False).as_text()
    run = compiled(accelerator=True)
    assert " conditional(" not in run.as_text()
    logliks = np.array([run(key).loglik for key in jax.random.split(KEY, 100)])
    within_error(np.exp(logliks - Counts.loglik(Counts.p)), 1)


def test_a_step_that_is_not_needed_spoils_neither_value_nor_gradient(write_for):
    # The stock lasts exactly as long as the data, so one step more takes a negative's root.
    model = pomp.Model(
        lambda draw, p, u: dict(stock=4.0, level=0.0),
        lambda draw, x, p, u, dt: dict(
            stock=x["stock"] - dt, level=x["level"] + jnp.sqrt(p["a"] * (x["stock"] - 0.5))
        ),
        lambda x, p, u: dist.Normal(x["level"]),
    )
    data = pomp.Data(np.array([4.0, 5.0]), np.array([3, 4]), t0=0, dt=1)

    def exact(p):
        levels = jnp.cumsum(jnp.sqrt(p["a"] * jnp.array([3.5, 2.5, 1.5, 0.5])))
        return dist.Normal(levels[2:]).log_prob(data.y).sum()

    write_for(accelerator=True)
    found = jax.value_and_grad(lambda p: pomp.pfilter(KEY, model, p, data, 4).loglik)(dict(a=1.0))
    expected = jax.value_and_grad(exact)(dict(a=1.0))
    np.testing.assert_allclose(jax.tree.leaves(found), jax.tree.leaves(expected), rtol=1e-5)


def test_a_failure_names_its_first_time(write_for):
    write_for(accelerator=True)
    model = pomp.Model(
        lambda draw, p, u: 2.5,
        lambda draw, x, p, u, dt: x - dt,
        lambda x, p, u: dist.Normal(jnp.sqrt(x), p["sd"]),
    )
    with pytest.raises(FitError, match="NaN at time 3,"):
        pomp.pfilter(KEY, model, dict(sd=1.0), pomp.Data(np.ones(5), np.arange(1, 6), t0=0), 10)
