import numpy as np
import pandas as pd
import pytest
import xarray as xr

from maunder import data, kp, notes
from maunder.cli import main

EDINBURGH = "aurora", "--lat", "55.95", "--lon", "-3.19"


@pytest.fixture
def known_forecast(monkeypatch):
    """Paths that stay at Kp 1, 5 or 7, in place of a forecast that has tests of its own."""

    def forecast(frame, *, as_of, days, **options):
        now = data.moment(as_of)
        times = pd.date_range(now.date(), periods=8 * days, freq="3h")
        paths = np.repeat([[[1.0], [5], [5], [7]]], len(times), axis=2)
        drawn = xr.Dataset(dict(kp=(("chain", "draw", "time"), paths)), coords=dict(time=times))
        tree = xr.DataTree.from_dict({"posterior_predictive": drawn})
        tree.attrs = dict(origin=now.isoformat(), notes="")
        return tree

    monkeypatch.setattr("maunder.kp.aurora._outlook.forecast", forecast)


def test_the_great_storm_is_foreseen_from_kp_alone_and_a_quiet_night_is_quiet(
    maunder_json, tmp_path
):
    picture = tmp_path / "night.png"
    result = maunder_json(*EDINBURGH, "--as-of", "2024-05-10T22:00+01:00", "--plot", picture)
    night = result["nights"][0]
    assert (result["timezone"], night["hours"][0]["start"]) == (
        "Europe/London",
        "2024-05-10T22:00+01:00",
    )
    assert night["p_horizon"] > 0.7 > 0.2 > night["p_usual"]
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert maunder_json(*EDINBURGH, "--as-of", "2019-12-05T18:00")["nights"][0]["p_horizon"] < 0.1


def test_the_great_storm_is_foreseen_sooner_from_the_wind(maunder_json, samples):
    wind = samples / "formats" / "omni2_2024_may.dat"
    result = maunder_json(*EDINBURGH, "--as-of", "2024-05-10T19:00", "--data", wind)
    assert result["nights"][0]["p_horizon"] > 0.9


@pytest.mark.usefixtures("known_forecast")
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
    maunder_json, known_forecast, longitude, hour, first
):
    as_of = f"2024-02-28T{hour:02}:00"
    nights = maunder_json(
        "aurora", "--lat", 50, "--lon", longitude, "--as-of", as_of, "--nights", 2
    )["nights"]
    assert (nights[0]["date"], len(nights)) == (first, 2)
    assert nights[0]["dark_start"] >= f"2024-02-28T{hour:02}:00Z"


@pytest.mark.parametrize(
    ("place", "said"),
    [
        (("55.95", "-3.19"), "By the hour, Asia/Tokyo time"),
        (("80", "20"), "stays too light"),
        (("-77.85", "166.67"), "inside the polar cap"),
    ],
)
def test_the_night_is_told_in_words_and_tables(known_forecast, capsys, place, said):
    options = "--as-of", "2024-06-20", "--nights", "1", "--timezone", "Asia/Tokyo"
    assert main(["aurora", "--lat", place[0], "--lon", place[1], *options]) == 0
    printed = " ".join(" ".join(capsys.readouterr()).split())
    assert said in printed
    assert "?" not in printed


def test_the_southern_winter_and_the_midnight_sun(maunder_json, known_forecast):
    hobart = maunder_json("aurora", "--lat", -42.88, "--lon", 147.33, "--as-of", "2024-06-20")
    assert hobart["magnetic_latitude"] == pytest.approx(-53.7, abs=0.1)
    at_midnight = kp.aurora.chance([1, 5, 5, 7], "2024-06-21T13:50", -42.88, 147.33).mean()
    assert [n["p_horizon"] for n in hobart["nights"]] == pytest.approx([at_midnight] * 7, abs=0.005)
    night = maunder_json("aurora", "--lat", 69.65, "--lon", 18.96, "--as-of", "2024-06-20")[
        "nights"
    ][0]
    assert [night[key] for key in ("dark_hours", "p_horizon", "dark_start")] == [0, 0, None]


def test_swapped_coordinates_are_refused(maunder_error):
    assert "latitude" in maunder_error("aurora", "--lat", 147.33, "--lon", -42.88)


def test_an_unknown_clock_or_time_is_refused(maunder_error):
    assert "not a time zone" in maunder_error(*EDINBURGH, "--timezone", "Scotland")
    assert "not a date and time" in maunder_error(*EDINBURGH, "--as-of", "2024-05-10T25:00")


def test_too_many_nights_are_refused(maunder_error):
    assert "from 1 to 58" in maunder_error("aurora", "--lat", 60, "--lon", 0, "--nights", 59)


def test_python_gives_the_commands_table_and_notes(maunder_json, known_forecast):
    table = kp.aurora.outlook(data.daily(), 77.47, 290.77, as_of="2024-02-27")
    printed = maunder_json("aurora", "--lat", 77.47, "--lon", 290.77, "--as-of", "2024-02-27")
    assert table["dark_hours"].tolist() == [night["dark_hours"] for night in printed["nights"]]
    assert [note.kind for note in notes.from_attrs(table.attrs)] == ["polar_cap"]
    assert (printed["notes"], printed["lon"]) == (table.attrs["notes"], pytest.approx(-69.23))
