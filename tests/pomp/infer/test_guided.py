"""Guides in likelihoods, searches and chains, and errors that can be trusted."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import optimize

from maunder import pomp, results
from maunder.errors import InputError
from maunder.pomp._infer.estimate import combined
from tests.pomp.models import KEY, Linear, within_error

# One datum lies seven standard deviations out, where no plain filter has a particle.
Y = Linear.y.copy()
Y[15, 0] += 8
SURPRISE = pomp.Data(Y, np.arange(1, 31), t0=0)

# At `P` it is `Linear`'s model. Several tests share it, so that learning a guide compiles once.
ROUNDED = pomp.Model(
    lambda draw, p, u: dict(x=draw(dist.Normal(jnp.round(4 * p["first"]) * jnp.ones(2)))),
    Linear.model.step,
    Linear.model.observe,
    support=Linear.model.support,
)
P = Linear.p | dict(first=0.0)


def test_a_tolerance_is_met_and_two_errors_hold_the_truth():
    found = np.array(
        [
            pomp.loglik(key, ROUNDED, P, SURPRISE, tolerance=0.05)
            for key in jax.random.split(KEY, 40)
        ]
    )
    misses = np.abs(found[:, 0] - Linear.loglik(Linear.p, Y))
    assert found[:, 1].max() <= 0.05
    assert np.sum(misses > 2 * found[:, 1]) <= 6  # of 40 at 5%, more has a chance of 0.003


def test_effort_has_a_limit():
    with pytest.warns(UserWarning, match="not 1e-05, at the limit of 2e.06 steps"):
        estimate = pomp.loglik(KEY, ROUNDED, P, SURPRISE, tolerance=1e-5, limit=2e6)
    assert abs(estimate.loglik - Linear.loglik(Linear.p, Y)) < 4.5 * estimate.se < 0.1
    with pytest.raises(InputError, match="under jit"):
        jax.jit(lambda: pomp.loglik(KEY, Linear.model, Linear.p, SURPRISE, tolerance=1))()


def test_particles_are_added_until_the_filters_are_steady():
    estimate = pomp.loglik(KEY, Linear.model, Linear.p, Linear.data, 8, tolerance=0.15, guide=False)
    assert abs(estimate.loglik - Linear.loglik(Linear.p)) < 4 * estimate.se <= 0.6


@pytest.mark.parametrize("count", [3, 10, 50])
@pytest.mark.parametrize("variance", [0.01, 0.5, 2, 8])
def test_a_stated_error_holds_or_is_infinite(count, variance):
    values = np.random.default_rng(0).normal(-variance / 2, variance**0.5, (2000, count, 1))
    loglik, se = combined(values)
    assert np.mean(np.abs(loglik) < 2 * se) > 0.88
    assert np.mean(np.isfinite(se)) > 0.95 or variance > 0.01


def test_a_guided_chain_has_the_kalman_posterior():
    method = pomp.Pmmh(
        Linear.model, SURPRISE, 30, prior=dict(a=dist.Uniform(-1, 1)), warmup=200, guide=True
    )
    chains = pomp.run(KEY, method, [Linear.p] * 2, 3200)
    grid = np.linspace(-0.99, 0.99, 200)
    weights = jax.nn.softmax(jax.vmap(lambda a: Linear.loglik(Linear.p | dict(a=a), Y))(grid))
    batches, mean = chains.draws.params["a"].reshape(20, -1), weights @ grid
    within_error(batches.mean(axis=1), mean)
    within_error(((batches - mean) ** 2).mean(axis=1), weights @ (grid - mean) ** 2)
    assert chains.draws.accepted.mean() > 0.3  # with 30 plain particles it is under 0.1


def test_maximise_reaches_the_kalman_maximum_with_a_rounded_parameter():
    y = Linear.series(3)
    y[:2] += [[3, 1], [2, 0.5]]

    def exact(a, q, r, first):
        system = Linear.exact(dict(a=a, q=q, r=r))._replace(initial_mean=np.full(2, float(first)))
        return pomp.kalman_filter(system, y).loglik

    best = max(
        -optimize.minimize(lambda x, k=k: -exact(*x, k), [0.5, 1, 1], method="Nelder-Mead").fun
        for k in range(7)
    )
    starts = [dict(a=a, q=2.0, r=2.0, first=0.0) for a in (-0.5, 0.0, 0.5, 0.9)]
    top = pomp.maximise(KEY, ROUNDED, starts, pomp.Data(y, np.arange(1, 31), t0=0), initial="first")
    reached = exact(*(top.params[name] for name in "aqr"), np.round(4 * top.params["first"]))
    assert reached > best - 0.1
    assert abs(top.loglik - reached) < 4 * top.se <= 0.4
    assert results.to_dataframe(top)["a"].item() == top.params["a"]
