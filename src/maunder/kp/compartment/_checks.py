"""What to look at before fitting the compartment model, and what to check after."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder.kp._scale import thirds
from maunder.kp.compartment._drivers import drivers

DISTURBED, CALM = 5, 2  # a disturbed day has Kp above the one, and a calm day below the other
# Titles, by the labels in saved results and JSON. Storms proper start two thirds lower, at 5-.
DAY_KINDS = dict(storm=f"disturbed days (Kp > {DISTURBED})", calm=f"calm days (Kp < {CALM})")
LONGEST_LAG = 30  # days: past one rotation


def record(frame: pd.DataFrame) -> xr.Dataset:
    days = frame[["kp_max", "sunspots"]].assign(births=drivers(frame).births)
    return days.tz_localize(None).rename_axis("time").to_xarray()


def correlations(frame: pd.DataFrame) -> xr.Dataset:
    """Both autocorrelations, and the `cross` correlation of sunspots with Kp `lag` days later.

    Each is Pearson's, over the pairs of days that are both known; NaN if a series is constant.
    """
    kp, sunspots = frame["kp_max"], frame["sunspots"]
    longest = min(LONGEST_LAG, len(frame) // 2)
    lags = np.arange(-longest, longest + 1)

    def by_lag(later: pd.Series, earlier: pd.Series) -> tuple[str, list[float]]:
        pairs = (pd.concat([later, earlier.shift(lag)], axis=1) for lag in lags)
        return "lag", [pair.corr().iloc[0, 1] for pair in pairs]

    series = dict(kp=(kp, kp), sunspots=(sunspots, sunspots), cross=(kp, sunspots))
    return xr.Dataset({name: by_lag(*pair) for name, pair in series.items()}, {"lag": lags})


def disturbed_and_calm_days(frame: pd.DataFrame, simulated: np.ndarray) -> xr.Dataset:
    """Counts in the data, and on the same days in thirds `simulated` by [fit, path, day]."""
    known = ~np.isnan(thirds(frame))

    def counts(k: np.ndarray) -> np.ndarray:
        return np.stack([k[..., known] > 3 * DISTURBED, k[..., known] < 3 * CALM]).sum(-1)

    coords = dict(days=list(DAY_KINDS), rank=np.arange(1, len(simulated) + 1))
    table = xr.Dataset(dict(observed=("days", counts(thirds(frame)))), coords)
    return table.assign(simulated=(("days", "rank", "path"), counts(simulated)))
