import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from maunder.cycle._forecasting import hierarchy, precursors

pytestmark = pytest.mark.usefixtures("x64")

SHARED = hierarchy.Shared(
    intercept=hierarchy.TYPICAL,
    slope=np.array([0.8, 1.0, -0.1, 0.05, -0.2, 6.0, 0.3, 1.0]),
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


@pytest.mark.parametrize(
    ("ap", "number", "amplitude"),
    [
        (np.nan, 24, 12.5 + (8 - 10) - 0.5),
        (np.nan, 25, 12.5 + (8 - 10) + 0.5),
        (24.0, 25, 12.5 + (8 - 10) / 3 + (6 * np.log(2) + 0.3) * 2 / 3 + 0.5),
    ],
)
def test_steady_precursors_give_the_amplitude_worked_out_by_hand(ap, number, amplitude):
    months = pd.date_range("2000", "2020", freq="MS")
    known = pd.DataFrame({"sunspots": 63.0, "ap": ap, "flux": np.nan}, months)
    signs = precursors.pack(known, months[0], len(months), number)
    following = jax.jit(hierarchy.successor)(SHARED, CYCLE, np.zeros(4), signs)
    assert following[1] == pytest.approx(amplitude)


def test_the_flux_stands_in_for_missing_sunspot_numbers():
    months = pd.date_range("2000", "2020", freq="MS")
    root = np.linspace(3, 12, len(months))
    whole = pd.DataFrame({"sunspots": root**2 - 1, "ap": np.nan, "flux": 60 + root**2 / 2}, months)
    gappy = whole.assign(sunspots=whole["sunspots"][:"2010"])
    curves = (precursors.pack(known, months[0], len(months), 24) for known in (whole, gappy))
    np.testing.assert_allclose(*(signs.activity for signs in curves))
