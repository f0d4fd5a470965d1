"""NOAA's 3-day forecast as further evidence: its forecasters see eruptions coming.

The mean of each interval and of each day moves part of the way to NOAA's value, less that product's
bias. The weights were fitted again at each month's end on the forecasts issued so far
(benchmarks/kp_noaa.py), and a forecast uses the last set that its own origin could have known. The
first set rests on no data.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder.errors import InputError
from maunder.kp._forecasting.cues import DAYS
from maunder.kp._forecasting.evidence import HOUR, Evidence
from maunder.kp._forecasting.history import DAY, Days, Floats
from maunder.kp._forecasting.near_days import NearDays
from maunder.kp._scale import KP_VALUES
from maunder.notes import Note

# The less our own forecast knows, the more NOAA's counts. Weights are fitted at these leads, and
# each serves up to the next.
FITTED_LEADS = (1, 2, 3, 28)
FITTED_HOURS = (3, 6, 9, 15, 27, 28 * 24)
BY_SLOT = 0  # the table's `day` for the weights of intervals


class Official(NamedTuple):
    """What NOAA's forecast says of the days from ours' first."""

    issued: pd.Timestamp
    days: pd.DataFrame  # the highest `kp`, and which `day` of its three each is
    slots: pd.Series  # those whose Kp is not known

    @classmethod
    def at(cls, official: pd.Series, known: Evidence) -> "Official":
        now, issued = known.now, official.attrs["issued"]
        if issued > now:
            raise InputError(
                f"the official forecast was issued on {issued:%Y-%m-%d at %H:%M} UTC, so a "
                f"forecast made at {now:%Y-%m-%d %H:%M} cannot know it"
            )
        maxima, dates = official.resample("D").max(), pd.date_range(now.floor("D"), periods=DAYS)
        days = pd.DataFrame(dict(kp=maxima, day=np.arange(1, len(maxima) + 1))).dropna()
        if (days := days[days.index.isin(dates) & (days["day"] <= 3)]).empty:
            raise InputError(
                f"the official forecast covers {maxima.index[0].date()} to "
                f"{maxima.index[-1].date()}, and is out of date for a forecast that starts on "
                f"{now.date()}"
            )
        slots = official.reindex(pd.date_range(dates[0], periods=8 * DAYS, freq="3h"))
        return cls(issued, days, slots.mask(slots.index.isin(known.kp.index)))

    def blended(self, near: NearDays, known: Evidence) -> NearDays:
        """Of one origin."""
        today, slots, days = self.slots.index[0], near.slots.copy(), near.daily.copy()
        rows = (self.days.index - today).days.to_numpy()
        days[0, rows] = blend(days[0, rows], known.age + 1 + rows, self.days, today - DAY)
        given, flat = self.slots.dropna(), slots.reshape(len(self.slots), -1)
        hours = 3 + (given.index - max(known.kp_to, known.wind_to or known.kp_to)) / HOUR
        rows = self.slots.notna().to_numpy()
        flat[rows] = blend_slots(flat[rows], hours, given.to_numpy(), today - DAY)
        return near._replace(slots=slots, daily=days)

    def note(self) -> Note:
        issued, (start, end) = self.issued, self.days.index[[0, -1]].date
        text = f"NOAA's forecast of {issued:%Y-%m-%d %H:%M} UTC is taken in from {start} to {end}."
        return Note("official", text, issued=issued, start=start, end=end)


def blend(pmf: Floats, leads: Days, noaa: pd.DataFrame, as_of: pd.Timestamp) -> Floats:
    """The distributions of `noaa`'s days, which lie `leads` after our last datum."""
    return _pulled(pmf, noaa["kp"].to_numpy(), noaa["day"], classes(FITTED_LEADS, leads), as_of)


def blend_slots(pmf: Floats, hours: Floats, noaa: Floats, as_of: pd.Timestamp) -> Floats:
    """Those of intervals that end so many `hours` after our last datum, and have `noaa`'s Kp."""
    return _pulled(pmf, noaa, np.full(len(pmf), BY_SLOT), classes(FITTED_HOURS, hours), as_of)


def classes(fitted: tuple[int, ...], leads: Floats) -> Days:
    """The fitted lead that serves for each."""
    return np.array(fitted)[np.digitize(leads, fitted[1:])]


def _pulled(pmf: Floats, noaa: Floats, days: Days, leads: Days, as_of: pd.Timestamp) -> Floats:
    table = pd.read_csv(files(__package__) / "official_weights.csv", parse_dates=["known_from"])
    known = table[table["known_from"].dt.tz_localize("UTC") < as_of + DAY]
    rows = known.groupby(["day", "lead"]).last().loc[list(zip(days, leads, strict=True))]
    mean = pmf @ KP_VALUES
    return tilted(pmf, mean + rows["weight"].to_numpy() * (noaa - rows["bias"].to_numpy() - mean))


def tilted(pmf: Floats, mean: Floats) -> Floats:
    """The distributions nearest to `pmf`, in relative entropy, that have those means."""
    log_pmf, mean = np.log(np.maximum(pmf, 1e-30)), mean.clip(0.01, 8.99)
    slope, step = np.zeros(len(pmf)), 64.0
    while step > 1e-13:  # bisection, as the mean rises with the slope
        logs = log_pmf + np.outer(slope, KP_VALUES)
        found = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
        slope, step = slope + step * np.sign(mean - found @ KP_VALUES), step / 2
    return found
