"""Conditioning and simulation, from a made-up learned posterior that needs no NUTS."""

import jax
import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from scipy import signal, stats

from maunder.cycle._forecasting import hierarchy, paths, precursors, scatter
from maunder.cycle._forecasting.learning import Learned
from maunder.data.smoothing import SMOOTHING_WEIGHTS, thirteen_month_mean
from maunder.errors import FitError, InputError

MONTHS = pd.date_range("1980-01", "2045-12", freq="MS", tz="UTC")
POOL = 4000  # as many as NUTS gives


def simulate(learned, sunspots, seed=0, ap=np.nan):
    """As far ahead as a hindcast, whose compiled code then serves."""
    known = pd.DataFrame({"sunspots": sunspots, "ap": ap, "flux": np.nan})
    return paths.simulate(seed, learned, known, 60, draws=4000)


@pytest.fixture(scope="module")
def learned():
    rng = np.random.default_rng(0)
    draws = {
        "intercept": rng.normal(hierarchy.TYPICAL, [0.2, 0.3, 0.04, 0.04], (POOL, 4)),
        "slope": rng.normal(
            [0.8, 1, -0.1, 0.05, 0, 6, 0, 1], [0.2, 0.2, 0.02, 0.02, 0.2, 1, 0.5, 0.2], (POOL, 8)
        ),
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
    links = rng.normal(size=(4, 4))
    lags = np.arange(1, 13)
    coefficients = sum(
        weight * (lags <= span) / span
        for weight, span in zip(shared.persistence, scatter.SPANS, strict=True)
    )
    shocks = rng.normal(0, shared.noise, len(MONTHS))
    residuals = signal.lfilter([1], np.append(1, -coefficients), shocks)
    cycles, level = [finished[pick]], 0
    # The cycle after the last month learned is number 23.
    for number, shock in enumerate(links, start=23):
        level += np.asarray(jax.jit(hierarchy.pulse)(scatter.years(MONTHS), cycles[-1]))
        sunspots = pd.Series(np.maximum(np.sqrt(level + 1) + residuals, 1) ** 2 - 1, MONTHS)
        known = pd.DataFrame({"sunspots": sunspots, "ap": np.nan, "flux": np.nan})
        signs = precursors.pack(known, MONTHS[0], len(MONTHS), number)
        cycles.append(np.asarray(jax.jit(hierarchy.successor)(shared, cycles[-1], shock, signs)))
    return sunspots, np.array(cycles)


@pytest.fixture
def record(learned, x64):
    return simulated_record(np.random.default_rng(1), learned)[0]


@pytest.mark.usefixtures("x64")
def test_forecasts_of_the_models_own_records_are_calibrated(learned):
    rng = np.random.default_rng(2)
    ranks = []
    for seed in range(30):
        sunspots, cycles = simulated_record(rng, learned)
        futures = simulate(learned, sunspots[:"2006-12"], seed)
        fitted = np.mean(futures.cycles[:, 1:3] < cycles[1:3], axis=0).ravel()
        monthly = np.mean(futures.monthly[:, 0] < sunspots["2007-01-01"])
        smoothed = np.mean(futures.smoothed[:, 23] < thirteen_month_mean(sunspots)["2008-12-01"])
        ranks.append([*fitted, monthly, smoothed])
    # Squared normal scores are chi-squared, and grow quickly if the bands are narrow or off centre.
    squares = np.sum(stats.norm.ppf(np.clip(ranks, 1e-3, 1 - 1e-3)) ** 2, axis=0)
    low, high = stats.chi2.interval(1 - 0.01 / len(squares), len(ranks))
    assert ((low < squares) & (squares < high)).all(), squares


def test_high_ap_before_a_minimum_raises_the_next_cycle_by_the_links_slope(learned, record):
    low, high = (simulate(learned, record[:"2002-06"], ap=ap).cycles[:, 1, 1] for ap in (9, 16))
    # Little of the cycle has shown yet, and not quite all the months about its precursor are known.
    assert 0.7 < (high.mean() - low.mean()) / (hierarchy.AP_SHARE * 6 * np.log(16 / 9)) < 1.1


def test_known_months_keep_their_values_and_a_missing_one_follows_its_neighbours(learned, record):
    def past_part(futures):
        """What the six months up to the origin add to the next month's smoothed number."""
        return futures.smoothed[:, 0] - futures.monthly[:, :7] @ SMOOTHING_WEIGHTS[6:]

    known = record[:"2006-12"].copy()
    # A stretch far above any curve, which the missing month should share.
    known.iloc[-8:] = (np.sqrt(known.iloc[-8:] + 1) + 3) ** 2 - 1
    whole = simulate(learned, known)
    np.testing.assert_allclose(past_part(whole), known.iloc[-6:] @ SMOOTHING_WEIGHTS[:6])

    known.iloc[-3] = np.nan
    gappy = simulate(learned, known)
    drawn = 12 * (past_part(gappy) - known.iloc[-6:].fillna(0) @ SMOOTHING_WEIGHTS[:6])
    # Its precision is that of its own innovation and of the two after it, whose sd is 1.
    sd = 1 / np.linalg.norm([1, 0.3 + 0.1 / 3 + 0.2 / 12, 0.1 / 3 + 0.2 / 12])
    assert np.sqrt(drawn + 1).std() == pytest.approx(sd, rel=0.06)


def test_months_missing_at_the_end_are_forecast_like_later_ones(learned, record):
    known = record[:"2006-12"].copy()
    known.iloc[-3:] = np.nan
    ours = np.sqrt(simulate(learned, known).monthly[:, 0])
    theirs = np.sqrt(simulate(learned, record[:"2006-09"]).monthly[:, 3])
    # Each has at least 2,000 effective draws.
    assert ours.mean() == pytest.approx(theirs.mean(), abs=4 * theirs.std() / np.sqrt(1000))
    assert ours.std() == pytest.approx(theirs.std(), rel=4 / np.sqrt(2000))


def test_cycles_stay_physical_when_little_has_been_learned(learned, record):
    vague = learned.fit.copy(deep=True)
    vague["posterior"]["spread"] = 3 * vague["posterior"]["spread"]
    cycles = simulate(learned._replace(fit=vague), record[:"2006-12"]).cycles
    assert np.diff(cycles[..., 0]).min() > 6
    level = jax.jit(hierarchy.overlay)(
        np.arange(2007.0, 2050), [*cycles.swapaxes(0, 1)[:, :, None]]
    )
    assert 400 < level.max() < 1000


def test_a_long_gap_before_the_origin_is_refused(learned, record):
    with pytest.raises(InputError, match="no sunspot number"):
        simulate(learned, record[:"2016-12"].mask(lambda s: s.index.year > 2006))


def test_months_that_span_more_than_a_cycle_without_a_minimum_are_refused(learned, record):
    with pytest.raises(InputError, match="no minimum can be found from 2002 to 2022-12"):
        simulate(learned, record[:"2022-12"])


def test_months_that_no_draw_explains_fail_the_checks(learned, record):
    known = record[:"2006-12"].copy()
    known.iloc[-60::2] = 3000
    with pytest.raises(FitError, match="importance draws are worth"):
        simulate(learned, known)
