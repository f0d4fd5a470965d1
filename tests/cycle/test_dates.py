import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.cycle.dates import find_cycles
from maunder.data.smoothing import thirteen_month_mean


def read_silso(path):
    values = pd.read_csv(path, sep=";", header=None)[3].replace(-1, np.nan).to_numpy()
    return pd.Series(values, pd.date_range("1749-01", periods=len(values), freq="MS", tz="UTC"))


def month(year, number):
    return pd.Timestamp(int(year), int(number), 1, tz="UTC")


@pytest.fixture(scope="module")
def sunspots():
    return data.monthly()["sunspots"]


def test_the_last_cycles_have_their_official_dates_and_heights(sunspots):
    found = [
        (cycle.number, f"{cycle.minimum:%Y-%m}", f"{cycle.maximum:%Y-%m}", cycle.maximum_height)
        for cycle in find_cycles(sunspots)[22:24]
    ]
    assert found == [
        (23, "1996-08", "2001-11", pytest.approx(180.3, abs=0.05)),
        (24, "2008-12", "2014-04", pytest.approx(116.4, abs=0.05)),
    ]


def test_smoothing_matches_the_published_series(samples, sunspots):
    published = read_silso(samples / "formats" / "SN_ms_tot_V2.0_2020-04.csv")[:"2018"]
    np.testing.assert_allclose(thirteen_month_mean(sunspots)[:"2018"], published, atol=0.1)


def test_cycles_match_the_official_table(samples, sunspots):
    lines = (samples / "formats" / "TableCyclesMiMa.txt").read_text().splitlines()[3:]
    rows = [[float(cell) for cell in line.split()] for line in lines if line.strip()]
    cycles = find_cycles(sunspots)
    assert [cycle.number for cycle in cycles] == [row[0] for row in rows]
    for cycle, row in zip(cycles, rows, strict=True):
        tied = cycle.number == 6  # the smoothed number was zero for most of 1810
        assert abs(cycle.minimum - month(*row[1:3])).days <= 31 * tied
        assert cycle.minimum_height == pytest.approx(row[3], abs=0.11)
        if cycle.end is not None:
            assert cycle.maximum == month(*row[4:6])
            assert cycle.maximum_height == pytest.approx(row[6], abs=0.11)
    assert [cycle.end for cycle in cycles] == [cycle.minimum for cycle in cycles[1:]] + [None]


def test_a_minimum_once_recognised_is_never_revised(sunspots):
    final = [cycle.minimum for cycle in find_cycles(sunspots)]
    for months in range(1, len(sunspots), 17):
        known = sunspots.iloc[:months]
        found = [cycle.minimum for cycle in find_cycles(known)]
        assert found == final[: len(found)]
        overdue = known.index[-1] - pd.DateOffset(months=42)
        assert len(found) >= sum(minimum < overdue for minimum in final)


def test_numbers_need_neither_the_start_of_the_record_nor_its_scale(sunspots):
    assert [cycle.number for cycle in find_cycles(0.6 * sunspots["1960":"2000"])] == [
        20,
        21,
        22,
        23,
    ]
