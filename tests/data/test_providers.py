"""Each provider's real file against the bundled record, and the traps in each layout."""

import json

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.mark.parametrize(
    ("name", "format", "first", "last", "scale"),
    [
        ("KP_AP_2005", "NGDC daily", "2005-01-01", "2005-12-31", 1),
        ("Kp_ap_Ap_SN_F107_nowcast.txt", "GFZ daily", "2024-01-21", "2024-02-13", 2),
        ("Kp_def2009.wdc", "WDC daily", "2009-01-01", "2009-12-31", None),
        ("R_sunspot_month_V1.csv", "monthly table", "1749-01-01", "2013-09-01", 1),
        ("SN_d_tot_V2.0.csv", "SILSO daily", "1818-01-08", "2026-06-30", 2),
        ("SN_m_tot_V2.0_2024.txt", "SILSO monthly", "1749-01-01", "2024-09-01", 2),
        ("SN_m_tot_V2.0_2025.csv", "SILSO monthly", "1749-01-01", "2025-09-01", 2),
        ("SN_ms_tot_V2.0_2020-04.csv", "SILSO smoothed monthly", "1749-07", "2019-09", 2),
        ("SN_y_tot_V2.0.csv", "SILSO yearly", "1700", "2024", 2),
        ("SW-Last5Years.csv", "CelesTrak daily", "2018-01-01", "2023-07-02", 2),
        ("SW-Last5Years.txt", "CelesTrak daily", "2021-01-01", "2026-06-30", 2),
        ("kaggle_Sunspots.csv", "monthly table", "1749-01-01", "2018-07-01", 2),
        ("observed-solar-cycle-indices.json", "SWPC solar-cycle monthly", "1749", "2024-11", 2),
        ("../kp_2004.csv", "daily table", "2004-01-01", "2004-12-31", 1),
    ],
)
def test_samples_equal_the_record(samples, days, months, name, format, first, last, scale):
    frame = data.read(samples / "formats" / name)
    assert (frame.attrs["format"], frame.attrs["sunspot_scale"]) == (format, scale)
    assert list(frame.index[[0, -1]]) == [pd.Timestamp(end, tz="UTC") for end in (first, last)]
    if frame.attrs["kind"] in ("smoothed", "yearly"):
        by_year = (table["sunspots"]["1750":"2018"].mean() for table in (frame, months))
        assert next(by_year) == pytest.approx(next(by_year), abs=0.3)
        return
    record = (days if frame.attrs["kind"] == "daily" else months).reindex(frame.index)
    for column in set(frame.select_dtypes(float)) & set(record):
        flag = "sunspots_provisional" if column == "sunspots" else "kp_provisional"
        settled = ~(frame.get(flag, False) | record[flag].ne(False))
        misses = (frame[column] - record[column])[settled].dropna().abs() > 1e-9
        assert len(misses) or frame[flag].all(), column
        if column == "sunspots" and scale == 1:
            assert 1.4 < record[column].sum() / frame[column].sum() < 1.7
        elif column == "flux_adjusted" and scale == 1:  # NGDC replaces radio bursts
            assert misses.mean() < 0.04
        elif column == "sunspots" and frame.attrs["kind"] == "monthly":  # later revisions
            assert misses.sum() <= 2
        else:
            assert not misses.any(), column


def test_smoothed_and_yearly_files_are_known_and_never_fitted_as_months(write, silso, months):
    weights = np.r_[0.5, np.ones(11), 0.5] / 12
    era = months["1950":"1965"]
    means = np.r_[[np.nan] * 6, np.convolve(era["sunspots"], weights, "valid"), [np.nan] * 6]
    smoothed = write(silso(era.assign(sunspots=means)))
    by_year = era["sunspots"].resample("YS").mean().round(1)
    yearly = write("".join(f"{y.year}.5;{n:6.1f}; 10.0;  900;1\n" for y, n in by_year.items()))
    np.testing.assert_allclose(data.read(smoothed)["sunspots"], means[6:-6], atol=0.051)
    np.testing.assert_allclose(data.read(yearly)["sunspots"], by_year)
    with pytest.raises(InputError, match="smoothed"):
        data.monthly(smoothed)
    with pytest.raises(InputError, match="yearly"):
        data.monthly(yearly)


def test_smoothed_numbers_are_known_without_their_missing_ends(write, silso, months):
    smooth = months["sunspots"].rolling(12).mean().rolling(2).mean().shift(-6)
    with pytest.raises(InputError, match="smoothed"):
        data.monthly(write(silso(months.assign(sunspots=smooth)["1990":"1999"])))


@pytest.mark.parametrize("header", ["", "#YYY MM DD hh.h hh._m days days_m Hp30 ap30 D\n"])
def test_hp30_is_refused_by_name_with_or_without_its_header(read, header):
    rows = "2024 05 11 00.0 00.25 33734.00000 33734.01042  9.667  456 0\n"
    rows += "2024 05 11 00.5 00.75 33734.02083 33734.03125  8.333  236 0\n"
    with pytest.raises(InputError, match="Hp30 or Hp60"):
        read(header + rows)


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


@pytest.mark.parametrize("layout", ["gfz", "celestrak.csv", "celestrak.txt"])
def test_each_daily_layout_gives_back_the_record(read, gfz, celestrak, days, layout):
    rows = days["2003-10-20":"2003-11-05"]
    text = gfz(rows[:-3]) if layout == "gfz" else celestrak(rows, layout[-3:], predicted=3)
    found, expected = (table.select_dtypes(float) for table in (read(text), rows[:-3]))
    pd.testing.assert_frame_equal(found, expected, check_freq=False)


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


def test_a_partial_day_keeps_its_values_but_has_no_maximum(write, gfz, days):
    rows = days["2003-10-27":"2003-10-29"].copy()
    rows.loc["2003-10-29", ["kp_7", "kp_8"]] = np.nan
    path = write(gfz(rows, flag=1))
    last = data.read(path).iloc[-1]
    assert np.isnan(last["kp_max"])
    assert (last["kp_3"], last["kp_provisional"], last["sunspots_provisional"]) == (9, False, True)
    assert data.daily(path).index[-1].day == 28


def test_gfz_three_hourly_rows_become_days(read, days):
    expected = days.loc["2003-10-29":"2003-10-30", KP]
    text = "".join(
        f"{day:%Y %m %d} {3 * i:04.1f} {3 * i + 1.5:05.2f} {26234 + i / 8:.5f} "
        f"{26234.0625 + i / 8:.5f} {kp:6.3f}    7 1\n"
        for day, row in expected.iterrows()
        for i, kp in enumerate(row)
    )
    for header in ("", "#YYY MM DD hh.h hh._m days days_m Kp ap D\n"):
        frame = read(header + text)
        assert frame.attrs["format"] == "GFZ 3-hourly"
        np.testing.assert_array_equal(frame[KP], expected)


@pytest.mark.parametrize(
    "first", ["x990;01;1990.042; 227.4;1;9;1", "1990;01;1", "1990;;01;1990.042; 227.4;1;9;1"]
)
def test_a_damaged_first_row_is_not_taken_for_a_title(read, silso, months, first):
    with pytest.raises(InputError, match="line 1"):
        read(f"{first}\n" + silso(months["1990-02":"1991"]))


@pytest.mark.parametrize("index", [True, False])
def test_silso_saved_again_by_pandas(read, write, silso, months, index):
    path = write(silso(months["1990":"1991"]))
    resaved = pd.read_csv(path, sep=";", header=None).to_csv(index=index)
    pd.testing.assert_frame_equal(read(resaved), data.read(path))


def test_silso_text_marks_provisional_rows_with_a_star(read):
    frame = read("2026 01 2026.042    0.0   0.0  1100  \n2026 02 2026.123   78.2  10.1   950 *\n")
    assert frame["sunspots"].tolist() == [0, 78.2]
    assert frame["sunspots_provisional"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("start", "year"),
    [(" 9 1 12394", 2009), ("0901012394", 2009), ("32 1 11352", 1932), ("32 1 12705", 2032)],
)
def test_fixed_width_years_and_blank_flux(read, set_clock, start, year):
    set_clock("2033")
    row = start + " 1 0 3 71013172090160  0  2  3  4  5  6  7400 531.77  0     3\n"
    frame = read(row)
    assert frame.index[0].year == year
    assert (3 * frame[KP].iloc[0]).tolist() == [0, 1, 2, 3, 4, 5, 6, 27]
    assert frame["sunspots"].iloc[0] == 0
    assert "flux_adjusted" not in frame


def test_celestrak_files_agree_and_keep_the_two_fluxes_apart(samples):
    csv, txt = (data.read(samples / "formats" / f"SW-Last5Years.{end}") for end in ("csv", "txt"))
    for frame in (csv, txt):
        assert frame.loc["2021-01-01", ["flux", "flux_adjusted"]].tolist() == [80.4, 77.7]
    assert csv.loc["2020-10-23", "kp_max"] == pytest.approx(14 / 3)  # an INT row


def test_celestrak_text_reads_with_a_blank_flux_and_without_its_section_marks(
    read, celestrak, days
):
    lines = celestrak(days["2003-10-01":"2003-10-12"], "txt", predicted=2).splitlines()
    rows = [line for line in lines if line.startswith("20")]
    rows[3] = rows[3][:112] + " " * 6 + rows[3][118:]
    assert read("\n".join(rows))["flux"].isna().tolist() == [day == 3 for day in range(10)]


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
