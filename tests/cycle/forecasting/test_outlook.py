"""The forecast and the hindcast from end to end, on a record short enough to fit quickly."""

import numpy as np
import pandas as pd
import pytest

from maunder import cycle, data, results
from maunder.cycle.forecasting import outlook, tables, verification
from maunder.cycle.forecasting.learning import Learned, finished_cycles
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError
from maunder.report import cycle_outlook

# Eight months before a minimum, when the next cycle has not yet shown.
ORIGIN = "1933-01"


@pytest.fixture(scope="module")
def monthly():
    return data.window(data.monthly(), "1850", "1950")


@pytest.fixture(scope="module")
def forecast(monthly):
    return cycle.forecast(monthly, as_of=ORIGIN, months=72, seed=3)


@pytest.fixture
def one_fit(monkeypatch, forecast):
    """Spare the commands' tests a fit of their own."""
    fit = forecast.copy().drop_nodes(set(forecast.children) - {"posterior", "sample_stats"})
    for module in (outlook, verification):
        monkeypatch.setattr(
            module, "learn", lambda *_: Learned(fit, pd.Timestamp("1922-08", tz="UTC"))
        )


def test_later_data_change_no_forecast_and_the_hindcast_repeats_it(monthly, forecast):
    altered = monthly.copy()
    later = altered.index > ORIGIN + "-01"
    altered.loc[later, "sunspots"] = 1.5 * altered["sunspots"].to_numpy()[later][::-1]
    hindcast = cycle.hindcast(altered, start="1932-07", end=ORIGIN, seed=3)
    columns = ["month", "mean", "q05", "q50", "q95"]
    repeated = tables.hindcast_table(hindcast).query("origin == @ORIGIN")[columns]
    expected = tables.forecast_table(forecast)[columns].iloc[:60]
    pd.testing.assert_frame_equal(repeated.reset_index(drop=True), expected, rtol=1e-9)


def test_the_fit_finds_the_known_cycles_and_passes_its_checks(monthly, forecast):
    finished = finished_cycles(monthly["sunspots"][:ORIGIN])
    cycles = forecast["posterior"]["cycles"].mean(["chain", "draw"])
    assert cycles["cycle"].values.tolist() == [10, 11, 12, 13, 14, 15]
    heights = [past.maximum_height for past in finished]
    np.testing.assert_allclose(cycles.sel(parameter="amplitude") ** 2, heights, rtol=0.2)
    minima = [past.minimum.year + past.minimum.month / 12 for past in finished]
    np.testing.assert_allclose(cycles.sel(parameter="onset"), minima, atol=1.2)
    assert forecast.attrs["max_rhat"] < 1.01
    assert forecast.attrs["importance_ess"] >= 1000


def test_the_forecast_holds_what_followed(monthly, forecast):
    months = tables.forecast_table(forecast)
    assert months["month"].iloc[[0, -1]].tolist() == ["1933-02", "1939-01"]
    observed = thirteen_month_mean(monthly["sunspots"])["1933-02":"1934-01"].to_numpy()
    assert (months["q05"][:12] < observed).all()
    assert (observed < months["q95"][:12]).all()
    # Later, the smoothed number takes in the coming rise, and its upper limit catches up.
    assert (months["monthly_q95"] > months["q95"])[:6].all()
    assert (months["monthly_q05"] < months["q05"])[:12].all()
    low, high = (turn for turn in tables.turning_points(forecast) if turn["next"])
    assert [(turn["kind"], turn["cycle"]) for turn in (low, high)] == [
        ("minimum", 17),
        ("maximum", 17),
    ]
    assert low["date"]["q05"] <= "1933-09" <= low["date"]["q95"]
    assert high["date"]["q05"] <= "1937-04" <= high["date"]["q95"]
    past = tables.turning_points(forecast)[0]
    assert past["p_passed"] > 0.995  # six cycles leave room for a rare path of a very odd shape
    assert past["date"]["q50"] == "1928-04"
    assert past["height"]["q50"] == pytest.approx(130.2, abs=0.05)


def test_a_minimum_lost_in_a_gap_ends_the_run_of_cycles():
    sunspots = data.monthly()["sunspots"][:"2022"].copy()
    sunspots["1895":"1915"] = np.nan
    assert [past.number for past in finished_cycles(sunspots)] == list(range(16, 25))
    with pytest.raises(InputError, match="needs 5 finished cycles"):
        finished_cycles(sunspots["1970":])


def test_a_saved_forecast_makes_a_dated_section_with_its_skill(forecast, tmp_path):
    results.save(forecast, tmp_path / "forecast.nc")
    section = cycle_outlook.section(results.load(tmp_path / "forecast.nc"))
    error = forecast["skill"]["rmse"].sel(model="maunder", lead=12).item()
    for fact in ("January 1933", "cycle 17", "1934 to 2019", f"{error:.1f}"):
        assert fact in section.summary


@pytest.mark.usefixtures("one_fit")
def test_the_forecast_command_writes_what_it_prints(maunder_json, tmp_path):
    out, plot = tmp_path / "months.csv", tmp_path / "chart.png"
    options = "--as-of", ORIGIN, "--months", 5, "--out", out, "--plot", plot
    printed = maunder_json("cycle", "forecast", *options)
    written = pd.read_csv(out)
    pd.testing.assert_frame_equal(written, pd.DataFrame(printed["months"]), atol=1e-3)
    assert written["month"].tolist() == [f"1933-0{month}" for month in range(2, 7)]
    assert printed["next_maximum"]["cycle"] == 17
    assert "not out of sample" in printed["caution"]
    assert plot.stat().st_size > 10_000


@pytest.mark.usefixtures("one_fit")
def test_the_hindcast_command_scores_the_file_it_writes(maunder_json, monthly, tmp_path):
    out = tmp_path / "hindcast.csv"
    printed = maunder_json("cycle", "hindcast", "--start", "1932-03", "--end", "1933", "--out", out)
    written = pd.read_csv(out)
    assert list(written) == ["origin", "lead", "month", "mean", "q05", "q50", "q95"]
    assert written["origin"].unique().tolist() == ["1932-07", "1933-01", "1933-07"]
    rows = written.query("lead == 36")
    smoothed = thirteen_month_mean(monthly["sunspots"])
    observed = smoothed[pd.to_datetime(rows["month"], utc=True)].to_numpy()
    score = printed["scores"]["maunder"][35]
    assert score["rmse"] == pytest.approx(
        np.sqrt(np.mean((rows["mean"] - observed) ** 2)), abs=1e-3
    )
    assert score["coverage"] == np.mean((rows["q05"] <= observed) & (observed <= rows["q95"]))
    (maximum,) = printed["maxima"]
    assert (maximum["cycle"], maximum["minimum"]) == (17, "1933-09")
    assert maximum["observed"] == pytest.approx(198.6, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["forecast", "--months", "0"], "between 1 and 240"),
        (["forecast", "--as-of", "1790-01"], "needs 5 finished cycles"),
        (["forecast", "--as-of", "2019-12-15"], "not yet known on 2019-12-15"),
        (["forecast", "--as-of", "2400-01"], "after the last date"),
        (["hindcast", "--start", "1990-02", "--end", "1990-06"], "no January or July"),
        (["hindcast", "--out", "."], "directory"),
    ],
)
def test_mistakes_are_named(maunder_error, arguments, cause):
    assert cause in maunder_error("cycle", *arguments)


def test_version_1_numbers_are_refused(maunder_error, samples):
    old = samples / "formats" / "R_sunspot_month_V1.csv"
    assert "version 1" in maunder_error("cycle", "forecast", "--data", old)
