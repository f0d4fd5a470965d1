"""The part of a record that an analysis is asked about."""

from datetime import date

import pytest

from maunder import data
from maunder.errors import InputError


def test_windows_include_both_ends_and_whole_months(days, months):
    assert len(data.window(days, "2004-07-01", date(2004, 12, 30))) == 183
    assert len(data.window(days, "2004-02", "2004-02")) == 29
    assert len(data.window(months, "1924-01", "1934-03")) == 123
    assert len(data.window(months, "2025-01-31", "2025-06-30")) == 6


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        (None, "2025-07-21", "after the last.*2025-07-20"),
        ("1950-01-01", None, "before the first.*1957-10-01"),
        ("2004-02-01", "2004-01-01", "after the end"),
        ("01/02/2004", None, "not a date"),
        (None, "2004-02-30", "not a date"),
    ],
)
def test_a_bad_window_names_its_cause(days, start, end, message):
    with pytest.raises(InputError, match=message):
        data.window(days, start, end)
