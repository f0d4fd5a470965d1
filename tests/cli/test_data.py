import re

import pytest

from maunder.cli import main


def test_show_summarises_kp_by_day(tmp_path, maunder_json):
    rows = [f"1950-01-{1 + i // 8:02} {3 * (i % 8):02}:00,{i // 4}" for i in range(20)]
    (tmp_path / "kp.csv").write_text("\n".join(["when,level", *rows]))
    shown = maunder_json("data", "show", tmp_path / "kp.csv", "--kp-column", "level")
    assert [shown[key] for key in ("format", "first", "last")] == [
        "3-hourly table",
        "1950-01-01",
        "1950-01-03",
    ]
    assert shown["columns"]["kp_max"] == dict(count=2, mean=2, min=1, max=3, provisional=0)


def test_show_gives_a_month_as_its_first_day(tmp_path, maunder_json):
    rows = "Date,Monthly Mean Total Sunspot Number\n1749-01-31,96.7\n1749-02-28,104.3\n"
    (tmp_path / "spots.csv").write_text(rows)
    shown = maunder_json("data", "show", tmp_path / "spots.csv")
    assert (shown["first"], shown["last"]) == ("1749-01-01", "1749-02-01")
    assert shown["columns"]["sunspots"]["mean"] == pytest.approx(100.5)


def test_show_prints_a_table_and_its_notes(tmp_path, capsys):
    rows = "date,kp_max,type\n1950-01-01,2,\n1950-01-03,4,\n1950-01-04,9,forecast\n"
    (tmp_path / "kp.csv").write_text(rows)
    assert main(["data", "show", str(tmp_path / "kp.csv")]) == 0
    printed = capsys.readouterr()
    assert re.search(r"kp_max\W+2\W+1\W+0\W+3.00\W+2.00\W+4.00", printed.out)
    assert "marked as forecasts" in printed.err


def test_show_gives_units_and_each_notes_record(tmp_path, maunder_json):
    (tmp_path / "flux.csv").write_text("date,F10.7,C9\n1950-01-01,84,2\n")
    shown = maunder_json("data", "show", tmp_path / "flux.csv")
    facts = {"source": str(tmp_path / "flux.csv"), "columns": ["C9"]}
    note = {"kind": "unrecognised_columns", "text": shown["notes"][0], "facts": facts}
    assert (shown["units"], shown["note_records"]) == ({"flux": "sfu"}, [note])


def test_show_names_a_file_that_is_not_there(tmp_path, maunder_error):
    assert "absent.csv" in maunder_error("data", "show", tmp_path / "absent.csv")
