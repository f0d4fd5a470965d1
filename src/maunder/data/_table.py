"""From a Grid with names to dated values. Providers' files and users' own all pass through here."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data import _identify as identify
from maunder.data import _observed as observed
from maunder.data._columns import Reading
from maunder.data._dates import read_times, time_columns, utc_index
from maunder.data._grid import Grid
from maunder.data._marks import forecast_claim, forecast_rows, provisional_rows, says_forecast
from maunder.data._names import Columns, assign_roles, listing, locate
from maunder.data._providers import HP_REFUSAL, OWN, SILSO, Provider
from maunder.data._source import AP, FLAGS, KP, Cutoffs, Kind, Source, Standing, flag_latest, tidy
from maunder.errors import InputError

_VERSION_1_ENDED = "2015-07"
_FUTURE = "dated in the future"
_NAME_THEM = "name them with --kp-column or --sunspot-column"


def interpret(
    name: str, grid: Grid, provider: Provider, columns: Columns, cutoffs: Cutoffs
) -> Source:
    if provider not in (OWN, SILSO):  # their layouts are known, whatever their headers mention
        grid = replace(grid, remarks=())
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
    claim = forecast_claim(grid, roles | {"date": list(places.values())}, forecast.any())
    notes = _left_out(grid, forecast, "marked as forecasts") if provider is OWN else []
    grid = grid.rows(~blank & ~forecast)
    times = read_times(
        grid, places, columns.date_order, three_hourly=provider.three_hourly, has_kp=has_kp
    )
    # Before any value is read, so that later rows have no say in a column's scale or meaning.
    cutoffs = replace(cutoffs, written=cutoffs.written or observed.now())
    starts = times.index
    kept = (starts <= cutoffs.written) | bool(claim)
    if not kept.any():
        raise InputError(f"there are no observations: every row is {_FUTURE}")
    notes += _left_out(grid, ~kept, _FUTURE)
    if cutoffs.as_of is not None and (known := kept & (starts.normalize() <= cutoffs.as_of)).any():
        kept = known
    grid, times = grid.rows(kept), replace(times, starts=times.starts[kept])
    table = _Table(grid, roles, times, provider, frozenset(chosen), cutoffs)
    table.read_geomagnetic()
    table.read_solar()
    source = table.source(name, claim)
    return replace(source, notes=(*(f"{name}: {note}" for note in notes), *source.notes))


def _left_out(grid: Grid, rows: np.ndarray, why: str) -> list[str]:
    if not rows.any():
        return []
    return [f"{rows.sum()} row(s) {why} are left out, from {grid.unit} {grid.lines[rows][0]}."]


class _Table(Reading):
    """The rows of values as a Source."""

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
        flags = pd.DataFrame(provisional, utc_index(starts)).groupby(level=0).any()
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
        return pd.Series(values[rows], utc_index(starts[rows]), name=name)

    def source(self, name: str, claim: str | None) -> Source:
        """`claim` is what says that the table is a forecast."""
        step = self.times.step
        kind: Kind = "daily" if step == "3-hourly" else step
        rows = self.frame()
        if claim:
            return self.forecast(name, rows, kind, claim)
        means = self.drop_unobserved(rows, kind)
        frame = tidy(flag_latest(rows) if self.provider.unflagged else rows, kind)
        if frame.empty:
            raise InputError(self.why_empty())
        by_month = kind == "monthly" and "sunspots" in frame
        if by_month and (self.smoothed or identify.is_smoothed(rows["sunspots"])):
            kind = "smoothed"
            self.notes.append("these are 13-month smoothed sunspot numbers, not monthly means.")
        if self.provider is OWN:
            identify.refuse_shifted(frame, kind)
        scale = self.scale(frame["sunspots"], kind) if "sunspots" in frame else None
        if scale and self.cutoffs.judged_by:
            self.keep_to_scale(frame, kind, scale)
        cadence = "smoothed monthly" if kind == "smoothed" else step
        label = f"{cadence} table" if self.provider is OWN else f"{self.provider.name} {cadence}"
        notes = tuple(f"{name}: {note}" for note in self.notes)
        standing = self.provider.standing
        return Source(name, label, kind, standing, frame, scale, notes, self.chosen, means)

    def forecast(self, name: str, rows: pd.DataFrame, kind: Kind, claim: str) -> Source:
        note = f"this is a forecast, not observations, as {claim} says"
        frame = tidy(rows.assign(**dict.fromkeys(FLAGS, True)), "forecast")
        if kind != "daily" or frame.empty:
            raise InputError(note)
        notes = (f"{name}: {note}.",)
        label = "forecast table"
        return Source(name, label, "forecast", Standing.ESTIMATE, frame, None, notes, self.chosen)

    def drop_unobserved(self, rows: pd.DataFrame, kind: Kind) -> pd.Series | None:
        """Blank what cannot have been observed. Return the months' means that stood in for days."""
        values = rows.drop(columns=FLAGS)
        early = observed.premature(values, kind, self.cutoffs.written)
        repeated = observed.standing_in(values)
        for wrong, why in (
            (early, "are for a time that is not over"),
            (repeated, "repeat one number that stands in for the observations"),
        ):
            if len(days := rows.index[wrong.any(axis=1)]):
                self.notes.append(
                    f"{wrong.sum(axis=None)} value(s) of {', '.join(wrong.columns[wrong.any()])} "
                    f"from {days[0].date()} to {days[-1].date()} {why}, and count as missing."
                )
        rows[values.columns] = values.mask(early | repeated)
        if "sunspots" not in values or not repeated["sunspots"].any():
            return None
        stood = values.loc[repeated["sunspots"], "sunspots"]
        return stood[observed.fills_month(stood) & (stood.index.day == 1)]

    def why_empty(self) -> str:
        if self.notes or self.values:
            return " ".join(self.notes).rstrip(".") or "every value is missing"
        if forecasts := list(filter(says_forecast, self.grid.names)):
            return f"column {forecasts[0]!r} is a forecast, and no column of observations is known"
        return f"no column is known as Kp or sunspots; {_NAME_THEM}; {listing(self.grid)}"

    def scale(self, sunspots: pd.Series, kind: Kind) -> int:
        sunspots = sunspots.loc[: self.cutoffs.judged_by]
        scale = identify.sunspot_scale(sunspots, kind)
        if scale is None and self.unnamed:
            raise InputError(
                f"the names do not tell what the values are; {_NAME_THEM}; {listing(self.grid)}"
            )
        scale = scale or self.provider.sunspot_scale
        if scale is None:
            identify.refuse_rescaled(sunspots, kind)
        if scale is None and (sunspots.index < _VERSION_1_ENDED).any():
            self.notes.append("the sunspot numbers are not the record's, and are used as they are.")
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
