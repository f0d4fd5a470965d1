"""States that are arrays of groups, draws with several outcomes, and indices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import stats

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, within_error

ONE = pomp.Data(None, [1], t0=0)


def draws(sample, paths=4000):
    model = pomp.Model(
        lambda draw, *_: sample(draw), lambda draw, x, *_: x, lambda *_: dist.Normal()
    )
    return pomp.pick(pomp.simulate(KEY, model, {}, ONE, paths).states, np.s_[:, 0])


def test_each_group_takes_each_route_at_that_routes_rate():
    def ways_to_write_it(draw):
        return [
            draw(pomp.EulerMultinomial(jnp.full(2, 1000), [0.2, 0.002], 1)),
            draw(pomp.EulerMultinomial(jnp.full(4, 1000), jnp.array([0.2, 0.002]), 1)),
            draw(pomp.EulerMultinomial(1000, [jnp.full(2, 0.2), 0.002], 1)),
            draw(pomp.EulerMultinomial(1000, [0.2, 0.002], 1), (2,)),
        ]

    leaving = 1000 * (1 - np.exp(-0.202))
    for exits in draws(ways_to_write_it):
        well, dead = np.moveaxis(exits, 1, 0)
        within_error(well, leaving * 0.2 / 0.202)
        within_error(dead, leaving * 0.002 / 0.202)


def test_rates_with_the_routes_last_are_refused_where_that_shows():
    with pytest.raises(InputError, match=r"rates\[k\] is route k"):
        pomp.EulerMultinomial(jnp.ones(3), jnp.ones((3, 2)), 1)


def advance(draw, n, gamma, p, dt):
    noisy = gamma * draw(pomp.GammaNoise(jnp.full(n.shape, 0.2), dt)) / dt
    well, dead = draw(pomp.EulerMultinomial(n, [noisy, p["mu"]], dt))
    return n - well - dead + draw(pomp.Poisson(3 * dt), n.shape), well


def test_array_states_give_what_the_same_scalar_states_give():
    """With as many groups as routes, so that swapping the two would raise no error."""

    def scalar_step(draw, x, p, u, dt):
        return [advance(draw, n, p["gamma"][i], p, dt) for i, (n, _) in enumerate(x)]

    arrays = pomp.Model(
        lambda draw, p, u: (p["start"], 0 * p["start"]),
        lambda draw, x, p, u, dt: advance(draw, x[0], p["gamma"], p, dt),
        lambda x, p, u: pomp.Poisson(x[1] + 0.5),
    )
    scalars = pomp.Model(
        lambda draw, p, u: [(n, 0.0) for n in p["start"]],
        scalar_step,
        lambda x, p, u: pomp.Poisson(jnp.stack([well for _, well in x]) + 0.5),
    )
    times, rng = np.arange(1, 7), np.random.default_rng(2)
    for _ in range(3):
        p = dict(gamma=rng.uniform(0.1, 0.8, 2), mu=rng.uniform(0.01, 0.3))
        p["start"] = rng.integers(5, 60, 2).astype(float)
        y = pomp.simulate(KEY, arrays, p, pomp.Data(None, times, t0=0, dt=0.5)).y
        data = pomp.Data(y, times, t0=0, dt=0.5)
        first, second = (pomp.loglik(KEY, model, p, data, 2000, 20) for model in (arrays, scalars))
        assert abs(first.loglik - second.loglik) < 4.5 * np.hypot(first.se, second.se) < 0.3


@pytest.mark.parametrize(
    ("law", "exact"),
    [
        (
            lambda n: dist.Multinomial(n, jnp.array([0.5, 0, 0.3, 0.2]), total_count_max=500),
            stats.multinomial(750, [0.5, 0, 0.3, 0.2]),
        ),
        (
            lambda n: dist.DirichletMultinomial(jnp.array([2.0, 5, 9]), n, total_count_max=500),
            stats.dirichlet_multinomial([2.0, 5, 9], 750),
        ),
    ],
)
def test_numpyros_multinomials_keep_everyone(law, exact):
    counts = draws(lambda draw: draw(law(jnp.array(750.0))))
    assert (counts.sum(axis=1) == 750).all()
    centred = counts - exact.mean()
    within_error(centred, 0)
    within_error(centred[:, :, None] * centred[:, None], exact.cov())
    observed = pomp.Model(lambda *_: 750.0, lambda draw, x, *_: x, lambda x, *_: law(x))
    run = pomp.pfilter(
        KEY, observed, {}, pomp.Data([*counts[:2], 2 * counts[0]], [1, 2, 3], t0=0), 1
    )
    np.testing.assert_allclose(run.cond_loglik, [*exact.logpmf(counts[:2]), -np.inf], rtol=1e-6)


def stepping(step):
    return pomp.Model(lambda *_: jnp.zeros(3), step, lambda x, p, u: dist.Normal(x[0]))


MONTHS = pomp.Covariates([0, 1, 2, 3, 4], dict(month=[0, 1, 2, 3, 9]), "constant")
P = dict(beta=[1.0, 2, 3])


def month(u):
    return u["month"].astype(int)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            lambda draw, x, p, u, dt: x + p["beta"][month(u)],
            "index 3 in beta, of length 3, at time 3",
        ),
        (lambda draw, x, p, u, dt: p["beta"][month(u) + jnp.arange(3)], "index 3 in beta"),
        (lambda draw, x, p, u, dt: x + p["beta"][-1 - month(u)], "index -4 in beta"),
        (lambda draw, x, p, u, dt: x + p["beta"][3], "index 3 in beta, of length 3, at time 0"),
        (lambda draw, x, p, u, dt: (x * p["beta"]).at[month(u)].add(1), "index 3 in an array"),
    ],
)
def test_an_index_past_the_end_is_refused_before_compiling(step, message):
    data = pomp.Data(np.zeros(4), [1, 2, 3, 4], t0=0, covariates=MONTHS)
    with pytest.raises(InputError, match=f"step uses {message}"):
        jax.eval_shape(lambda: pomp.pfilter(KEY, stepping(step), P, data, 2))


def test_an_index_is_checked_only_where_it_is_used():
    model = stepping(lambda draw, x, p, u, dt: x + p["beta"][month(u)])
    data = pomp.Data(None, [1, 3], t0=0, dt=1, covariates=MONTHS)
    assert pomp.simulate(KEY, model, P, data).states[-1, 0] == 6


def test_a_state_that_indexes_past_the_end_is_an_error():
    model = stepping(lambda draw, x, p, u, dt: x + p["beta"][x[0].astype(int)])
    with pytest.raises(FitError, match="step uses index 3 in beta, of length 3 at time 3,"):
        pomp.pfilter(KEY, model, P, pomp.Data(np.zeros(4), [1, 2, 3, 4], t0=0), 2)
