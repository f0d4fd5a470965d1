"""From a Grid with names to dated values. Providers' files and users' own all pass through here."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from maunder.data import _identify as identify
from maunder.data._dates import Times, read_times, time_columns
from maunder.data._grid import Grid
from maunder.data._names import Columns, assign_roles, eight_in_order, listing, only, squash
from maunder.data._providers import GFZ, GFZ_3H, HP_REFUSAL, OWN, SWPC_KP, Provider
from maunder.data._source import AP, FLAGS, KP, Kind, Source, flag_latest, tidy
from maunder.data._values import (
    exact_kp,
    in_thirds,
    kp_numbers,
    number,
    number_or_nan,
    quantity,
    truth,
)
from maunder.errors import InputError

# SWPC's "estimated" rows are the rest of the day of issue, which has not happened yet.
_FORECAST_WORDS = {"prd", "prm", "predicted", "prediction", "forecast", "forecasted", "fcst"}
_STATUS_COLUMNS = {
    "f107datatype": ({"obs", "int"}, {"prd", "prm"}),
    "observed": ({"observed"}, {"estimated", "predicted"}),
}
_PROVISIONAL_WORDS = {"now", "nowcast", "provisional", "preliminary", "estimated", "quicklook"}
_NAME_THEM = "name them with --kp-column or --sunspot-column"


def interpret(name: str, grid: Grid, provider: Provider, columns: Columns) -> Source:
    roles = assign_roles(grid, columns)
    if "hp" in roles and not roles.keys() & {"kp", "kp_max", "kp_interval"}:
        raise InputError(HP_REFUSAL)
    if len(grid.lines) == 0:
        raise InputError("there are no rows of data below the header")
    places = time_columns(grid, roles, columns)
    used = {*places.values(), *(place for group in roles.values() for place in group)}
    blank = np.all([grid.parse(place, lambda text: not text) for place in used], axis=0)
    forecast = _forecast_rows(grid, roles, provider)
    if (blank | forecast).all():
        raise InputError("there are no observations, only forecasts or empty rows")
    grid = grid.rows(~blank & ~forecast)
    times = read_times(grid, places, columns, provider.three_hourly)
    table = _Table(grid, roles, times, provider, columns)
    table.read_geomagnetic()
    table.read_solar()
    return table.source(name)


def _forecast_rows(grid: Grid, roles: dict[str, list[int]], provider: Provider) -> np.ndarray:
    forecast = np.zeros(len(grid.lines), bool)
    for place, name in enumerate(map(squash, grid.names)):
        if provider is not OWN and name in _STATUS_COLUMNS:
            observed, predicted = (list(words) for words in _STATUS_COLUMNS[name])
            words = grid.parse(place, str.lower)
            unknown = ~np.isin(words, observed + predicted)
            grid.refuse(unknown, place, "says neither observed nor predicted")
            forecast |= np.isin(words, predicted)
        elif place in roles.get("forecast", ()):
            says = grid.parse(place, truth)
            if np.isnan(grid.parse(place, number_or_nan)[np.isnan(says)]).all():
                forecast |= says == 1
    return forecast | _rows_saying(grid, provider, _FORECAST_WORDS)


def _rows_saying(grid: Grid, provider: Provider, words: set[str]) -> np.ndarray:
    """The rows of a user's table with one of the words as a cell, in whatever column."""
    found = np.zeros(len(grid.lines), bool)
    for place in range(len(grid.names) if provider is OWN else 0):
        found |= grid.parse(place, lambda text: text.lower() in words)
    return found


@dataclass
class _Table:
    """The values read so far, one for each row of the grid."""

    grid: Grid
    roles: dict[str, list[int]]
    times: Times
    provider: Provider
    columns: Columns
    values: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    smoothed: bool = False
    unnamed: bool = False

    def place(self, role: str) -> int | None:
        return only(self.grid, self.roles, role)

    def series(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, _index(self.times.starts)).dropna()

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
                self.values["kp"] = exact_kp(self.grid, place, self.kp([place])[:, 0])
            return
        if eight := self.eight("ap"):
            for name, place in zip(AP, eight, strict=True):
                self.values[name] = quantity(self.grid, place, "ap")
        if eight := self.eight("kp"):
            for name, place, values in zip(KP, eight, self.kp(eight).T, strict=True):
                self.values[name] = exact_kp(self.grid, place, values)
            return
        for role, highest in (("kp_max", 9), ("kp_sum", 72)):
            if (place := self.place(role)) is not None:
                self.keep_daily_kp(role, place, self.kp([place])[:, 0], highest)
        if (place := self.place("kp")) is not None:
            self.read_plain_kp(place)
        if "kp_max" not in self.values and (place := self.place("kp_mean")) is not None:
            self.leave_out(place, "mean")

    def kp(self, places: list[int]) -> np.ndarray:
        says_so = squash(self.grid.names[places[0]]).endswith("10")
        return kp_numbers(self.grid, places, tenths=self.provider.kp_in_tenths or says_so)

    def eight(self, index: str) -> list[int] | None:
        places = self.roles.get(f"{index}_interval", [])
        ordered = eight_in_order(self.grid, places)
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
        values = self.kp([place])[:, 0]
        known = values[~np.isnan(values)]
        if not len(known):
            return
        meaning = identify.daily_kp_meaning(self.series(values))
        assumed = meaning is None and self.columns.kp is None
        if assumed and (known > 9).sum() >= max(2, 0.1 * len(known)):
            meaning = "sum"
        elif assumed and len(known) >= 5 and in_thirds(known).mean() < 0.6:
            meaning = "mean"
        if meaning == "sum" and "kp_sum" not in self.values:
            self.keep_daily_kp("kp_sum", place, values, 72)
        if "kp_max" in self.values:
            return
        if meaning in ("sum", "mean"):
            self.leave_out(place, meaning)
            return
        self.keep_daily_kp("kp_max", place, values, 9)
        if assumed:
            self.notes.append(f"column {self.grid.title(place)} is taken as the day's maximum.")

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
            self.values.setdefault(identify.flux_column(self.series(flux)), flux)
        roles = ["sunspots", "smoothed"] + ["value"] * (not self.values)
        if role := next((role for role in roles if role in self.roles), None):
            self.smoothed, self.unnamed = role == "smoothed", role == "value"
            self.values["sunspots"] = quantity(self.grid, self.place(role) or 0, "sunspots")

    def flags(self) -> dict[str, np.ndarray]:
        grid = self.grid
        names = list(map(squash, grid.names))
        if self.provider in (GFZ, GFZ_3H) and "d" in names:
            level = grid.parse(names.index("d"), number)
            grid.refuse((level > 2) | (level % 1 > 0), names.index("d"), "is not 0, 1 or 2")
            return {"kp_provisional": ~(level >= 1), "sunspots_provisional": ~(level >= 2)}
        both = _rows_saying(grid, self.provider, _PROVISIONAL_WORDS) | (self.provider is SWPC_KP)
        for role, says in (("provisional", 1), ("definitive", 0)):
            if (place := self.place(role)) is not None:
                both |= grid.parse(place, truth) == says
        own = {flag: self.place(flag) for flag in FLAGS}
        return {
            flag: both if place is None else grid.parse(place, truth) == 1
            for flag, place in own.items()
        }

    def frame(self) -> pd.DataFrame:
        """One row for each day, month or year."""
        starts, values = self.times.starts, dict(self.values)
        parts = []
        if self.times.step == "3-hourly":
            days = starts.astype("M8[D]").astype(starts.dtype)
            for name, eight in (("kp", KP), ("ap", AP)):
                if name in values:
                    merged = self.merge(starts, name, values.pop(name))
                    slots = [merged.index.normalize(), merged.index.hour // 3]
                    wide = merged.set_axis(slots).unstack().reindex(columns=range(8))
                    parts.append(wide.set_axis(eight, axis=1))
            starts = days
        parts += [self.merge(starts, name, column) for name, column in values.items()]
        flags = pd.DataFrame(self.flags(), _index(starts)).groupby(level=0).any()
        return pd.concat([flags, *parts], axis=1, sort=True)

    def merge(self, starts: np.ndarray, name: str, values: np.ndarray) -> pd.Series:
        """Sort by time and merge repeats, which must agree."""
        known = np.flatnonzero(~np.isnan(values))
        rows = known[np.argsort(starts[known], kind="stable")]
        repeat = starts[rows[1:]] == starts[rows[:-1]]
        conflict = repeat & (abs(values[rows[1:]] - values[rows[:-1]]) > 1e-6)
        if conflict.any():
            a, b = rows[conflict.argmax()], rows[conflict.argmax() + 1]
            when = str(starts[a]).replace("T", " ").removesuffix(" 00:00")
            raise InputError(
                f"{self.grid.unit} {self.grid.lines[a]} and {self.grid.unit} {self.grid.lines[b]} "
                f"conflict: {name} for {when} is both {values[a]:.4g} and {values[b]:.4g}"
            )
        rows = np.delete(rows, np.flatnonzero(repeat))
        return pd.Series(values[rows], _index(starts[rows]), name=name)

    def source(self, name: str) -> Source:
        step = self.times.step
        kind: Kind = "daily" if step == "3-hourly" else step
        rows = self.frame()
        frame = tidy(flag_latest(rows) if self.provider.unflagged else rows, kind)
        if frame.empty:
            reason = " ".join(self.notes).rstrip(".") or (
                "every value is missing"
                if self.values
                else f"no column is known as Kp or sunspots; {_NAME_THEM}; {listing(self.grid)}"
            )
            raise InputError(reason)
        scale = None
        if "sunspots" in frame:
            sunspots = rows["sunspots"]
            ends = sunspots.iloc[np.r_[:6, -6:0]] if len(sunspots) > 12 else sunspots.dropna()
            if self.smoothed or (
                kind == "monthly" and (ends.isna().all() or identify.is_smoothed(sunspots))
            ):
                kind = "smoothed" if kind == "monthly" else self.refuse_smoothed()
                self.notes.append("these are 13-month smoothed sunspot numbers, not monthly means.")
            scale = self.scale(frame["sunspots"], kind)
        cadence = "smoothed monthly" if kind == "smoothed" else step
        label = f"{cadence} table" if self.provider is OWN else f"{self.provider.name} {cadence}"
        notes = tuple(f"{name}: {note}" for note in self.notes)
        return Source(name, label, kind, self.provider.standing, frame, scale, notes)

    def refuse_smoothed(self) -> Kind:
        raise InputError(f"the only sunspot numbers are smoothed ones in {self.times.step} rows")

    def scale(self, sunspots: pd.Series, kind: Kind) -> int:
        scale = identify.sunspot_scale(sunspots, kind)
        if scale is None and self.unnamed:
            raise InputError(
                f"the names do not tell what the values are; {_NAME_THEM}; {listing(self.grid)}"
            )
        scale = scale or self.provider.sunspot_scale
        if scale is None:
            self.notes.append(
                "the sunspot numbers cannot be matched to the record, and are taken as version 2."
            )
        elif scale == 1:
            self.notes.append("the sunspot numbers are on the old version 1 scale.")
        return scale or 2


def _index(starts: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(starts.astype("M8[us]"), tz="UTC", name="date")
