import numpy as np
import pytest

from maunder.errors import InputError

TEXT = """\
:Product: Daily Geomagnetic Data          DGD.txt
:Issued: 1830 UT 12 May 2024
#  Prepared by the U.S. Dept. of Commerce, NOAA, Space Weather Prediction Center
#  Date        A     K-indices        A     K-indices        A     K-indices
2024 05 10    -1  2 2-1-1 3 7 8 8    95  2 2 1 1 2 7 8 8   118   2.67  2.67  2.33  2.00  3.67  7.67  8.67  8.67
2024 05 11    -1 -1-1-1-1-1-1-1-1    -1 -1-1-1-1-1-1-1-1   273   9.00  8.33  8.33  9.00  8.67  8.33 -1.00 -1.00
"""  # noqa: E501


def test_the_planetary_estimates_are_read_and_a_running_a_is_not(read):
    found = read(TEXT)
    thirds = 3 * found.filter(regex=r"kp_\d").to_numpy()
    expected = [[8, 8, 7, 6, 11, 23, 26, 26], [27, 25, 25, 27, 26, 25, np.nan, np.nan]]
    np.testing.assert_allclose(thirds, expected)
    np.testing.assert_allclose(found[["kp_max", "ap"]], [[26 / 3, 118], [np.nan, np.nan]])
    assert found["kp_provisional"].all()


def test_the_older_whole_numbers_may_touch(read):
    found = read(
        "2002 06 02    -1 -1-1-1-1-1-1-1-1     7  1 1 2 2 3 1 1 1    18  4 3 0 3 3 7 3-1\n"
    )
    np.testing.assert_array_equal(found.filter(regex=r"kp_\d"), [[4, 3, 0, 3, 3, 7, 3, np.nan]])


def test_a_row_cut_short_is_named(read):
    with pytest.raises(InputError, match="line 6: it is not a date with three sets"):
        read(TEXT[:-14])
