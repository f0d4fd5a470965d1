"""The options that several commands share."""

import pytest

TABLE = "date,kp_max\n2003-10-28,5-\n2003-10-29,9\n"


@pytest.mark.parametrize(
    "command",
    [
        "kp forecast --data",
        "kp forecast --official",
        "kp hindcast --train-end 2008 --start 2009 --end 2010 --data",
        "cycle forecast --data",
        "cycle hindcast --data",
    ],
)
def test_an_output_never_replaces_an_input(maunder_error, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (own := tmp_path / "own.csv").write_text(TABLE)
    assert "would overwrite an input" in maunder_error(*command.split(), own, "--out", "own.csv")
    assert own.read_text() == TABLE


def test_an_output_never_replaces_another(maunder_error, tmp_path):
    path = tmp_path / "past.csv"
    message = maunder_error("cycle", "hindcast", "--out", path, "--scores", path)
    assert "would overwrite --out" in message


def test_data_takes_the_files_of_a_shell_pattern(maunder_error, tmp_path):
    (one := tmp_path / "one.csv").write_text(TABLE)
    (two := tmp_path / "two.csv").write_text(TABLE.replace("5-", "6"))
    assert "conflict" in maunder_error("kp", "loglik", "--data", one, two)
    assert "--data" in maunder_error("kp", "loglik", "--data", "--exact")


def test_a_default_date_outside_the_data_names_its_option(maunder_error, tmp_path):
    (own := tmp_path / "own.csv").write_text(TABLE)
    assert "--start and --end" in maunder_error("kp", "loglik", "--data", own)
    assert "--start and --end" in maunder_error("kp", "loglik", "--start", "2024")
