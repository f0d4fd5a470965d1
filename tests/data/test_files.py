"""Damaged files give right values or a one-line error, and large ones are refused."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maunder import data
from maunder.errors import InputError

seeded = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
LAYOUTS = ["own", "gfz", "silso.csv", "silso.txt", "celestrak.csv", "celestrak.txt", "ngdc", "json"]
KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.fixture(scope="module")
def texts(days, months, gfz, silso):
    """A small file in each layout, with one row a line."""
    rows, sunspots = days["2003-10-10":"2003-11-08"], silso(months["1990":"1992-06"])
    tenths = (10 * rows[KP]).round().astype(int)
    celestrak = tenths.set_axis([f"KP{i}" for i in range(1, 9)], axis=1)
    celestrak = celestrak.assign(BSRN=2323, ISN=rows["sunspots"], **{"F10.7_DATA_TYPE": "OBS"})
    fixed = {"celestrak.txt": "BEGIN OBSERVED\n", "ngdc": ""}
    for (day, row), kp in zip(rows.iterrows(), tenths.to_numpy(), strict=True):
        fixed["ngdc"] += f"{day:%y%m%d}2323 1{''.join(f'{k:2}' for k in kp)}100{'  7' * 9}0.52"
        fixed["ngdc"] += f"{row.sunspots / 1.6:3.0f}{row.flux_adjusted:5.1f}0\n"
        fixed["celestrak.txt"] += f"{day:%Y %m %d} 2323  1{''.join(f'{k:3}' for k in kp)} 100"
        fixed["celestrak.txt"] += f"{'   7' * 9} 0.5 2{row.sunspots:4.0f}{row.flux_adjusted:6.1f} 0"
        fixed["celestrak.txt"] += f" 100.0 100.0{row.flux:6.1f} 100.0 100.0\n"
    times = pd.date_range("2003-10-10", periods=32, freq="3h")
    records = [
        json.dumps({"time_tag": time.isoformat(), "Kp": round(kp, 2), "a_running": 7})
        for time, kp in zip(times, rows[KP].to_numpy().ravel(), strict=False)
    ]
    return fixed | {
        "own": rows[["kp_max", "sunspots"]]
        .round(2)
        .assign(checked="yes")
        .tz_localize(None)
        .to_csv(),
        "gfz": gfz(rows),
        "silso.csv": sunspots,
        "silso.txt": sunspots.replace(";1\n", " *\n").replace(";", " "),
        "celestrak.csv": celestrak.tz_localize(None).to_csv(),
        "json": "[\n" + ",\n".join(records) + "\n]\n",
    }


def values(frame):
    return frame.select_dtypes(float).stack().dropna()


@pytest.mark.parametrize("layout", LAYOUTS)
@seeded
@given(
    where=st.floats(0, 1, exclude_max=True),
    harm=st.sampled_from(["cut", "join", "drop a field", "x", "?", "\0", "\ufffd", '"', "<b>"]),
)
def test_damage_that_can_be_seen_never_gives_a_wrong_value(read, texts, layout, where, harm):
    text = texts[layout]
    second_row = text.index("\n", text.index("\n") + 1) + 1
    at = second_row + int(where * (len(text) - second_row))
    before, after = text[:at], text[at:]
    damaged = {
        "cut": before,
        "join": before + after.replace("\n", "", 1),
        "drop a field": before + re.sub(r"[,; ]+[^,;\s]+(?=[,; ])", "", after, count=1),
    }.get(harm, before + harm + after)
    try:
        found, message = values(read(damaged)), None
    except InputError as error:
        message = str(error)
    if message is not None:
        assert "\n" not in message
        line = re.search(r"(line|record) (\d+)", message)
        assert line, message
        assert abs(int(line[2]) - before.count("\n")) <= 2, message
    else:
        # Only a cut may lose more than the damaged row, or an empty result would pass.
        whole = values(read(text))
        assert harm == "cut" or found.index.unique(0).size >= whole.index.unique(0).size - 1
        pd.testing.assert_series_equal(found, whole.reindex(found.index))


@pytest.mark.parametrize("layout", LAYOUTS)
@seeded
@given(
    edits=st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 40), st.text('0123456789-+.,; \t\n"e:/[{#', max_size=6)
        ),
        min_size=1,
        max_size=3,
    )
)
def test_any_edit_gives_possible_values_or_an_input_error(read, texts, layout, edits):
    text = texts[layout]
    for where, removed, inserted in edits:
        at = int(where * len(text))
        text = text[:at] + inserted + text[at + removed :]
    try:
        frame = read(text)
    except InputError:
        return
    assert frame.index.is_monotonic_increasing
    assert frame.index.is_unique
    assert (values(frame) >= 0).all()
    kp = frame.filter(items=["kp_max", *KP]).stack().dropna()
    assert np.isin(kp, np.arange(28) / 3).all()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "empty"),
        (b"PK\x03\x04\x14\x00", "workbook, but is damaged"),
        (b"<!DOCTYPE html><html>Not found</html>", "HTML"),
        (bytes(range(1, 256)) + bytes(9), "binary"),
        (b"[" * 200_000, "JSON"),
        (b"[]", "no rows"),
        (b'{"error": "busy"}', "JSON"),
        (b"Dear colleague, the data follow.", "no table"),
        (b"1," * 6000, "limit"),
        (b"x" + b"\n" * 3_000_001, "limit"),
    ],
    ids=range(10),
)
def test_what_is_no_table_is_named(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(128 * 2**20 + 1)
    with pytest.raises(InputError, match="limit of 128 MiB"):
        data.read(tmp_path / "huge")


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=f"{path.name} cannot be read"):
            data.read(path)
