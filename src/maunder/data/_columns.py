"""Which quantity each column holds, and its values on their usual scale."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from maunder.data import _identify as identify
from maunder.data._dates import Times
from maunder.data._grid import Grid
from maunder.data._names import eight_in_order, only, squash
from maunder.data._providers import OWN, Provider
from maunder.data._source import AP, FLAGS, KP, Cutoffs
from maunder.data._values import SIGNED_KP, exact_kp, in_thirds, kp_numbers, quantity
from maunder.errors import InputError

_MAXIMA = re.compile(r"(?<!solar )(?<!cycle )\b(max|maxim(um|a)|largest|highest)\b", re.IGNORECASE)
_OTHER_SUMMARIES = re.compile(r"\b(mean|average|sum)s?\b", re.IGNORECASE)
_ADJUSTED = re.compile(r"\b1 ?AU\b|adjusted (flux|f10)|(flux|f10\.7)\W+adjusted", re.IGNORECASE)


@dataclass
class Reading:
    """The values read so far, one for each row of the grid."""

    grid: Grid
    roles: dict[str, list[int]]
    times: Times
    provider: Provider
    chosen: frozenset[str]
    cutoffs: Cutoffs
    values: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    smoothed: bool = False
    unnamed: bool = False

    def place(self, role: str) -> int | None:
        return only(self.grid, self.roles, role)

    def series(self, values: np.ndarray) -> pd.Series:
        """The values that have a say in what their column is."""
        series = pd.Series(values, self.times.index).dropna()
        early = series[series.index <= self.cutoffs.judged_by] if self.cutoffs.judged_by else ()
        return early if len(early) else series

    def titles_say(self, words: re.Pattern[str]) -> bool:
        titles = (text for line, text in self.grid.remarks if line < self.grid.lines[0])
        return any(map(words.search, titles))

    def read_geomagnetic(self) -> None:
        named = [role for role in self.roles if role.startswith("kp") and role not in FLAGS]
        if self.times.step in ("monthly", "yearly"):
            if named:
                self.notes.append(f"Kp is left out, as the rows are {self.times.step}.")
            return
        if (place := self.place("ap")) is not None:
            self.values["ap"] = quantity(self.grid, place, "ap")
        if self.times.step == "3-hourly":
            place = self.place("kp" if "kp" in self.roles else "kp_max")
            if place is not None:
                self.values["kp"] = exact_kp(self.grid, place, self.kp([place], KP)[:, 0])
            return
        if eight := self.eight("ap"):
            for name, place in zip(AP, eight, strict=True):
                self.values[name] = quantity(self.grid, place, "ap")
        if eight := self.eight("kp"):
            for name, place, values in zip(KP, eight, self.kp(eight, KP).T, strict=True):
                self.values[name] = exact_kp(self.grid, place, values)
            return
        for role, highest in (("kp_max", 9), ("kp_sum", 72)):
            if (place := self.place(role)) is not None:
                self.keep_daily_kp(role, place, self.kp([place], [role])[:, 0], highest)
        if (place := self.place("kp")) is not None:
            self.read_plain_kp(place)
        if "kp_max" not in self.values and (place := self.place("kp_mean")) is not None:
            self.leave_out(place, "mean")

    def kp(self, places: list[int], names: list[str]) -> np.ndarray:
        """Kp on its usual scale. `names` are the record's columns for it."""
        says_so = squash(self.grid.names[places[0]]).endswith("10")
        values = kp_numbers(self.grid, places, tenths=self.provider.kp_in_tenths or says_so)
        known = values[~np.isnan(values)]
        if self.provider is not OWN or says_so or (known % 1).any():
            return values
        if any(self.grid.parse(place, _is_signed).any() for place in places):
            return values
        # On quiet days nothing in the column itself tells 3 for 1/3 from 3 for 3.
        starts = self.times.index
        by_row = self.times.step == "3-hourly"
        columns = np.array(names)[starts.hour // 3, None] if by_row else np.array([names])
        divisor = identify.kp_divisor(values, starts.normalize(), columns)
        if divisor is None and len(known) >= 8 and {0} < set(known) <= {0, 3, 7}:
            raise InputError(
                f"column {self.grid.title(places[0])} has only 0, 3 and 7, which may be Kp or ten "
                "times Kp; write them as 0.33 and 0.67, or as 3o and 7o"
            )
        return values / (divisor or 1)

    def eight(self, index: str) -> list[int] | None:
        places = self.roles.get(f"{index}_interval", [])
        ordered = eight_in_order(self.grid, places)
        if ordered and self.times.zone and "ut" not in self.grid.names[ordered[0]].lower():
            raise InputError(
                f"the days are in {self.times.zone}, but a day's eight columns must run from "
                "00 to 24 UT; give one row for each interval, with its time"
            )
        if places and not ordered:
            self.notes.append(
                f"the {len(places)} numbered {index.title()} columns are left out, "
                "as they are not a day's eight."
            )
        return ordered

    def keep_daily_kp(self, role: str, place: int, values: np.ndarray, highest: int) -> None:
        if role == "kp_sum":  # sums of rounded values drift from thirds, and nothing rests on them
            values = np.rint(3 * values) / 3
        self.values[role] = exact_kp(self.grid, place, values, highest)

    def read_plain_kp(self, place: int) -> None:
        """A daily column that is only called Kp may be the day's maximum, sum or mean."""
        values = self.kp([place], ["kp_max"])[:, 0]
        known = values[~np.isnan(values)]
        if not len(known):
            return
        meaning = identify.daily_kp_meaning(self.series(values))
        if meaning is None and "kp" in self.chosen:
            meaning = "max"
        elif meaning is None and (known > 9).sum() >= max(2, 0.1 * len(known)):
            meaning = "sum"
        elif meaning is None and len(known) >= 5 and in_thirds(known).mean() < 0.6:
            meaning = "mean"
        if meaning == "sum" and "kp_sum" not in self.values:
            self.keep_daily_kp("kp_sum", place, values, 72)
        if "kp_max" in self.values:
            return
        if meaning in ("sum", "mean"):
            self.leave_out(place, meaning)
            return
        self.keep_daily_kp("kp_max", place, values, 9)
        if not (meaning or (self.titles_say(_MAXIMA) and not self.titles_say(_OTHER_SUMMARIES))):
            title = self.grid.title(place)
            raise InputError(
                f"column {title} may be each day's maximum, mean or sum of Kp, and the record does "
                f"not show which; if the maximum, call it 'Kp max' or give --kp-column {title}"
            )

    def leave_out(self, place: int, meaning: str) -> None:
        self.notes.append(
            f"column {self.grid.title(place)} is the daily {meaning} of Kp, "
            "which does not give the day's maximum."
        )

    def read_solar(self) -> None:
        for role, name in (("flux_observed", "flux"), ("flux_adjusted", "flux_adjusted")):
            if (place := self.place(role)) is not None:
                self.values[name] = quantity(self.grid, place, "flux")
        if "flux" not in self.values and (place := self.place("flux")) is not None:
            flux = quantity(self.grid, place, "flux")
            by_title = "flux_adjusted" if self.titles_say(_ADJUSTED) else "flux"
            self.values.setdefault(identify.flux_column(self.series(flux)) or by_title, flux)
        roles = ["sunspots"]
        if self.times.step == "monthly":
            roles.append("smoothed")
        if not self.values:
            roles.append("value")
        for role in roles:
            if (place := self.place(role)) is not None:
                self.smoothed, self.unnamed = role == "smoothed", role == "value"
                self.values["sunspots"] = quantity(self.grid, place, "sunspots")
                return


def _is_signed(text: str) -> bool:
    return bool(SIGNED_KP.fullmatch(text.lower()))
