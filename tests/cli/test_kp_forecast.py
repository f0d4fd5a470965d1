import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

from maunder import data, kp
from maunder.cli import main
from maunder.kp._forecasting.history import SLOTS

PMF = [f"p{third}" for third in range(28)]
FORECAST = "kp", "forecast", "--as-of", "1959-12-31", "--days", "27"
HINDCAST = "kp", "hindcast", "--train-end=1959-12-31", "--start=1960-01-27", "--end=1960-07-20"


def test_json_csv_and_table_agree(maunder_json, tmp_path, capsys):
    result = maunder_json(*FORECAST, "--out", tmp_path / "kp.csv", "--plot", tmp_path / "kp.png")
    days, table = pd.DataFrame(result["days"]), pd.read_csv(tmp_path / "kp.csv")
    assert (result["as_of"], days["date"][0], len(days)) == ("1959-12-31", "1960-01-01", 27)
    pmf = np.stack(days["pmf"])
    np.testing.assert_allclose(table[PMF], pmf, rtol=1e-6)
    np.testing.assert_allclose(days["mean"], pmf @ np.arange(28) / 3)
    np.testing.assert_allclose(days["p_storm"], pmf[:, 14:].sum(axis=1))
    assert [slot["start"] for slot in result["slots"][::23]] == [
        "1960-01-01T00:00Z",
        "1960-01-03T21:00Z",
    ]
    assert (tmp_path / "kp.png").read_bytes().startswith(b"\x89PNG")

    assert main(FORECAST) == 0
    row = next(line for line in capsys.readouterr().out.splitlines() if "1960-01-01" in line)
    assert row.split()[1] == f"{days['mean'][0]:.1f}"
    assert row.split()[3] == f"{days['p_storm'][0]:.0%}"


def test_python_gives_the_commands_result_and_each_note_is_printed_once(tmp_path, capsys):
    data.daily().loc["1959-06":"1959", SLOTS].to_csv(file := tmp_path / "kp.csv")
    assert main([*FORECAST, "--data", str(file), "--json"]) == 0
    printed = capsys.readouterr()
    frame = data.daily(file, **kp.FORECAST_DATA, as_of="1959-12-31")
    ours, theirs = (
        kp.summary(kp.forecast(frame, as_of="1959-12-31", days=27)),
        json.loads(printed.out),
    )
    assert [day["pmf"] for day in ours["days"]] == [day["pmf"] for day in theirs["days"]]
    assert (records := ours["note_records"]) == theirs["note_records"]
    assert [note["kind"] for note in records] == ["borrowed", "borrowed", "lengthened", "data_age"]
    assert all(printed.err.count(note["text"]) == 1 for note in records)


def test_a_files_rows_after_as_of_change_nothing(maunder_json, tmp_path):
    table = data.daily().loc[:"1975"]
    table.loc["1960":, "sunspots"] *= 0.6  # which would pass for version 1
    table.to_csv(tmp_path / "own.csv")
    assert maunder_json(*FORECAST, "--data", tmp_path / "own.csv") == maunder_json(*FORECAST)


def test_a_hindcast_judges_a_files_scale_on_nothing_after_its_first_origin(
    maunder_json, tmp_path, monkeypatch
):
    monkeypatch.setattr(kp, "hindcast", partial(kp.hindcast, baselines=[]))
    table = data.daily().loc[:"1975", ["kp_max", *SLOTS, "sunspots", "flux"]]
    table.loc["1960-03":, "sunspots"] *= 0.6  # which would pass for version 1
    table.to_csv(tmp_path / "own.csv")

    def forecasts(*options):
        maunder_json(*HINDCAST, *options, "--out", tmp_path / "past.csv")
        return pd.read_csv(tmp_path / "past.csv", index_col="origin")[PMF]

    same = (forecasts("--data", tmp_path / "own.csv") == forecasts()).all(axis=1)
    np.testing.assert_array_equal(same, same.index < "1960-03")


def test_hindcast_writes_every_target_at_every_lead(tmp_path, capsys):
    outputs = "--out", str(tmp_path / "past.csv"), "--plots", str(tmp_path / "figures")
    assert main([*HINDCAST, *outputs]) == 0
    table = pd.read_csv(tmp_path / "past.csv", parse_dates=["origin", "date"])
    assert list(table.columns) == ["origin", "lead", "date", *PMF]
    assert len(table.drop_duplicates(["lead", "date"])) == len(table) == 27 * 176
    assert ((table["date"] - table["origin"]).dt.days == table["lead"]).all()
    np.testing.assert_allclose(table[PMF].sum(axis=1), 1, atol=1e-7)
    assert {path.name for path in tmp_path.glob("figures/*")} == {"skill.png", "reliability.png"}
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("regression", "compartment", "recurrence", "95% from"))


def test_a_hindcast_of_slots_writes_every_boundary_at_every_lead(tmp_path, capsys):
    period = "--train-end=1959-12-31", "--start=1960-02-01", "--end=1960-02-10"
    outputs = "--out", str(tmp_path / "past.csv"), "--plots", str(tmp_path)
    assert main(["kp", "hindcast", "--slots", *period, *outputs]) == 0
    table = pd.read_csv(tmp_path / "past.csv", parse_dates=["origin", "start"])
    assert list(table.columns) == ["origin", "lead_hours", "start", *PMF]
    assert len(table.drop_duplicates(["origin", "start"])) == len(table) == 80 * 24
    assert (
        (table["start"] - table["origin"]) / pd.Timedelta("1h") == table["lead_hours"] - 3
    ).all()
    np.testing.assert_allclose(table[PMF].sum(axis=1), 1, atol=1e-7)
    assert "persistence" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--days", "61"], "days must be from 1 to 60"),
        (["--official", "nowhere.txt"], "nowhere.txt"),
        (["--plot", "kp.doc"], "png"),
    ],
)
def test_mistakes_are_named(maunder_error, arguments, message):
    assert message in maunder_error("kp", "forecast", *arguments)


def test_an_official_forecast_is_taken_in_only_for_its_own_days(
    maunder_json, maunder_error, tmp_path
):
    rows = [f"{3 * n:02}-{3 * (n + 1) % 24:02}UT  2.00  7.33  {n}.00" for n in range(8)]
    heads = [":Issued: 1959 Dec 31 2205 UTC", "   Jan 01   Jan 02   Jan 03"]
    (official := tmp_path / "noaa.txt").write_text("\n".join([*heads, *rows]))
    days = maunder_json(*FORECAST, "--official", official)["days"]
    assert [day["official"] for day in days[:4]] == [2, pytest.approx(22 / 3), 7, None]
    message = maunder_error("kp", "forecast", "--as-of", "1960-02-01", "--official", official)
    assert "covers 1960-01-01 to 1960-01-03" in message
