"""The forecast from any moment, with the coefficients that ship."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binom

from maunder import data, kp, notes, scores
from maunder.kp._forecasting import intervals, paths
from maunder.kp._forecasting.forecaster import SHIPPED
from maunder.kp._forecasting.history import SLOTS
from maunder.kp._forecasting.near_days import under_maximum
from maunder.kp._scale import KP_VALUES

NOW = "2024-05-10T19:00"


@pytest.fixture(scope="module")
def recent():
    return data.window(data.daily(), "2012", "2024-06")


def with_wind(frame, first, last, **values):
    """Steady wind from the hour `first` to the hour `last`."""
    hours = pd.date_range(frame.index[0], periods=24 * len(frame), freq="h").tz_localize(None)
    during = np.reshape((hours >= first) & (hours <= last), (-1, 24))
    parts = [
        pd.DataFrame(
            np.where(during, value, np.nan), frame.index, [f"{name}_{n}" for n in range(1, 25)]
        )
        for name, value in values.items()
    ]
    return pd.concat([frame, *parts], axis=1)


@pytest.fixture(scope="module")
def stormy(recent):
    return with_wind(recent, "2024-05-10 17:00", "2024-05-12", bz=-20, speed=700)


@pytest.fixture(scope="module")
def midday(stormy):
    return kp.forecast(stormy, as_of=NOW)


def test_intervals_days_and_paths_are_one_forecast(midday, recent):
    slots, days = midday["slots"], midday["days"]
    assert list(slots.dataset.indexes["start"]) == list(
        pd.date_range("2024-05-10 18:00", periods=24, freq="3h")
    )
    drawn = midday["posterior_predictive"]["kp"].to_numpy()[0]
    assert (drawn[:, :6] == recent.loc["2024-05-10", SLOTS[:6]].to_numpy(float)).all()
    for values, pmf in (
        (drawn[:, 6:30], slots["pmf"]),
        (drawn.reshape(2000, 7, 8).max(-1), days["pmf"]),
    ):
        np.testing.assert_allclose(pmf.sum("kp"), 1)
        cdf = np.mean(values[..., None] <= KP_VALUES, axis=0)
        np.testing.assert_allclose(cdf, pmf.cumsum("kp"), atol=4 / 2000)
    assert days["pmf"][0, :23].sum() < 1e-12  # Kp had reached 8- by then
    assert 0.4 < np.corrcoef(drawn[:, 8], drawn[:, 9])[0, 1] < 0.9
    assert (midday.attrs["kp_to"], midday.attrs["wind_to"]) == ("2024-05-10T18:00Z", f"{NOW}Z")


def test_nothing_after_the_moment_changes_it(midday, stormy):
    changed = stormy.copy()
    changed.loc["2024-05-11":] = changed.loc["2020-01-01"].to_numpy()
    later = ["kp_max", "sunspots", "flux", *SLOTS[6:], *(f"bz_{n}" for n in range(20, 25))]
    changed.loc["2024-05-10", later] = 1.0
    xr.testing.assert_identical(kp.forecast(changed, as_of=NOW), midday)
    changed.loc["2024-05-10", "bz_19"] = 1.0  # the last hour that had ended
    assert kp.forecast(changed, as_of=NOW)["slots"]["mean"][1] < midday["slots"]["mean"][1] - 0.3


def test_the_wind_counts_for_less_as_it_ages_and_for_more_from_l1(recent):
    def next_interval(last, measured_to=None):
        frame = with_wind(recent, pd.Timestamp(last) - pd.Timedelta("1h"), last, bz=-15, speed=600)
        frame.attrs = dict(measured_to=measured_to) if measured_to else {}
        result = kp.forecast(frame, as_of="2024-05-09T12:00", days=1, draws=1)
        return result["slots"]["mean"][0].item(), notes.from_attrs(result.attrs)[0].kind

    (old, kind), (hours_old, _), (fresh, _) = map(
        next_interval, ["2024-05-01", "2024-05-09 02:00", "2024-05-09 11:00"]
    )
    assert (kind, old < 2.5, hours_old + 1 < fresh) == ("wind_not_used", True, True)
    assert next_interval("2024-05-09 13:00")[0] == old  # both hours are still to come
    assert next_interval("2024-05-09 13:00", "2024-05-09T12:00Z")[0] > old + 1.5


def test_a_day_of_wind_is_enough_when_kp_is_old(recent):
    old = recent[:"2022"].reindex(recent.index)
    means = [
        kp.forecast(with_wind(old, "2024-05-09 19:00", NOW, bz=bz, speed=speed), as_of=NOW, days=1)[
            "slots"
        ]["mean"][0]
        for bz, speed in ((4, 320), (-12, 650))
    ]
    assert means[0] < 1.5 < 5 < means[1]


def test_noaas_timing_moves_its_own_intervals(midday, stormy):
    official = pd.Series(2.0, pd.date_range("2024-05-10", periods=24, freq="3h", tz="UTC"))
    official["2024-05-12 09:00"], official.attrs["issued"] = 8, official.index[0]
    result = kp.forecast(stormy, as_of=NOW, official=official)
    moved = (result["slots"]["mean"] - midday["slots"]["mean"]).to_series()
    assert moved.idxmax() == pd.Timestamp("2024-05-12 09:00")
    assert moved.max() > 1 > abs(moved.iloc[0])  # the storm in progress outweighs it
    assert result["days"]["pmf"][0, :23].sum() < 1e-12


def test_the_hindcasts_are_the_forecast_and_beat_the_baselines():
    stormy = with_wind(data.daily()["1998":"2024-06"], "2024-05-10", "2024-05-12", bz=-9, speed=600)
    period = dict(train_end=SHIPPED[-1].date(), start="2024-02-01", end="2024-05-11")
    past, forecast = kp.hindcast_slots(stormy, **period), kp.forecast(stormy, as_of="2024-05-10")
    found = past["forecasts"]["pmf"].sel(origin="2024-05-11 00:00")
    np.testing.assert_allclose(found, forecast["slots"]["pmf"], atol=1e-9)
    by_day = kp.hindcast(stormy, **period, leads=[1], baselines=[])["forecasts"]["pmf"]
    np.testing.assert_allclose(by_day[0, -1], forecast["days"]["pmf"][0], atol=1e-9)

    table = kp.hindcast_table(past).query("lead_hours == 6")
    assert list(table.iloc[0, :3]) == ["2024-02-01T00:00Z", 6, "2024-02-01T03:00Z"]
    observed = stormy.loc["2024-02":, SLOTS].to_numpy().ravel()[1:][: len(table)]
    rmse = past["scores"]["rmse"].sel(lead=6).to_series()
    assert rmse["maunder"] == pytest.approx(scores.rmse(table.iloc[:, 3:] @ KP_VALUES, observed))
    assert rmse["maunder"] < rmse["persistence"] < rmse["climatology"]


def test_the_shipped_networks_keep_their_skill_with_real_wind(samples):
    wind = pd.read_csv(samples / "wind" / "omni_hourly.csv.gz", index_col="time").loc[
        "2014-12":"2016"
    ]
    names = dict(b="bt", by_gsm="by", bz_gsm="bz", sigma_bvec="b_sigma", flow_lon="flow_angle")
    wind = wind.rename(columns=names).assign(temperature=1000 * wind["temp_kK"])
    frame, days = (
        data.window(data.daily(), "1998", "2016"),
        pd.date_range("2014-12", "2015-12-31", tz="UTC"),
    )
    hours = {
        f"{name}_{hour + 1}": wind[name].to_numpy()[hour::24]
        for name in data.wind(frame)
        for hour in range(24)
    }
    frame = frame.join(pd.DataFrame(hours, days))
    past = kp.hindcast_slots(frame, train_end="2008", start="2015-01", end="2015-06")
    rmse = past["scores"]["rmse"].sel(lead=3).to_series()
    # With no wind to fit on, the regression has only Kp. Over 15 years wind is worth 17%.
    assert rmse["maunder"] < 0.9 * rmse["regression"]


def test_a_live_forecast_loads_neither_jax_nor_scipy():
    code = """
import sys
from maunder.cli import main
assert main(["aurora", "--lat", "56", "--lon", "-3", "--nights", "1", "--json"]) == 0
assert not {"jax", "arviz", "scipy", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_copulas_ends_are_independence_and_the_highest_interval():
    pmf = binom.pmf(np.arange(28), 27, np.linspace(0.2, 0.4, 8)[:, None])
    independent = intervals.maximum(pmf, np.ones(28)).cumsum()
    np.testing.assert_allclose(independent, pmf.cumsum(axis=1).prod(axis=0), atol=1e-12)
    tied = intervals.maximum(pmf, np.full(28, 4.0)).cumsum()
    assert (independent - 1e-12 <= tied).all()
    assert (tied <= pmf[-1].cumsum() + 1e-12).all()
    np.testing.assert_allclose(under_maximum(pmf, np.diff(tied, prepend=0)), pmf, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_any_intervals_can_be_fitted_under_any_maximum(seed):
    rng, draws = np.random.default_rng(seed), 500
    slots, day = rng.dirichlet(np.full(28, 0.2), 8), rng.dirichlet(np.full(28, 0.3))
    slots = under_maximum(slots, day)
    drawn = paths.with_intervals(rng.normal(size=(draws, 8)), slots, day)
    for values, pmf, parts in ((drawn, slots, 5), (drawn.max(axis=1), day, 0.51)):
        cdf = np.mean(values[..., None] <= KP_VALUES, axis=0)
        np.testing.assert_allclose(cdf, pmf.cumsum(axis=-1), atol=parts / draws)
