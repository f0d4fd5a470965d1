"""What lets new lengths and settings reuse compiled code changes no result."""

import jax
import numpy as np
import optax
import pytest

from maunder import pomp
from maunder.pomp._infer.optimizers import descent_step, with_settings_as_data
from tests.pomp.models import KEY, Units

pytestmark = pytest.mark.all_devices


def test_a_padded_filter_is_the_plain_one_at_the_datas_own_length(compilations):
    def run(length, pfilter=pomp.pfilter):
        data = pomp.Data(np.sin(np.arange(length)), np.arange(1, length + 1), t0=0)
        return pfilter(KEY, Units.model, dict(a=0.6, q=1, level=0), data, 50)

    plain, _ = run(21, pomp.jit(pomp.pfilter)), run(30)
    compilations.clear()
    padded = run(21)
    assert not compilations
    assert padded.time == 21
    for name in ("loglik", "cond_loglik", "ess", "weights"):
        np.testing.assert_allclose(getattr(padded, name), getattr(plain, name), 1e-5, 1e-6)


def test_any_number_of_points_and_replicates_shares_one_compilation(compilations):
    def noisy(key, p):
        return p["a"] + jax.random.uniform(key, dtype="float32")

    likelihood, own_key = pomp.Likelihood(noisy), jax.random.split(KEY)[1]
    draws = pomp.replicate(lambda key: noisy(key, dict(a=0)), own_key, 300)
    pomp.loglik(KEY, likelihood, dict(a=0.0))
    compilations.clear()
    for points, replicates in [(1, 1), (3, 7), (100, 3)]:  # the last takes several rounds
        a = np.arange(float(points))
        found = pomp.evaluate(KEY, likelihood, dict(a=a), replicates=replicates)
        values = a[:, None] + np.asarray(draws)[: points * replicates].reshape(points, -1)
        np.testing.assert_allclose(found.loglik, np.log(np.exp(values).mean(axis=1)))
    assert not compilations


def test_an_optimiser_whose_settings_are_data_takes_its_own_steps():
    def path(optimizer):
        def step(carry, _):
            carry = descent_step(optimizer, lambda z: (((z - 3) ** 4).sum(), ()), *carry)[:2]
            return carry, carry[0]

        return jax.lax.scan(step, (start, optimizer.init(start)), length=9)[1]

    start, schedule = np.float32([0, 1]), optax.piecewise_constant_schedule(0.1, {4: 0.3})
    optimizer = optax.chain(optax.clip(40), optax.adamw(schedule, 0.7, weight_decay=0.2))
    np.testing.assert_allclose(path(with_settings_as_data(optimizer, start)), path(optimizer), 1e-5)
