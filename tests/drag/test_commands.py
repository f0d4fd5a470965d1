"""The two commands, and the hindcasts behind them."""

import numpy as np
import pandas as pd
import pytest

from maunder import cycle, drag
from maunder.cli import main
from maunder.data.smoothing import thirteen_month_mean
from maunder.drag import _tables
from maunder.drag._forecasting import history, paths, rotation
from maunder.drag._indices import nearness

COLUMNS = ["origin", "lead", "date", "quantity", "mean", "q05", "q50", "q95"]


@pytest.fixture
def real_kp(stand_ins, monkeypatch):
    """From 2009 on, the Kp forecast's coefficients ship with it."""
    stand_in = cycle.forecast
    monkeypatch.undo()
    monkeypatch.setattr(cycle, "forecast", stand_in)


def test_a_day_that_has_begun_is_forecast_from_its_hours_so_far(record, real_kp, maunder_json):
    printed = maunder_json("drag", "forecast", "--as-of", "2024-05-10T21:00", "--days", 1)
    (day,), known = printed["days"], record.loc["2024-05-10"].filter(regex="ap_[1-7]").sum()
    assert known / 8 < day["ap"]["q05"] < day["ap"]["q95"] <= (known + 400) / 8
    assert [note["kind"] for note in printed["note_records"]] == ["inputs"]


def test_a_daily_hindcast_is_the_forecast_and_scores_what_it_writes(
    record, real_kp, maunder_json, tmp_path
):
    out, issued = tmp_path / "past.csv", tmp_path / "mine.csv"
    issued.write_text("issue_date,target_date,ap\n2012-03-04,2012-03-09,49\n")
    span = "--train-end", "2008-12-31", "--start", "2012-03-01", "--end", "2012-03-31"
    options = "--out", out, "--issued", issued, "--plot", tmp_path / "skill.png"
    scores = pd.DataFrame(maunder_json("drag", "hindcast", *span, *options)["scores"])
    assert dict(_tables.scores_texts(scores))["From the dates of mine"][0] == ["Days ahead", "6"]
    scores = scores.set_index(["cases", "model", "quantity", "lead"])
    written = pd.read_csv(out)
    assert (list(written), len(written)) == (COLUMNS, 31 * 45 * 2)

    rows = written.query("lead == 7 and quantity == 'flux'")
    observed = record["flux"][rows["date"]].to_numpy()
    error = np.sqrt(np.mean((rows["mean"] - observed) ** 2))
    assert scores["rmse"]["all", "maunder", "flux", 7] == pytest.approx(error, abs=1e-3)
    storm = record["ap"]["2012-03-09"]
    assert scores["bias"]["mine", "mine", "ap", 6] == 49 - storm
    assert scores["bias"]["mine", "persistence", "ap", 6] == record["ap"]["2012-03-03"] - storm

    days = drag.forecast_table(drag.forecast(record, as_of="2012-03-20", days=45, paths=1))
    rows = written.query("origin == '2012-03-20'").set_index("quantity")
    np.testing.assert_allclose(rows["mean"]["ap"], days["ap_mean"], rtol=0.02)
    np.testing.assert_allclose(rows["mean"]["flux"], days["flux_mean"], rtol=0.02)


def test_the_stored_daily_flux_scores_are_this_methods_and_beat_the_ridge(record):
    days = history.days_up_to(history.completed(record), record.index[-1])
    rows = np.flatnonzero(days.index.year >= 2009)[:-7]
    described = paths.describe_flux(rotation.fit(days[:"2008"]), rotation.cases_of(days).at(rows))
    mean, low, *_, high = described[..., 6] * nearness(days.index[rows + 7])
    flux = days["flux"].mask(days["flux"] > 1.4 * days["flux"].rolling(5, center=True).median())
    observed = flux.iloc[rows + 7]
    stored = drag.verified_skill().query("cadence == 'day' and cases == 'all' and lead == 7")
    stored = stored.query("quantity == 'flux'").set_index("model")
    error = np.sqrt(((observed - mean) ** 2).mean())
    assert error == pytest.approx(stored["rmse"]["maunder"], abs=0.002), "run drag_skill.py"
    assert error < stored["rmse"]["ridge"]
    assert 0.86 < observed.between(low, high).mean() < 0.94


@pytest.mark.usefixtures("stand_ins")
def test_a_monthly_hindcast_sees_nothing_after_its_origin(record):
    span = dict(train_end="1990", start="1975-03", end="1975-04", monthly=True)
    false = record[:"1982"].copy()
    false.loc["1975-05":, ["flux", "flux_adjusted", "ap"]] *= 1.2
    result, other = drag.hindcast(record, **span), drag.hindcast(false, **span)
    pd.testing.assert_frame_equal(table := drag.hindcast_table(result), drag.hindcast_table(other))
    np.testing.assert_allclose(result["forecasts/point"], other["forecasts/point"])
    assert result.attrs["train_end"] == "1975-03-31"
    assert table.iloc[-1][:4].tolist() == ["1975-04", 66, "1980-10", "ap"]
    smoothed = thirteen_month_mean(record["ap"].resample("MS").mean())
    assert result["forecasts/observed"][1, 1, -1] == pytest.approx(smoothed["1980-10-01"])
    months = drag.forecast(record, as_of="1975-03", days=1, paths=1)["months"]["mean"]
    np.testing.assert_allclose(result["forecasts/mean"][:, 0], months[:, :66], rtol=0.04)


@pytest.mark.usefixtures("stand_ins")
def test_a_hindcast_with_no_outcome_yet_says_so(record):
    span = dict(train_end="1975-03", start="1975-03", end="1975-03", monthly=True)
    result = drag.hindcast(record[:"1975-05"], **span)
    assert [note["kind"] for note in drag.summary(result)["note_records"]] == ["too_recent"]


@pytest.mark.usefixtures("stand_ins")
def test_the_forecast_command_prints_and_writes_one_forecast(maunder_json, capsys, tmp_path):
    out, table, plot = (tmp_path / name for name in ("sw.txt", "days.csv", "drag.png"))
    command = "drag", "forecast", "--as-of", "1975-06-15", "--days", "30", "--paths", "2"
    printed = maunder_json(*command, "--out", out, "--table", table)
    assert (len(printed["days"]), printed["days"][0]["date"]) == (30, "1975-06-16")
    assert [printed["months"][at]["month"] for at in (0, -1)] == ["1975-06", "1990-06"]
    assert {"mean", "q05", "q50", "q95"} <= set(printed["months"][0]["ap"])
    flux = [day["flux"]["mean"] for day in printed["days"]]
    np.testing.assert_allclose(pd.read_csv(table)["flux_mean"], flux, atol=1e-3)

    assert main([*command, "--compare", str(out), "--plot", str(plot)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert f"CelesTrak Flux 30 days {np.mean(flux):.1f} {np.mean(flux):.1f} 100%" in text
    assert plot.stat().st_size > 10_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("forecast --out sw.dat", "does not tell the format"),
        ("forecast --format msafe", "name it with --out"),
        ("forecast --out sw.nc --each-path", "holds every path"),
        ("forecast --out sw.csv --percentile 0.95", "from 1 to 99"),
        ("forecast --out sw.csv --percentile 95 --paths 10", "at least 100 paths"),
        ("forecast --out sw.csv --compare sw.csv", "would overwrite an input"),
        ("hindcast --train-end 1960 --start 1980 --end 1981", "at least 12 years"),
        ("hindcast --train-end 2008 --start 2009 --end 2400", "after the last date"),
    ],
)
def test_mistakes_are_named(maunder_error, arguments, cause):
    assert cause in maunder_error("drag", *arguments.split())
