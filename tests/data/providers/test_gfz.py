"""GFZ's files by day and by three hours."""

import numpy as np
import pytest

from maunder import data
from maunder.errors import InputError

KP = [f"kp_{i}" for i in range(1, 9)]


@pytest.mark.parametrize("header", ["", "#YYY MM DD hh.h hh._m days days_m Hp30 ap30 D\n"])
def test_hp30_is_refused_by_name_with_or_without_its_header(read, header):
    rows = "2024 05 11 00.0 00.25 33734.00000 33734.01042  9.667  456 0\n"
    rows += "2024 05 11 00.5 00.75 33734.02083 33734.03125  8.333  236 0\n"
    with pytest.raises(InputError, match="Hp30 or Hp60"):
        read(header + rows)


def test_a_partial_day_keeps_its_values_but_has_no_maximum(write, gfz, days):
    rows = days["2003-10-27":"2003-10-29"].copy()
    rows.loc["2003-10-29", ["kp_7", "kp_8"]] = np.nan
    path = write(gfz(rows, flag=1))
    last = data.read(path).iloc[-1]
    assert np.isnan(last["kp_max"])
    assert (last["kp_3"], last["kp_provisional"], last["sunspots_provisional"]) == (9, False, True)
    assert data.daily(path).index[-1].day == 28


def test_gfz_three_hourly_rows_become_days(read, days):
    expected = days.loc["2003-10-29":"2003-10-30", KP]
    text = "".join(
        f"{day:%Y %m %d} {3 * i:04.1f} {3 * i + 1.5:05.2f} {26234 + i / 8:.5f} "
        f"{26234.0625 + i / 8:.5f} {kp:6.3f}    7 1\n"
        for day, row in expected.iterrows()
        for i, kp in enumerate(row)
    )
    for header in ("", "#YYY MM DD hh.h hh._m days days_m Kp ap D\n"):
        frame = read(header + text)
        assert frame.attrs["format"] == "GFZ 3-hourly"
        np.testing.assert_array_equal(frame[KP], expected)
