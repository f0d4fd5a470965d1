"""SWPC's JSON products and 3-day text forecasts."""

import json

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.mark.parametrize("as_arrays", [True, False])
@pytest.mark.parametrize("predicted", [0, 6])
def test_swpc_json_gives_the_observed_intervals_as_provisional(read, days, as_arrays, predicted):
    kp = days.loc["2003-10-28":"2003-10-30", KP].to_numpy().ravel()
    marks = ["observed"] * 13 + ["estimated"] * 3 + ["predicted"] * predicted
    names = ["time_tag", "kp", "observed", "noaa_scale"]
    times = pd.date_range("2003-10-28", periods=24, freq="3h").astype(str)
    rows = [[t, round(k, 2), mark, None] for t, k, mark in zip(times, kp, marks, strict=False)]
    records = [dict(zip(names, row, strict=True)) for row in rows]
    frame = read(json.dumps([names, *rows] if as_arrays else records))
    np.testing.assert_allclose(frame[KP].stack().dropna(), kp[:13])
    assert frame["kp_provisional"].all()


def test_swpc_solar_cycle_json_gives_silsos_number_and_not_its_own(read, months):
    expected = months.loc["1990":"1991", "sunspots"]
    other = {"smoothed_ssn": -1.0, "observed_swpc_ssn": 250.0, "f10.7": -1.0}
    frame = read(
        json.dumps([{"time-tag": f"{m:%Y-%m}", "ssn": n, **other} for m, n in expected.items()])
    )
    np.testing.assert_array_equal(frame["sunspots"], expected)
    assert frame["sunspots_provisional"].tolist() == [False] * 17 + [True] * 7


@pytest.mark.parametrize("period", ["2026-02_old", "2026-10_new"])
def test_swpc_forecast_json_gives_only_what_was_observed(samples, period):
    observed = samples / "formats" / f"noaa-planetary-k-index_{period}.json"
    frame = data.read(observed)
    mixed = data.read(samples / "formats" / f"noaa-planetary-k-index-forecast_{period}.json")
    rows = [
        list(r.values()) if isinstance(r, dict) else r for r in json.loads(observed.read_text())
    ]
    written = [float(row[1]) for row in rows if row[1] != "Kp"]
    np.testing.assert_allclose(frame[KP].stack().dropna(), written, atol=0.004)
    pd.testing.assert_frame_equal(mixed[KP], frame[KP])
    assert frame["kp_provisional"].all()
    assert np.isnan(frame["kp_max"].iloc[-1])


FORECAST = """:Product: Geomagnetic Forecast
:Issued: 2021 Dec 30 2205 UTC
NOAA Kp index forecast 31 Dec - 02 Jan
            Dec 31     Jan 01     Jan 02
00-03UT        5 (G1)     2          1
""" + "".join(
    f"{h:02}-{(h + 3) % 24:02}UT        3          7 (G3)     0\n" for h in range(3, 24, 3)
)


def test_a_forecast_in_whole_numbers_runs_over_the_new_year(write):
    kp = data.read_official(write(FORECAST))
    assert kp.attrs["issued"] == pd.Timestamp("2021-12-30 22:05Z")
    assert kp.index.equals(pd.date_range("2021-12-31", "2022-01-02 21:00", freq="3h", tz="UTC"))
    assert kp.tolist() == [5, *[3] * 7, 2, *[7] * 7, 1, *[0] * 7]
    with pytest.raises(InputError, match="forecast"):
        data.daily(write(FORECAST))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":Issued: 2021 Dec 30 2205 UTC", "", "Issued"),
        ("Dec 30", "Nov 30", "line 4"),
        ("7 (G3)", "", "line 6: 2 values"),
        ("5 (G1)", "15", "line 5.*outside"),
        ("06-09UT", "09-12UT", "line 7"),
        ("UT ", "XX ", "not one of NOAA's"),
    ],
)
def test_a_damaged_forecast_is_refused(write, old, new, message):
    with pytest.raises(InputError, match=message):
        data.read_official(write(FORECAST.replace(old, new)))


@pytest.mark.parametrize(
    ("name", "issued", "first"),
    [
        ("3-day-forecast", "2026-10-15 12:30Z", [6, 2, 4]),
        ("3-day-geomag-forecast", "2026-10-14 22:05Z", [8, 10, 9]),
    ],
)
def test_both_of_noaas_products_read(samples, name, issued, first):
    kp = data.read_official(samples / "formats" / f"{name}_2026-10.txt")
    assert kp.attrs["issued"] == pd.Timestamp(issued)
    assert kp.index[0] == pd.Timestamp("2026-10-15", tz="UTC")
    assert (3 * kp.iloc[:3]).tolist() == first
    assert kp["2026-10-16 03:00Z"] == pytest.approx(8 / 3)
