"""Rows from the future and stand-in values are never taken for observations."""

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]


def test_nothing_after_the_present_is_observed(read, set_clock, gfz, silso, days, months):
    set_clock("2003-10-29 10:00")
    rows = days["2003-10-27":"2003-10-31"]
    own = read(rows[["kp_max", "flux"]].to_csv())
    np.testing.assert_array_equal(own["kp_max"], [*rows["kp_max"][:2], np.nan])
    np.testing.assert_array_equal(own["flux"], rows["flux"][:3])
    assert "2 row(s) dated in the future are left out, from line 5" in own.attrs["notes"][0]

    kp = rows[KP].to_numpy().ravel()
    times = pd.date_range("2003-10-27", periods=40, freq="3h", name="time")
    for text in (gfz(rows), pd.Series(kp, times, name="Kp").to_csv()):
        np.testing.assert_allclose(read(text)[KP].stack().dropna(), kp[:20])

    assert str(read(silso(months["2003":"2004"])).index[-1].date()) == "2003-09-01"
    with pytest.raises(InputError, match="every row is dated in the future"):
        read(rows[3:].to_csv())


@pytest.mark.parametrize("layout", ["csv", "txt"])
def test_a_months_mean_standing_in_for_its_days_is_only_the_months(write, celestrak, days, layout):
    rows = days["2003-05":"2003-06"].copy()
    rows.loc["2003-06", "sunspots"] = 119
    path = write(celestrak(rows, layout))
    frame = data.daily(path)
    np.testing.assert_array_equal(frame["sunspots"], [*rows["sunspots"][:31], *[np.nan] * 30])
    np.testing.assert_array_equal(frame["flux"], rows["flux"])
    assert "30 value(s) of sunspots from 2003-06-01 to 2003-06-30" in frame.attrs["notes"][0]
    assert data.monthly(path)["sunspots"].tolist() == [rows["sunspots"][:31].mean(), 119]


@pytest.mark.parametrize("name", ["sunspots", "flux"])
def test_a_value_carried_forward_is_missing(write, days, name):
    table = days.loc["2003-05":"2003-07", ["sunspots", "flux"]].copy()
    table.loc["2003-06-20":, name] = 150
    path = write(table.to_csv())
    np.testing.assert_array_equal(data.read(path)[name].dropna(), table.loc[:"2003-06-19", name])
    assert len(data.monthly(path)) == (1 if name == "sunspots" else 3)


def test_the_record_holds_no_stand_in_even_in_whole_numbers(read, days, months):
    for record in (days[["sunspots", "flux", "flux_adjusted"]], months[["sunspots"]]):
        frame = read(record.round().to_csv())
        assert (frame[record.columns].count() == len(record)).all()


@pytest.mark.parametrize("fill", ["999", "999.9", "9999", "9999.9", "-999"])
def test_nines_are_missing(read, fill):
    frame = read(f"date,kp_max,ap,ssn,flux\n1950-01-01,1,4,90,70\n1950-01-02,2{f',{fill}' * 3}\n")
    assert frame[["kp_max", "ap", "sunspots", "flux"]].count().tolist() == [2, 1, 1, 1]


def test_noaas_real_outlook_and_celestraks_real_stand_in(samples):
    assert data.read(samples / "formats/27-day-outlook_2026-10.txt").attrs["kind"] == "forecast"
    sunspots = data.read(samples / "formats/SW-Last5Years.txt")["sunspots"]
    assert sunspots.index[sunspots.isna()].equals(sunspots["2026-06":].index)
