"""Solar wind from providers and from users' tables, and data as of a moment."""

import gzip
import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]
LEGEND = """  FORMAT OF THE SUBSETTED FILE

 1 YEAR                          I4
 2 DOY                           I4
 3 Hour                          I3
 4 SW Plasma Temperature, K      F9.0
 5 BZ, nT (GSE)                  F6.1
 6 BZ, nT (GSM)                  F6.1
 7 SW Proton Density, N/cm^3     F6.1
"""
LISTING = "2024  60 23   51000.   9.0  -1.0 999.9\n2024  61  0 9999999.   9.0 999.9   4.5\n"


def omni2(first, bz, kp=20):
    """Rows whose other words are their own number, so that a wrong column shows."""
    rows = []
    for time, value in zip(pd.date_range(first, periods=len(bz), freq="h"), bz, strict=True):
        words = {1: time.year, 2: time.day_of_year, 3: time.hour, 4: 2601, 17: value, 39: kp}
        words |= {23: "23000.", 25: "999."}
        rows.append(" ".join(str(words.get(word, word)) for word in range(1, 56)))
    return "\n".join(rows) + "\n"


def test_omni2_has_each_columns_own_fill_and_may_run_on_in_them(read):
    text = omni2("2024-12-31 21:00", [-1.0, 999.9, 2.5])
    text += "2025 1 0 2601" + " 999.9" * 18 + " 9999999. 999.9 9999." + " 999.9" * 13 + " 99" * 17
    frame = read(text + "\n")
    wind = data.wind(frame)
    assert list(wind.index.strftime("%F %H")) == [f"2024-12-31 {hour}" for hour in (21, 22, 23)]
    expected = dict(bt=9, bx=13, by=16, bz=-1, b_sigma=19, speed=999, density=24, flow_angle=26)
    assert wind.iloc[0].to_dict() == expected | dict(temperature=23000)
    assert np.isnan(wind["bz"].iloc[1])
    assert frame["kp_8"].tolist() == [2]


def test_a_listing_takes_its_names_from_the_file_beside_it(tmp_path):
    (listing := tmp_path / "omni.lst").write_text(LISTING)
    with pytest.raises(InputError, match=r"save omni\.fmt beside it"):
        data.read(listing)
    (legend := tmp_path / "omni.fmt").write_text(LEGEND)
    frame = data.read([legend, listing])
    wind = data.wind(frame)[["temperature", "bz", "density"]]
    np.testing.assert_array_equal(wind, [[51000, -1, np.nan], [np.nan, np.nan, 4.5]])
    assert wind.index[0] == pd.Timestamp("2024-02-29 23:00Z")
    assert frame.attrs["notes"][0].facts["columns"] == ["BZ, nT (GSE)"]
    legend.write_text(LEGEND.replace(" 7 SW", "SW"))
    with pytest.raises(InputError, match="names 6 columns"):
        data.read(listing)


def test_real_time_minutes_are_the_active_spacecrafts_and_arrive_an_hour_later(read, rtsw):
    bz = np.random.default_rng(0).normal(0, 5, 65)
    bz[7] = -9000  # a glitch
    wind, good = data.wind(read(rtsw("2025-08-01 23:00", bz))), np.delete(bz[:60], 7)
    assert wind.index[0] == pd.Timestamp("2025-08-02 00:00Z")
    np.testing.assert_allclose(wind["bz"], [good.mean(), bz[60:].mean()])
    np.testing.assert_allclose(wind["b_sigma"], [good.std(), np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "time,bz,speed,temp_kK\n2024-05-10T18,-1,700,80\n2024-05-10T19,2.5,9999,90\n",
        "Time (UTC+2);Bz GSM (nT);Speed (km/s);Temperature [K]\n"
        "10.05.2024 21:00;2,5;;90000\n10.05.2024 20:00;-1;700;80000\n",
        "year doy hour minute bz vsw temp\n2024 131 18 5 -2 600 8e4\n2024 131 18 10 0 800 8e4\n"
        "2024 131 19 0 2.5 99999.9 9e4\n",
    ],
)
def test_a_users_table_is_read_by_the_hour_or_by_the_minute(read, text):
    wind = data.wind(read(gzip.compress(text.encode())))
    assert wind.index[0] == pd.Timestamp("2024-05-10 18:00Z")
    expected = [[-1, 700, 80_000], [2.5, np.nan, 90_000]]
    np.testing.assert_array_equal(wind[["bz", "speed", "temperature"]], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,speed\n2024-05-10 18:00,450000\n2024-05-10 19:00,450", "line 2.*100 to 3000"),
        (
            "time,bz\n2024-05-10 18:00,1\n2024-05-10 19:00,1\n2024-05-10 18:00,2",
            "2 and line 4 conf",
        ),
        ("date,bz\n2024-05-10,1\n2024-05-11,2", "Bz is left out, as the rows are daily"),
        (gzip.compress(b"time,bz\n" * 50)[:-12], "compressed file, but is damaged"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_older_feed_of_plasma_is_from_l1_too(read):
    rows = [
        ["time_tag", "density", "speed", "temperature"],
        ["2025-05-10 18:05:00.000", 4, 450, 9e4],
    ]
    assert data.wind(read(json.dumps(rows))).index.hour.tolist() == [19]
    own = "time_tag,density,speed,temperature,bz\n2025-05-10 18:00,4,450,9e4,-3\n"
    assert data.wind(read(own)).index.hour.tolist() == [18]


@pytest.mark.parametrize(("step", "order"), [("60min", 1), ("10min", 1), ("60min", -1)])
def test_the_hour_that_a_local_clock_repeats_is_two_hours(read, step, order):
    times = pd.date_range("2024-10-27", "2024-10-27 03:59", freq=step, tz="UTC")
    clock = times.tz_convert("Europe/Oslo").tz_localize(None).rename("Time (Europe/Oslo)")
    wind = data.wind(read(pd.DataFrame({"Bz": times.hour}, clock)[::order].to_csv()))
    assert wind["bz"].tolist() == wind.index.hour.tolist() == [0, 1, 2, 3]


def test_a_daily_logs_weather_is_not_taken_for_the_wind(read):
    frame = read("date,kp_max,temperature,by\n1950-01-01,3,-12,Ann\n1950-01-02,4,-8,Bo\n")
    assert frame["kp_max"].tolist() == [3, 4]
    assert data.wind(frame).empty


@pytest.mark.parametrize(
    ("as_of", "expected"),
    [
        ("2024-05-10", "2024-05-11 00:00"),
        (date(2024, 5, 10), "2024-05-11 00:00"),
        ("2024-02", "2024-03-01 00:00"),
        ("2024-05-10T00:00", "2024-05-10 00:00"),
        ("2024-05-10 01:30+02:00", "2024-05-09 23:30"),
        (datetime(2024, 5, 10, 19), "2024-05-10 19:00"),
    ],
)
def test_a_date_means_its_end_and_a_time_itself(as_of, expected):
    assert data.moment(as_of) == pd.Timestamp(expected, tz="UTC")


def test_files_of_wind_add_to_the_record_and_nothing_after_the_moment_is_read(write, rtsw, days):
    def known(later):
        files = (
            omni2("2024-05-10", [1] * 17 + [later] * 9),
            rtsw("2024-05-10 17:00", [4] * 40 + [later] * 80),
        )
        return data.daily(list(map(write, files)), nowcast=True, as_of="2024-05-10T17:40")

    frame = known(-30)
    pd.testing.assert_frame_equal(frame, known(30))
    pd.testing.assert_frame_equal(
        frame.iloc[:-1][days.columns], days[:"2024-05-09"], check_freq=False
    )
    np.testing.assert_array_equal(
        frame[KP].iloc[-1], [*days.loc["2024-05-10", KP[:5]], *[np.nan] * 3]
    )
    assert frame[["kp_max", "flux"]].iloc[-1].isna().all()
    np.testing.assert_array_equal(data.wind(frame)["bz"], [1] * 17 + [np.nan, 4])
    assert data.daily(as_of="2024-05-10T17:40").index[-1] == pd.Timestamp("2024-05-09", tz="UTC")


@pytest.mark.parametrize(
    ("name", "column", "count", "extreme"),
    [
        ("omni2_2024_may.dat", "bz", 192, -35.3),
        ("omni2_2025_tail.dat", "speed", 73, 358),
        ("omniweb_listing.lst", "speed", 240, 285),
    ],
)
def test_the_providers_real_files(samples, name, column, count, extreme):
    values = data.wind(data.read(samples / "formats" / name))[column]
    assert (values.count(), values.min()) == (count, extreme)
