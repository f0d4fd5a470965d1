import numpy as np
import pandas as pd
import pytest
import xarray as xr

from benchmarks import drag_realism
from maunder import drag, kp, notes, report, results
from maunder.data.smoothing import thirteen_month_mean
from maunder.drag._forecasting import history, levels
from maunder.drag._indices import AP_VALUES, ap_of, nearness
from maunder.errors import InputError
from maunder.report import _drag_outlook


@pytest.fixture(scope="module")
def paths(forecast):
    return forecast["posterior_predictive"].to_dataset().isel(chain=0)


def made_in(as_of, **more):
    return xr.DataTree(xr.Dataset(attrs=dict(as_of=as_of, **more)))


def kinds(result):
    return [note.kind for note in notes.from_attrs(result.attrs)]


def test_the_conventions_give_the_records_own_columns(record):
    observed = record["flux_adjusted"] * nearness(record.index.tz_localize(None))
    assert abs(observed - record["flux"]).quantile(0.999) < 0.15  # both are given to a tenth
    assert (ap_of(record["kp_3"]) == record["ap_3"]).mean() > 0.9999


def test_a_burst_is_dropped_on_its_own_day(record):
    whole = history.completed(record)
    steady = history.days_up_to(whole, pd.Timestamp("2011-03-07", tz="UTC"))["steady"]
    assert record["flux"]["2011-03-07"] > 900
    assert steady.iloc[-1] == record["flux_adjusted"]["2011-03-06"]


def test_paths_run_15_years_and_agree_with_themselves(record, forecast, paths):
    assert paths.indexes["date"][[0, -1]].strftime("%F").tolist() == ["2009-01-01", "2024-01-01"]
    assert np.isin(paths["ap_3h"], AP_VALUES).all()
    one = paths.isel(draw=7)
    np.testing.assert_allclose(one["ap_3h"].to_series().resample("D").mean(), one["ap"], atol=0.5)
    for name in ("flux", "flux_adjusted"):
        flux = pd.concat([record[name][:"2008"].tz_localize(None), one[name].to_series()])
        trailing = flux.rolling(81).mean()
        np.testing.assert_allclose(trailing["2009":], one[f"{name}_trailing"], rtol=1e-5)
        centred = trailing.shift(-40)["2009":][:-40]
        np.testing.assert_allclose(centred, one[f"{name}_centred"][:-40], rtol=1e-5)


@pytest.mark.parametrize("quantity", ["flux", "ap"])
def test_the_tables_describe_the_paths(forecast, paths, quantity):
    days, drawn = forecast["days"].to_dataset().sel(quantity=quantity), paths[quantity]
    for span in (slice(0, 45), slice(45, 135), slice(135, None)):
        above = (drawn > days["q75"])[:, span].mean("date")
        assert abs(above.mean() - 0.25) < 4 * above.std() / 10
        apart = (drawn - days["mean"])[:, span].mean("date")
        assert abs(apart.mean()) < 4 * apart.std() / 10
    monthly = drawn.mean("draw").to_series().resample("MS").mean()
    smoothed = thirteen_month_mean(monthly)["2010":"2022"]
    months = forecast["months"]["mean"].sel(quantity=quantity, month=smoothed.index.to_numpy())
    # The paths' days follow a level that is already smoothed, so this smooths them twice.
    np.testing.assert_allclose(smoothed, months, rtol=0.08)


def test_there_is_no_seam_where_the_weeks_end_or_one_past_year_follows_another(paths):
    excess = np.log(paths["flux_adjusted"].to_numpy() - 60)
    steps = np.median(abs(np.diff(excess)), axis=0)
    usual = pd.Series(steps).rolling(61, center=True, min_periods=1).median()
    # A median of 100 is good to 12%. Years joined end to end would jump by five times a step.
    assert (steps / usual).max() < 2
    ap = paths["ap"].to_numpy()
    assert ap[:, 60:90].mean() == pytest.approx(ap[:, 15:45].mean(), rel=0.25)


def test_simulated_years_have_the_records_storms_spread_and_memory(record, forecast):
    real = drag_realism.recorded(record[:"2008"]).groupby("phase")
    ours = drag_realism.simulated(forecast).groupby("phase").mean()
    # Storms follow the level of Ap, which this forecast starts at a record low.
    scale = real.mean()["Mean Ap"] / ours["Mean Ap"]
    ours["Sd of Ap"] *= scale
    apart = ((ours - real.mean()) / real.std()).drop(columns="Mean Ap")
    assert (abs(apart) < 1.2).all(axis=None), apart.T


def test_ap_peaks_at_the_equinoxes_and_after_the_flux(forecast):
    days = forecast["days"]["mean"].to_pandas().T["2010":]
    by_month = days["ap"].groupby(days.index.month).mean()
    assert by_month[[3, 4, 9, 10]].min() > 1.1 * by_month[[1, 6, 7, 12]].max()
    months = forecast["months"]["mean"].to_pandas().T
    lags = [months["ap"].corr(months["flux"].shift(lag)) for lag in range(-24, 37)]
    assert 3 <= np.argmax(lags) - 24 <= 30


def test_levels_are_drawn_from_the_exact_conditional_distribution():
    rng, link = np.random.default_rng(0), levels.LINKS["ap"]
    months = pd.date_range("2000", periods=160, freq="MS")
    sunspots = pd.Series(rng.gamma(2, 40, 160), months)
    ap = pd.Series(rng.lognormal(2.5, 0.3, 90), months[60:150]).mask(rng.random(90) < 0.1)
    sizes, count = np.array([0.2, 0.15, 0.1, 0.1]), 20_000
    spots = np.tile(sunspots[90:], (count, 1))
    drawn = np.log(levels._draw(rng, link, sizes, ap, sunspots[:150], spots, months[150:]) / 12)

    design = np.column_stack(levels._terms(link, sunspots.to_numpy(), months[60:]))
    gaps = abs(np.subtract.outer(np.arange(100), np.arange(100)))
    joint = design @ design.T + np.exp(-gaps[..., None] / levels._MEMORIES) @ sizes**2
    seen = np.flatnonzero(ap.notna())
    gain = np.linalg.solve(joint[np.ix_(seen, seen)], joint[seen, 90:]).T
    covariance = joint[90:, 90:] - gain @ joint[seen, 90:]
    error = 5 * covariance.max() * np.sqrt(2 / count)
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=error)
    error = 5 * np.sqrt(covariance.max() / count)
    np.testing.assert_allclose(drawn.mean(axis=0), gain @ np.log(ap.dropna() / 12), atol=error)


@pytest.mark.usefixtures("stand_ins")
def test_nothing_after_the_origin_is_seen_and_a_short_table_is_lengthened(record):
    settings = dict(as_of="1975-06-15", days=50, paths=2)
    false = record["1974":"1980"].copy()
    false.loc["1975-06-16":, ["flux", "flux_adjusted", "sunspots", "ap", "kp_max"]] *= 0.5
    ours, whole = (drag.forecast(frame, **settings) for frame in (false, record[:"1975-06-15"]))
    for group in whole.groups:
        xr.testing.assert_allclose(ours[group].to_dataset(), whole[group].to_dataset())
    assert kinds(ours) == ["lengthened", "inputs"]


def test_old_data_are_carried_to_the_origin(short):
    assert drag.forecast_table(short)["date"][0] == "1975-06-16"
    assert (short.attrs["data_age_days"], kinds(short)) == (5, ["data_age", "inputs"])


@pytest.mark.usefixtures("stand_ins")
def test_a_kp_forecast_from_old_data_is_not_taken_for_a_fresh_one(record):
    stormy = record.assign(**{f"kp_{slot}": 7.0 for slot in range(1, 9)})
    settings = dict(as_of="1975-06-15", days=5)
    given = kp.forecast(stormy, **settings)
    fresh, old = (
        drag.forecast(record[:end], **settings, paths=1, kp_forecast=given)["days"]["mean"][1, 0]
        for end in ("1975-06-15", "1975-01")
    )
    assert old < 25 < 50 < fresh


@pytest.mark.usefixtures("stand_ins")
def test_days_that_nobody_recorded_are_filled_in_the_files(record, tmp_path):
    """A month's nowcast, long after the record, whose last flux is not yet in."""
    recent = record.loc["2024-09"].drop(columns=["ap", "flux_adjusted"]).shift(730, freq="D")
    recent.loc["2026-09-30", "flux"] = np.nan
    result = drag.forecast(recent, as_of="2026-09-30", days=3, paths=1)
    assert "filled" in kinds(result)
    assert result["days"]["mean"].sel(quantity="flux")[0].item() == pytest.approx(197, abs=25)
    (file,) = drag.write(result, tmp_path / "sw.csv")
    rows = pd.read_csv(file, index_col="DATE")
    assert rows.notna().all(axis=None)
    days = ["2025-07-20", "2026-01-01", "2026-09-29", "2026-09-30", "2026-10-01"]
    assert rows["F10.7_DATA_TYPE"][days].tolist() == ["OBS", "INT", "OBS", "INT", "PRD"]
    assert rows["AP_AVG"]["2026-09-30"] == record["ap"]["2024-09-30"]


@pytest.mark.usefixtures("stand_ins")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (dict(days=0), "days must be from 1 to 5479"),
        (dict(days=365.25), "and whole"),
        (dict(paths=10**6), "paths must be from 1 to 2000"),
        (dict(as_of="1965"), "at least 12 years"),
        (dict(as_of="2031"), "over 4 years before"),
        (dict(as_of="1975", kp_forecast=made_in("1976")), "later"),
        (
            dict(as_of="1975-06-15", kp_forecast=made_in("1975-06-15", origin="1975-06-16T21:00Z")),
            "as of 1975-06-16T21:00Z, later than 1975-06-16T00:00Z",
        ),
        (dict(as_of="1975", cycle_forecast=made_in("1933-01")), "as of 1933-01, over 4 years"),
    ],
)
def test_mistakes_are_named(record, settings, cause):
    with pytest.raises(InputError, match=cause):
        drag.forecast(record, **settings)


def test_a_saved_forecast_makes_the_reports_section(short, tmp_path):
    results.save(short, tmp_path / "drag.nc")
    page = report.render("", "", [_drag_outlook.section(results.load(tmp_path / "drag.nc"))])
    week = drag.forecast_table(short).iloc[6]
    assert f"For 1975-06-22 the forecast is a flux of {week['flux_mean']:.0f} sfu" in page
    assert "not for commercial use" in page
