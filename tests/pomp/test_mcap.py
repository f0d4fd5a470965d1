import numpy as np
import pytest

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


def test_it_says_when_it_cannot_be_trusted():
    with pytest.warns(UserWarning, match="upper edge"):
        assert pomp.mcap(X[:24], PARABOLA[:24]).caution
    with pytest.warns(UserWarning, match="does not curve down"):
        assert np.isnan(pomp.mcap(X, -PARABOLA).lower)
    with pytest.warns(UserWarning, match="above every point"):
        assert pomp.mcap(
            range(10), [-199, -129, -125, -123, -126, -129, -132, -137, -141, -146]
        ).caution
    with pytest.raises(InputError, match="too few"):
        pomp.mcap(X[:5], PARABOLA[:5])
