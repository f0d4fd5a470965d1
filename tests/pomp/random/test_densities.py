import jax
import numpy as np
import pytest
from scipy import stats

from maunder import pomp

LEVELS = np.array([1e-9, 1e-3, 0.2, 0.5, 0.9, 1 - 1e-6])
log_prob = jax.jit(lambda law, value: law.log_prob(value))


def binomial(n, p):
    return pomp.Binomial(n, p), stats.binom(round(n), float(p))


def poisson(mean):
    return pomp.Poisson(mean), stats.poisson(float(mean))


def negative_binomial(mean, size):
    chance = float(size) / (float(size) + float(mean))
    return pomp.NegativeBinomial(mean, size), stats.nbinom(float(size), chance)


def gamma_noise(sigma, dt):
    variance = float(sigma) ** 2
    return pomp.GammaNoise(sigma, dt), stats.gamma(float(dt) / variance, scale=variance)


CASES = {
    binomial: [(n, p) for n in (0, 1, 3, 27, 1e3, 1e5, 1e7) for p in (0, 1e-6, 0.3, 0.99999, 1)],
    poisson: [(mean,) for mean in (0, 1e-6, 0.7, 15, 1e4, 1e7)],
    negative_binomial: [(m, size) for m in (0, 0.01, 4, 1e5) for size in (0.3, 2.5, 10, 1e6)],
    gamma_noise: [(1, 0.5), (0.3, 1), (0.01, 1)],
}


@pytest.mark.parametrize("family", CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("float64", 1e-7)])
def test_densities_agree_with_scipy(family, dtype, tolerance):
    """The float32 tolerance is what rounding a mean of 10^7 costs; SciPy sets the float64 one."""
    with jax.enable_x64(dtype == "float64"):
        for parameters in CASES[family]:
            law, exact = family(*np.array(parameters, dtype))
            values = np.append(exact.ppf(LEVELS), [-1, 1, 2]).astype(dtype)
            expected = (exact.logpmf if hasattr(exact, "pmf") else exact.logpdf)(
                values.astype(float)
            )
            np.testing.assert_allclose(log_prob(law, values), expected, atol=tolerance, rtol=1e-4)


def test_beta_binomial_density_holds_in_float32():
    for n, alpha, beta in [(0, 1, 2), (27, 0.25, 0.5), (27, 4e6, 6e6), (10**6, 30, 70)]:
        values = np.round(n * np.array([0, 0.2, 0.3, 0.5, 1]))
        found = log_prob(pomp.BetaBinomial(*np.float32([n, alpha, beta])), np.float32(values))
        expected = stats.betabinom(n, alpha, beta).logpmf(values)
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=1e-5)


def test_euler_multinomial_density_is_the_multinomials():
    rates = np.float32([1, 0, 3])
    chances = rates / 4 * -np.expm1(-4 * 0.25)
    for n, counts in [(9, [2, 0, 3]), (9, [0, 1, 0]), (9, [5, 0, 5]), (1e6, [158e3, 0, 474e3])]:
        found = log_prob(pomp.EulerMultinomial(np.float32(n), rates, 0.25), np.float32(counts))
        shares = np.append(chances, 1 - chances.sum(dtype=float))
        expected = stats.multinomial(n, shares).logpmf([*counts, n - sum(counts)])
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("law", "point"),
    [
        (lambda x: pomp.Binomial(27, x), 0.3),
        (lambda x: pomp.Poisson(x), 4.0),
        (lambda x: pomp.NegativeBinomial(x, x + 1), 3.0),
        (lambda x: pomp.BetaBinomial(27, x, 2 * x), 1.5),
    ],
)
def test_gradients_agree_with_finite_differences(law, point, x64):
    values = np.array([0.0, 1, 4, 27])
    density = jax.jit(lambda x: law(x).log_prob(values))
    expected = (density(point + 1e-6) - density(point - 1e-6)) / 2e-6
    np.testing.assert_allclose(jax.jit(jax.jacrev(density))(point), expected, atol=1e-6)


def test_a_mean_of_zero_has_its_one_sided_gradient_and_no_nan():
    def densities(x):
        laws = (pomp.Binomial(5, x), pomp.Poisson(x), pomp.NegativeBinomial(x, 2.0))
        return [law.log_prob(np.array([0.0, 3.0])) for law in laws]

    slopes = np.array(jax.jit(jax.jacrev(densities))(0.0))
    np.testing.assert_allclose(slopes[:, 0], [-5, -1, -1], rtol=1e-6)
    assert not np.isnan(slopes).any()


def test_an_invalid_parameter_is_nan_not_merely_unlikely():
    laws = [pomp.Binomial(5, 1.5), pomp.Binomial(2.5, 0.5), pomp.Poisson(-1.0)]
    assert all(np.isnan(log_prob(law, 1.0)) for law in laws)
