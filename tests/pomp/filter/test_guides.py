"""A guide, good or bad, changes a filter's error and nothing else."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.errors import InputError
from tests.pomp.models import KEY, Counts, Linear, slopes_of, spoilt, within_error


@pytest.fixture(scope="module")
def guide():
    return pomp.learn_guide(KEY, Linear.model, Linear.p, Linear.data)


def _filter(case, guide, key):
    def run(p):
        found = pomp.pfilter(
            key, case.model, p, case.data, 1000, guide=guide, save=pomp.Summaries()
        )
        return found.loglik, found

    return jax.grad(run, has_aux=True)(case.p)


def filters(case, guide):
    return pomp.replicate(eqx.Partial(_filter, case, guide), KEY, 100)


def assert_agrees_with_kalman(guide):
    slopes, runs = filters(Linear, guide)
    exact = pomp.kalman_filter(Linear.exact(Linear.p), Linear.y)
    ratios = np.exp(runs.loglik - exact.loglik)
    within_error(ratios, 1)
    # Weighted by the likelihood's estimate, the gradient's is unbiased at any size.
    for name, expected in Linear.score().items():
        within_error(ratios * (slopes[name] - expected), 0)
    within_error(runs.cond_loglik, exact.cond_loglik, slack=0.01)
    within_error(runs.saved.filtered.mean["x"], exact.mean, slack=0.01)
    within_error(runs.saved.predicted.mean["x"], exact.predicted_mean, slack=0.02)
    return runs.loglik.var()


def test_a_learned_guide_cuts_the_variance_and_a_spoilt_one_adds_no_bias(guide):
    plain = pomp.evaluate(KEY, Linear.model, [Linear.p] * 100, Linear.data, 1000, 1).loglik.var()
    assert guide.helps
    assert 10 * assert_agrees_with_kalman(guide) < plain
    assert assert_agrees_with_kalman(spoilt(guide)) > plain / 2


def test_counts_at_uneven_times_under_a_good_and_a_spoilt_guide():
    learned = pomp.learn_guide(KEY, Counts.model, Counts.p, Counts.data)
    for guide in (learned, spoilt(learned)):
        slopes, runs = filters(Counts, eqx.tree_at(lambda g: g.helps, guide, np.True_))
        ratios = np.exp(runs.loglik - Counts.loglik(Counts.p))
        within_error(ratios, 1)
        for name, expected in slopes_of(Counts.loglik, Counts.p).items():
            within_error(ratios * (slopes[name] - expected), 0)


def test_gamma_noise_is_steered_without_bias():
    """The Poisson counts of independent gamma rates are negative binomial."""
    model = pomp.Model(
        lambda *_: 0.0,
        lambda draw, x, p, u, dt: x + draw(pomp.GammaNoise(1.0, dt)),
        lambda x, p, u: pomp.Poisson(10 * x),
        reset="",
    )
    y = np.array([3, 60, 0, 12, 85, 7])
    data = pomp.Data(y, np.arange(1, 7), t0=0, dt=0.5)
    guide = pomp.learn_guide(KEY, model, {}, data)
    logliks = pomp.replicate(
        lambda key: pomp.pfilter(key, model, {}, data, 4000, guide=guide).loglik, KEY, 200
    )
    assert guide.helps
    within_error(np.exp(logliks - pomp.NegativeBinomial(10.0, 1.0).log_prob(y).sum()), 1)


def test_a_survivor_that_no_plain_filter_keeps_is_not_missed():
    """One individual lives 30 days with a chance of 1e-6, and alone explains the last datum."""
    model = pomp.Model(
        lambda *_: 1.0,
        lambda draw, x, *_: draw(pomp.Binomial(x, 1e-6 ** (1 / 30))),
        lambda x, *_: dist.Normal(6 * x),
    )
    data = pomp.Data([np.nan] * 29 + [6], np.arange(1, 31), t0=0)
    exact = np.log(1e-6 * np.exp(dist.Normal().log_prob(0)) + np.exp(dist.Normal().log_prob(6)))
    estimate = pomp.loglik(KEY, model, {}, data, 1000, 20, guide=True)
    assert abs(estimate.loglik - exact) < 4 * estimate.se < 1


def best_proposal(draw, x, p, u, dt, y):
    prior = dist.Normal(Linear.transition(p) @ x["x"], p["q"])
    gain = jnp.where(jnp.isnan(y), 0, p["q"] ** 2 / (p["q"] ** 2 + p["r"] ** 2))
    law = dist.Normal(
        prior.loc + gain * (jnp.nan_to_num(y) - prior.loc), p["q"] * (1 - gain) ** 0.5
    )
    moved = draw(law)
    return dict(x=moved), prior.log_prob(moved) - law.log_prob(moved)


def next_density(x, p, u, y):
    law = dist.Normal(Linear.transition(p) @ x["x"], 1.5 * jnp.hypot(p["q"], p["r"]))
    return jnp.where(jnp.isnan(y), 0, law.log_prob(jnp.nan_to_num(y)))


def test_a_guide_written_by_hand():
    assert assert_agrees_with_kalman(pomp.Guide(best_proposal, next_density)) < 0.02


def test_a_guide_that_does_not_help_is_not_kept():
    unseen = pomp.Data(np.full((30, 2), np.nan), np.arange(1, 31), t0=0)
    assert not pomp.learn_guide(KEY, Linear.model, Linear.p, unseen).helps
    fixed = pomp.Model(lambda *_: 1.0, lambda draw, x, *_: x, lambda x, *_: dist.Normal(x))
    data = pomp.Data([1.0], [1], t0=0)
    estimate = pomp.loglik(KEY, fixed, {}, data, 10, guide=True)
    assert tuple(estimate) == pytest.approx((-0.5 * np.log(2 * np.pi), 0))


def test_a_guide_for_other_data_is_refused(guide):
    shorter = pomp.Data(Linear.y[:5], np.arange(1, 6), t0=0)
    with pytest.raises(InputError, match="learned for another model, or for other times"):
        pomp.pfilter(KEY, Linear.model, Linear.p, shorter, 10, guide=guide)
    with pytest.raises(InputError, match="must come from learn_guide"):
        pomp.pfilter(KEY, Linear.model, Linear.p, shorter, 10, guide=True)


def test_guides_are_learned_under_the_users_jit_and_for_stacked_series():
    panel = pomp.stack([Linear.data, pomp.Data(Linear.series(2), np.arange(1, 31), t0=0)])
    estimate = jax.jit(
        lambda key: pomp.loglik(key, Linear.model, Linear.p, panel, 500, guide=True)
    )(KEY)
    exact = Linear.loglik(Linear.p) + Linear.loglik(Linear.p, Linear.series(2))
    assert abs(estimate.loglik - exact) < 4 * estimate.se < 0.15
