import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from maunder import pomp
from maunder._jax.hashing import threefry
from maunder.pomp._random import branchless, inversion, samplers
from maunder.pomp._random.normal import upper_normal_score

DRAWS = 200_000
# Some hundreds of tests of fit are made here, all seeded.
LEVEL = 1e-5
SIZES = (0, 1, 2, 7, 12, 13, 40, 1000, 10**5, 10**7)
CHANCES = (0, 1e-9, 1e-6, 0.003, 0.1, 0.49, 0.5, 0.51, 0.9, 0.9999, 1)
# Either side of each change of method.
MEANS = (
    0,
    1e-4,
    0.3,
    0.499,
    0.501,
    2.499,
    2.501,
    5.999,
    6.001,
    10,
    15.999,
    16.001,
    57.3,
    1e3,
    1e5,
    1e7,
)

sample = jax.jit(lambda law, seed: law.sample(jax.random.key(seed), (DRAWS,)))


def assert_fits(draws, exact):
    """Chi-squared over bins that reach as far into both tails as the sample can."""
    draws = np.asarray(draws, float)
    low, high = exact.support()
    assert low <= draws.min() <= draws.max() <= high
    tails = np.geomspace(20 / len(draws), 0.5, 25)
    edges = np.unique([*exact.ppf(tails), *exact.isf(tails[:-1])])
    cdf = exact.cdf(edges)
    edges = edges[np.minimum(cdf, 1 - cdf) * len(draws) >= 10]
    expected = np.diff([0, *exact.cdf(edges), 1]) * len(draws)
    counts = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    if len(edges):
        assert stats.chisquare(counts, expected).pvalue > LEVEL
    assert exact.cdf(draws.min()) * len(draws) > LEVEL
    assert exact.sf(np.nextafter(draws.max(), -1)) * len(draws) > LEVEL


def test_the_hash_is_the_published_threefry():
    # The known answer that ships with Random123.
    words = map(np.uint32, (0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3))
    assert tuple(map(int, threefry(*words))) == (0xC4923A9C, 0x483DF7A0)


def test_double_normal_scores_are_right_to_rounding(x64):
    u = np.geomspace(2.0**-63, 0.499, 10_000)
    np.testing.assert_allclose(jax.jit(upper_normal_score)(u), -special.ndtri(u), rtol=1e-13)


def test_normal_scores_are_right_to_rounding():
    tail = np.geomspace(2.0**-32, 0.499, 10_000)
    u = np.float32(np.append(tail, 1 - tail.clip(6e-8)))
    np.testing.assert_allclose(
        jax.jit(upper_normal_score)(u), -special.ndtri(u.astype(float)), rtol=1e-6
    )


@pytest.mark.parametrize("n", SIZES)
def test_binomial_fits(n):
    for seed, p in enumerate([*CHANCES, *(mean / n for mean in MEANS if 0 < mean < n)]):
        p = np.float32(p)
        assert_fits(sample(pomp.Binomial(np.float32(n), p), n + seed), stats.binom(n, float(p)))


def test_poisson_fits():
    for seed, mean in enumerate(np.float32(MEANS)):
        assert_fits(sample(pomp.Poisson(mean), seed), stats.poisson(float(mean)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("poisson", [False, True])
@pytest.mark.parametrize("quantile", [inversion.upper_quantile, branchless.upper_quantile])
def test_each_draw_is_the_exact_quantile_of_its_uniform(dtype, poisson, quantile):
    """Far stronger than a test of fit: every method, mixed in one swarm, far into the tails."""
    rng = np.random.default_rng(1)
    mean = np.exp(np.append(rng.uniform(-3, 5, 50_000), rng.uniform(-12, 15.4, 20_000)))
    n = np.minimum(np.ceil(mean / (0.5 * rng.random(len(mean)) ** 2)), 10**7)
    n = np.full_like(n, 4 * samplers.largest_count(dtype) ** 2) if poisson else n
    p = (mean / n).astype(dtype)
    mean = (n * p).astype(dtype)
    tail = np.exp(-rng.exponential(3, len(mean))).clip(1e-9) / 2
    u = np.where(rng.random(len(mean)) < 0.5, tail, 1 - tail.clip(1e-7)).astype(dtype)
    with jax.enable_x64(dtype == "float64"):
        k = np.minimum(np.asarray(jax.jit(quantile)(u, n.astype(dtype), p), float), n)
    # SciPy's Poisson tail is off by 1e-8 at a mean of millions; its binomial one is not.
    n = np.full_like(n, 1e15) if poisson else n
    exact = stats.binom(n, mean / n)
    miss = np.maximum(exact.sf(k) - u, u - exact.sf(k - 1))
    assert miss.max() < (1e-6 if dtype == "float32" else 1e-11)


def test_double_precision_tells_the_two_sides_of_a_step_apart(x64):
    """The first guess is in float32, which cannot: it must know when to ask."""
    rng = np.random.default_rng(2)
    mean = np.exp(rng.uniform(-8, 19, 60_000))
    n = np.ceil(mean / (0.5 * rng.random(len(mean)) ** 2))
    exact = stats.binom(n, mean / n)
    k = np.maximum(exact.ppf(rng.uniform(1e-4, 1 - 1e-4, len(n))), 1)
    step, above = exact.sf(k - 1), rng.random(len(n)) < 0.5
    gap = np.minimum(step, 1 - step) * 10 ** rng.uniform(-8, -5, len(n))
    clear = gap < np.minimum(exact.pmf(k), exact.pmf(k - 1)) / 2
    u = np.where(clear, step + np.where(above, gap, -gap), 0.5)
    for among in (mean < 0.5, mean < 2.5, mean < 6, mean > 0):
        rows = np.resize(np.flatnonzero(among), len(n))  # repeated to one size, to compile once
        found = np.asarray(jax.jit(inversion.upper_quantile)(u[rows], n[rows], (mean / n)[rows]))
        np.testing.assert_array_equal(found[clear[rows]], (k - above)[rows][clear[rows]])


def test_the_expansion_is_within_its_bound_with_room_to_spare():
    worst = 0
    for mean in np.geomspace(6, 1e4, 120):
        for p in (0, 0.001, 0.05, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5):
            n = np.ceil(mean / p) if p else np.inf
            exact = stats.binom(n, mean / n) if p else stats.poisson(mean)
            k = np.arange(1, min(n, mean + 12 * mean**0.5 + 40) + 1)
            below, above = exact.cdf(k - 1), exact.sf(k - 1)
            z = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
            k, z = k[np.abs(z) < 9], z[np.abs(z) < 9]
            offset, bound = inversion.expansion(z, np.sqrt(mean * (1 - mean / n)), mean / n)
            worst = max(worst, np.max(np.abs(mean + offset - k) / bound))
    assert worst < 0.8


def test_negative_binomial_fits():
    for seed, (mean, size) in enumerate([(0.2, 0.05), (3, 1), (40, 10), (1e5, 30), (50, 1e7)]):
        law = pomp.NegativeBinomial(np.float32(mean), np.float32(size))
        assert_fits(sample(law, seed), stats.nbinom(size, size / (size + mean)))
    assert not sample(pomp.NegativeBinomial(np.float32(0), np.float32(3)), 0).any()


def test_beta_binomial_fits():
    for seed, args in enumerate(
        [(0, 1, 1), (1, 2, 3), (27, 0.02, 0.05), (27, 9, 20), (300, 1e4, 2)]
    ):
        law, k = pomp.BetaBinomial(*np.float32(args)), np.arange(args[0] + 1)
        pmf = stats.betabinom(*args).pmf(k)
        assert_fits(sample(law, seed), stats.rv_discrete(values=(k, pmf / pmf.sum())))
    # At this size the count's own noise is a thousandth of the beta's.
    assert_fits(sample(pomp.BetaBinomial(*np.float32([1e7, 2, 5])), 0) / 1e7, stats.beta(2, 5))


def test_gamma_noise_fits():
    for seed, (sigma, dt) in enumerate([(1, 0.2), (0.5, 0.25), (0.1, 0.5), (1e-3, 1)]):
        law = pomp.GammaNoise(np.float32(sigma), np.float32(dt))
        assert_fits(sample(law, seed), stats.gamma(dt / sigma**2, scale=sigma**2))
    assert (sample(pomp.GammaNoise(np.float32(0), np.float32(0.25)), 0) == 0.25).all()


def test_gamma_noise_has_the_gradient_of_its_second_moment():
    def squares(sigma):
        return (pomp.GammaNoise(sigma, 0.5).sample(jax.random.key(0), (DRAWS,)) - 0.5) ** 2

    slopes_at = jax.jit(jax.jacfwd(squares))
    for sigma in (3.0, 0.7, 0.06, 0.01):
        slopes = slopes_at(sigma)
        assert abs(slopes.mean() - sigma) < 4 * slopes.std() / DRAWS**0.5


def test_euler_multinomial_fits():
    cases = [
        (0, [1, 2, 3]),
        (9, [0, 4, 0]),
        (9, [0, 0, 0]),
        (200, [1, 20, 3]),
        (10**7, [1e-6, 2, 1]),
    ]
    for seed, (n, rates) in enumerate(cases):
        counts = sample(pomp.EulerMultinomial(np.float32(n), np.float32(rates), 0.1), seed)
        chances = np.array(rates) / (sum(rates) or 1) * -np.expm1(-sum(rates) * 0.1)
        for route in range(3):
            assert_fits(counts[:, route], stats.binom(n, chances[route]))
        assert_fits(counts[:, 0] + counts[:, 2], stats.binom(n, chances[0] + chances[2]))


def test_what_cannot_be_drawn_is_nan_and_spoils_no_other_lane():
    n = jnp.array([-1, 2.5, 10, 10, jnp.nan, jnp.inf, 10, 2.0**25, 100])
    p = jnp.array([0.5, 0.5, -0.1, 1.1, 0.5, 0.5, jnp.nan, 0.5, 0.5])
    *invalid, valid = pomp.Binomial(n, p).sample(jax.random.key(0))
    assert np.isnan(invalid).all()
    assert 25 < valid < 75


def test_float64_holds_counts_that_float32_cannot(x64):
    assert_fits(sample(pomp.Binomial(1e12, 0.3), 0), stats.binom(10**12, 0.3))
