"""Several files together."""

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError


def test_definitive_beats_provisional_and_gfz_beats_estimates_in_any_order(write, gfz, days):
    rows = days["2003-10-01":"2003-10-04"].copy()
    definitive = write(gfz(rows[:1]))
    rows[[f"kp_{i}" for i in range(1, 9)]] = 1.0
    rows.loc["2003-10-03", "kp_8"] = np.nan
    nowcast = write(gfz(rows[:3], flag=0))
    times = pd.date_range("2003-10-01", periods=32, freq="3h", name="time_tag")
    estimates = write(pd.DataFrame({"Kp": 7, "a_running": 132}, times).to_csv())
    for order in ([definitive, nowcast, estimates], [estimates, nowcast, definitive]):
        frame = data.daily(order)
        assert frame["kp_max"].tolist() == [days.loc["2003-10-01", "kp_max"], 1, 7, 7]
        assert frame["kp_provisional"].tolist() == [False, True, True, True]


def test_a_daily_maximum_is_not_overruled_by_eight_estimates(write):
    times = pd.date_range("1950-10-01", periods=12, freq="3h", name="time_tag")
    estimates = write(pd.DataFrame({"Kp": 7, "a_running": 132}, times).to_csv())
    frame = data.daily([estimates, write("date,kp_max\n1950-10-01,3\n1950-10-02,4\n")])
    assert frame["kp_max"].tolist() == [3, 4]
    assert not frame["kp_provisional"].any()


def test_the_later_release_wins_and_says_so(write, silso, months):
    revised = months["2000":"2002"].copy()
    revised.loc["2000-03-01", "sunspots"] += 2
    frame = data.monthly([write(silso(revised)), write(silso(months["2000":"2001"]))])
    np.testing.assert_allclose(frame["sunspots"], revised["sunspots"])
    assert "2000-03-01" in frame.attrs["notes"][0]


def test_own_tables_in_conflict_are_named(write):
    paths = [write(f"date,kp_max\n1950-01-01,{kp}\n") for kp in (1, 2)]
    with pytest.raises(InputError, match=r"file0 and .*file1 conflict.*1950-01-01"):
        data.daily(paths)
