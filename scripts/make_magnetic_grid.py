"""Rebuild the grid of magnetic latitudes in src/maunder/kp/aurora.

pip install aacgmv2==2.7.1
python scripts/make_magnetic_grid.py
"""

from datetime import datetime
from pathlib import Path

import aacgmv2
import numpy as np

TARGET = Path(__file__).resolve().parents[1] / "src/maunder/kp/aurora/magnetic_latitudes.npz"
EPOCH = datetime(2026, 1, 1)
HEIGHT_KM = 110.0

if __name__ == "__main__":
    latitudes, longitudes = np.arange(-90.0, 91), np.arange(-180.0, 181, 2)
    meridians = []
    for longitude in longitudes:
        magnetic, _, _ = aacgmv2.convert_latlon_arr(latitudes, longitude, HEIGHT_KM, EPOCH)
        # AACGM is undefined in a band near the magnetic equator, where aurora never comes.
        defined = np.isfinite(magnetic)
        meridians.append(np.interp(latitudes, latitudes[defined], magnetic[defined]))
    hundredths = np.rint(100 * np.transpose(meridians)).astype(np.int16)
    np.savez_compressed(TARGET, latitude=latitudes, longitude=longitudes, hundredths=hundredths)
