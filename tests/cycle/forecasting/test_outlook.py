"""The forecast and the hindcast from end to end, from one fit."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks import cycle_skill
from maunder import cycle, data, notes, results
from maunder.cli import main
from maunder.cycle._forecasting import history, outlook, paths, replay, tables
from maunder.cycle._forecasting.learning import Learned, finished_cycles
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError
from maunder.report import _cycle_outlook

# Eight months before a minimum, when the next cycle has not yet shown.
ORIGIN = "1933-01"


@pytest.fixture(scope="module")
def monthly():
    return data.monthly()


@pytest.fixture(scope="module")
def forecast(monthly):
    """From a table of the user's own, with too few cycles to learn from and a false future."""
    table = monthly["1900":"1950"].copy()
    later = table.index > ORIGIN + "-01"
    table.loc[later, "sunspots"] = 1.5 * table["sunspots"].to_numpy()[later][::-1]
    return cycle.forecast(table, as_of=ORIGIN, months=72, seed=3)


@pytest.fixture(scope="module")
def hindcast(monthly):
    return cycle.hindcast(monthly, start=cycle_skill.FIRST, end=cycle_skill.LAST, seed=3)


def _learned(forecast):
    fit = forecast.copy().drop_nodes(set(forecast.children) - {"posterior", "sample_stats"})
    return Learned(fit, pd.Timestamp("1922-08", tz="UTC"))


@pytest.fixture
def one_fit(monkeypatch, forecast):
    """Spare the commands' tests a fit of their own."""
    for module in (outlook, replay):
        monkeypatch.setattr(module, "learn", lambda *_: _learned(forecast))


def test_a_short_table_with_a_false_future_gives_the_whole_records_hindcast(forecast, hindcast):
    columns = ["month", "mean", "q05", "q50", "q95"]
    repeated = cycle.hindcast_table(hindcast).query("origin == @ORIGIN")[columns]
    expected = cycle.forecast_table(forecast)[columns].iloc[:60]
    pd.testing.assert_frame_equal(repeated.reset_index(drop=True), expected, rtol=1e-9)
    lengthened, caution = notes.from_attrs(forecast.attrs)
    assert lengthened == "The months before 1900-01 are taken from the bundled record."
    assert (caution.kind, caution) == ("in_sample", forecast.attrs["caution"])
    assert forecast["turning_points"]["height"].max() < 1000


def test_the_stored_skill_is_that_of_this_method(forecast, hindcast):
    sample = pd.read_csv(cycle_skill.SAMPLE, index_col="figure")
    sample["now"] = cycle_skill.figures(forecast, hindcast)
    # Each scatter is from 16 seeds, so chance takes one of the 89 this far 0.3% of the time.
    moved = sample[~(abs(sample["now"] - sample["mean"]) <= 6 * sample["std"])]
    assert moved.empty, f"the stored skill is stale; run benchmarks/cycle_skill.py\n{moved}"


def test_a_limit_in_a_thin_tail_barely_moves_with_the_seed(monthly, forecast):
    learned, known = _learned(forecast), monthly[:ORIGIN].assign(ap=np.nan, flux=np.nan)
    draws = (paths.simulate(seed, learned, known, 60).smoothed[:, 11] for seed in range(3))
    limits = [*(np.quantile(each, 0.95) for each in draws), forecast["months"]["q95"][11].item()]
    # Its sd is 1.2 in the stored sample, so four draws range over 6 about twice in 1,000 times.
    assert np.ptp(limits) < 6


def test_past_paths_follow_the_forecast(monthly, forecast):
    (drawn,) = cycle.past_paths(monthly, [pd.Timestamp(ORIGIN)], 60, seed=3)
    error = drawn.mean(axis=0) - forecast["months"]["monthly_mean"][:60].to_numpy()
    assert (abs(error) < 5 * drawn.std(axis=0) / np.sqrt(1000)).all()  # 1,000 effective, at least


def test_precursors_stop_at_the_origin_and_at_numbers_that_are_not_the_records(monthly):
    sunspots, origin = monthly["sunspots"], pd.Timestamp("2008-12", tz="UTC")
    known = history.Evidence(sunspots, None).up_to(origin)
    pd.testing.assert_frame_equal(
        known, history.Evidence(sunspots[:origin], data.daily(as_of="2008-12")).up_to(origin)
    )
    assert known["ap"].iloc[-1] == data.daily()["ap"]["2008-12"].mean()
    odd = history.Evidence(sunspots.mask(sunspots.index > origin, 300), None)
    assert odd.up_to(origin)["ap"].count() == known["ap"].count()
    assert odd.up_to(origin + pd.DateOffset(years=1))["ap"].count() == 0


def test_days_that_would_match_no_month_are_refused(monthly):
    with pytest.raises(InputError, match="by date in UTC"):
        cycle.forecast(monthly, daily=data.daily().tz_localize(None))


def test_a_hindcast_scores_its_own_forecasts(monthly, hindcast):
    rows = cycle.hindcast_table(hindcast).query("lead == 36")
    assert rows["month"].tolist() == ["1936-01", "1936-07", "1937-01"]
    observed = thirteen_month_mean(monthly["sunspots"])[
        pd.to_datetime(rows["month"], utc=True)
    ].to_numpy()
    score = tables.scores_table(hindcast["scores"]).loc["maunder", 36]
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean((rows["mean"] - observed) ** 2)))
    assert score["coverage"] == np.mean((rows["q05"] <= observed) & (observed <= rows["q95"]))


def test_the_fit_finds_the_known_cycles_at_the_first_attempt(monthly, forecast):
    finished = finished_cycles(monthly["sunspots"][:ORIGIN])
    cycles = forecast["posterior"]["cycles"].mean(["chain", "draw"])
    assert cycles["cycle"].values.tolist() == list(range(1, 16))
    heights = [past.maximum_height for past in finished]
    # A maximum is its pulse's height plus the highest of many residuals.
    np.testing.assert_allclose(cycles.sel(parameter="amplitude") ** 2, heights, rtol=0.25)
    minima = [past.minimum.year + past.minimum.month / 12 for past in finished]
    np.testing.assert_allclose(cycles.sel(parameter="onset"), minima, atol=1.2)
    assert forecast.attrs["attempts"] == 1


def test_the_forecast_holds_what_followed(monthly, forecast):
    months = cycle.forecast_table(forecast)
    assert months["month"].iloc[[0, -1]].tolist() == ["1933-02", "1939-01"]
    observed = thirteen_month_mean(monthly["sunspots"])["1933-02":"1934-01"].to_numpy()
    assert (months["q05"][:12] < observed).all()
    assert (observed < months["q95"][:12]).all()
    # Later, the smoothed number takes in the coming rise, and its upper limit catches up: the
    # gap is 2.7 (sd 0.4 over seeds) in the fifth month, and 0.4 (sd 0.5) in the sixth.
    assert (months["monthly_q95"] > months["q95"])[:5].all()
    assert (months["monthly_q05"] < months["q05"])[:12].all()
    low, high = (turn for turn in tables.turning_points(forecast) if turn["next"])
    assert [(turn["kind"], turn["cycle"]) for turn in (low, high)] == [
        ("minimum", 17),
        ("maximum", 17),
    ]
    assert low["date"]["q05"] <= "1933-09" <= low["date"]["q95"]
    assert high["date"]["q05"] <= "1937-04" <= high["date"]["q95"]
    past = tables.turning_points(forecast)[0]
    assert past["p_passed"] > 0.995  # a rare path has a very odd shape
    assert past["date"]["q50"] == "1928-04"
    assert past["height"]["q50"] == pytest.approx(130.2, abs=0.05)


def test_a_minimum_lost_in_a_gap_ends_the_run_of_cycles():
    sunspots = data.monthly()["sunspots"][:"2022"].copy()
    sunspots["1895":"1915"] = np.nan
    assert [past.number for past in finished_cycles(sunspots)] == list(range(16, 25))
    with pytest.raises(InputError, match=r"needs 5 finished cycles.*end with 4, after a gap"):
        finished_cycles(sunspots[:"1970"])


def test_a_saved_forecast_makes_a_dated_section_with_its_skill(forecast, tmp_path):
    results.save(forecast, tmp_path / "forecast.nc")
    section = _cycle_outlook.section(results.load(tmp_path / "forecast.nc"))
    error = forecast["skill"]["rmse"].sel(model="maunder", lead=12).item()
    for fact in ("January 1933", "cycle 17", "1934 to 2019", f"{error:.1f}"):
        assert fact in section.summary
    peak = forecast["months"]["mean"].max().item()
    assert f"mean curve reaches only {peak:.0f}" in section.blocks[0].caption


def test_the_section_forecasts_no_month_that_has_passed(forecast):
    later = _cycle_outlook.section(forecast, today=date(1935, 3, 9))
    assert "in March 1936 is forecast" in later.blocks[0].caption
    assert "minimum" not in later.answers["Sunspot cycle"]
    past = _cycle_outlook.section(forecast, today=date(2000, 1, 1))
    assert past.answers["Sunspot cycle"] == "No forecast: the data end in January 1933."
    assert "all of it is past" in past.blocks[0].caption


@pytest.mark.usefixtures("one_fit")
def test_no_skill_is_quoted_for_a_file_unlike_the_record(monthly, tmp_path, capsys):
    table = (0.9 * monthly["sunspots"]["1900":ORIGIN]).round(1)
    table.set_axis(table.index.strftime("%Y-%m").rename("month")).to_csv(tmp_path / "own.csv")
    assert main(["cycle", "forecast", "--data", str(tmp_path / "own.csv")]) == 0
    out, err = (" ".join(text.split()) for text in capsys.readouterr())
    assert "The months before 1900-01 are taken from the bundled record" in err
    assert "No skill is quoted" in out
    assert "differ from the record's, by 18 in 1917-08" in out
    assert "RMSE" not in out


def test_a_section_has_no_skill_figure_where_none_is_quoted(forecast):
    unscored = forecast.drop_nodes("skill").copy()
    unscored.attrs = forecast.attrs | {"unscored": "it is odd"}
    section = _cycle_outlook.section(unscored)
    assert section.summary.endswith("unlike those that were scored: it is odd.")
    assert not any("Verified" in getattr(block, "title", "") for block in section.blocks[:-1])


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
    printed = maunder_json("cycle", "hindcast", "--start", "1933-03", "--end", "1933", "--out", out)
    written = pd.read_csv(out)
    assert list(written) == ["origin", "lead", "month", "mean", "q05", "q50", "q95"]
    assert written["origin"].unique().tolist() == ["1933-07"]
    error = (
        written.set_index("lead")["mean"][36]
        - thirteen_month_mean(monthly["sunspots"])["1936-07-01"]
    )
    assert printed["scores"]["maunder"][35]["rmse"] == pytest.approx(abs(error), abs=1e-3)
    (maximum,) = printed["maxima"]
    assert (maximum["cycle"], maximum["minimum"]) == (17, "1933-09")
    assert maximum["observed"] == pytest.approx(198.6, abs=0.05)


@pytest.mark.usefixtures("one_fit")
def test_a_hindcast_with_no_outcome_yet_says_so(monthly):
    result = cycle.hindcast(monthly[:"1933-12"], start="1933-07", end="1933-07")
    kinds = [record["kind"] for record in cycle.summary(result)["note_records"]]
    assert kinds == ["in_sample", "too_recent"]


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


def test_version_1_numbers_are_refused(maunder_error, monthly, tmp_path):
    old = tmp_path / "old.csv"
    (0.6 * monthly["sunspots"][:"2010"]).round(1).tz_localize(None).to_csv(old)
    assert "version 1" in maunder_error("cycle", "forecast", "--data", old)
