import jax
import numpy as np
import pytest
from scipy import stats

from maunder.cycle._forecasting import hierarchy

pytestmark = pytest.mark.usefixtures("x64")

SHARED = hierarchy.Shared(
    intercept=hierarchy.TYPICAL,
    slope=np.array([0.8, 1.0, -0.1, 0.05, -0.2]),
    spread=np.array([0.9, 1.1, 0.16, 0.15]),
    persistence=np.array([0.3, 0.12, 0.2]),
    noise=np.array(1.3),
)
CYCLE = np.array([2000.0, 13.0, np.log(4.0), np.log(6.0)])


def test_a_pulse_starts_at_its_onset_and_peaks_after_its_rise_time():
    time = 1995 + np.arange(3001) / 100
    level = np.asarray(hierarchy.pulse(time, CYCLE))
    assert time[level.argmax()] == pytest.approx(2004)
    assert level.max() == pytest.approx(13**2)
    assert time[level > 0].min() == pytest.approx(2000, abs=0.011)
    assert np.interp(2010, time, level) == pytest.approx(13**2 * 8 * np.exp(-4.5))


def test_cycles_are_simulated_from_the_density_that_is_fitted():
    shocks = np.random.default_rng(1).normal(size=(50, 4))
    previous = np.tile(CYCLE, (50, 1))
    following = jax.jit(hierarchy.successor)(SHARED, previous, shocks)
    exact = stats.norm.logpdf(shocks).sum(axis=1) - np.log(SHARED.spread).sum()
    found = jax.jit(hierarchy.link_log_density)(SHARED, previous, following)
    np.testing.assert_allclose(found, exact)
