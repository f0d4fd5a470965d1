import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import stats

from maunder import pomp
from maunder.pomp._random.recipes import sample
from maunder.pomp._random.stream import Stream, StreamSource
from tests.pomp.models import KEY
from tests.pomp.random.test_samplers import DRAWS, assert_fits

ROOT = np.tril(np.random.default_rng(0).uniform(0.2, 1, (16, 16)))


class Doubled(dist.Normal):
    def sample(self, key, sample_shape=()):
        return 2 * super().sample(key, sample_shape)


def correlated(size):
    root = ROOT[:size, :size]
    law = dist.MultivariateNormal(np.ones(size), scale_tril=root)
    return law, stats.norm(size, np.linalg.norm(root.sum(axis=0)))


# Each with the law of the sum of a draw's elements.
LAWS = [
    (dist.Uniform(-1, 3), stats.uniform(-1, 4)),
    (dist.Exponential(4.0), stats.expon(scale=0.25)),
    (dist.Gamma(0.4, 2.0), stats.gamma(0.4, scale=0.5)),
    (dist.Beta(2.0, 5.0), stats.beta(2, 5)),
    (dist.StudentT(3.0, 1, 2), stats.t(3, 1, 2)),
    (dist.Bernoulli(logits=-2.0), stats.bernoulli(1 / (1 + np.exp(2)))),
    (dist.LogNormal(1, 0.5), stats.lognorm(0.5, scale=np.e)),
    (dist.Normal(np.ones((2, 1)), 1).expand((2, 3)).to_event(2), stats.norm(6, 6**0.5)),
    (Doubled(0, 1), stats.norm(0, 2)),
    correlated(3),
    correlated(16),
]


def draws(law):
    return sample(law, StreamSource(Stream.several(KEY, 1)[0]), (DRAWS,), jnp.float32)


@pytest.mark.parametrize(("law", "exact"), LAWS, ids=lambda law: type(law).__name__)
def test_numpyros_laws_fit(law, exact):
    found = np.asarray(jax.jit(lambda: draws(law))())
    assert found.shape == law.shape((DRAWS,))
    assert_fits(found.reshape(DRAWS, -1).sum(axis=1), exact)


def test_dirichlet_fits():
    found = np.asarray(jax.jit(lambda: draws(dist.Dirichlet(np.array([1.0, 2, 4]))))())
    assert_fits(found[:, 0] + found[:, 1], stats.beta(3, 4))


@pytest.mark.parametrize(
    ("law", "value"),
    [
        (lambda a: pomp.Binomial(9.0, a * np.array([0, 1, 1, 4])), [0, 0, 3, 9]),
        (lambda a: pomp.Poisson(a * np.array([0, 1, 8])), [0, 0, 5]),
        (lambda a: pomp.EulerMultinomial(9.0, [a, 2 * a**2, 1.0], 0.5), [2, 0, 3]),
    ],
)
def test_a_counts_score_has_the_slope_of_its_log_probability(law, value):
    def both(a):
        return law(a).score(np.float32(value)).sum(), law(a).log_prob(np.float32(value)).sum()

    np.testing.assert_allclose(*jax.jit(jax.jacfwd(both))(0.25), rtol=1e-5)
