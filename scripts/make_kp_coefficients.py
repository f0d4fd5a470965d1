"""Rebuild the coefficients in src/maunder/kp/_forecasting.

    python scripts/make_kp_coefficients.py WIND_FILE... [--year 2008]

The files hold OMNI's hourly wind from 1998 to 2023, in any layout that `--data` takes. Kp, sunspots
and flux are the bundled record's. Each set sees nothing after the end of its year.
"""

import argparse
from pathlib import Path

import numpy as np

from maunder import data
from maunder.kp._forecasting import forecaster
from maunder.kp._forecasting.fitting import intervals
from maunder.kp._forecasting.history import known_by

MEMBERS = 3
FIRST_WIND = "1998"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--year", type=int, choices=forecaster.SHIPPED.year.tolist())
    options = parser.parse_args()
    wind, record = data.wind(data.read(options.files)).loc[FIRST_WIND:], data.daily()
    for end in forecaster.SHIPPED:
        if options.year in (None, end.year):
            history = known_by(record, end)
            daily = forecaster.fit_daily(history)
            networks = intervals.fit(daily.following(history), history, wind, members=MEMBERS)
            arrays = forecaster.to_arrays(forecaster.Coefficients(daily, networks))
            target = Path(forecaster.__file__).with_name(f"coefficients_{end.year}.npz")
            np.savez_compressed(target, **arrays)
