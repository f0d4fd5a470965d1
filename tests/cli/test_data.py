import pytest


def test_show_summarises_kp_by_day(tmp_path, maunder_json):
    rows = [f"2030-01-{1 + i // 8:02} {3 * (i % 8):02}:00,{i // 4}" for i in range(20)]
    (tmp_path / "kp.csv").write_text("\n".join(["when,level", *rows]))
    shown = maunder_json("data", "show", tmp_path / "kp.csv", "--kp-column", "level")
    assert [shown[key] for key in ("format", "first", "last")] == [
        "3-hourly table",
        "2030-01-01",
        "2030-01-03",
    ]
    assert shown["columns"]["kp_max"] == dict(count=2, mean=2, min=1, max=3, provisional=0)


def test_show_gives_a_month_as_its_first_day(samples, maunder_json):
    shown = maunder_json("data", "show", samples / "formats" / "kaggle_Sunspots.csv")
    assert (shown["first"], shown["last"]) == ("1749-01-01", "2018-07-01")
    assert shown["columns"]["sunspots"]["max"] == pytest.approx(398.2)


def test_show_names_a_file_that_is_not_there(tmp_path, maunder_error):
    assert "absent.csv" in maunder_error("data", "show", tmp_path / "absent.csv")
