from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr


@pytest.fixture(autouse=True)
def known_forecast(monkeypatch):
    """Paths that stay at Kp 1, 5 or 7, in place of a fit that the forecast's own tests cover."""

    def forecast(frame, *, as_of, days, **options):
        as_of = as_of or "2024-02-27"
        times = pd.date_range(
            pd.Timestamp(as_of) + pd.Timedelta(days=1), periods=8 * days, freq="3h"
        )
        paths = np.repeat([[[1.0], [5], [5], [7]]], len(times), axis=2)
        kp = xr.Dataset(dict(kp=(("chain", "draw", "time"), paths)), coords=dict(time=times))
        tree = xr.DataTree.from_dict({"posterior_predictive": kp})
        tree.attrs = dict(as_of=as_of, last_datum=as_of, data_age_days=0, notes="")
        return tree

    monkeypatch.setattr("maunder.kp.forecast", forecast)


@pytest.mark.parametrize("longitude", [-180, -87.4, 147.33, 180])
def test_every_longitude_gets_the_nights_asked_for(maunder_json, longitude):
    result = maunder_json(
        "aurora", "--lat", 50, "--lon", longitude, "--as-of", "2024-02-27", "--nights", 3
    )
    assert [night["date"] for night in result["nights"]] == [
        "2024-02-28",
        "2024-02-29",
        "2024-03-01",
    ]


@pytest.mark.parametrize(
    ("longitude", "hour", "first"),
    [(147.33, 22, "2024-02-29"), (147.33, 8, "2024-02-28"), (-87.4, 1, "2024-02-27")],
)
def test_the_first_night_is_the_places_own_tonight(
    maunder_json, monkeypatch, longitude, hour, first
):
    clock = SimpleNamespace(now=lambda zone: datetime(2024, 2, 28, hour, tzinfo=UTC))
    monkeypatch.setattr("maunder.cli.aurora.datetime", clock)
    nights = maunder_json("aurora", "--lat", 50, "--lon", longitude)["nights"]
    assert (nights[0]["date"], len(nights)) == (first, 7)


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
