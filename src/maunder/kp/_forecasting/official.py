"""NOAA's 3-day forecast as further evidence: its forecasters see eruptions coming.

Each day's mean moves part of the way to NOAA's value, less that product's bias. The weights were
fitted again at each month's end on the forecasts issued so far (benchmarks/kp_noaa.py), and a
forecast uses the last set that its own origin could have known. The first set rests on no data.
"""

from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

from maunder.errors import InputError
from maunder.kp._forecasting.history import DAY, Days, Floats
from maunder.kp._scale import KP_VALUES

# The less our own forecast knows, the more NOAA's counts. Weights are fitted at these leads, and
# each serves up to the next.
FITTED_LEADS = (1, 2, 3, 28)


def daily_maxima(official: pd.Series, dates: pd.DatetimeIndex, now: pd.Timestamp) -> pd.DataFrame:
    """NOAA's `kp` for those of `dates` that it covers, and which `day` of its three each is."""
    if (issued := official.attrs["issued"]) >= now:
        raise InputError(
            f"the official forecast was issued on {issued:%Y-%m-%d at %H:%M} UTC, so a forecast "
            f"made at {now:%Y-%m-%d %H:%M} cannot know it"
        )
    maxima = official.resample("D").max()
    table = pd.DataFrame(dict(kp=maxima, day=np.arange(1, len(maxima) + 1))).dropna()
    table = table[table.index.isin(dates) & (table["day"] <= 3)]
    if table.empty:
        raise InputError(
            f"the official forecast covers {maxima.index[0].date()} to {maxima.index[-1].date()}, "
            f"and is out of date for a forecast that starts on {dates[0].date()}"
        )
    return table


def blend(pmf: Floats, leads: Days, noaa: pd.DataFrame, as_of: pd.Timestamp) -> Floats:
    """The distributions of `noaa`'s days, which lie `leads` after our last datum."""
    table = pd.read_csv(files(__package__) / "official_weights.csv", parse_dates=["known_from"])
    known = table[table["known_from"].dt.tz_localize("UTC") < as_of + DAY]
    latest = known.groupby(["day", "lead"]).last()
    classes = np.array(FITTED_LEADS)[np.digitize(leads, FITTED_LEADS) - 1]
    rows = latest.loc[list(zip(noaa["day"], classes, strict=True))]
    mean = pmf @ KP_VALUES
    pull = noaa["kp"].to_numpy() - rows["bias"].to_numpy() - mean
    return tilted(pmf, mean + rows["weight"].to_numpy() * pull)


def tilted(pmf: Floats, mean: Floats) -> Floats:
    """The distributions nearest to `pmf`, in relative entropy, that have those means."""
    log_pmf = np.log(np.maximum(pmf, np.finfo(float).tiny))

    def excess(slope: float, row: Floats, wanted: float) -> float:
        return softmax(row + slope * KP_VALUES) @ KP_VALUES - wanted

    cases = zip(log_pmf, mean.clip(0.01, 8.99), strict=True)  # 0 and 9 take an infinite slope
    slopes = [brentq(excess, -1e4, 1e4, case) for case in cases]
    return softmax(log_pmf + np.outer(slopes, KP_VALUES), axis=1)
