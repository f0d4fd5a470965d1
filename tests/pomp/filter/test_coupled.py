"""The block and ensemble filters, against Kalman's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, Ring, within_error

APART, RING = Ring(4, coupling=0.0), Ring(4, coupling=0.15)
BLOCKS = [[3, 0], [1], [2]]


def test_uncoupled_blocks_have_the_exact_likelihood_and_gradient():
    def one(key):
        return jax.value_and_grad(
            lambda level: (
                pomp.block_filter(
                    key, Ring.model, APART.p | dict(level=level), APART.data, 1000, BLOCKS
                ).loglik
            )
        )(APART.p["level"])

    logliks, slopes = pomp.replicate(one, KEY, 60)
    exact = APART.exact(APART.p).loglik
    within_error(np.exp(logliks - exact), 1)
    moved = [
        APART.exact(APART.p | dict(level=z)).loglik for z in APART.p["level"] + np.eye(4) / 1e6
    ]
    within_error(slopes, (np.array(moved) - exact) * 1e6)


def test_the_iterated_block_filter_ends_within_two_of_the_exact_maximum():
    start = dict(a=0.0, c=0.0, q=2.0, level=np.zeros(4))
    rw_sd = dict(a=0.02, c=0.01, q=0.02, level=0.1)
    settings = dict(rw_sd=rw_sd, specific="level", cooling=0.1)
    fit = pomp.block_if2(KEY, Ring.model, start, RING.data, 500, 60, [[0, 1], [2, 3]], **settings)
    assert RING.exact(fit.params).loglik > RING.maximum() - 2 > RING.exact(start).loglik + 10


def test_the_ensemble_filter_converges_to_kalmans():
    # The same observations, as a correlated pair, a plain one and one that can only be sampled.
    noise = np.diag([1.0, 1, 2, 0.5])
    noise[0, 1] = noise[1, 0] = 0.7

    def observe(x, p, u):
        sampler = pomp.Observation(lambda y: 0 * y, lambda draw: draw(dist.Normal(x[3], 0.5**0.5)))
        pair = dist.MultivariateNormal(x[:2], noise[:2, :2])
        return dict(a=pair, b=dist.Laplace(x[2]), c=sampler)

    model = pomp.Model(Ring.model.init, Ring.model.step, observe)
    y, eye = RING.y - RING.p["level"], np.eye(4)
    data = pomp.Data(dict(c=y[:, 3], a=y[:, :2], b=y[:, 2]), RING.data.times, t0=0)
    system = 0 * eye[0], 0 * eye, RING.transition(RING.p), eye, eye, noise, None, RING.p["level"]
    exact, save = pomp.kalman_filter(pomp.LinearGaussian(*system), RING.y), pomp.Summaries()
    runs = [pomp.enkf(jax.random.key(k), model, RING.p, data, 4000, save=save) for k in range(30)]
    runs = pomp.stack(runs)
    within_error(runs.loglik, exact.loglik)
    within_error(runs.saved.filtered.mean[:, ::7], exact.mean[::7])
    within_error(runs.saved.predicted.mean[:, -1], exact.predicted_mean[-1])
    within_error(runs.states.var(axis=1), np.diag(exact.cov[-1]))

    with pytest.raises(FitError, match="Normal, has scale = -1"):
        pomp.enkf(KEY, model, RING.p | dict(q=-1), data, 4000, save=save)


@pytest.mark.parametrize(
    ("law", "variance"),
    [
        (lambda: pomp.Binomial(10, 0.2), 1.6),
        (lambda: pomp.Poisson(3), 3),
        (lambda: pomp.NegativeBinomial(4, 8), 6),
        (lambda: pomp.BetaBinomial(5, 1, 1), 35 / 12),  # a die
    ],
)
def test_counts_give_the_ensemble_their_variances(law, variance):
    assert law().variance == pytest.approx(variance)


def block_filter(blocks=None, **parts):
    usual = dict(init=Ring.model.init, step=Ring.model.step, observe=Ring.model.observe)
    return pomp.block_filter(KEY, pomp.Model(**usual | parts), RING.p, RING.data, 10, blocks)


def search(model=Ring.model, **settings):
    return pomp.block_if2(KEY, model, RING.p, RING.data, 10, 1, **dict(rw_sd=0.1) | settings)


def test_a_model_that_sums_over_the_blocks_copies_is_refused():
    def step(draw, x, p, u, dt):
        return x + jnp.sum(p["b"] * jnp.array([1, u["t"]]))

    model = pomp.Model(lambda *_: jnp.zeros(4), step, lambda x, p, u: dist.Normal(x))
    with pytest.raises(InputError, match=r"must take b with .* computes something else"):
        pomp.block_if2(KEY, model, dict(b=np.zeros(2)), RING.data, 10, 1, rw_sd=0.1)


TOTAL = pomp.Model(lambda *_: 0.0, lambda draw, x, *_: x, lambda x, p, u: dist.Normal(p["level"]))
LISTED = pomp.Model(
    Ring.model.init,
    lambda draw, x, p, u, dt: x + jnp.array([p["a"], p["c"], p["q"], 1]),
    Ring.model.observe,
)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: block_filter([[0, 1], [1, 2, 3]]), "the blocks overlap: unit 1"),
        (lambda: block_filter([[0, 1], [3]]), "unit 2 is in no block"),
        (lambda: block_filter([[0, 1], [2, 3, 4]]), "the units are 0 to 3"),
        (lambda: block_filter([0, 1, 2, 3]), "lists of units' indices"),
        (
            lambda: block_filter(observe=lambda x, p, u: pomp.Observation(lambda y: -x @ y)),
            "a density for each unit",
        ),
        (
            lambda: pomp.block_filter(KEY, TOTAL, dict(level=0), RING.data, 10),
            "state x needs a first axis of 4 units",
        ),
        (lambda: search(specific="a"), "a is specific, so it needs a first axis of 4 units"),
        (lambda: search(LISTED, specific="level"), "must take a, c, q with a first axis of units"),
    ],
)
def test_mistakes_are_refused_before_anything_compiles(call, message, compilations):
    with pytest.raises(InputError, match=message):
        call()
    assert not compilations
