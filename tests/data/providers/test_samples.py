"""Each provider's real file, and each daily layout, against the bundled record."""

import pandas as pd
import pytest

from maunder import data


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


@pytest.mark.parametrize("layout", ["gfz", "celestrak.csv", "celestrak.txt"])
def test_each_daily_layout_gives_back_the_record(read, gfz, celestrak, days, layout):
    rows = days["2003-10-20":"2003-11-05"]
    text = gfz(rows[:-3]) if layout == "gfz" else celestrak(rows, layout[-3:], predicted=3)
    found, expected = (table.select_dtypes(float) for table in (read(text), rows[:-3]))
    pd.testing.assert_frame_equal(found, expected, check_freq=False)
