"""The sunspot scale, as a file's numbers show it."""

import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError


def test_the_scale_is_taken_from_the_numbers_not_from_the_layout(read, silso, months):
    old = months["1900":"1930"].assign(sunspots=months["sunspots"] * 0.6)
    assert read(silso(old)).attrs["sunspot_scale"] == 1
    with pytest.raises(InputError, match="cannot be joined"):
        read(silso(old) + silso(months["1931":"1940"]))


def test_real_version_1_spliced_to_version_2_is_refused(samples, read, days, months):
    for name, record in [("kp_2004.csv", days), ("formats/R_sunspot_month_V1.csv", months)]:
        old = data.read(samples / name)["sunspots"]
        for first, then in [(old, record["sunspots"]), (record["sunspots"], old)]:
            spliced = pd.concat([first[:"2004-08"], then["2004-09":]])
            with pytest.raises(InputError, match="cannot be joined"):
                read(spliced.to_csv())


@pytest.mark.parametrize("change", [lambda x: x[::-1], lambda x: 0 * x + 100, lambda x: 3 * x])
def test_invented_numbers_after_real_ones_are_not_taken_for_version_1(read, days, months, change):
    for record in (days, months):
        sunspots = record["sunspots"].copy()
        sunspots["1990":] = change(sunspots["1990":].to_numpy())
        assert read(sunspots.to_csv()).attrs["sunspot_scale"] == 2


@pytest.mark.parametrize("factor", [0.08, 3])
def test_the_records_numbers_on_a_third_scale_are_refused(read, days, months, factor):
    for record in (days["2003":"2003"], months["1990":"1999"]):
        with pytest.raises(InputError, match=f"at {factor} times their size"):
            read((factor * record["sunspots"]).to_csv())


def test_every_two_years_of_real_version_1_is_known(samples, read):
    header, *rows = (samples / "formats" / "R_sunspot_month_V1.csv").read_text().splitlines()
    for start in range(0, len(rows), 24):
        frame = read("\n".join([header.replace("value", "ssn"), *rows[start : start + 24]]))
        assert frame.attrs["sunspot_scale"] == 1 or frame["sunspots"].max() < 1, rows[start]
