"""Users' own tables, as people and spreadsheets save and type them."""

import json

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]
HEAD = "date,kp_max,sunspots,flux\n"


@pytest.fixture(scope="module")
def table(days):
    return days.loc["2003-10-05":"2003-11-20", ["kp_max", "sunspots"]].tz_localize(None)


def assert_same(frame, table):
    assert frame.index.equals(table.index.tz_localize("UTC"))
    np.testing.assert_allclose(frame[table.columns], table)


SAVINGS = {
    "semicolons and decimal commas": lambda t: t.to_csv(sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(decimal=","),
    "whole rows in quotes": lambda t: "".join(f'"{line}"\n' for line in t.to_csv().split()),
    "tabs": lambda t: t.to_csv(sep="\t"),
    "spaces and decimal commas": lambda t: t.to_csv(sep=" ", decimal=","),
    "aligned": lambda t: (
        t.rename(columns={"kp_max": "Max Kp"}).reset_index().to_string(col_space=12)
    ),
    "pipes": lambda t: "".join(f"|{line}|\n" for line in t.to_csv(sep="|").split()),
    "crlf": lambda t: t.to_csv(lineterminator="\r\n"),
    "cr": lambda t: t.to_csv(lineterminator="\r"),
    "byte-order mark": lambda t: t.to_csv().encode("utf-8-sig"),
    "utf-16": lambda t: t.to_csv(sep="\t").encode("utf-16"),
    "latin-1 title": lambda t: ("Activité solaire\n" + t.to_csv()).encode("latin-1"),
    "capitals": lambda t: t.to_csv().upper(),
    "empty rows": lambda t: t.to_csv().replace("\n", "\n,,\n \n"),
    "titles": lambda t: "Kp and sunspots by date,,\nExported,2024-01-05 10:00\n\n" + t.to_csv(),
    "title as wide as the table": lambda t: "Kp index 2003\n" + t.to_csv(sep=" "),
    "separator hint": lambda t: "sep=;\n" + t.to_csv(sep=";"),
    "commented header": lambda t: "# " + t.to_csv(sep=" "),
    "units": lambda t: t.to_csv().replace("\n", "\nYYYY-MM-DD,0-9,count\n", 1),
    "closing remarks": lambda t: t.to_csv() + "\nMean,4.5,100\nSource: GFZ (2021)\n",
    "trailing separator": lambda t: t.to_csv().replace("\n", ",\n"),
    "unnamed index": lambda t: t.rename_axis(None).to_csv(),
    "row numbers": lambda t: t.reset_index().to_csv(),
    "R's write.table": lambda t: (
        t.reset_index().rename(lambda i: i + 1).to_csv(sep=" ", index_label=False, quoting=2)
    ),
    "columns reversed": lambda t: t.reset_index().iloc[:, ::-1].to_csv(index=False),
    "newest first": lambda t: t[::-1].to_csv(),
    "shuffled": lambda t: t.sample(frac=1, random_state=0).to_csv(),
    "two overlapping exports": lambda t: t[:30].to_csv() + t[20:].to_csv(),
    "header sorted to the end": lambda t: "\n".join(sorted(t.to_csv().split())),
    "notes": lambda t: t.assign(note='bright, "red"\naurora').to_csv(),
    "notes on some rows only": lambda t: (
        t.assign(Notes=[""] * (len(t) - 1) + ["cloudy"]).to_csv().replace(",\n", "\n")
    ),
    "rows that begin like a closing remark": lambda t: (
        t.reset_index().set_axis(["Fargo"] * 9 + ["Minot"] * (len(t) - 9)).to_csv()
        + "Mean,,4.5,100\n"
    ),
    "the dates twice": lambda t: t.assign(Date=t.index).to_csv(),
    "storm levels": lambda t: t.assign(
        kp_max=[f"{kp:.2f}" + " (G1)" * (4.5 < kp < 5.5) for kp in t["kp_max"]]
    ).to_csv(),
    "lettered thirds": lambda t: t.assign(
        kp_max=[f"{round(kp)}{'ZPM'[round(3 * kp) % 3]}" for kp in t["kp_max"]]
    ).to_csv(),
    "one decimal": lambda t: t.round(1).to_csv(),
    "two decimals": lambda t: t.round(2).to_csv(),
    "times ten": lambda t: t.assign(kp_max=(10 * t["kp_max"]).round()).to_csv(),
    "words": lambda t: t.set_axis(["Kp (daily max)", "Sunspot Number"], axis=1).to_csv(),
    "only called Kp": lambda t: t.set_axis(["Kp", "SSN"], axis=1).to_csv(),
    "date in parts": lambda t: t.assign(
        Year=t.index.year, Month=t.index.month_name(), Day=t.index.day
    ).to_csv(index=False),
    "day of year": lambda t: t.assign(YEAR=t.index.year, DOY=t.index.day_of_year).to_csv(
        index=False
    ),
    "decimal years": lambda t: t.set_axis(
        (2003 + (t.index.day_of_year - 0.5) / 365).round(3)
    ).to_csv(index_label="year"),
    "local midnight": lambda t: t.tz_localize("Europe/Oslo").to_csv(),
    "UTC midnight on a local clock": lambda t: (
        t.tz_localize("UTC").tz_convert("America/Denver").to_csv()
    ),
    "json": lambda t: t.reset_index().to_json(orient="records", date_format="iso"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_same_values(read, table, saving):
    frame = read(SAVINGS[saving](table))
    assert_same(frame, table)
    assert (frame.attrs["sunspot_scale"], frame.attrs["notes"]) == (2, [])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
        *("%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%A, %B %d, %Y", "%Y %b %d", "%d%b%Y", "%Y %m %d"),
        *("%Y-%m-%dT00:00:00Z", "%Y-%m-%d 12:00", "%m/%d/%Y 12:00:00 AM", "%Y-%m-%d 00:00:00 UTC"),
        *("%d-%b-%y", "%m/%d/%y", "%d.%m.%y"),
    ],
)
def test_every_spelling_of_a_day(read, table, spelling):
    assert_same(read(table.to_csv(date_format=spelling)), table)


@pytest.mark.parametrize(
    "dates",
    [
        *(
            lambda i, f=f: i.strftime(f)
            for f in ("%Y-%m", "%m/%Y", "%b %Y", "%Y%m", "%YM%m", "%Y %B")
        ),
        *(lambda i, f=f: i.strftime(f) for f in ("%Y-%m-15", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")),
        lambda i: (i + pd.offsets.MonthEnd()).strftime("%d/%m/%Y"),
        lambda i: i.year + (i.month - 1) / 12,
        lambda i: (i.year + (i.month - 1) / 12).round(2),
        lambda i: i.year + (i.day_of_year - 1) / 365.25,
        lambda i: (i.year + (i.month - 0.5) / 12).round(3),
    ],
)
def test_every_spelling_of_a_month(read, months, dates):
    table = months.loc["1898-07":"1901-06", ["sunspots"]].tz_localize(None)
    frame = read(table.set_axis(dates(table.index)).to_csv(index_label="Month"))
    assert frame.attrs["kind"] == "monthly"
    assert_same(frame, table)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/1950,1\n01/03/1950,2", "line 2.*day or month first"),
        ("13/01/1950,1\n14/01/1950,1\n01/15/1950,2", "line 4.*not a date"),
        ("31/01/30,1", "century"),
        ("47484,1\n47485,2", "count of days"),
        ("1950-02-30,1", "line 2.*not a date"),
        ("1950-01-01,1\n1950-01,2\n1950-01-03,2", "line 3"),
        ("1950-01-01,1\n,2\n1950-01-03,2", "line 3"),
        ("1950-01-01,4,67", "line 2.*decimal comma"),
        ("1950-01-01,4.5", "line 2.*thirds"),
        ("1950-01-01,9+", "line 2.*outside"),
        ("1950-01-01,-2", "line 2.*outside"),
        ("1950-01-01,1\n1950-01-02,inf", "line 3.*not a number"),
        ("1950-01-01,1\n1950-01-02\n1950-01-03,2", "line 3"),
        ("1950-01-01,1\n1950-01-02,2\n1950-01-01,3", "line 2 and line 4 conflict.*1950-01-01"),
        ("1950-01-01 01:00,1\n1950-01-01 04:00,2", "line 2.*local time"),
        ("1950-01-01,1\n1950-02-01,2\n1950-03-01,2", "monthly"),
        ("", "no rows"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"date,kp_max\n{rows}\n")


def test_a_mistyped_year_is_not_taken_for_a_long_gap(read, table):
    with pytest.raises(InputError, match=r"line 7.*mistyped"):
        read(table.to_csv().replace("2003-10-10", "2030-10-10"))


def test_rows_dated_by_their_end_are_caught_by_the_record(read, days, months):
    kp = days.loc["2003-10", KP].to_numpy().ravel()
    ends = pd.date_range("2003-10-01 03:00", periods=len(kp), freq="3h", name="time")
    with pytest.raises(InputError, match=r"1 interval.* late"):
        read(pd.Series(kp, ends, name="Kp").to_csv())
    sunspots = months.loc["1990":"1995", "sunspots"]
    with pytest.raises(InputError, match=r"1 month.* late"):
        read(sunspots.set_axis(sunspots.index.year + sunspots.index.month / 12).to_csv())


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y-%b-%d"])
@pytest.mark.parametrize("span", [("2003-10-05", "2003-10-20"), ("1990", "2020")])
def test_a_short_year_that_comes_first_is_not_taken_for_the_day(read, days, spelling, span):
    kp = days.loc[slice(*span), "kp_max"]
    with pytest.raises(InputError, match="century"):
        read(kp[kp.index.day < 27].to_csv(date_format=spelling), date_order="dmy")


def test_sunspots_alone_do_not_tell_the_century(read, table):
    with pytest.raises(InputError, match="century"):
        read(table["sunspots"].to_csv(date_format="%d-%b-%y"))


def test_a_split_number_does_not_pass_for_a_remark(read):
    with pytest.raises(InputError, match=r"line 3.*decimal comma"):
        read("date,kp_max,sunspots,notes\n1950-01-01,3,50\n1950-01-02,4,33,55\n")


def test_eight_columns_named_by_the_clock(read, days):
    table = days.loc["2003-10", KP].tz_localize(None)
    assert_same(read(table.to_csv(header=[f"{hour:02}:00" for hour in range(0, 24, 3)])), table)


def test_another_column_of_dates_does_not_displace_the_named_one(read, table):
    table = table.assign(published=(table.index + pd.Timedelta(days=40)).strftime("%Y-%m-%d"))
    assert_same(read(table.to_csv(date_format="%Y%m%d")), table.drop(columns="published"))


def test_a_smooth_curve_of_ones_own_is_not_taken_for_the_smoothed_number(read, months):
    curve = pd.Series(200 * np.sin(np.linspace(0.2, 3, 120)) ** 2, months["1986":"1995"].index)
    assert read(curve.rename("sunspots").to_csv()).attrs["kind"] == "monthly"


def test_a_file_cut_inside_its_last_number_is_refused(read, table):
    text = table.to_csv().rstrip()
    assert_same(read(text), table)
    with pytest.raises(InputError, match=r"line 48.*cut short"):
        read(text[:-3])


def test_the_date_order_can_be_given(read):
    text = "date,kp_max\n01/02/1950,1\n02/02/1950,2\n"
    assert [len(read(text, date_order=order)) for order in ("dmy", "mdy")] == [2, 32]


@pytest.mark.parametrize(
    ("typed", "thirds"),
    [
        ("0.67", 2),
        ("2.33", 7),
        ("0.0", 0),
        ("5-", 14),
        ("5\u2212", 14),
        ("5o", 15),
        ("0+", 1),
        ("4.7", 14),
        ('"4,67"', 14),
    ],
)
def test_kp_as_typed(read, typed, thirds):
    assert read(f"date,Kp max\n1950-01-01,{typed}\n")["kp_max"].iloc[0] == thirds / 3


def test_zero_is_data_and_minus_one_is_missing(read):
    frame = read(HEAD + "1950-01-01,0.0,0,70\n1950-01-02,-1,-1.0,-1\n1950-01-03,1,12,938.6\n")
    values = frame[["kp_max", "sunspots", "flux"]]
    np.testing.assert_array_equal(values, [[0, 0, 70], [np.nan] * 3, [1, 12, 938.6]])
    assert np.isfinite(values.rolling(2, min_periods=1).mean()).all(axis=None)


def test_blank_cells_and_absent_rows_are_gaps(read):
    frame = read(HEAD + "1950-01-01,1,5,\n1950-01-02,NA,5,70\n1950-01-04,2,5,70\n")
    np.testing.assert_array_equal(frame["kp_max"], [1, np.nan, np.nan, 2])
    np.testing.assert_array_equal(frame["flux"], [np.nan, 70, np.nan, 70])


@pytest.mark.parametrize("when", ["2009", "2003"])
@pytest.mark.parametrize("shift", [0, -60])
@pytest.mark.parametrize(("meaning", "divisor"), [("sum", 1), ("mean", 8)])
def test_a_column_called_kp_may_be_no_maximum(write, days, when, shift, meaning, divisor):
    kp = (days.loc[when, "kp_sum"] / divisor).round(2).rename("Kp")
    path = write(kp.set_axis(kp.index + pd.DateOffset(years=shift)).to_csv())
    with pytest.raises(InputError, match=f"daily {meaning} of Kp"):
        data.daily(path)


def test_a_column_called_kp_that_nothing_explains_is_refused(read, days):
    maxima = days.loc["2003-10", "kp_max"].tz_localize(None).rename("Kp")
    means = (days.loc["2003-10", "kp_sum"] * 3 / 8).round() / 3
    unknown = maxima.shift(-20_000, "D")
    for kp in (unknown, means.set_axis(unknown.index), days.loc["2003-10", "kp_1"]):
        with pytest.raises(InputError, match=r"maximum, mean or sum.*--kp-column 'Kp'"):
            read(kp.rename("Kp").to_csv())
    with pytest.raises(InputError, match="maximum, mean or sum"):
        read("Kp at solar maximum\n" + unknown.to_csv())
    for frame in (read(unknown.to_csv(), kp="Kp"), read("Daily maxima\n" + unknown.to_csv())):
        np.testing.assert_allclose(frame["kp_max"], maxima)
    np.testing.assert_allclose(read(maxima[:2].to_csv())["kp_max"], maxima[:2])


@pytest.mark.parametrize("layout", ["eight columns", "eight rows", "maxima"])
def test_tenths_on_quiet_days_are_known_by_the_record(read, days, layout):
    quiet = days.loc["2009-11-29":"2009-12-04", [*KP, "kp_max"]].tz_localize(None)
    quiet = quiet[quiet["kp_max"] < 1].asfreq("D")
    tenths = (10 * quiet).round().astype("Int64")
    times = pd.date_range(quiet.index[0], periods=8 * len(quiet), freq="3h", name="time")
    tables = {
        "eight columns": tenths[KP],
        "eight rows": pd.Series(tenths[KP].to_numpy().ravel(), times, name="Kp"),
        "maxima": tenths["kp_max"],
    }
    assert 0 < tenths.max(axis=None) < 10
    assert_same(read(tables[layout].to_csv()), quiet[["kp_max"]])


def test_what_may_be_tenths_on_unknown_days_is_refused(read):
    text = f"date,{','.join(KP)}\n1950-01-01,0,0,3,3,0,0,7,0\n"
    with pytest.raises(InputError, match="Kp or ten times Kp"):
        read(text)
    assert read(text.replace(",7", ",7o"))["kp_max"].tolist() == [7]
    assert read(text.replace(",7", ",2"))["kp_max"].tolist() == [3]


@pytest.mark.parametrize(
    ("title", "name", "column"),
    [
        *(("", name, "flux_adjusted") for name in ("F10.7 (1 AU)", "f107_1au", "Flux at 1 AU")),
        ("", "F10.7 [sfu; adjusted to 1 AU]", "flux_adjusted"),
        ("Flux is adjusted to 1 AU\n", "F10.7", "flux_adjusted"),
        *(("", name, "flux") for name in ("F10.7 (sfu)", "F10.7 (10^-22 W/m2/Hz)", "F10.7")),
        *(("", f"F10.7 ({aside})", None) for aside in ("81-day", "previous day", "URSI", "log")),
        *(("", f"SSN ({aside})", None) for aside in ("groups", "model", "27 d", "outlook")),
        ("", "SSN (SILSO version 2)", "sunspots"),
    ],
)
def test_brackets_may_give_a_unit_or_make_another_quantity(read, title, name, column):
    frame = read(f"{title}date,Kp max (0-9),{name}\n1950-01-01,2,84\n1950-01-02,3,83\n")
    expected = {"kp_max": [2, 3]} | ({column: [84, 83]} if column else {})
    assert frame.select_dtypes(float).to_dict("list") == expected


def test_a_few_days_of_adjusted_flux_are_known_by_the_record(read, days):
    flux = days.loc["2003-01-01":"2003-01-03", "flux_adjusted"]
    np.testing.assert_array_equal(read(flux.rename("F10.7").to_csv())["flux_adjusted"], flux)


def test_a_key_that_only_some_records_have_is_kept(read):
    records = [{"date": f"1950-01-{day:02}", "kp_max": 2} for day in range(1, 11)]
    for record, sunspots in zip(records[3:7], (120, 0, 131, 118), strict=True):
        record["ssn"] = sunspots
    assert read(json.dumps(records))["sunspots"].dropna().tolist() == [120, 0, 131, 118]
    with pytest.raises(InputError, match="limit of 200 different keys"):
        read(json.dumps([{f"key {i}": i} for i in range(201)]))


def test_a_key_that_one_record_misspells_is_named_at_that_record(read):
    records = [{"Date" if day == 7 else "date": f"1950-01-0{day}", "kp": 2} for day in range(1, 9)]
    with pytest.raises(InputError, match="record 7: columns 'date' and 'Date'"):
        read(json.dumps(records))


def test_a_quiet_sum_is_told_from_a_maximum_by_the_record(read, days):
    sums = days.loc["2009-11-28":"2009-12-04", "kp_sum"]
    assert sums.max() < 9
    assert "kp_max" not in read(sums.rename("Kp").to_csv())


@pytest.mark.parametrize(
    "names",
    [
        [f"Kp{i}" for i in range(1, 9)],
        [f"kp{i}" for i in range(8)],
        [f"Kp_{h:02}" for h in range(0, 24, 3)],
        [f"{h:02}-{(h + 3) % 24:02}UT" for h in range(0, 24, 3)],
    ],
)
def test_eight_columns_a_day(read, days, names):
    expected = days.loc["2003-10", [*KP, "kp_max"]].tz_localize(None)
    assert_same(read(expected[KP].set_axis(names, axis=1).iloc[:, ::-1].to_csv()), expected)


@pytest.mark.parametrize(
    "saving",
    [
        lambda kp: kp.to_csv(),
        lambda kp: kp.tz_convert("Asia/Kolkata").to_csv(),
        lambda kp: kp.shift(90, freq="min").to_csv(),
        lambda kp: kp.reindex(
            pd.date_range(kp.index[0], periods=72, freq="h"), method="ffill"
        ).to_csv(),
        lambda kp: pd.DataFrame({"Date": kp.index.date, "Time": kp.index.time, "Kp": kp}).to_csv(
            index=False
        ),
        lambda kp: pd.DataFrame({"Date": kp.index.date, "UT": kp.index.hour, "Kp": kp}).to_csv(
            index=False
        ),
    ],
)
def test_eight_rows_a_day(read, days, saving):
    expected = days.loc["2003-10-28":"2003-10-30", [*KP, "kp_max"]]
    times = pd.date_range("2003-10-28", periods=24, freq="3h", tz="UTC", name="time")
    kp = pd.Series(expected[KP].to_numpy().ravel(), times, name="Kp")
    assert_same(read(saving(kp)), expected.tz_localize(None))


def test_options_name_the_columns(read, table):
    text = table.set_axis(["Sturm", "Flecken"], axis=1).assign(Stand="2024-01-05")
    text = text.to_csv(index_label="Tag")
    with pytest.raises(InputError, match="--date-column"):
        read(text)
    with pytest.raises(InputError, match=r"--kp-column.*'Sturm', 'Flecken'"):
        read(text, date="Tag")
    with pytest.raises(InputError, match="'Fleken'"):
        read(text, date="Tag", kp="Sturm", sunspots="Fleken")
    assert_same(read(text, date="tag", kp="Sturm", sunspots="Flecken"), table)
    assert_same(read(table.to_csv(header=False), kp="2", sunspots="3"), table)


def test_rival_columns_are_not_chosen_between(read, table):
    text = table.assign(SSN=table["sunspots"] + 1).to_csv()
    with pytest.raises(InputError, match="--sunspot-column"):
        read(text)
    assert_same(read(text, sunspots="sunspots"), table)


def test_what_read_returns_can_be_saved_and_read_again(read, days, months):
    for frame in (days["2025-05":], months["2020":].drop(columns="decimal_year")):
        pd.testing.assert_frame_equal(read(frame.to_csv()), frame, check_freq=False)


def test_kp_rounded_to_whole_numbers_keeps_its_meaning(write, days):
    spring = days.loc["2024-04":"2024-06"]
    means = write((spring["kp_sum"] / 8).round().rename("Kp").to_csv())
    with pytest.raises(InputError, match="daily mean of Kp"):
        data.daily(means)
    maxima = spring["kp_max"].round()
    np.testing.assert_allclose(data.daily(write(maxima.rename("Kp").to_csv()))["kp_max"], maxima)


def test_a_date_in_unnamed_parts_asks_for_a_header(read):
    rows = "2004,1,60.6\n2004,2,74.6\n2004,3,74.8\n"
    with pytest.raises(InputError, match="year, month and day in a header"):
        read(rows)
    assert list(read("year,month,sunspots\n" + rows)["sunspots"]) == [60.6, 74.6, 74.8]


@pytest.mark.parametrize("latest", [0, 1])
def test_a_column_headed_provisional_marks_the_latest_months_either_way(tmp_path, latest):
    months = data.monthly().loc["2000":"2001", ["sunspots"]].tz_localize(None)
    recent = np.arange(24) >= 20
    months.assign(provisional=np.where(recent, latest, 1 - latest)).to_csv(tmp_path / "own.csv")
    assert list(data.read(tmp_path / "own.csv")["sunspots_provisional"]) == list(recent)
