"""CelesTrak's two layouts."""

import pytest

from maunder import data


def test_celestrak_files_agree_and_keep_the_two_fluxes_apart(samples):
    csv, txt = (data.read(samples / "formats" / f"SW-Last5Years.{end}") for end in ("csv", "txt"))
    for frame in (csv, txt):
        assert frame.loc["2021-01-01", ["flux", "flux_adjusted"]].tolist() == [80.4, 77.7]
    assert csv.loc["2020-10-23", "kp_max"] == pytest.approx(14 / 3)  # an INT row


def test_celestrak_text_reads_with_a_blank_flux_and_without_its_section_marks(
    read, celestrak, days
):
    lines = celestrak(days["2003-10-01":"2003-10-12"], "txt", predicted=2).splitlines()
    rows = [line for line in lines if line.startswith("20")]
    rows[3] = rows[3][:112] + " " * 6 + rows[3][118:]
    assert read("\n".join(rows))["flux"].isna().tolist() == [day == 3 for day in range(10)]
