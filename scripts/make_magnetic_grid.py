"""Rebuild the grid of magnetic latitudes in src/maunder/kp/aurora.

pip install aacgmv2==2.7.1
python scripts/make_magnetic_grid.py
"""

from datetime import datetime
from pathlib import Path

import aacgmv2
import numpy as np

TARGET = Path(__file__).resolve().parents[1] / "src/maunder/kp/aurora/magnetic_latitudes.npz"
YEARS = (1957, 1980, 2003, 2026, 2029)  # the drift between them is straight to 0.25 degrees
HEIGHT_KM = 110.0
LATITUDES, LONGITUDES = np.arange(-90.0, 91), np.arange(-180.0, 181, 2)


def meridian(longitude: float, year: int) -> np.ndarray:
    magnetic = aacgmv2.convert_latlon_arr(LATITUDES, longitude, HEIGHT_KM, datetime(year, 1, 1))[0]
    # AACGM is undefined in a band near the magnetic equator, where aurora never comes.
    defined = np.isfinite(magnetic)
    return np.interp(LATITUDES, LATITUDES[defined], magnetic[defined])


if __name__ == "__main__":
    grid = np.transpose([[meridian(east, year) for east in LONGITUDES] for year in YEARS])
    hundredths = np.rint(100 * grid).astype(np.int16)
    np.savez_compressed(
        TARGET, latitude=LATITUDES, longitude=LONGITUDES, year=YEARS, hundredths=hundredths
    )
