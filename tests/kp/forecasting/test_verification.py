import numpy as np
import pytest
from scipy.stats import norm

from maunder import data, kp, notes, scores
from maunder.data import last_day
from maunder.errors import InputError
from maunder.kp._forecasting import baselines, daily_maximum
from maunder.kp._forecasting.baselines import Task
from maunder.kp._forecasting.fitting.daily_maximum import fit_cases
from maunder.kp._forecasting.history import SLOTS, known_by
from maunder.kp._forecasting.predictors import Cases
from maunder.kp._scale import KP_VALUES, thirds, to_activity, to_kp
from maunder.plots.kp_forecast import reliability_diagram, skill_by_lead

QUICK = [name for name in baselines.BASELINES if name != "compartment"]
PERIOD = dict(train_end="1959-12-31", start="1960-01-27", end="1960-07-20")


@pytest.fixture(scope="module")
def past(record):
    return kp.hindcast(record, **PERIOD, baselines=QUICK)


def test_the_hindcast_is_the_forecast(past, outlook):
    found = past["forecasts"]["pmf"].sel(lead=27, date="1960-01-27")
    np.testing.assert_allclose(found, outlook["days"]["pmf"].sel(date="1960-01-27"), atol=1e-12)


def test_scores_follow_from_the_forecasts_and_beat_climatology_tomorrow(past):
    pmf, observed = past["forecasts"]["pmf"][0].to_numpy(), past["forecasts"]["observed"].to_numpy()
    ours = past["scores"].dataset.sel(model="maunder", lead=1)
    steps = observed[:, None] - 0.01 <= KP_VALUES
    assert ours["rps"] == pytest.approx(np.mean(np.sum((pmf.cumsum(1) - steps) ** 2, 1)) / 3)
    assert ours["rmse"] == pytest.approx(np.sqrt(np.mean((pmf @ KP_VALUES - observed) ** 2)))
    assert 0.1 < ours["rps_skill_low"] < ours["rps_skill"] < ours["rps_skill_high"]
    assert (past["reliability"]["count"].sum("bin") == len(observed)).all()
    assert len(skill_by_lead(past).axes[0].lines) == len(QUICK) + 1
    assert len(reliability_diagram(past).axes) == 4


def test_the_compartment_baseline_is_left_out_across_a_long_gap_in_the_sunspots(record):
    gapped = record.copy()
    gapped.loc["1959-03", "sunspots"] = np.nan
    result = kp.hindcast(gapped, **PERIOD, leads=[1], baselines=["compartment"])
    (note,) = notes.from_attrs(result.attrs)
    assert (note.facts, "31 days, 1959-03-01" in note) == (dict(baseline="compartment"), True)
    assert list(result["scores"].dataset.indexes["model"]) == ["maunder", "climatology"]


def test_no_hindcast_sees_past_its_origin_even_one_before_train_end(record):
    period = dict(train_end="1960-01-05", start="1960-01-06", end="1960-01-20", leads=[1, 3, 6])
    changed = record.copy()
    changed.loc["1960-01-03":, ["kp_max", *SLOTS, "sunspots", "flux"]] = 8.0
    one, other = (
        kp.hindcast(frame, **period, baselines=[])["forecasts"]["pmf"]
        for frame in (record, changed)
    )
    early = one["date"] - one["lead"] * np.timedelta64(1, "D") < np.datetime64("1960-01-03")
    np.testing.assert_array_equal((one == other).all("kp"), early.T)


@pytest.mark.parametrize("name", QUICK)
def test_baselines_see_nothing_after_the_origin_and_bear_gaps(record, name):
    days = known_by(record, record.index[-1])
    days.iloc[[*range(300, 340), 890, 900]] = np.nan
    changed = days.copy()
    changed.iloc[901:] = 9.0
    case = 800, np.full((3, 1), 900), np.array([1, 26, 27])
    one, other = (baselines.BASELINES[name](Task(frame, *case)) for frame in (days, changed))
    np.testing.assert_equal(one, other)
    np.testing.assert_allclose(one[1].sum(axis=-1), 1)


def test_baselines_give_the_known_figures_for_2009_to_2025():
    days = known_by(data.daily(), last_day("2025-07-20"))
    trained, leads = len(days.loc[:"2008"]), np.array([1, 2, 27])
    case = days, trained, np.arange(trained, len(days)) - leads[:, None], leads
    observed = thirds(days)[trained:]
    found = {name: baselines.BASELINES[name](Task(*case)) for name in QUICK}
    rmse = {name: [scores.rmse(m, observed / 3) for m in found[name][0]] for name in QUICK}
    rps = {name: scores.rps(found[name][1], observed, step=1 / 3).mean(axis=1) for name in QUICK}
    assert (rps["climatology"][0], rmse["climatology"][0]) == pytest.approx(
        (0.712, 1.284), abs=1e-3
    )
    np.testing.assert_allclose(rmse["persistence"], [1.320, 1.657, 1.607], atol=1e-3)
    np.testing.assert_allclose(rmse["recurrence"], 1.607, atol=1e-3)
    np.testing.assert_allclose(rmse["regression"], [1.037, 1.210, 1.230], atol=5e-3)
    assert 1 - rps["regression"][0] / rps["climatology"][0] == pytest.approx(0.204, abs=2e-3)


def test_the_daily_maximum_learns_a_known_jump_process():
    rng, size = np.random.default_rng(0), 30_000
    x, forecast = rng.normal(size=(size, 1)), rng.normal(scale=0.3, size=size)

    def draw():
        jumps = rng.uniform(size=size) < 0.15
        return to_kp(
            forecast + 0.6 + 0.4 * x[:, 0] + rng.normal(scale=0.6, size=size) + 1.5 * jumps
        )

    ones = np.ones(size, int)
    cases = Cases(ones, ones, forecast, np.zeros(size), dict(x=x), dict(x=x))
    pmf = daily_maximum.pmf(fit_cases(cases, np.rint(3 * draw()).astype(int)), cases)
    cuts = to_activity(KP_VALUES[:-1] + 1 / 6) - (forecast + 0.6 + 0.4 * x[:, 0])[:, None]
    true_cdf = 0.85 * norm.cdf(cuts, scale=0.6) + 0.15 * norm.cdf(cuts, 1.5, 0.6)
    # The best forecast that ignores x is off by 0.17 in this, and one without jumps by 0.05.
    assert np.abs(pmf.cumsum(axis=1)[:, :-1] - true_cdf).max(axis=1).mean() < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(start="1959-12-31"), "start must come after train-end"),
        (dict(end="1961-01-01"), "after the last date"),
        (dict(train_end="1957-12-31"), "needs 180 days"),
        (dict(leads=[0]), "leads must be from 1"),
        (dict(baselines=["oracle"]), "no baseline is named oracle"),
    ],
)
def test_mistakes_are_named(record, options, message):
    with pytest.raises(InputError, match=message):
        kp.hindcast(record, **PERIOD | options)
