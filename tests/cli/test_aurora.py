import re
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from maunder import data, kp, notes
from maunder.cli import main


@pytest.fixture(autouse=True)
def known_forecast(monkeypatch):
    """Paths that stay at Kp 1, 5 or 7, in place of a fit that the forecast's own tests cover."""

    def forecast(frame, *, as_of, days, **options):
        as_of = as_of or "2024-02-27"
        times = pd.date_range(
            pd.Timestamp(as_of) + pd.Timedelta(days=1), periods=8 * days, freq="3h"
        )
        paths = np.repeat([[[1.0], [5], [5], [7]]], len(times), axis=2)
        drawn = xr.Dataset(dict(kp=(("chain", "draw", "time"), paths)), coords=dict(time=times))
        tree = xr.DataTree.from_dict({"posterior_predictive": drawn})
        tree.attrs = dict(as_of=as_of, last_datum=as_of, data_age_days=0, notes="")
        return tree

    monkeypatch.setattr("maunder.kp.aurora._outlook.forecast", forecast)


@pytest.mark.parametrize(("longitude", "first"), [(-180, 27), (-87.4, 27), (0, 27), (147.33, 28)])
def test_a_past_forecast_starts_with_the_night_in_progress_at_the_end_of_its_day(
    maunder_json, longitude, first
):
    result = maunder_json(
        "aurora", "--lat", 50, "--lon", longitude, "--as-of", "2024-02-27", "--nights", 3
    )
    expected = pd.date_range(f"2024-02-{first}", periods=3).strftime("%F")
    assert [night["date"] for night in result["nights"]] == list(expected)


@pytest.mark.parametrize(
    ("longitude", "hour", "first"),
    [
        (147.33, 22, "2024-02-29"),
        (147.33, 15, "2024-02-28"),  # just after its midnight
        (147.33, 8, "2024-02-28"),
        (-3.19, 1, "2024-02-27"),
        (-87.4, 1, "2024-02-27"),
        (180, 23, "2024-02-29"),
    ],
)
def test_the_first_night_is_the_one_in_progress_or_else_the_coming_one(
    maunder_json, monkeypatch, longitude, hour, first
):
    clock = SimpleNamespace(now=lambda zone: datetime(2024, 2, 28, hour, tzinfo=UTC))
    monkeypatch.setattr("maunder.kp.aurora._outlook.datetime", clock)
    nights = maunder_json("aurora", "--lat", 50, "--lon", longitude)["nights"]
    assert (nights[0]["date"], len(nights)) == (first, 7)
    assert nights[0]["dark_start"] >= f"2024-02-28T{hour:02}:00Z"


def test_the_polar_cap_has_dark_hours_but_no_chances(capsys):
    assert main(["aurora", "--lat", "77.47", "--lon", "-69.23", "--as-of", "2024-02-27"]) == 0
    printed = capsys.readouterr()
    assert len(re.findall(r"\d\.\d +\? +\?", printed.out)) == 7
    assert "inside the polar cap" in printed.err


def test_the_southern_winter_and_the_midnight_sun(maunder_json):
    hobart = maunder_json("aurora", "--lat", -42.88, "--lon", 147.33, "--as-of", "2024-06-20")
    assert hobart["magnetic_latitude"] == pytest.approx(-53.7, abs=0.1)
    assert {(n["p_horizon"], n["p_overhead"]) for n in hobart["nights"]} == {(0.75, 0.25)}
    night = maunder_json("aurora", "--lat", 69.65, "--lon", 18.96, "--as-of", "2024-06-20")[
        "nights"
    ][0]
    assert [night[key] for key in ("dark_hours", "p_horizon", "dark_start")] == [0, 0, None]


def test_swapped_coordinates_are_refused(maunder_error):
    assert "latitude" in maunder_error("aurora", "--lat", 147.33, "--lon", -42.88)


def test_too_many_nights_are_refused(maunder_error):
    assert "from 1 to 58" in maunder_error("aurora", "--lat", 60, "--lon", 0, "--nights", 59)


def test_python_gives_the_commands_table_and_notes(maunder_json):
    table = kp.aurora.outlook(data.daily(), 77.47, 290.77, as_of="2024-02-27")
    printed = maunder_json("aurora", "--lat", 77.47, "--lon", 290.77, "--as-of", "2024-02-27")
    assert table["dark_hours"].tolist() == [night["dark_hours"] for night in printed["nights"]]
    assert [note.kind for note in notes.from_attrs(table.attrs)] == ["polar_cap"]
    assert (printed["notes"], printed["lon"]) == (table.attrs["notes"], pytest.approx(-69.23))
