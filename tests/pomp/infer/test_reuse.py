"""New lengths, counts and settings reuse compiled code, and padding changes no result."""

import jax
import numpy as np
import optax
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.pomp._infer.optimizers import descent_step, with_settings_as_data
from tests.pomp.models import KEY, Linear


def first(length):
    return pomp.Data(Linear.y[:length], np.arange(1, length + 1), t0=0)


def test_a_padded_filter_is_the_plain_one_at_the_datas_own_length(compilations):
    plain = pomp.jit(pomp.pfilter)(KEY, Linear.model, Linear.p, first(21), 50)
    pomp.pfilter(KEY, Linear.model, Linear.p, first(30), 50)
    compilations.clear()
    padded = pomp.pfilter(KEY, Linear.model, Linear.p, first(21), 50)
    assert not compilations
    assert padded.time == 21
    for name in ("loglik", "cond_loglik", "ess", "weights"):
        np.testing.assert_allclose(getattr(padded, name), getattr(plain, name), 1e-5, 1e-6)


@pytest.mark.parametrize("kind", ["if2", "ascent", "chain"])
def test_a_method_compiles_once_for_other_lengths_counts_and_settings(kind, compilations):
    def fit(length, iterations, rate):
        given = KEY, Linear.model, Linear.p, first(length), 1000, iterations
        if kind == "if2":
            return pomp.if2(*given, rw_sd=rate).trace
        if kind == "ascent":
            schedule = optax.linear_schedule(rate, 0, iterations)
            return pomp.gradient_ascent(*given, optimizer=optax.adam(schedule)).trace
        return pomp.pmmh(*given, prior=dict(r=dist.LogNormal(0, rate)), warmup=length).draws

    fit(30, 2, 0.01)
    compilations.clear()
    assert fit(17, 130, 0.02).loglik.shape == (130,)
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
