"""The table of quantities decides what is read."""

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

HOURS = pd.date_range("2003-10-28", periods=72, freq="h", name="time")
BZ = [f"bz_{i}" for i in range(1, 25)]
KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.fixture
def wind(days):
    """Hourly rows as OMNI has them, with Kp repeated. Each column has one fill value, and a -1."""
    bz = np.random.default_rng(0).normal(0, 8, 72).round(1)
    bz[[5, 60]] = -1, 999.9
    kp = days.loc["2003-10-28":"2003-10-30", KP].to_numpy().ravel()
    kp = np.r_[kp[:-1], -1].round(2).repeat(3)
    return pd.DataFrame({"Bz GSM (nT)": bz, "Kp": kp}, HOURS)


def by_day(wind):
    return wind["Bz GSM (nT)"].replace(999.9, np.nan).to_numpy().reshape(3, 24)


def test_a_quantity_is_read_with_its_own_fill_value(write, wind):
    frame = data.read(write(wind.to_csv()))
    assert (frame.attrs["format"], frame.attrs["notes"]) == ("hourly table", [])
    np.testing.assert_array_equal(frame[BZ], by_day(wind))
    np.testing.assert_allclose(frame["bz"], by_day(wind).mean(axis=1))
    assert frame["bz_6"].iloc[0] == -1
    assert frame[KP].isna().to_numpy().ravel().tolist() == [False] * 23 + [True]
    pd.testing.assert_frame_equal(data.read(write(frame.to_csv())), frame)


def test_a_quantity_reaches_the_daily_record_and_the_summary(write, wind, days):
    bz = wind[["Bz GSM (nT)"]]
    files = [write(bz[:30].to_csv()), write(bz[20:].to_csv())]
    frame = data.daily(files, need=("bz", "kp_max"))
    np.testing.assert_array_equal(frame[BZ], by_day(wind)[:2])  # the third day lacks an hour
    np.testing.assert_array_equal(frame["kp_max"], days.loc["2003-10-28":"2003-10-29", "kp_max"])

    summary, hours = data.summary(data.read(files)), pd.Series(by_day(wind).ravel())
    expected = dict(count=71, mean=hours.mean(), min=hours.min(), max=hours.max(), provisional=0)
    assert summary["columns"] == {"bz": pytest.approx(expected)}
    assert (summary["missing"], summary["units"]) == ({"bz": 1}, {"bz": "nT"})


def test_a_quantity_keeps_to_its_range_and_cadence(write, wind):
    with pytest.raises(InputError, match=r"line 2: '-300.0'.*outside -200 to 200 for Bz"):
        data.read(write(wind.assign(**{"Bz GSM (nT)": -300.0}).to_csv()))
    frame = data.read(write(wind[::3].to_csv()))
    assert "bz" not in frame
    assert [note.facts["quantity"] for note in frame.attrs["notes"]] == ["bz"]


def test_a_column_that_is_no_quantity_is_named_in_a_note(read, wind):
    wind = wind.rename(columns={"Bz GSM (nT)": "Bz GSE (nT)"})
    frame = read(wind.assign(Notes="calm", value=3).to_csv())
    (note,) = frame.attrs["notes"]
    assert (note.kind, note.facts["columns"]) == ("unrecognised_columns", ["Bz GSE (nT)", "value"])
    assert "'Bz GSE (nT)', 'value'" in note
    assert frame["kp_max"].count() == 2


def test_a_fill_value_of_one_quantity_is_data_or_a_mistake_in_another(read):
    frame = read("date,ssn,flux\n1950-01-01,0,0\n1950-01-02,999,70\n")
    np.testing.assert_array_equal(frame[["sunspots", "flux"]], [[0, np.nan], [np.nan, 70]])
    with pytest.raises(InputError, match="outside 0 to 9"):
        read("date,kp_max\n1950-01-01,999\n")


def test_minus_one_beside_the_values_is_missing_too(read):
    text = "year,month,day,decimal year,kp_max,forecast\n1950,1,1,-1,2,-1\n1950,1,2,-1,7,1\n"
    assert read(text)["kp_max"].tolist() == [2]
