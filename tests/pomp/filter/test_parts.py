"""The sweep with other parts than the default ones, and one observation at a time."""

import jax
import numpy as np
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.errors import FitError, InputError
from maunder.pomp._filter.sweep import Shared, Sweep
from maunder.pomp._model.process import Process
from tests.pomp.models import KEY, Linear, within_error

pytestmark = pytest.mark.all_devices


def test_other_dynamics_carry_the_state(x64):
    def twice(step, data, n, start):
        return step(n, step(n, start.value).value)

    counter = pomp.Model(lambda *_: 0.0, lambda draw, x, *_: x + 1, lambda x, *_: dist.Normal(x))
    process = Process(KEY, counter, {}, pomp.Data([2, 4], [1, 2], t0=0), dynamics=twice)
    np.testing.assert_allclose(
        Sweep(process, Shared({}), 2).run()[1].cond_loglik, dist.Normal().log_prob(0)
    )


def test_a_users_own_scan_filters_and_has_the_gradient():
    online = pomp.ParticleFilter(Linear.model, Linear.data, 2000)

    def run(p, key):
        end, _ = jax.lax.scan(
            lambda state, _: online.update(key, state), online.init(key, p), length=30
        )
        return end.loglik, end.weights @ end.states["x"]

    (logliks, means), slopes = pomp.replicate(
        lambda key: jax.value_and_grad(run, has_aux=True)(Linear.p, key), KEY, 60
    )
    within_error(np.exp(logliks - Linear.loglik(Linear.p)), 1)
    within_error(means, pomp.kalman_filter(Linear.exact(Linear.p), Linear.y).mean[-1])
    for name, expected in Linear.score().items():
        within_error(slopes[name], expected)


def test_observations_are_taken_as_they_arrive_and_no_digit_is_lost_between():
    growing = pomp.Model(
        lambda *_: 1.4e9, lambda draw, x, p, u, dt: x + dt, lambda x, *_: dist.Normal(x - 1.4e9)
    )
    online = pomp.ParticleFilter(growing, pomp.Data([1], [1], t0=0), 3)
    state, _ = online.update(KEY, online.init(KEY, {}))
    for start, time in ((1, 4), (4, 6)):
        state, _ = pomp.jit(online.update)(KEY, state, pomp.Data([time], [time], t0=start))
    assert state.loglik == pytest.approx(3 * dist.Normal().log_prob(0))
    with pytest.raises(InputError, match="t0 = 1, but the filter ends at 6"):
        online.update(KEY, state, pomp.Data([7], [7], t0=1))
    with pytest.raises(FitError, match="no more observations"):
        online.update(KEY, state)
