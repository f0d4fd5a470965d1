"""The record, and the tables that analyses take from it and from files."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

BOTH = ("kp_max", "sunspots")


def test_the_bundled_record_is_whole_and_holds_known_events(days, months):
    assert (len(days), str(days.index[0].date()), str(days.index.tz)) == (
        24765,
        "1957-10-01",
        "UTC",
    )
    assert days.notna().all(axis=None)
    assert days.loc[["1989-03-13", "2003-10-29", "2024-05-11"], "kp_max"].eq(9).all()
    assert months.iloc[0][["sunspots", "decimal_year"]].tolist() == [96.7, 1749.042]
    assert months["sunspots"].idxmax() == pd.Timestamp("1778-05-01", tz="UTC")
    assert "CC BY-NC" in (files("maunder.data") / "bundled" / "NOTICE.md").read_text()


def test_changing_a_result_does_not_change_the_record():
    frame = data.daily()
    frame.iloc[0, 0] = -5
    frame.attrs["notes"].append("mine")
    assert data.daily().iloc[0, 0] > 0
    assert data.daily().attrs["notes"] == []


def test_daily_numbers_give_the_means_of_whole_months(write, days, months):
    sunspots = days.loc["1990-01-15":"1990-05-31", "sunspots"].drop(
        pd.Timestamp("1990-04-10", tz="UTC")
    )
    frame = data.monthly(write(sunspots.to_csv()))
    expected = months.loc["1990-02":"1990-05", "sunspots"].to_numpy() * [1, 1, np.nan, 1]
    np.testing.assert_allclose(frame["sunspots"], expected, atol=0.051)
    with pytest.raises(InputError, match="whole month"):
        data.monthly(write(sunspots[:10].to_csv()))


def test_options_apply_to_the_file_that_has_the_column(write, days):
    paths = [write(days.loc["2003", name].rename(f"my_{name[0]}").to_csv()) for name in BOTH]
    frame = data.daily(paths, need=BOTH, columns=data.Columns(kp="my_k", sunspots="my_s"))
    np.testing.assert_array_equal(frame[list(BOTH)], days.loc["2003", list(BOTH)])


@pytest.mark.parametrize("given", BOTH)
def test_a_lacking_column_comes_from_the_record_and_says_so(write, days, given):
    frame = data.daily(write(days.loc["2003", given].to_csv()), need=BOTH)
    np.testing.assert_array_equal(frame[list(BOTH)], days.loc["2003", list(BOTH)])
    (note,) = frame.attrs["notes"]
    assert "taken from the bundled record" in note
    assert (note.kind, note.facts["count"], note.facts["last"]) == ("borrowed", 365, "2003-12-31")
    assert frame.attrs["sources"][-1] == "the bundled record"


def test_gaps_in_a_file_are_not_filled(write, days):
    table = days.loc["2003-01", list(BOTH)]
    frame = data.daily(write(table.drop(table.index[4:7]).to_csv()), need=BOTH)
    assert frame[list(BOTH)].isna().sum().tolist() == [3, 3]
    assert "3 of the 31 days" in frame.attrs["notes"][0]


def test_a_file_of_no_use_is_an_error_even_beside_a_good_one(write, days, months, silso):
    kp, monthly = write(days.loc["2003", "kp_max"].to_csv()), write(silso(months["2003":"2004"]))
    with pytest.raises(InputError, match="file1 holds monthly"):
        data.daily([kp, monthly], need=BOTH)
    with pytest.raises(InputError, match="file0 holds only Kp,"):
        data.monthly([monthly, kp])
    with pytest.raises(InputError, match="file2 holds only Bz, but"):
        data.daily(write("time,Bz GSM\n2003-01-01 00:00,1\n2003-01-01 01:00,2\n"), need=BOTH)


def test_version_1_is_carried_but_never_joined_or_taken_for_version_2(write, days):
    table = days.loc["2003", list(BOTH)]
    old = write(table.assign(sunspots=(table["sunspots"] / 1.6).round()).to_csv())
    new = write(days.loc["2004", list(BOTH)].to_csv())
    assert data.daily(old, need=BOTH).attrs["sunspot_scale"] == 1
    with pytest.raises(InputError, match="cannot be joined"):
        data.daily([old, new], need=BOTH)
    with pytest.raises(InputError, match="version 1"):
        data.monthly(old)
    replaced = data.daily([old, new], need=BOTH, sunspot_scale=2)
    np.testing.assert_array_equal(replaced["sunspots"], days.loc["2003":"2004", "sunspots"])
    beside = data.daily([old, write(days.loc["2004", "kp_max"].to_csv())], need=BOTH)
    assert beside.loc["2004", "sunspots"].isna().all()


def test_rows_after_as_of_have_no_say_in_the_scale_or_in_what_a_column_is(write, days):
    table = days.loc["2002":"2005", [*BOTH, "flux"]]
    changed = table.copy()
    changed.loc["2002-04":, "sunspots"] *= 0.6
    changed.loc["2002-04":, "flux"] = days["flux_adjusted"]
    options = dict(need=(*BOTH, "flux"), sunspot_scale=2, as_of="2002-03")
    expected = data.daily(write(table[:"2002-03"].to_csv()), **options)
    later = write(changed.loc["2005"].to_csv())
    for paths in (write(changed.to_csv()), [write(table.to_csv()), later]):
        frame = data.daily(paths, **options)
        pd.testing.assert_frame_equal(frame, expected)
        assert frame.attrs["notes"] == []
    with pytest.raises(InputError, match="before the data, which start on 2005-01-01"):
        data.daily(later, **options)
    assert data.daily(**options).index[-1] == expected.index[-1]


def test_rows_after_judged_by_are_kept_but_change_nothing_before_them(write, days):
    table = days.loc["2002":"2005", [*BOTH, "flux"]]
    changed = table.copy()
    changed.loc["2002-04":, "sunspots"] *= 0.6
    changed.loc["2002-04":, "flux"] = days["flux_adjusted"]
    options = dict(need=(*BOTH, "flux"), sunspot_scale=2, judged_by="2002-03")
    frame = data.daily(write(changed.to_csv()), **options)
    np.testing.assert_allclose(frame[table.columns][:"2002-04-20"], changed[:"2002-04-20"])
    np.testing.assert_allclose(frame["flux"], changed["flux"])
    assert frame["sunspots"]["2002-05":].isna().all()

    # Version 1 at first, and so replaced, however many other numbers follow.
    changed["sunspots"] = (0.6 * table["sunspots"]).where(table.index < "2002-04", 300)
    frame = data.daily(write(changed.to_csv()), **options)
    np.testing.assert_array_equal(frame["sunspots"], table["sunspots"])


def test_months_after_as_of_have_no_say_in_the_scale(write, silso, months):
    later = months["1931":"1990"].assign(sunspots=months["sunspots"] * 0.6)
    frame = data.monthly(write(silso(months["1900":"1930"]) + silso(later)), as_of="1930-12")
    np.testing.assert_allclose(frame["sunspots"], months.loc["1900":"1930", "sunspots"])


@pytest.mark.parametrize(
    ("as_of", "last"), [("2024-05-30", 4), ("2024-05-31T23:00", 4), ("2024-05-31", 5)]
)
def test_a_months_mean_is_not_known_before_the_month_is_over(write, silso, months, as_of, last):
    for given in ((), write(silso(months["2024":]))):
        assert data.monthly(given, as_of=as_of).index[-1].month == last


def test_nothing_is_borrowed_for_a_day_that_is_not_over(write):
    times = pd.date_range("2024-05-09", periods=16, freq="3h", name="time")
    file = write(pd.DataFrame({"ap": 5}, times).to_csv())
    frame = data.daily(file, need=("kp_max", "ap"), as_of="2024-05-10T07:00")
    assert frame["kp_max"].tolist() == [7 / 3]  # and not that evening's storm


def test_a_storm_in_a_day_that_is_not_over_is_mentioned(write):
    times = pd.date_range("1950-10-01", periods=11, freq="3h", name="time")
    frame = data.daily(write(pd.DataFrame({"Kp": [2] * 10 + [8]}, times).to_csv()))
    assert frame["kp_max"].tolist() == [2]
    assert frame.attrs["notes"] == [
        "Kp for 1950-10-02 is not complete, and is not used; it had reached 8.0."
    ]
