import numpy as np
import pytest
from scipy import stats

from maunder import pomp
from maunder.errors import InputError

X = np.linspace(-1, 5, 40)
PARABOLA = -0.5 * ((X - 2) / 0.5) ** 2


def test_without_noise_it_is_the_wald_interval():
    interval = pomp.mcap(X, np.where(X[3] == X, np.nan, PARABOLA - 3000))
    assert (interval.lower, interval.upper) == pytest.approx((2 - 0.98, 2 + 0.98), abs=0.01)
    assert interval.se_statistical == pytest.approx(0.5)
    assert interval.se_monte_carlo < 1e-6


def test_the_monte_carlo_error_matches_the_scatter_and_widens_the_interval():
    rng = np.random.default_rng(0)
    intervals = [pomp.mcap(X, PARABOLA + rng.normal(0, 1, len(X))) for _ in range(40)]
    scatter = np.std([interval.estimate for interval in intervals], ddof=1)
    assert 0.6 < np.mean([interval.se_monte_carlo for interval in intervals]) / scatter < 1.5
    assert all(interval.drop > 1.9208 for interval in intervals)


CLIFF = [-199, -129, -125, -123, -126, -129, -132, -137, -141, -146]


def test_a_point_far_down_a_steep_side_does_not_narrow_the_interval():
    interval = pomp.mcap(range(10), CLIFF)
    assert 1 < interval.lower < 2.1 < 3.5 < interval.upper < 4.5


def test_it_says_when_it_cannot_be_trusted():
    with pytest.warns(UserWarning, match="upper edge"):
        assert pomp.mcap(X[:24], PARABOLA[:24]).caution
    with pytest.warns(UserWarning, match="does not curve down"):
        assert np.isnan(pomp.mcap(X, -PARABOLA).lower)
    with pytest.warns(UserWarning, match="above every point"):
        assert np.isnan(pomp.mcap(range(8), CLIFF[:8]).lower)
    with pytest.raises(InputError, match="too few"):
        pomp.mcap(X[:5], PARABOLA[:5])


VALUES = np.repeat(np.linspace(0.5, 3.7, 8), 5)


def repeated(rng):
    return -0.5 * ((VALUES - 2) / 0.5) ** 2 + rng.normal(0, 2, len(VALUES))


def test_repeated_values_get_the_weights_that_pomp_gives_them():
    y = repeated(np.random.default_rng(1))
    interval = pomp.mcap(VALUES, y)
    # Of the 8 values, the 5 strictly nearer than the 30th point; the furthest has no weight.
    distance = np.abs(VALUES - interval.estimate)
    reach = np.unique(distance)[4]
    near = distance < reach
    weights = (1 - (distance[near] / reach) ** 3) ** 1.5
    (a, b, _), v = np.polyfit(VALUES[near], y[near], 2, w=weights, cov=True)
    variance = (v[1, 1] - 2 * b / a * v[0, 1] + (b / a) ** 2 * v[0, 0]) / (4 * a**2)
    assert interval.se_monte_carlo == pytest.approx(variance**0.5)


@pytest.mark.filterwarnings("ignore:the (interval|profile|smooth)")
def test_intervals_from_repeated_values_cover_the_truth(monkeypatch):
    monkeypatch.setattr("maunder.pomp._infer.mcap._GRID_POINTS", 100)
    rng = np.random.default_rng(0)
    intervals = [pomp.mcap(VALUES, repeated(rng)) for _ in range(300)]
    # The truth lies about the exact maximum, 2, with the statistical error of 0.5.
    chances = [stats.norm(2, 0.5).cdf([i.lower, i.upper]) @ [-1, 1] for i in intervals]
    assert 0.92 < np.nanmean(chances) < 0.97
