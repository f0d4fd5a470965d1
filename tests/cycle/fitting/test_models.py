import jax
import numpy as np
import pytest
from numpyro.infer.util import log_density
from scipy import special, stats

from maunder.cycle._fitting import models, shapes

pytestmark = pytest.mark.usefixtures("x64")

T = 1923 + np.arange(160) / 12
P = {"c": 11.0, "a1": 2.0, "a2": 1.3, "t0": 1923.5, "tmax": 1927.5, "t1": 1935.0}


def test_two_piece_follows_its_formula_down_to_the_floor():
    rise, fall = T[T < 1927.5], T[T >= 1927.5]
    expected = 11 * (1 - np.r_[((1927.5 - rise) / 4) ** 2, ((fall - 1927.5) / 7.5) ** 1.3])
    np.testing.assert_allclose(shapes.two_piece(T, P), np.maximum(expected, 0.1))


def test_two_piece_has_a_gradient_at_its_peak():
    gradient = jax.jit(jax.grad(lambda p: shapes.two_piece(p["tmax"], p)))(P)
    assert np.isfinite(list(gradient.values())).all()


def test_two_peaks_passes_through_its_landmarks():
    p = dict(c=10, c2=12, dip=0.2, a1=2, a2=1, t0=0, tmax=4, tmax2=6, t1=12)
    curve = shapes.two_peaks(np.array([0.0, 2, 4, 5, 6, 9, 12]), p)
    np.testing.assert_allclose(curve, [0.1, 7.5, 10, 11 * 0.8, 12, 6, 0.1])


def test_hathaway_is_the_published_curve_scaled_to_its_peak():
    u = np.linspace(0, 150, 30_001)
    published = u**3 / (np.exp(u**2 / 50**2) - 0.7)
    curve = shapes.hathaway(2000 + u / 12, 160, 50, 2000)
    np.testing.assert_allclose(curve, 160 * published / published.max(), rtol=1e-7)
    np.testing.assert_array_equal(shapes.hathaway(np.array([1990.0, 3000]), 160, 5, 2000), 0)


@pytest.mark.parametrize("likelihood", models.LIKELIHOODS)
def test_likelihoods_match_scipy_across_gaps_and_padding(likelihood):
    y = np.random.default_rng(0).uniform(0, 12, len(T))
    y[[0, 5, 6, 7, 90, 159]] = np.nan
    months, known = models.pack(T, y), np.flatnonzero(~np.isnan(y))
    assert len(months.t) == models.PADDED_MONTHS

    def model():
        curve = shapes.two_piece(months.t, P)
        models.observe(likelihood, curve, {"sigma": 1.5, "phi": 0.6}, months)

    mean, y = np.asarray(shapes.two_piece(T, P))[known], y[known]
    expected = {
        "ar": stats.multivariate_normal(mean, 1.5**2 * 0.6 ** abs(known - known[:, None])).logpdf(
            y
        ),
        "gaussian": stats.norm(mean, 1.5).logpdf(y).sum(),
        "poisson": np.sum(y * np.log(mean) - mean - special.gammaln(y + 1)),
    }
    assert jax.jit(lambda: log_density(model, (), {}, {})[0])() == pytest.approx(
        expected[likelihood]
    )


def test_each_month_is_scored_given_the_earlier_ones_and_given_all_others():
    generator = np.random.default_rng(0)
    y = np.array([np.nan, 3, 5, np.nan, np.nan, 2, 7, np.nan, 4, 1])
    known = np.flatnonzero(~np.isnan(y))
    months, curves = models.pack(T[:10], y, 6), generator.uniform(2, 6, (3, 6))
    p = {"sigma": np.c_[[0.7, 1.5, 3.0]], "phi": np.c_[[0.9, 0.4, 0.05]]}
    in_order = np.hstack(models.log_terms("ar", curves, p, months, np))
    given_rest = models.given_the_rest(curves, p, months)

    def joint(draw, kept):
        covariance = p["sigma"][draw] ** 2 * p["phi"][draw] ** abs(known[kept] - known[kept, None])
        return stats.multivariate_normal(curves[draw, kept], covariance).logpdf(months.y[kept])

    every = np.arange(6)
    for draw, month in np.ndindex(3, 6):
        assert in_order[draw, : month + 1].sum() == pytest.approx(joint(draw, every <= month))
        ratio = joint(draw, every) - joint(draw, every != month)
        assert given_rest[draw, month] == pytest.approx(ratio)


def test_simulated_months_have_the_autoregressive_covariance():
    count = 20_000
    p = {"sigma": np.full((count, 1), 2.0), "phi": np.full((count, 1), 0.5)}
    y = models.simulate_months(np.random.default_rng(0), "ar", np.zeros((count, 4)), p)
    lags = abs(np.arange(4) - np.arange(4)[:, None])
    np.testing.assert_allclose(np.cov(y.T), 4 * 0.5**lags, atol=4 * 4 * np.sqrt(2 / count))
