"""Conditioning and simulation, from a made-up learned posterior that needs no NUTS."""

import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from scipy import signal, stats

from maunder.cycle.forecasting import hierarchy, paths
from maunder.cycle.forecasting.learning import Learned, years
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import FitError, InputError

MONTHS = pd.date_range("1980-01", "2045-12", freq="MS", tz="UTC")
POOL = 2000


@pytest.fixture(scope="module")
def learned():
    rng = np.random.default_rng(0)
    draws = {
        "intercept": rng.normal(hierarchy.TYPICAL, [0.2, 0.3, 0.04, 0.04], (POOL, 4)),
        "slope": rng.normal([0.8, 1, -0.1, 0.05, 0], [0.2, 0.2, 0.02, 0.02, 0.2], (POOL, 5)),
        "spread": rng.lognormal(np.log([0.9, 1.1, 0.16, 0.15]), 0.2, (POOL, 4)),
        "persistence": rng.normal([0.3, 0.1, 0.2], 0.02, (POOL, 3)),
        "noise": rng.normal(1.0, 0.02, POOL),
        # Ends so late that the next cycle cannot have begun by `until`.
        "cycles": rng.normal([1992, 13, 1.5, 1.8], [0.1, 0.3, 0.03, 0.03], (POOL, 1, 4)),
    }
    fit = from_dict({"posterior": {name: values[None] for name, values in draws.items()}})
    return Learned(fit, pd.Timestamp("2000-01", tz="UTC"))


def simulated_record(rng, learned):
    """A record drawn from the model itself, with SciPy's filter for the residuals."""
    pool, finished = learned.draws()
    pick = rng.integers(POOL)
    shared = hierarchy.Shared(*(values[pick] for values in pool))
    cycles = [finished[pick]]
    for shock in rng.normal(size=(4, 4)):
        cycles.append(np.asarray(hierarchy.successor(shared, cycles[-1], shock)))
    level = np.asarray(hierarchy.pulse(years(MONTHS)[:, None], np.array(cycles))).sum(axis=1)
    lags = np.arange(1, 13)
    coefficients = sum(
        weight * (lags <= span) / span
        for weight, span in zip(shared.persistence, hierarchy.SPANS, strict=True)
    )
    shocks = rng.normal(0, shared.noise, len(MONTHS))
    root = np.sqrt(level + 1) + signal.lfilter([1], np.append(1, -coefficients), shocks)
    return pd.Series(np.maximum(root, 1) ** 2 - 1, MONTHS), np.array(cycles)


@pytest.fixture
def record(learned, x64):
    return simulated_record(np.random.default_rng(1), learned)[0]


@pytest.mark.usefixtures("x64")
def test_forecasts_of_the_models_own_records_are_calibrated(learned):
    rng = np.random.default_rng(2)
    ranks = []
    for seed in range(30):
        sunspots, cycles = simulated_record(rng, learned)
        futures = paths.simulate(seed, learned, sunspots[:"2006-12"], 24)
        fitted = np.mean(futures.cycles[:, 1:3] < cycles[1:3], axis=0).ravel()
        monthly = np.mean(futures.monthly[:, paths.BACK] < sunspots["2007-01-01"])
        smoothed = np.mean(futures.smoothed[:, -1] < thirteen_month_mean(sunspots)["2008-12-01"])
        ranks.append([*fitted, monthly, smoothed])
    # Squared normal scores are chi-squared, and grow quickly if the bands are narrow or off centre.
    squares = np.sum(stats.norm.ppf(np.clip(ranks, 1e-3, 1 - 1e-3)) ** 2, axis=0)
    low, high = stats.chi2.interval(1 - 0.01 / len(squares), len(ranks))
    assert ((low < squares) & (squares < high)).all(), squares


def test_known_months_keep_their_values_and_unknown_ones_are_simulated(learned, record):
    known = record[:"2006-12"].copy()
    known.iloc[-3:] = np.nan
    futures = paths.simulate(0, learned, known, 24)
    past = futures.months[: paths.BACK]
    assert past[-1] == known.index[-1]
    np.testing.assert_allclose(futures.monthly[0, : paths.BACK - 3], known[past[:-3]], atol=1e-9)
    np.testing.assert_allclose(
        futures.smoothed[0, : paths.BACK - 9], thirteen_month_mean(known)[past[:-9]], atol=1e-9
    )
    spread = futures.monthly.std(axis=0)
    assert spread[paths.BACK - 3] > 0.5 * spread[paths.BACK]


def test_months_in_a_gap_are_as_uncertain_as_the_future(learned, record):
    known = record[:"2006-12"].copy()
    known.iloc[-12:-6] = np.nan
    spread = np.sqrt(paths.simulate(0, learned, known, 24).monthly + 1).std(axis=0)
    # The root's innovations have sd 1, and the months after the gap are known again.
    assert (spread[paths.BACK - 12 : paths.BACK - 6] > 0.9).all()
    np.testing.assert_allclose(spread[paths.BACK - 6 : paths.BACK], 0, atol=1e-9)


def test_a_long_gap_before_the_origin_is_refused(learned, record):
    with pytest.raises(InputError, match="no sunspot number"):
        paths.simulate(0, learned, record[:"2016-12"].mask(lambda s: s.index.year > 2006), 24)


def test_months_that_no_draw_explains_fail_the_checks(learned, record):
    known = record[:"2006-12"].copy()
    known.iloc[-60::2] = 3000
    with pytest.raises(FitError, match="importance draws are worth"):
        paths.simulate(0, learned, known, 24)
