"""A table reads the same however it is packed, encoded or saved."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arro3.core import Array, Table
from arro3.io import write_parquet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xopen import xopen

from maunder import data
from maunder.data import _contents
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.fixture(scope="module")
def tables(days, months):
    def dated(frame):
        return frame.tz_localize(None).rename_axis("date").reset_index()

    hours = pd.date_range("2003-10-28", periods=40, freq="3h")
    return {
        "daily": dated(days.loc["2003-10-10":"2003-11-08", ["kp_max", "sunspots"]]),
        "3-hourly": pd.DataFrame(
            {"time": hours, "Kp": days.loc["2003-10-28":"2003-11-01", KP].to_numpy().ravel()}
        ),
        "monthly": dated(months.loc["1968-06":"1971-06", ["sunspots"]]),
        "old": dated(months.loc["1860":"1935", ["sunspots"]]),
    }


def zipped(**members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return saved.getvalue()


def workbook(engine="openpyxl", **sheets):
    with pd.ExcelWriter(saved := io.BytesIO(), engine=engine) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return saved.getvalue()


def parquet(table):
    columns = {name: Array.from_numpy(column.to_numpy()) for name, column in table.items()}
    write_parquet(Table.from_pydict(columns), saved := io.BytesIO(), compression="snappy")
    return saved.getvalue()


def zstandard(contents):
    with xopen(saved := io.BytesIO(), "wb", format="zst", threads=0) as stream:
        stream.write(contents)
    return saved.getvalue()


def csv(table):
    return table.to_csv(index=False).encode()


def counted(table, origin="1899-12-30", unit="1D"):
    counts = (table.iloc[:, 0] - pd.Timestamp(origin)) / pd.Timedelta(unit)
    return csv(table.assign(**{table.columns[0]: counts}))


def as_json(table, orient, index=False):
    """With times in milliseconds, which is pandas' default."""
    table = table.assign(**{table.columns[0]: table.iloc[:, 0].astype("M8[ms]").astype(int)})
    return (table.set_index(table.columns[0]) if index else table).to_json(orient=orient)


FORMS = {
    "gzip": lambda table: gzip.compress(csv(table)),
    "bzip2": lambda table: bz2.compress(csv(table)),
    "xz": lambda table: lzma.compress(csv(table)),
    "zstandard": lambda table: zstandard(csv(table)),
    "zip": lambda table: zipped(**{"a/": "", "a/b.csv": csv(table), "__MACOSX/._b.csv": "\0"}),
    "xlsx": lambda table: workbook(data=table),
    "ods": lambda table: workbook("odf", data=table),
    "zipped xlsx": lambda table: zipped(book=workbook(data=table)),
    "parquet": parquet,
    "serial days": counted,
    "unix seconds": lambda table: counted(table, "1970-01-01", "1s"),
    "unix beside text": lambda table: csv(
        table.rename(columns={"time": "date"}).assign(timestamp=10**9 + table.index)
    ),
    "packed hours": lambda table: table.to_csv(index=False, date_format="%Y%m%d%H"),
    "json columns": lambda table: as_json(table, "columns"),
    "json records": lambda table: as_json(table, "records"),
    "json dated columns": lambda table: as_json(table, "columns", index=True),
    "json index": lambda table: as_json(table, "index", index=True),
    "json split": lambda table: as_json(table, "split", index=True),
    "json lines": lambda table: table.to_json(orient="records", lines=True, date_format="iso"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["daily", "3-hourly", "monthly"])
def test_every_form_reads_as_its_csv(read, tables, kind, form):
    found, clean = read(FORMS[form](tables[kind])), read(csv(tables[kind]))
    pd.testing.assert_frame_equal(found, clean)
    assert not found.attrs["notes"]


@pytest.mark.parametrize("name", ["kp.xls", "kp.xlsb"])
def test_binary_workbooks_read_as_their_csv(read, tables, name):
    """SheetJS 0.18 saved these from the first 16 rows as .xlsx, with the times as dates."""
    found = data.read(Path(__file__).parent / "workbooks" / name)
    pd.testing.assert_frame_equal(found, read(csv(tables["3-hourly"][:16])))


def test_an_error_cell_is_missing_in_a_workbook_and_in_its_csv(read, tables):
    table = tables["daily"].astype({"sunspots": object})
    table.loc[3, "sunspots"] = "#DIV/0!"
    for saved in (workbook(data=table), csv(table)):
        assert np.flatnonzero(read(saved)["sunspots"].isna()).tolist() == [3]


def test_serial_days_may_be_negative_or_begin_only_in_1900(read, tables):
    table = tables["old"]
    clean, serial = read(csv(table)), (table["date"] - pd.Timestamp("1899-12-30")).dt.days
    pd.testing.assert_frame_equal(read(counted(table)), clean)
    excel = (serial - (serial < 61)).astype(str).where(serial > 1, table["date"].astype(str))
    pd.testing.assert_frame_equal(read(csv(table.assign(date=excel))), clean)


@pytest.mark.parametrize(
    ("kind", "origin"),
    [("daily", "1904-01-01"), ("daily", "1970-01-01"), ("monthly", "1904-01-01")],
)
def test_days_from_another_origin_are_refused(read, tables, kind, origin):
    with pytest.raises(InputError, match=f"count days from {origin}"):
        read(counted(tables[kind], origin))


def test_serial_days_that_the_record_cannot_confirm_get_a_note(read, set_clock):
    set_clock("2026-06-01")
    (note,) = read("date,Kp max\n46023,3\n46024,4\n").attrs["notes"]
    assert (note.kind, note.facts["first"]) == ("serial_dates", "2026-01-01")


def test_a_workbook_gives_its_first_sheet_of_data_and_names_the_others(read, tables):
    about, daily = pd.DataFrame({"About": ["My storms"]}), tables["daily"]
    found = read(workbook(About=about, First=daily[:20], Second=daily[20:], Empty=pd.DataFrame()))
    (note,) = found.attrs["notes"]
    assert (len(found), note.facts["sheet"], note.facts["others"]) == (
        20,
        "First",
        ["About", "Second"],
    )
    wrong = daily.assign(sunspots=daily["sunspots"].astype(object).mask(daily.index == 4, "many"))
    with pytest.raises(InputError, match=r"sheet 'First': line 8: 'many'"):
        read(workbook(First=wrong, Second=daily))


def test_a_workbooks_times_may_be_a_moment_early_or_in_their_own_column(read, tables):
    table = tables["3-hourly"]
    times, clean = table["time"], read(csv(table))
    early = table.assign(time=times - dt.timedelta(milliseconds=2))
    for saved in (early, table.assign(date=times.dt.date, time=times.dt.time)):
        pd.testing.assert_frame_equal(read(workbook(data=saved)), clean)


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    encoding=st.sampled_from(["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    title=st.sampled_from(["", "Données du Soleil\n", "Größe ± 1 °C\n", "© “Kp” €\n"]),
    rows=st.integers(1, 2000),
    place=st.floats(0, 1, exclude_max=True),
)
def test_one_dash_anywhere_is_decoded(encoding, title, rows, place):
    cells = ["3+"] * rows
    cells[int(place * rows)] = "5\u2013"
    text = title + "date;Kp\n" + "".join(f"2004-07-01;{cell}\n" for cell in cells)
    assert _contents.read_with(text.encode(encoding), str)[0] == text.replace("\u2013", "-")


@pytest.mark.parametrize(("group", "point"), [(",", "."), (".", ","), (" ", ",")])
def test_thousands_separators_are_not_decimals(read, group, point):
    marks = str.maketrans(",.", group + point)
    text = "time;speed;temperature\n2024-05-10 18:00;1,023;612,345\n"
    text += "2024-05-10 19:00;450.125;1,234,567\n2024-05-10 20:00;1,100.5;9,999,999\n"
    wind = data.wind(read(text.translate(marks)))
    np.testing.assert_array_equal(wind["speed"], [1023, 450.125, 1100.5])
    np.testing.assert_array_equal(wind["temperature"], [612_345, 1_234_567, np.nan])
    months = read("2,022;06;2,022.453;70.9;12.9;1,403;1\n".translate(marks))
    assert months["sunspots"].to_dict() == {pd.Timestamp("2022-06", tz="UTC"): 70.9}


def test_windows_headings_and_titles_in_other_code_pages_are_read(read):
    text = "Día,Kp máximo\n2004-07-01,3\u2013\n"
    assert read(text.encode("cp1252"))["kp_max"].tolist() == [8 / 3]
    title = "地磁気、指数\n".encode("shift_jis")
    assert read(title + b"date,Kp max\n2004-07-01,3-\n")["kp_max"].tolist() == [8 / 3]


@pytest.mark.parametrize("form", ["gzip", "xz", "zip", "xlsx", "ods", "parquet"])
def test_what_unpacks_past_the_limit_or_is_cut_short_is_refused(read, monkeypatch, form):
    table = pd.DataFrame({"date": np.full(400, np.datetime64("2004-07-01", "us")), "Kp": 1 / 3})
    packed = FORMS[form](table)
    with pytest.raises(InputError, match="cut short"):
        read(packed[: len(packed) // 2])
    monkeypatch.setattr(_contents, "MAX_BYTES", len(packed))
    with pytest.raises(InputError, match="unpacked, it is larger than the limit"):
        read(packed)


def tarred():
    with tarfile.open(fileobj=(saved := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("kp.csv"))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("contents", "name"),
    [
        (b"%PDF-1.7\n", "PDF"),
        (b"\x89HDF\r\n", "netCDF"),
        (pickle.dumps([1]), "pickle"),
        (tarred(), "tar archive"),
        (zipped(a="1", b="2"), r"2 files \('a', 'b'\)"),
        (zipped(**{"word/document.xml": ""}), "Word"),
        (gzip.compress(gzip.compress(b"1")), "packed more than once"),
        (
            '[{"time_tag": "2025-05-17T12:16:00", "kp_index": 1, "estimated_kp": 1.33}]',
            "one-minute running estimate",
        ),
        ("PERCENTILE\n 95.0%  50%  5.0%\n 2025.6670  SEP  150  140  130  16  15  14\n", "MSAFE"),
        ("45-DAY AP FORECAST\n01Nov23 008 02Nov23 005\n", "45-day forecast"),
        (
            '[{"time-tag": "2023-05", "predicted_ssn": 1, "predicted_f10.7": 2}]',
            "of the solar cycle",
        ),
    ],
    ids=range(11),
)
def test_what_is_not_taken_is_named(read, contents, name):
    with pytest.raises(InputError, match=name):
        read(contents)
