import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binom

from maunder import data, kp, results
from maunder._text import percent
from maunder.data import last_day
from maunder.errors import InputError
from maunder.kp._forecasting import forecaster, history, official
from maunder.kp._forecasting.history import SLOTS, lengthened
from maunder.kp._scale import KP_VALUES
from maunder.report import _kp_outlook as kp_outlook

AS_OF = "1959-12-31"
VALUES = ["kp_max", *SLOTS, "sunspots", "flux"]


def forecast(frame, **options):
    return kp.forecast(frame, **dict(as_of=AS_OF, days=27) | options)


def daily_paths(result):
    return result["posterior_predictive"]["kp"].to_numpy().reshape(2000, -1, 8)


def noaa(first_day, value, issued):
    series = pd.Series(value, pd.date_range(first_day, periods=24, freq="3h", tz="UTC"))
    series.attrs["issued"] = pd.Timestamp(issued, tz="UTC")
    return series


def test_data_after_as_of_change_nothing(record, outlook, tmp_path, monkeypatch):
    monkeypatch.setenv("MAUNDER_CACHE_DIR", str(tmp_path))  # so that the fit is tested too
    changed = record.copy()
    changed.loc["1960":, VALUES] = 9.0
    xr.testing.assert_identical(forecast(changed), outlook)
    xr.testing.assert_identical(forecast(record.loc[:AS_OF]), outlook)
    assert len(list(tmp_path.glob("kp-forecast/*.nc"))) == 2  # the days' fit, and the hours'


def test_one_fit_serves_the_same_days_whatever_is_noted_of_later_ones(record, outlook, monkeypatch):
    monkeypatch.setattr(forecaster, "fit_daily", None)
    noted = record.copy()
    noted.attrs["notes"] = ["Kp for 1960-07-21 is not complete."]
    xr.testing.assert_identical(forecast(noted)["days"], outlook["days"])
    noted.loc["1958-03-01", "flux"] += 1
    with pytest.raises(TypeError, match="not callable"):
        forecast(noted)


def test_a_cache_that_cannot_be_written_does_not_stop_a_forecast(
    record, outlook, tmp_path, monkeypatch
):
    kept, _ = forecaster.for_forecast(history.known_by(record, last_day(AS_OF)), data.wind(record))
    monkeypatch.setattr(forecaster, "fit_daily", lambda days: kept.daily)
    monkeypatch.setattr(forecaster, "_fit_intervals", lambda days, wind: kept.intervals)
    (file := tmp_path / "file").touch()  # nothing can be written below it, not even by root
    monkeypatch.setenv("MAUNDER_CACHE_DIR", str(file / "cache"))
    xr.testing.assert_identical(forecast(record), outlook)


@pytest.mark.parametrize(("last", "fitted_to"), [("1990-12-30", 1989), ("1990-12-31", 1990)])
def test_long_records_are_fitted_to_the_last_whole_year(last, fitted_to):
    days = pd.DataFrame(dict(kp_max=2.0), pd.date_range("1970", last, tz="UTC"))
    assert forecaster.training_days(days).index[-1] == last_day(f"{fitted_to}-12-31")


def test_paths_and_daily_distributions_are_one_forecast(outlook):
    days, paths = outlook["days"], daily_paths(outlook)
    assert np.isin(paths, KP_VALUES).all()
    np.testing.assert_allclose(days["pmf"].sum("kp"), 1)
    from_paths = np.mean(paths.max(axis=-1)[..., None] <= KP_VALUES, axis=0)
    np.testing.assert_allclose(from_paths, days["pmf"].cumsum("kp"), atol=1 / 2000)
    np.testing.assert_allclose(days["p_storm"], days["pmf"][:, 14:].sum("kp"))
    np.testing.assert_allclose(days["p_level"].sel(level="G5"), days["pmf"][:, 27])


def test_storms_cluster_so_a_span_is_safer_than_independent_days(outlook):
    days = outlook["days"]
    chance = kp.storm_chance(outlook, "1960-01-03", "1960-01-06")
    assert chance == pytest.approx(
        np.mean(daily_paths(outlook)[:, 2:6].max((1, 2)) > 4.5), abs=2e-3
    )
    assert days["p_storm"][2:6].max() < chance < 1 - np.prod(1 - days["p_storm"][2:6])
    assert kp.storm_chance(outlook, "1960-01-01", "1960-01-07") == days["p_storm_by"][6]
    assert days["p_storm_by"][0] == days["p_storm"][0]
    with pytest.raises(InputError, match="runs from 1960-01-01 to 1960-01-27"):
        kp.storm_chance(outlook, "1960-01-20", "1960-01-28")


def test_the_seed_moves_the_paths_only(record, outlook):
    other = forecast(record, seed=1)
    xr.testing.assert_identical(other["days"]["pmf"], outlook["days"]["pmf"])
    assert not np.array_equal(daily_paths(other), daily_paths(outlook))


def test_a_gap_is_a_longer_lead(record, outlook):
    later = forecast(record.loc[:AS_OF], as_of="1960-01-10")
    np.testing.assert_allclose(later["days"]["pmf"][:17], outlook["days"]["pmf"][10:])
    assert "1959-12-31, 11 days before" in kp.describe_age(later)


def test_by_default_it_starts_today_and_says_how_old_the_data_are(record):
    before = pd.Timestamp.now("UTC").date()
    result = forecast(record.loc[:AS_OF], as_of=None)
    assert (
        before <= result["days"].dataset.indexes["date"][0].date() <= pd.Timestamp.now("UTC").date()
    )
    # Decades on, all that is left is the climatology of the training days.
    usual = record.loc[:AS_OF, "kp_max"].mean()
    np.testing.assert_allclose(result["days"]["mean"], usual, atol=0.5)
    summary = kp_outlook.section(result).summary
    assert "The data end on 1959-12-31" in summary
    assert "1,500 days ahead" in summary


def test_daily_maxima_with_gaps_and_nothing_else_are_enough(record, outlook):
    sparse = record[["kp_max"]].copy()
    sparse.loc["1959-03":"1959-04"] = np.nan
    result = forecast(sparse)
    np.testing.assert_allclose(result["days"]["mean"], outlook["days"]["mean"], atol=0.7)
    spreads = [daily_paths(r).std(axis=-1).mean() for r in (result, outlook)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.15)
    section = kp_outlook.section(result)
    assert "No skill is quoted" in section.summary
    assert not any("How good" in block.title for block in section.blocks)


@pytest.mark.parametrize("days", [1, 2])
def test_a_radio_burst_is_not_taken_for_the_suns_level(record, days):
    def forecasts(flux):
        frame = record.copy()
        frame.loc[pd.date_range("1960-03-07", periods=days, tz="UTC"), "flux"] = flux
        period = dict(train_end=AS_OF, start="1960-03-08", end="1960-04-15")
        return kp.hindcast(frame, **period, leads=[1, 2, 27], baselines=[])["forecasts"]["pmf"]

    level = record.loc["1960-03-06", "flux"]
    xr.testing.assert_identical(forecasts(938.6), forecasts(level))
    assert not np.allclose(forecasts(1.2 * level), forecasts(level), atol=1e-3)


def test_bursts_are_known_on_their_own_day_and_a_lasting_rise_is_believed():
    flux = [100, 120, np.nan, 900, 150, 55, 140, 250, 250, 250, 250, 260]
    level = [100, 120, np.nan, 120, 150, 55, 140, 140, 140, 140, 250, 260]
    for end in range(1, len(flux) + 1):
        found = history.flux_level(pd.DataFrame(dict(flux=flux[:end])))
        np.testing.assert_array_equal(found, level[:end])


def test_a_short_file_follows_the_records_earlier_days(record):
    short = record.loc["1959-12"].assign(kp_max=9.0)
    longer = lengthened(short, last_day(AS_OF))
    pd.testing.assert_series_equal(longer["kp_max"]["1959-12":], short["kp_max"], check_freq=False)
    np.testing.assert_array_equal(longer["kp_max"][:"1959-11"], record["kp_max"][:"1959-11"])
    assert "days before 1959-12-01 are taken from" in longer.attrs["notes"][-1]


def test_an_official_storm_warning_raises_its_days_and_their_paths(record, outlook):
    warned = forecast(record, official=noaa("1960-01-01", 8.0, "1959-12-31 22:05"))
    alone = outlook["days"]["mean"].to_numpy()
    # No fitted weights were known in 1959, so the two count equally.
    np.testing.assert_allclose(warned["days"]["mean"], [*(alone[:3] + 8) / 2, *alone[3:]])
    np.testing.assert_allclose(
        daily_paths(warned).max(-1).mean(0), warned["days"]["mean"], atol=0.01
    )


def test_official_weights_never_come_from_after_the_origin(monkeypatch):
    pmf = np.full((1, 28), 1 / 28)
    case = pmf, np.array([1]), pd.DataFrame(dict(kp=[7.0], day=[1]))
    origin, read = last_day("2025-01-30"), pd.read_csv
    expected = official.blend(*case, origin)
    assert not np.allclose(expected, official.blend(*case, origin + history.DAY))
    monkeypatch.setattr(pd, "read_csv", lambda *a, **k: read(*a, **k).query("known_from < '2025'"))
    np.testing.assert_array_equal(official.blend(*case, origin), expected)


def test_tilting_a_binomial_gives_the_binomial_of_that_mean():
    start, wanted = (binom.pmf(np.arange(28), 27, p)[None] for p in (0.3, 0.6))
    np.testing.assert_allclose(official.tilted(start, np.array([9 * 0.6])), wanted, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(days=0), "days must be from 1 to 60"),
        (dict(days=10**6), "days must be from 1 to 60"),
        (dict(as_of="31/12/1959"), "not a date"),
        (dict(as_of="1950-01-01"), "before the data, which start on 1957-10-01"),
        (dict(as_of="1957-12-31"), "at least 180 days, but the data hold 92"),
        (dict(as_of="2225-01-01"), "over 100 years after"),
        (dict(official=noaa("1959-12-01", 3.0, "1959-11-30")), "out of date"),
        (dict(official=noaa("1960-01-01", 3.0, "1960-01-01 12:30")), "issued on 1960-01-01"),
    ],
)
def test_mistakes_are_named(record, options, message):
    with pytest.raises(InputError, match=message):
        forecast(record, **options)


def test_a_saved_forecast_gives_the_reports_outlook(outlook, tmp_path):
    results.save(outlook, tmp_path / "kp.nc")
    section = kp_outlook.section(results.load(tmp_path / "kp.nc"))
    assert "from 1 January 1960, 00:00 UTC" in section.title
    by_paths = (daily_paths(outlook)[:, :7].max(axis=(1, 2)) > 4.5).mean()
    assert f"storm by Thursday is {percent(by_paths)}" in section.summary
    assert (
        f"1 day ahead scored {kp.verified_skill().loc[1, 'rps_skill']:.0%} better"
        in section.summary
    )
