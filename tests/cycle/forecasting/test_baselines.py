import numpy as np
import pandas as pd
import pytest
from scipy import stats

from maunder import cycle, data, scores
from maunder.cycle._forecasting.baselines import mcnish_lincoln, mean_cycle
from maunder.cycle.dates import find_cycles
from maunder.data.smoothing import thirteen_month_mean


@pytest.fixture(scope="module")
def sunspots():
    return data.monthly()["sunspots"]


@pytest.mark.parametrize(
    ("name", "baseline", "reference"),
    [
        ("mean cycle", mean_cycle, [36.7, 38.2, 43.0, 47.1, 47.3]),
        ("McNish-Lincoln", mcnish_lincoln, [20.1, 25.6, 37.1, 45.5, 49.0]),
    ],
)
def test_errors_from_1934_to_2019_match_an_independent_calculation_and_the_stored_skill(
    sunspots, name, baseline, reference
):
    cycles, smoothed = find_cycles(sunspots), thirteen_month_mean(sunspots).to_numpy()
    origins = sunspots.index.get_indexer(pd.date_range("1934", "2019-07", freq="6MS", tz="UTC"))
    means = np.array([baseline(sunspots.iloc[: at + 1], cycles, 60).mean for at in origins])
    errors = [
        scores.rmse(means[:, lead - 1], smoothed[origins + lead]) for lead in (6, 12, 24, 36, 60)
    ]
    assert errors == pytest.approx(reference, abs=0.06)
    stored = cycle.verified_skill()["rmse"].sel(model=name, lead=[6, 12, 24, 36, 60])
    assert errors == pytest.approx(stored.values, abs=1e-3), "run benchmarks/cycle_skill.py"


def test_the_band_is_the_prediction_interval_of_a_straight_line(sunspots):
    cycles, smoothed = find_cycles(sunspots), thirteen_month_mean(sunspots)
    # July 1990 is 46 months into cycle 22, and the last smoothed value is 6 months older.
    x, y = (
        np.array([smoothed[c.minimum + pd.DateOffset(months=age)] for c in cycles[7:21]])
        for age in (40, 46 + 12)
    )
    line, now = stats.linregress(x, y), smoothed["1990-01-01"]
    scatter = np.std(y - line.slope * x, ddof=2)
    leverage = 1 / len(x) + (now - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    centre, spread = line.intercept + line.slope * now, scatter * np.sqrt(1 + leverage)
    draws = mcnish_lincoln(sunspots[:"1990-07"], cycles, 12).draws[:, -1]
    exact = stats.t.interval(0.9, len(x) - 2, centre, spread)
    assert np.quantile(draws, [0.05, 0.95]) == pytest.approx(exact, abs=0.01 * spread)
