"""Time zones, and intervals named by their end, on days that the record cannot check."""

import numpy as np
import pandas as pd
import pytest

from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]
VALUES = np.arange(1, 25) / 3
UT = pd.date_range("1950-03-01", periods=24, freq="3h")


def table(name, hours, title="", cell="", **more):
    times = (UT + pd.Timedelta(hours=hours)).strftime("%Y-%m-%d %H:%M") + cell
    return title + pd.DataFrame({name: times, "Kp": VALUES, **more}).to_csv(index=False)


def assert_three_whole_days(frame, first="1950-03-01"):
    assert str(frame.index[0].date()) == first
    np.testing.assert_allclose(frame[KP], VALUES.reshape(3, 8))


@pytest.mark.parametrize(
    ("name", "hours"),
    [
        *((name, 3) for name in ("Time (UTC+3)", "time_utc_plus_3", "Time GMT+03:00", "Time MSK")),
        *((name, -9) for name in ("Time (AKST)", "time_akst", "Alaska time [UTC\u22129]")),
        ("Date (UTC+5.5)", 5.5),
        ("Time (+0530)", 5.5),
        ("Time (-3)", -3),
        ("Time (Europe/Moscow)", 3),
        ("Time (CST, UTC-6)", -6),
        *((name, 0) for name in ("Time (UT)", "Time (yyyy-mm-dd hh:mm)", "Time (Z)", "Zeit")),
        *((name, 3) for name in ("end_time", "Time (end of interval)")),
    ],
)
def test_the_name_of_the_time_column_gives_its_zone_or_end(read, name, hours):
    assert_three_whole_days(read(table(name, hours)))


@pytest.mark.parametrize(
    "text",
    [
        table("time", -9, cell=" AKST"),
        table("time", 3, cell=" UTC+3"),
        table("Time (UTC+3)", 3, cell="+03:00"),
        table("time", 3, utc_offset="+03:00"),
        table("Local time", -9, offset=-9),
        table("time", -1, tz=-1),
        table("time", 9, clock="JST"),
        table("time", 9, timezone="Asia/Tokyo"),
        table("Time (UTC)", 0, utc_offset=3),
        table("Time (AKST)", -9, **{"Time (UTC)": UT}),
        table("local_date", -9, time_utc=UT),
        table("time", 3, title="All times are UTC+3\n"),
        table("time", -9, title="# Alaska time (AKST)\n"),
        table("time", 0, title="Exported 2024-01-05 10:00 EST, from the local station\n"),
        table("time", 0, title="Saved 2024-01-05T10:00:00+03:00\n"),
        table("Date", 3).replace(" ", ",").replace("Date", "Date,Time (UTC+3)"),
    ],
    ids=range(16),
)
def test_a_cell_a_column_or_a_title_gives_the_zone(read, text):
    assert_three_whole_days(read(text))


@pytest.mark.parametrize("first", ["2025-10-25", "2025-03-29"])
def test_a_place_gives_its_summer_time(read, first):
    clock = pd.date_range(first, periods=24, freq="3h", tz="UTC").tz_convert("Europe/Oslo")
    kp = pd.Series(VALUES, clock.tz_localize(None).rename("Time (Europe/Oslo)"), name="Kp")
    assert_three_whole_days(read(kp.to_csv()), first)
    by_row = pd.DataFrame({"Kp": kp, "zone": clock.strftime("%Z")}).rename_axis("time")
    assert_three_whole_days(read(by_row.to_csv()), first)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        *((table(f"Time ({zone})", 3), zone) for zone in ("CST", "AST", "local", "Nairobi")),
        (table("Local time", 3), "Local"),
        (table("time_ist", 3), "ist"),
        (table("time", 3, cell=" AST"), "AST"),
        (table("time", 3, offset=180), "180"),
        (table("time", 3, title="Times are local\n"), "local"),
        (table("time", 3, title="Given in UT or in MSK\n"), "UT or MSK"),
    ],
    ids=range(10),
)
def test_an_ambiguous_zone_is_refused_by_name(read, text, named):
    with pytest.raises(InputError, match=f"{named}.*ambiguous"):
        read(text)


def eight(names, date="date", values=VALUES):
    days = pd.Index(["1950-03-01", "1950-03-02", "1950-03-03"], name=date)
    return pd.DataFrame(values.reshape(3, 8), days, names)


@pytest.mark.parametrize("spelling", ["{:02}:00", "Kp_{:02}"])
@pytest.mark.parametrize("midnight", [0, 24])
def test_eight_columns_named_by_their_end_keep_their_order(read, spelling, midnight):
    frame = eight([spelling.format(hour) for hour in (*range(3, 24, 3), midnight)])
    assert_three_whole_days(read(frame.to_csv()))
    assert_three_whole_days(read(frame.iloc[:, ::-1].to_csv()))


def test_eight_columns_on_a_local_clock_are_refused(read):
    with pytest.raises(InputError, match="begin with '09:00', as on a local clock"):
        read(eight([f"{hour % 24:02}:00" for hour in range(9, 33, 3)]).to_csv())
    with pytest.raises(InputError, match="the days are in AKST"):
        read(eight(KP, "Date (AKST)").to_csv())
