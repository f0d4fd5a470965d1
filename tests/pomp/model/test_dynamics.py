"""Gillespie's simulation, skeletons and ODEs, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from numpyro.distributions import constraints as c
from scipy import stats

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, Counts, within_error

TIMES = np.array([0.5, 2])
GRID = pomp.Data(None, TIMES, t0=0)
P = dict(birth=0.9, death=0.6, decay=[0.3, 1.5])
REACTIONS = dict(
    birth=(lambda x, p, u: p["birth"] * x["n"], dict(n=1)),
    death=(lambda x, p, u: p["death"] * x["n"], dict(n=-1)),
    decay=(lambda x, p, u: p["decay"] * x["atoms"], dict(atoms=-1, decayed=1)),
)


def reacting(reactions=REACTIONS):
    return pomp.Model(
        lambda *_: dict(n=3, atoms=jnp.array([8, 5]), decayed=0),
        pomp.gillespie(reactions, most_events=300),
        lambda x, p, u: dist.Normal(x["n"]),
    )


MODEL = reacting()


def test_births_and_deaths_have_their_exact_distributions():
    x = pomp.simulate(KEY, MODEL, P, GRID, 5000).states
    growth = np.exp(0.3 * TIMES)
    within_error(x["n"], 3 * growth)
    within_error((x["n"] - 3 * growth) ** 2, 3 * 1.5 / 0.3 * growth * (growth - 1))
    within_error(x["n"] == 0, (0.6 * (growth - 1) / (0.9 * growth - 0.6)) ** 3)
    for group, (start, rate) in enumerate([(8, 0.3), (5, 1.5)]):
        counts = np.arange(5)
        exact = stats.binom(start, np.exp(-rate * 0.5)).cdf(counts + start - 5)
        within_error(x["atoms"][:, :1, group] <= counts + start - 5, exact, slack=1e-3)
    np.testing.assert_array_equal(x["decayed"], 13 - x["atoms"].sum(axis=-1))


def test_a_bad_rate_or_too_many_events_is_an_error():
    with pytest.raises(FitError, match="reaction death has the rate -3"):
        pomp.simulate(KEY, MODEL, P | dict(death=-1), GRID, 5000)
    with pytest.raises(FitError, match="more than 300 events"):
        pomp.simulate(KEY, MODEL, P | dict(birth=50), GRID, 5000)


def test_the_likelihood_of_a_death_process_and_its_slope_are_exact():
    step = pomp.gillespie(dict(death=(lambda x, p, u: p["death"] * x["n"], dict(n=-1))))
    model = pomp.Model(lambda *_: dict(n=6), step, lambda x, p, u: dist.Normal(x["n"], 0.7))
    data = pomp.Data([2], [1.5], t0=0)

    def exact(death):
        n = np.arange(7)
        return np.log(stats.binom(6, np.exp(-1.5 * death)).pmf(n) @ stats.norm(n, 0.7).pdf(2))

    def one(key):
        return jax.value_and_grad(lambda p: pomp.pfilter(key, model, p, data, 2000).loglik)(
            dict(death=0.4)
        )

    logliks, slopes = pomp.replicate(one, KEY, 20)
    within_error(np.exp(logliks - exact(0.4)), 1)
    within_error(slopes["death"], (exact(0.4001) - exact(0.3999)) / 0.0002)


def test_the_skeleton_of_reactions_solves_their_ode():
    x = pomp.simulate(KEY, pomp.skeleton(MODEL), P, GRID).states
    np.testing.assert_allclose(x["n"], 3 * np.exp(0.3 * TIMES), rtol=1e-5)
    np.testing.assert_allclose(x["atoms"], [8, 5] * np.exp(-np.outer(TIMES, P["decay"])), rtol=1e-4)


def test_trajectory_matching_is_the_regression_on_the_means():
    model = pomp.Model(
        Counts.model.init,
        Counts.model.step,
        lambda x, p, u: dist.Normal(jnp.log(x["n"]), 0.1),
        support=dict(start=c.positive, death=c.positive),
    )
    y = np.log([14, 11, 10, 7, 4, 3])
    data = pomp.Data(y, Counts.times, t0=0, dt=0.5)
    fit = pomp.match_trajectory(model, dict(start=100, death=1), data)
    slope, intercept = np.polyfit(Counts.times, y, 1)
    assert fit.params == pytest.approx(dict(start=np.exp(intercept), death=-slope), rel=1e-6)


def stepping(step):
    return pomp.Model(lambda *_: dict(n=1.0), step, MODEL.observe)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: reacting(dict(birth=dict(n=1))), "reaction birth must be a function"),
        (lambda: reacting(dict(a=(lambda *_: 1, dict(atom=1)))), "did you mean 'atoms'"),
        (lambda: reacting(dict(a=(lambda *_: 1, dict(atoms=1)))), r"of shape \(2,\), so its rate"),
        (lambda: reacting(dict(a=(lambda *_: 1, dict(n=[1, 1])))), r"shapes \(\) and \(2,\)"),
        (lambda: reacting(dict(a=(lambda *_: jnp.ones(3), dict(atoms=[1, 1])))), r"shapes \(3,\)"),
        (lambda: reacting(dict(a=(lambda *_: 1, dict(n=abs)))), "by a fixed amount"),
        (
            lambda: stepping(pomp.ode(lambda *_: dict(m=1))),
            "derivative is of m, but the state has n",
        ),
        (lambda: pomp.skeleton(stepping(lambda draw, *_: draw.key())), "cannot know the mean"),
    ],
)
def test_mistakes_name_their_cause(model, message):
    with pytest.raises(InputError, match=message):
        pomp.simulate(KEY, model(), {}, GRID)
