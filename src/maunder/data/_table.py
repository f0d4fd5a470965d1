"""From a Grid with names to dated values. Providers' files and users' own all pass through here."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from maunder.data import _identify as identify
from maunder.data._dates import Times, read_times, time_columns
from maunder.data._grid import Grid
from maunder.data._marks import forecast_rows, provisional_rows
from maunder.data._names import Columns, assign_roles, eight_in_order, listing, locate, only, squash
from maunder.data._providers import HP_REFUSAL, OWN, Provider
from maunder.data._source import AP, FLAGS, KP, Kind, Source, flag_latest, tidy
from maunder.data._values import exact_kp, in_thirds, kp_numbers, quantity
from maunder.errors import InputError

_NAME_THEM = "name them with --kp-column or --sunspot-column"


def interpret(
    name: str,
    grid: Grid,
    provider: Provider,
    columns: Columns,
    as_of: pd.Timestamp | None,
    judged_by: pd.Timestamp | None,
) -> Source:
    chosen = locate(grid, columns, by_number=provider is OWN)
    roles = assign_roles(grid, chosen)
    has_kp = bool(roles.keys() & {"kp", "kp_max", "kp_interval"})
    if "hp" in roles and not has_kp:
        raise InputError(HP_REFUSAL)
    if len(grid.lines) == 0:
        raise InputError("there are no rows of data below the header")
    places = time_columns(grid, roles, "date" in chosen)
    used = {*places.values(), *(place for group in roles.values() for place in group)}
    blank = (grid.cells[:, list(used)] == "").all(axis=1)
    forecast = forecast_rows(grid, roles, provider)
    if (blank | forecast).all():
        raise InputError("there are no observations, only forecasts or empty rows")
    grid = grid.rows(~blank & ~forecast)
    times = read_times(
        grid, places, columns.date_order, three_hourly=provider.three_hourly, has_kp=has_kp
    )
    # Before any value is read, so that later rows have no say in a column's scale or meaning.
    if as_of is not None and (known := _index(times.starts).normalize() <= as_of).any():
        grid, times = grid.rows(known), replace(times, starts=times.starts[known])
    table = _Table(grid, roles, times, provider, frozenset(chosen), judged_by)
    if provider is OWN and forecast.any():
        table.notes.append(f"{forecast.sum()} row(s) marked as forecasts are left out.")
    table.read_geomagnetic()
    table.read_solar()
    return table.source(name)


@dataclass
class _Table:
    """The values read so far, one for each row of the grid."""

    grid: Grid
    roles: dict[str, list[int]]
    times: Times
    provider: Provider
    chosen: frozenset[str]
    judged_by: pd.Timestamp | None  # later rows have no say in what a column is
    values: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    smoothed: bool = False
    unnamed: bool = False

    def place(self, role: str) -> int | None:
        return only(self.grid, self.roles, role)

    def series(self, values: np.ndarray) -> pd.Series:
        series = pd.Series(values, _index(self.times.starts)).dropna()
        return series[series.index <= self.judged_by] if self.judged_by else series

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
        assumed = meaning is None and "kp" not in self.chosen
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
        provisional = provisional_rows(self.grid, self.roles, self.provider, starts)
        flags = pd.DataFrame(provisional, _index(starts)).groupby(level=0).any()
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
        by_month = kind == "monthly" and "sunspots" in frame
        if by_month and (self.smoothed or identify.is_smoothed(rows["sunspots"])):
            kind = "smoothed"
            self.notes.append("these are 13-month smoothed sunspot numbers, not monthly means.")
        if self.provider is OWN:
            identify.refuse_shifted(frame, kind)
        scale = self.scale(frame["sunspots"], kind) if "sunspots" in frame else None
        if scale and self.judged_by:
            self.keep_to_scale(frame, kind, scale)
        cadence = "smoothed monthly" if kind == "smoothed" else step
        label = f"{cadence} table" if self.provider is OWN else f"{self.provider.name} {cadence}"
        notes = tuple(f"{name}: {note}" for note in self.notes)
        return Source(name, label, kind, self.provider.standing, frame, scale, notes, self.chosen)

    def scale(self, sunspots: pd.Series, kind: Kind) -> int:
        scale = identify.sunspot_scale(sunspots.loc[: self.judged_by], kind)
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

    def keep_to_scale(self, frame: pd.DataFrame, kind: Kind, scale: int) -> None:
        """Leave out the sunspot numbers from the day on which they show another scale."""
        for other, day in identify.scales_shown(frame["sunspots"], kind).items():
            if other != scale:
                frame.loc[day:, "sunspots"] = np.nan
                self.notes.append(
                    f"the sunspot numbers have turned to version {other} by {day.date()}, "
                    "and count as missing from then on."
                )


def _index(starts: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(starts.astype("M8[us]"), tz="UTC", name="date")
