"""The residuals' autoregression, against the multivariate normal that it implies."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, signal, stats

from maunder.cycle._forecasting import scatter

pytestmark = pytest.mark.usefixtures("x64")

PERSISTENCE, NOISE, LENGTH = np.array([0.3, 0.12, 0.2]), 1.3, 55
# A residual less its regression on the means of the last 1, 3 and 12.
FILTER = np.r_[1, -0.3 - 0.04 - 0.2 / 12, [-0.04 - 0.2 / 12] * 2, [-0.2 / 12] * 9]
GAPS = {
    "none": [],
    "a run, strays, and the end": [12, 14, *range(20, 36), 41, 51, 53, 54],
}


def record(gaps):
    """Packed months, their curve, and their true residuals."""
    rng = np.random.default_rng(len(gaps))
    level, residuals = rng.uniform(50, 200, 72), rng.normal(2, 1, LENGTH)
    sunspots = (np.sqrt(level[:LENGTH] + 1) + residuals) ** 2 - 1
    sunspots[gaps] = np.nan
    index = pd.date_range("2000-01", periods=LENGTH, freq="MS")
    return scatter.pack(pd.Series(sunspots, index), 3), level, residuals


def after_the_first_year(residuals):
    """The mean and covariance of the later residuals."""
    whitening = linalg.toeplitz(np.pad(FILTER, (0, LENGTH - 13)), np.zeros(LENGTH))
    inverse = np.linalg.inv(whitening[12:, 12:])
    return -inverse @ whitening[12:, :12] @ residuals[:12], NOISE**2 * inverse @ inverse.T


@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_the_likelihood_is_the_density_of_the_known_months_alone(gaps):
    months, level, residuals = record(gaps)
    mean, covariance = after_the_first_year(residuals)
    seen = np.setdiff1d(np.arange(12, LENGTH), gaps) - 12
    exact = stats.multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(
        residuals[12:][seen]
    )
    found = jax.jit(scatter.log_likelihood)(PERSISTENCE, NOISE, months, level)
    assert found == pytest.approx(exact + len(seen) / 2 * np.log(2 * np.pi))


def test_the_form_that_is_differentiated_has_the_same_value_and_slope():
    months, level, _ = record([])
    found = jax.jit(scatter.log_likelihood)
    value, slope = jax.jit(jax.value_and_grad(found))(PERSISTENCE, NOISE, months, level)
    assert value == pytest.approx(float(found(PERSISTENCE, NOISE, months, level)), rel=1e-12)
    # It is quadratic in the persistence, so central differences are exact.
    up, down = (
        np.array([found(PERSISTENCE + step, NOISE, months, level) for step in sign * np.eye(3)])
        for sign in (1, -1)
    )
    np.testing.assert_allclose(slope, (up - down) / 2)


def test_missing_months_are_drawn_given_those_before_and_after():
    gaps = [12, 14, *range(20, 36), 41, 51]
    months, level, residuals = record(gaps)
    mean, covariance = after_the_first_year(residuals)
    lost = np.array(gaps) - 12
    seen = np.setdiff1d(np.arange(LENGTH - 12), lost)
    gain = covariance[lost][:, seen] @ np.linalg.inv(covariance[seen][:, seen])

    # A draw is linear in its shocks, so none gives its mean, and each in turn a factor.
    shocks = np.eye(len(gaps) + 1, len(gaps), -1)
    fill = jax.jit(jax.vmap(scatter.fill, (None, None, None, None, 0)))
    centre, *moved = np.asarray(fill(PERSISTENCE, NOISE, months, level, shocks))
    factor = (moved - centre)[:, gaps]
    np.testing.assert_allclose(centre[gaps], mean[lost] + gain @ (residuals[12:] - mean)[seen])
    np.testing.assert_allclose(
        factor.T @ factor, (covariance[lost] - gain @ covariance[seen])[:, lost], atol=1e-12
    )
    np.testing.assert_allclose(centre[12 + seen], residuals[12 + seen])


def test_residuals_carry_on_by_the_same_autoregression():
    rng = np.random.default_rng(0)
    year, shocks = rng.normal(size=(12, 1)), rng.normal(size=(30, 1))
    later = jax.jit(scatter.carry_on)(PERSISTENCE[None], NOISE, year, shocks)
    innovations = signal.lfilter(FILTER, 1, np.vstack([year, later]), axis=0)[12:]
    np.testing.assert_allclose(innovations, NOISE * shocks)
