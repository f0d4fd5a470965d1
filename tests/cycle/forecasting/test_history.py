import numpy as np
import pytest

from maunder import data
from maunder.cycle._forecasting import history
from maunder.cycle._forecasting.learning import finished_cycles


@pytest.fixture(scope="module")
def record():
    return data.monthly()


def test_earlier_months_come_from_the_record_and_the_users_own_stay(record):
    table = record["1957":"2020"].assign(sunspots=lambda frame: frame["sunspots"] + 1)
    table.loc["1957-01":"1957-02", "sunspots"] = table.loc["1990-05", "sunspots"] = np.nan
    table.attrs = {"sources": ["mine.csv"], "notes": ["Read."]}
    longer = history.lengthened(table)
    assert longer["sunspots"][:"1957-02"].equals(record["sunspots"][:"1957-02"])
    assert longer["sunspots"]["1957-03":].equals(table["sunspots"]["1957-03":])
    assert longer.attrs == {
        "sources": ["mine.csv", "the bundled record"],
        "notes": ["Read.", "The months before 1957-03 are taken from the bundled record."],
    }
    assert history.lengthened(record).attrs == record.attrs


@pytest.mark.parametrize(
    ("origin", "months", "factor", "reason"),
    [
        ("1934-01", slice(0), 1, ""),
        ("2020-01", slice("2019-07", None), 1.1, ""),
        ("2020-01", slice("1980-03", "1980-04"), np.nan, ""),
        ("1920-01", slice(0), 1, "it learns from 14 cycles, and they from at least 15"),
        (
            "2020-01",
            slice("1895", "1915"),
            np.nan,
            "it learns from 8 cycles, and they from at least 15",
        ),
        ("2020-01", slice("2019-11", None), np.nan, "it lacks 3 of the current cycle's months"),
        (
            "2020-01",
            slice("1957", None),
            0.8,
            "its smoothed numbers differ from the record's, by 57 in 1958-03",
        ),
    ],
)
def test_skill_stands_only_for_forecasts_like_those_scored(record, origin, months, factor, reason):
    sunspots = record["sunspots"][:origin].copy()
    sunspots[months] *= factor
    assert history.unscored(sunspots, finished_cycles(sunspots)) == reason


def test_only_the_whole_record_is_said_to_need_an_update(record):
    assert [note.kind for note in history.age_notes(record)] == ["data_age"]
    file = record.copy()
    file.attrs = {"sources": ["mine.csv"]}
    assert history.age_notes(file) == history.age_notes(record[:"2000"]) == []


def test_a_month_is_named_by_its_first_or_last_day():
    named = {history.origin_month(day) for day in ("2019", "2019-12", "2019-12-01", "2019-12-31")}
    assert named == {"2019-12"}
