import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from numpyro.distributions import constraints as c
from scipy import stats

from maunder import pomp
from maunder.errors import InputError
from tests.pomp.models import KEY

PARTS = dict(
    init=lambda draw, p, u: dict(S=10.0, I=1.0),
    step=lambda draw, x, p, u, dt: dict(S=x["S"] * p["keep"], I=x["I"] * p["beta"]),
    observe=lambda x, p, u: pomp.Poisson(x["I"]),
    support=dict(keep=c.unit_interval),
)
P = dict(keep=0.5, beta=2.0)
DATA = pomp.Data([1, 2, 3], [1, 2, 3], t0=0)


def looping(draw, x, p, u, dt):
    return jax.lax.fori_loop(0, 3, lambda i, x: x | dict(I=x["I"] + draw(dist.Normal())), x)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(step=lambda draw, x, p, u, dt: dict(S=x["S"])), "does not return the state I"),
        (dict(step=lambda draw, x, p, u, dt: x | dict(R=1)), "returns the state R, but init"),
        (
            dict(step=lambda draw, x, p, u, dt: x | dict(S=jnp.ones(2))),
            r"S has shape \(\) from init",
        ),
        (dict(step=lambda draw, x, p, u, dt: x.update(R=1) or x), "returns the state R, but init"),
        (dict(step=lambda draw, x, p, u, dt: None), "must return the state"),
        (dict(step=lambda draw, x, p, u, dt: x | dict(S=p["betta"])), "'betta'.*mean 'beta'"),
        (dict(step=lambda draw, x, p, u, dt: x | dict(S=draw(3.0))), "takes a distribution"),
        (
            dict(step=lambda draw, x, p, u, dt: x if x["S"] > 0 else {}),
            "step branches on.*jnp.where",
        ),
        (dict(step=looping), "could repeat its numbers"),
        (dict(observe=lambda x, p, u: x["I"]), "must return a distribution"),
        (dict(observe=lambda x, p, u: pomp.Poisson(jnp.ones(2))), r"gives shape \(2,\)"),
        (dict(observe=lambda x, p, u: pomp.Poisson(u["rain"])), "observe reads 'rain'"),
        (dict(reset="cases"), "reset names 'cases'"),
    ],
)
def test_a_wrong_model_fails_before_compiling(change, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda: pomp.pfilter(KEY, pomp.Model(**PARTS | change), P, DATA, 10))


@pytest.mark.parametrize(
    ("p", "message"),
    [
        (dict(beta=2.0), "parameter keep is missing"),
        (dict(keep=0.5), "step reads 'beta'"),
        (P | dict(Beta=3.0), "unknown parameter Beta"),
        (P | dict(keep=1.5), "keep = 1.5 is outside its range, 0.0 to 1.0"),
        (P | dict(beta=np.nan), "beta = nan is outside"),
        (P | dict(beta="2"), "must be a number"),
    ],
)
def test_wrong_parameters_are_refused(p, message):
    with pytest.raises(InputError, match=message):
        pomp.pfilter(KEY, pomp.Model(**PARTS), p, DATA, 10)


@pytest.mark.parametrize("particles", [0, 2.5, 10**8])
def test_a_wrong_number_of_particles_is_refused(particles):
    with pytest.raises(InputError, match="particles must be a whole number from 1 to"):
        pomp.pfilter(KEY, pomp.Model(**PARTS), P, DATA, particles)


def test_draws_are_independent_across_particles_steps_elements_and_calls():
    def step(draw, x, p, u, dt):
        own = [jax.random.normal(draw.key()) for _ in range(2)]
        general = jax.scipy.special.ndtri(draw(dist.Uniform(), (2,)))
        return jnp.array([*draw(dist.Normal(), (2,)), draw(dist.Normal()), *own, *general])

    model = pomp.Model(lambda draw, p, u: jnp.zeros(7), step, lambda x, p, u: dist.Normal())
    run = pomp.simulate(KEY, model, {}, DATA, 20_000)
    z = np.column_stack([run.states.reshape(20_000, -1), run.y])
    assert stats.kstest(z.ravel(), "norm").pvalue > 1e-4
    pairs = np.corrcoef(np.hstack([z[1:], z[:-1]]).T)
    assert np.abs(pairs - np.eye(len(pairs))).max() < 5 / np.sqrt(len(z))


def test_a_whole_number_state_can_index():
    chances = jnp.array([[0.9, 0.1], [0.3, 0.7]])
    model = pomp.Model(
        lambda draw, p, u: 0,
        lambda draw, x, p, u, dt: draw(dist.Categorical(chances[x])),
        lambda x, p, u: dist.Normal(x),
    )
    last = pomp.simulate(KEY, model, {}, DATA, 10_000).states[:, -1]
    assert stats.binomtest(int(last.sum()), 10_000, 0.25 * (1 - 0.6**3)).pvalue > 1e-4


def test_importing_the_engine_is_light_and_changes_nothing():
    code = """
import sys, jax
before = dict(jax.config.values)
import maunder.pomp
assert not {"pandas", "arviz", "matplotlib", "blackjax", "xarray"} & set(sys.modules)
assert all(jax.config.values[name] == value for name, value in before.items())
maunder.pomp.use_all_cores()  # fails if the import computed anything
"""
    subprocess.run([sys.executable, "-c", code], check=True)
