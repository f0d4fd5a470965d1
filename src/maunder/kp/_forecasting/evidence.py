"""What a table of data holds at one moment."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder import data
from maunder.errors import InputError
from maunder.kp._forecasting.cues import Origins
from maunder.kp._forecasting.history import DAY, SLOTS, known_by, lengthened, on_days
from maunder.kp._forecasting.wind import MEMORY_HOURS, unlearnt
from maunder.notes import Note

MAX_GAP_YEARS = 100
HOUR = pd.Timedelta(hours=1)


class Evidence(NamedTuple):
    now: pd.Timestamp
    whole_days: pd.DataFrame
    history: pd.DataFrame  # runs on to the moment's own day, with the intervals that have ended
    kp: pd.Series  # those that are known, by their start
    wind: pd.DataFrame
    notes: list[Note]

    @classmethod
    def at(cls, frame: pd.DataFrame, now: pd.Timestamp) -> "Evidence":
        today, wind, wind_end = now.floor("D"), data.wind(frame), now.floor("h")
        if (measured := pd.Timestamp(frame.attrs.get("measured_to", pd.NaT))) <= now:
            wind_end = max(wind_end, measured.floor("h") + 2 * HOUR)  # its hour, and L1's
        frame = lengthened(frame, today - DAY)
        whole_days = known_by(frame, today - DAY)
        if (today - DAY - whole_days.index[-1]).days > 365 * MAX_GAP_YEARS:
            raise InputError(f"{now.date()} is over {MAX_GAP_YEARS} years after the data's end")
        history = on_days(frame, pd.date_range(whole_days.index[0], today))
        history.loc[today, history.columns.difference(SLOTS[: now.hour // 3])] = np.nan
        starts = pd.date_range(history.index[0], periods=8 * len(history), freq="3h")
        kp = pd.Series(history[SLOTS].to_numpy().ravel(), starts).dropna()
        wind = wind[wind.index < wind_end].dropna(how="all")
        return cls(now, whole_days, history, kp, wind, list(frame.attrs.get("notes", [])))

    def with_usable_wind(self, fitted_days: float) -> "Evidence":
        """Only recent wind, and only if the coefficients were fitted on some days of it."""
        recent = self.wind[self.wind.index >= self.now.floor("3h") - MEMORY_HOURS * HOUR]
        notes = unlearnt(recent, fitted_days)
        if recent.empty and self.wind_to:
            text = f"The solar wind ends on {self.wind_to.date()}, too long before to be of use."
            notes = [Note("wind_not_used", text)]
        return self._replace(wind=recent if fitted_days else recent[:0], notes=self.notes + notes)

    @property
    def age(self) -> int:
        """The days between the last whole one and the moment's own."""
        return len(self.history) - len(self.whole_days) - 1

    @property
    def kp_to(self) -> pd.Timestamp:
        return max([self.whole_days.index[-1] + DAY, *(self.kp.index[-1:] + 3 * HOUR)])

    @property
    def wind_to(self) -> pd.Timestamp | None:
        return self.wind.index[-1] + HOUR if len(self.wind) else None

    def origin(self) -> Origins:
        start, end = self.history.index[0], self.wind_to or self.now.floor("3h")
        at = Origins.on_boundaries(np.array([(self.now - start) // (3 * HOUR)]))
        return at._replace(wind_end=np.array([(end - start) // HOUR]))
