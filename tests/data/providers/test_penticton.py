import numpy as np
import pytest

from maunder.errors import InputError

HEADER = """\
fluxdate    fluxtime    fluxjulian    fluxcarrington  fluxobsflux  fluxadjflux  fluxursi
----------  ----------  ------------  --------------  -----------  -----------  ----------
"""


def table(*readings):
    return HEADER + "".join(
        f"{day}    {time}      02453307.229  002022.605      {flux:08.1f}     {flux - 2:08.1f}"
        "     000100.0\n"
        for day, time, flux in readings
    )


def test_the_days_flux_is_the_reading_at_local_noon(read):
    found = read(
        table(
            *[
                (20041028, time, flux)
                for time, flux in [(170000, 131), (200000, 132), (230000, 133)]
            ],
            *[(20041029, time, flux) for time, flux in [(180000, 141), (220000, 143)]],
            *[(20041030, time, flux) for time, flux in [(200000, 900), (200000, 152), (203000, 9)]],
            (20041031, 195800, 162),
        )
    )
    np.testing.assert_array_equal(found["flux"], [132, np.nan, 152, 162])
    np.testing.assert_array_equal(found["flux_adjusted"], found["flux"] - 2)
    assert found.attrs["format"] == "Penticton daily"


def test_a_table_without_that_reading_is_named(read):
    with pytest.raises(InputError, match="no reading at 20:00 UT"):
        read(table((20041028, 170000, 131)))
