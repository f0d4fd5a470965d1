import numpy as np
import pytest
from scipy import signal, stats

from maunder import scores
from maunder.errors import InputError


def test_simple_scores_by_hand():
    assert scores.rmse([1, 2], [4, 6]) == pytest.approx(np.sqrt(12.5))
    np.testing.assert_allclose(scores.brier([0.2, 0.2], [True, False]), [0.64, 0.04])
    assert scores.rps([0.2, 0.5, 0.3], 1) == pytest.approx(0.2**2 + 0.3**2)
    assert scores.skill([1, 2], [4, 8]) == 0.75
    assert np.isnan(scores.rps([0.2, 0.8], np.nan))


def test_rps_of_a_histogram_is_the_crps_of_its_draws():
    rng = np.random.default_rng(0)
    draws, observed = rng.integers(28, size=(50, 20)), rng.integers(28, size=20)
    pmf = (draws[..., None] == np.arange(28)).mean(axis=0)
    np.testing.assert_allclose(
        scores.rps(pmf, observed, step=1 / 3), scores.crps(draws / 3, observed / 3)
    )


def test_crps_of_a_normal_equals_the_closed_form():
    draws = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    z = np.array([-2.0, 0.0, 0.7])
    exact = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi)
    np.testing.assert_allclose(scores.crps(draws[:, None], z), exact, atol=1e-4)


def test_block_bootstrap_finds_the_error_of_an_autoregressions_mean():
    series = signal.lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=20_000))
    low, high = scores.block_bootstrap(np.mean, series, block=100)
    assert high - low == pytest.approx(2 * 1.96 / (1 - 0.8) / np.sqrt(20_000), rel=0.2)


def test_block_bootstrap_keeps_cases_paired_and_admits_when_it_cannot_know():
    score = np.random.default_rng(2).exponential(size=40)
    np.testing.assert_allclose(scores.block_bootstrap(scores.skill, score, 2 * score, block=5), 0.5)
    assert np.isnan(scores.block_bootstrap(np.mean, score, block=30)).all()
    with pytest.raises(InputError, match="differ in length"):
        scores.block_bootstrap(scores.skill, score, score[1:], block=5)


@pytest.mark.parametrize("run", [1, 10])
def test_reliability_range_covers_calibrated_forecasts_and_not_biased_ones(run):
    rng = np.random.default_rng(3)
    covered = {1.0: [], 0.5: []}
    for _ in range(100):
        chance = rng.uniform(size=1000)
        happened = np.repeat(rng.uniform(size=1000) < chance, run)
        for bias, record in covered.items():
            table = scores.reliability(np.repeat(bias * chance, run), happened, block=2 * run)
            record.extend(table.query("count > 0").eval("low <= observed <= high"))
    assert 0.92 < np.mean(covered[1.0]) < 0.99
    assert np.mean(covered[0.5]) < 0.2
