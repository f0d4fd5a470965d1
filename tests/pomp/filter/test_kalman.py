import jax
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from maunder import pomp
from maunder.errors import InputError

TIMES, STATES, COMPONENTS = 7, 3, 2


def random_case(seed, *, varying=True, singular=False):
    rng = np.random.default_rng(seed)
    lead = (TIMES,) if varying else ()

    def covariance(*shape, rank):
        root = rng.normal(size=(*shape, rank))
        return root @ root.swapaxes(-1, -2)

    model = pomp.LinearGaussian(
        initial_mean=rng.normal(size=STATES),
        initial_cov=covariance(STATES, rank=0 if singular else 5),
        transition=0.5 * rng.normal(size=(*lead, STATES, STATES)),
        transition_cov=covariance(*lead, STATES, rank=1 if singular else 5),
        observation=rng.normal(size=(*lead, COMPONENTS, STATES)),
        observation_cov=covariance(*lead, COMPONENTS, rank=4),
        transition_offset=rng.normal(size=(*lead, STATES)),
        observation_offset=rng.normal(size=(*lead, COMPONENTS)),
    )
    y = rng.normal(size=(TIMES, COMPONENTS))
    y[1, 0] = y[3] = y[6, 1] = np.nan
    return model, y


def dense(model, y, rows=TIMES):
    """Condition the joint Gaussian of every state and datum on the first `rows` of the data."""

    def each(value, ndim):
        return np.broadcast_to(value, (TIMES, *value.shape[-ndim:]))

    # The states solve one triangular system in the initial state and the transition noises.
    system = np.eye((TIMES + 1) * STATES)
    system[STATES:, :-STATES] -= linalg.block_diag(*each(model.transition, 2))
    spread = linalg.inv(system)[STATES:]
    mean = spread @ np.concatenate([model.initial_mean, *each(model.transition_offset, 1)])
    cov = spread @ linalg.block_diag(model.initial_cov, *each(model.transition_cov, 2)) @ spread.T

    seen = (~np.isnan(y) & (np.arange(TIMES) < rows)[:, None]).ravel()
    observation = linalg.block_diag(*each(model.observation, 2))[seen]
    noise = linalg.block_diag(*each(model.observation_cov, 2))[np.ix_(seen, seen)]
    error = (y - model.observation_offset).ravel()[seen] - observation @ mean
    error_cov = observation @ cov @ observation.T + noise
    gain = cov @ observation.T @ np.linalg.inv(error_cov)
    cov = (cov - gain @ observation @ cov).reshape(TIMES, STATES, TIMES, STATES)
    loglik = stats.multivariate_normal(cov=error_cov).logpdf(error) if rows else 0.0
    return loglik, (mean + gain @ error).reshape(TIMES, STATES), np.einsum("titj->tij", cov)


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize("singular", [False, True])
def test_filter_and_smoother_equal_the_dense_joint_gaussian(x64, varying, singular):
    model, y = random_case(1, varying=varying, singular=singular)
    run, smooth = pomp.kalman_filter(model, y), pomp.kalman_smoother(model, y)
    logliks, means, covs = map(
        np.array, zip(*(dense(model, y, rows) for rows in range(TIMES + 1)), strict=True)
    )
    n = np.arange(TIMES)
    pairs = [
        (run.loglik, logliks[-1]),
        (run.cond_loglik, np.diff(logliks)),
        (run.mean, means[n + 1, n]),
        (run.cov, covs[n + 1, n]),
        (run.predicted_mean, means[n, n]),
        (run.predicted_cov, covs[n, n]),
        (smooth.loglik, logliks[-1]),
        (smooth.mean, means[-1]),
        (smooth.cov, covs[-1]),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_gradient_with_missing_values_equals_the_dense_one(x64):
    model, y = random_case(2)
    direction, _ = random_case(3)
    gradient = jax.grad(lambda model: pomp.kalman_filter(model, y).loglik)(model)

    def moved(step):
        return dense(jax.tree.map(lambda a, b: a + step * b, model, direction), y)[0]

    slope = sum(np.vdot(a, b) for a, b in zip(gradient, direction, strict=True))
    assert slope == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-5)


def test_batches_of_float32_models():
    cases = [random_case(seed) for seed in (4, 5)]
    batch = jax.tree.map(lambda *leaves: np.stack(leaves).astype(np.float32), *cases)
    smooth = jax.vmap(pomp.kalman_smoother)(*batch)
    np.testing.assert_allclose(smooth.mean, [dense(*case)[1] for case in cases], atol=1e-3)


def test_it_is_in_double_precision_by_default():
    model, y = random_case(2)
    assert pomp.kalman_filter(model, y).loglik == pytest.approx(dense(model, y)[0], rel=1e-12)


def test_a_vague_initial_state_gives_the_sample_mean():
    constant = pomp.LinearGaussian([0], [[1e9]], [[1]], [[0]], [[1]], [[1]])
    run = pomp.kalman_filter(constant, pd.Series([1, 2, 6]))
    np.testing.assert_allclose(run.mean[:, 0], [1, 1.5, 3], rtol=1e-4)
    np.testing.assert_allclose(run.cov[:, 0, 0], [1, 1 / 2, 1 / 3], rtol=1e-4)


def test_a_wrong_shape_is_named():
    model, y = random_case(6)
    with pytest.raises(InputError, match=r"observation has shape \(3, 2\).*need \(2, 3\)"):
        pomp.kalman_filter(model._replace(observation=np.ones((3, 2))), y)
