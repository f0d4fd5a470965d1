"""SILSO's files."""

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError


def test_smoothed_and_yearly_files_are_known_and_never_fitted_as_months(write, silso, months):
    weights = np.r_[0.5, np.ones(11), 0.5] / 12
    era = months["1950":"1965"]
    means = np.r_[[np.nan] * 6, np.convolve(era["sunspots"], weights, "valid"), [np.nan] * 6]
    smoothed = write(silso(era.assign(sunspots=means)))
    by_year = era["sunspots"].resample("YS").mean().round(1)
    yearly = write("".join(f"{y.year}.5;{n:6.1f}; 10.0;  900;1\n" for y, n in by_year.items()))
    np.testing.assert_allclose(data.read(smoothed)["sunspots"], means[6:-6], atol=0.051)
    np.testing.assert_allclose(data.read(yearly)["sunspots"], by_year)
    with pytest.raises(InputError, match="smoothed"):
        data.monthly(smoothed)
    with pytest.raises(InputError, match="yearly"):
        data.monthly(yearly)


def test_smoothed_numbers_are_known_without_their_missing_ends(write, silso, months):
    smooth = months["sunspots"].rolling(12).mean().rolling(2).mean().shift(-6)
    with pytest.raises(InputError, match="smoothed"):
        data.monthly(write(silso(months.assign(sunspots=smooth)["1990":"1999"])))


@pytest.mark.parametrize(
    "first", ["x990;01;1990.042; 227.4;1;9;1", "1990;01;1", "1990;;01;1990.042; 227.4;1;9;1"]
)
def test_a_damaged_first_row_is_not_taken_for_a_title(read, silso, months, first):
    with pytest.raises(InputError, match="line 1"):
        read(f"{first}\n" + silso(months["1990-02":"1991"]))


@pytest.mark.parametrize("index", [True, False])
def test_silso_saved_again_by_pandas(read, write, silso, months, index):
    path = write(silso(months["1990":"1991"]))
    resaved = pd.read_csv(path, sep=";", header=None).to_csv(index=index)
    pd.testing.assert_frame_equal(read(resaved), data.read(path))


def test_silso_text_marks_provisional_rows_with_a_star(read):
    frame = read("2026 01 2026.042    0.0   0.0  1100  \n2026 02 2026.123   78.2  10.1   950 *\n")
    assert frame["sunspots"].tolist() == [0, 78.2]
    assert frame["sunspots_provisional"].tolist() == [False, True]
