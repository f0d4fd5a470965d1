"""The fixed-width WDC and NGDC files."""

import pytest

KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.mark.parametrize(
    ("start", "year"),
    [(" 9 1 12394", 2009), ("0901012394", 2009), ("32 1 11352", 1932), ("32 1 12705", 2032)],
)
def test_fixed_width_years_and_blank_flux(read, set_clock, start, year):
    set_clock("2033")
    row = start + " 1 0 3 71013172090160  0  2  3  4  5  6  7400 531.77  0     3\n"
    frame = read(row)
    assert frame.index[0].year == year
    assert (3 * frame[KP].iloc[0]).tolist() == [0, 1, 2, 3, 4, 5, 6, 27]
    assert frame["sunspots"].iloc[0] == 0
    assert "flux_adjusted" not in frame
