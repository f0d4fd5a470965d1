"""The time of each row, however it is spelt. What is ambiguous is refused, never guessed."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from maunder.data import _spelling as spelling
from maunder.data import _zones as zones
from maunder.data._grid import Grid
from maunder.data._names import listing, only
from maunder.data._values import number, number_or_nan
from maunder.errors import InputError

Step = Literal["3-hourly", "daily", "monthly", "yearly"]

_PARTS = ("year", "month", "day", "day_of_year", "decimal_year")
_FIRST_YEAR_OF_KP = 1932
_DAY_NUMBER = re.compile(r"\d\d?")
_NOT_AN_HOUR = re.compile(r"\d{4}[-/.,].*|\d{5}.*|.*\D\d{4}.*")
_ENDING = re.compile(r"(?<![a-z])(end|ending|stop|until)(time|date)?(?![a-z])")
_MINUTE, _DAY = np.timedelta64(1, "m"), np.timedelta64(1, "D")


@dataclass(frozen=True)
class Times:
    """The UTC start of each row's interval."""

    starts: np.ndarray
    step: Step
    zone: str | None  # another than UT, if the table names one outside its dates

    @property
    def index(self) -> pd.DatetimeIndex:
        return utc_index(self.starts)


def utc_index(starts: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(starts.astype("M8[us]"), tz="UTC", name="date")


def time_columns(grid: Grid, roles: dict[str, list[int]], date_chosen: bool) -> dict[str, int]:
    """The columns that make up the time: a date or its parts, and perhaps the hour."""
    # Of times given both in UT and on a local clock, the first are taken.
    clocks = {place: zones.ZONE.findall(name) for place, name in enumerate(grid.names)}
    local = {place for place, named in clocks.items() if not all(map(zones.is_ut, named))}
    timed = {place for role in ("date", "time", "hour") for place in roles.get(role, ())}
    if date_chosen or not any(clocks[place] for place in timed - local):
        local = set()
    roles = {role: kept for role in roles if (kept := [p for p in roles[role] if p not in local])}
    parts = {
        role: place
        for role in (*_PARTS, "hour", "time")
        if (place := only(grid, roles, role)) is not None
    }
    named = roles.get("date", [])
    if named and not date_chosen and "month" in parts and _mostly(grid, named[0], _DAY_NUMBER):
        parts.setdefault("day", named.pop(0))
    dated = [p for p in range(len(grid.names)) if _mostly(grid, p, spelling.LOOKS_DATED)]
    dated = [place for place in dated if place not in local] or dated
    by_name = [p for p in dated if p in named] or named or [p for p in dated if p in parts.values()]
    spelt_out = "year" in parts and bool(parts.keys() & {"day", "day_of_year"})
    dated = by_name or ([] if spelt_out else dated)
    for other in dated[1:]:
        if (differ := grid.cells[:, other] != grid.cells[:, dated[0]]).any():
            raise InputError(
                f"{grid.unit} {grid.lines[differ][0]}: columns {grid.title(dated[0])} and "
                f"{grid.title(other)} both hold dates; choose one with --date-column"
            )
    clock = parts.get("hour")
    if clock is None and "time" in parts and not _mostly(grid, parts["time"], _NOT_AN_HOUR):
        clock = parts["time"]
    hour = {} if clock is None or clock in dated else {"hour": clock}
    for place in range(len(grid.names)):
        sample = grid.sample(place)
        if place in roles.get("zone", ()) or (
            sample and all(map(zones.ZONE_CELL.fullmatch, sample))
        ):
            hour.setdefault("zone", place)
    if dated:
        return {"date": dated[0], **hour}
    if spelt_out or {"year", "month"} <= parts.keys():
        return {role: parts[role] for role in _PARTS if role in parts} | hour
    for role in ("decimal_year", "time", "year", "month", "day"):
        if role in parts:
            return {"date": parts[role]}
    raise InputError(
        "no column holds dates; name one with --date-column, or if a date takes several, "
        f"call them year, month and day in a header line; {listing(grid)}"
    )


def read_times(
    grid: Grid, places: dict[str, int], order: str | None, *, three_hourly: bool, has_kp: bool
) -> Times:
    column = places.get("date", places.get("day", places.get("month", places.get("year", 0))))
    minutes, offsets = np.zeros(len(grid.lines)), np.full(len(grid.lines), np.nan)
    step: Step | None
    if "date" not in places:
        days, step = _from_parts(grid, places)
    elif _mostly(grid, column, spelling.DECIMAL_YEAR):
        days, step = _from_decimal_years(grid, column)
    else:
        days, step, minutes, offsets = _from_text(grid, column, order, has_kp)
    if "hour" in places and not minutes.any():
        minutes, offsets = grid.parse(places["hour"], spelling.hour_fields).T
    local = days + minutes.astype(int) * _MINUTE
    named = [places[role] for role in ("date", "hour") if role in places]
    stated = zones.stated(grid, named, places.get("zone"))
    if minutes.any() and (unwritten := np.isnan(offsets)).any():
        offsets[unwritten] = zones.offsets(stated[unwritten], local[unwritten])
    stamps = local - np.nan_to_num(offsets).astype(int) * _MINUTE
    zone = next((str(zone) for zone in pd.unique(stated) if not zones.is_ut(zone)), None)
    distinct = _distinct(stamps)
    same_day = np.diff(distinct.astype("M8[D]")) < _DAY
    crowded = (same_day & (np.diff(distinct) <= 21 * 60 * _MINUTE)).any()
    if step is None and (three_hourly or crowded):
        column = places.get("hour", column)
        ends = any(_ENDING.search(grid.names[place].lower()) for place in named)
        times = Times(_intervals(grid, column, stamps, distinct, ends), "3-hourly", zone)
    else:
        # Midnight on any clock names that clock's date.
        days = np.where(minutes == 0, local, stamps).astype("M8[D]")
        step = step or _step_of(_distinct(days))
        unit = {"daily": "D", "monthly": "M", "yearly": "Y"}[step]
        times = Times(days.astype(f"M8[{unit}]").astype("M8[m]"), step, zone)
    _refuse_stray(grid, times, places.get("year", places.get("date", column)))
    return times


def _mostly(grid: Grid, column: int, pattern: re.Pattern[str]) -> bool:
    sample = grid.sample(column)
    return 2 * sum(bool(pattern.fullmatch(text.lower())) for text in sample) > len(sample)


def _from_parts(grid: Grid, places: dict[str, int]) -> tuple[np.ndarray, Step | None]:
    years = grid.parse(places["year"], spelling.year)
    ones = np.ones_like(years)
    step: Step | None = None
    if "month" in places and ("day" in places or "day_of_year" not in places):
        months = grid.parse(places["month"], spelling.month)
        days = grid.parse(places["day"], spelling.whole) if "day" in places else ones
        dates = _calendar(grid, places.get("day", places["month"]), years, months, days)
        step = None if "day" in places else "monthly"
    else:
        column = places.get("day_of_year", places.get("day", 0))
        first = _calendar(grid, column, years, ones, ones)
        dates = first + (grid.parse(column, spelling.whole) - 1) * _DAY
        grid.refuse(dates.astype("M8[Y]") != first, column, "is not a day of that year")
    if "decimal_year" in places:
        stated = grid.parse(places["decimal_year"], number_or_nan)
        actual = 1970 + dates.astype(float) / 365.2425
        grid.refuse(abs(stated - actual) > 0.1, places["decimal_year"], "is not the row's date")
    return dates, step


def _from_decimal_years(grid: Grid, column: int) -> tuple[np.ndarray, Step]:
    """Years with a fraction, which marks the start of each step in R and the middle at SILSO."""
    values = grid.parse(column, number)
    grid.refuse(
        ~((values >= spelling.FIRST_YEAR) & (values < spelling.LAST_YEAR + 1)),
        column,
        "is not a year",
    )
    years = (values // 1 - 1970).astype(int).astype("M8[Y]")
    gaps = np.diff(np.unique(values))
    gap = np.quantile(gaps, 0.25) if len(gaps) else 1 / 12 if values[0] % 0.5 else 1
    step: Step = "yearly" if gap > 0.9 else "monthly" if gap > 0.04 else "daily"
    if step == "yearly":
        return years.astype("M8[D]"), step
    unit = "M" if step == "monthly" else "D"
    first, following = (y.astype(f"M8[{unit}]") for y in (years, years + np.timedelta64(1, "Y")))
    steps = values % 1 * (following - first).astype(int)
    steps -= 0.5 * (np.median(abs(steps - np.rint(steps))) > 0.25)
    grid.refuse(
        abs(steps - np.rint(steps)) > 0.3,
        column,
        "is not the start or the middle of a month or day like the other decimal years",
    )
    return (first + np.rint(steps).astype(int).astype(f"m8[{unit}]")).astype("M8[D]"), step


def _from_text(
    grid: Grid, column: int, order: str | None, has_kp: bool
) -> tuple[np.ndarray, Step | None, np.ndarray, np.ndarray]:
    parsed = grid.parse(column, spelling.date_fields, spelling.date_part).T
    minutes, offsets = grid.parse(column, spelling.clock_fields, spelling.clock_part).T
    years, months, days, style = parsed
    if (short := years < 100).any():
        # Kp's record is short enough to tell the century; the sunspots' is not.
        this_year = pd.Timestamp.now("UTC").year
        years = this_year - (this_year - years) % 100
        unsure = (years < _FIRST_YEAR_OF_KP) | (np.maximum(months, days) > 31)
        unsure |= not (has_kp and short.all())
        grid.refuse(short & unsure, column, spelling.NO_CENTURY)
    open_order = style != spelling.YEAR_FIRST
    if open_order.any():
        order = order or _order(grid.rows(open_order), column, parsed[:, open_order])
        if order == "dmy":
            months, days = np.where(open_order, days, months), np.where(open_order, months, days)
    monthly = 2 * (days < 0).sum() > len(days)
    grid.refuse((days < 0) != monthly, column, "is not written like the other dates")
    dated = _calendar(grid, column, years, months, abs(days))
    if short.any():  # were the year first and the day last, the rows would leap by years
        steps = abs(np.diff(dated) / _DAY)
        by_day = steps.any() and np.median(steps[steps > 0]) == 1
        grid.refuse(short & (not by_day), column, spelling.NO_CENTURY)
    return dated, "monthly" if monthly else None, minutes, offsets


def _order(grid: Grid, column: int, fields: np.ndarray) -> str:
    """Whether the day or the month comes first, where the file itself shows it."""
    years, first, second, style = fields
    for_day, for_month = (first > 12).sum(), (second > 12).sum()
    if for_day or for_month:
        return "dmy" if for_day > for_month else "mdy"  # the minority then fail as no date
    if len(np.unique(years)) > 1 and len(years) > 12:  # the first of each month, year after year
        if (first == 1).all():
            return "dmy"
        if (second == 1).all():
            return "mdy"
    grid.refuse(
        (first != second) & (style != spelling.DOTTED),
        column,
        "is ambiguous: day or month first? Give --date-order dmy or mdy",
    )
    return "dmy"


def _calendar(
    grid: Grid, column: int, years: np.ndarray, months: np.ndarray, days: np.ndarray
) -> np.ndarray:
    month_starts = (12 * (years - 1970) + months - 1).astype("M8[M]")
    dates = month_starts + (days - 1) * _DAY
    wrong = (months < 1) | (months > 12) | (dates.astype("M8[M]") != month_starts)
    grid.refuse(wrong, column, "is not a date in the calendar, read as the other rows are")
    return dates


def _intervals(
    grid: Grid, column: int, stamps: np.ndarray, distinct: np.ndarray, ends: bool
) -> np.ndarray:
    """The 3-hour interval of each stamp: its start, middle or end, or an hour within it."""
    into = stamps.astype("M8[m]").astype(int) % 180
    hourly = len(distinct) > 1 and np.median(np.diff(distinct) / _MINUTE) == 60
    grid.refuse(
        into % (30 if hourly else 90) != 0,
        column,
        "is not the start of one of Kp's intervals (00:00, 03:00, ... UT); is it local time?",
    )
    return stamps - np.where(ends & (into == 0), 180, into) * _MINUTE


def _step_of(days: np.ndarray) -> Step:
    """Rows a month or a year apart, dated by its first, middle or last day, stand for all of it."""
    if len(days) < 2:
        return "daily"
    index, gap = pd.DatetimeIndex(days), np.quantile(np.diff(days) / _DAY, 0.25)
    marks = np.isin(index.day, (1, 14, 15, 16)) | index.is_month_end
    if gap >= 365 and marks.all():
        return "yearly"
    return "monthly" if gap >= 28 and marks.mean() >= 0.9 else "daily"


def _refuse_stray(grid: Grid, times: Times, column: int) -> None:
    """One row far from an otherwise close series has a mistyped year."""
    distinct = _distinct(times.starts)
    gaps = np.diff(distinct) / _DAY
    if len(gaps) >= 20:
        far = np.r_[True, gaps > max(366, 120 * np.median(gaps)), True]
        stray = np.isin(times.starts, distinct[far[:-1] & far[1:]])
        grid.refuse(stray, column, "is years away from every other row; is it mistyped?")


def _distinct(times: np.ndarray) -> np.ndarray:
    """As np.unique, whose hashing is many times slower on times that are nearly in order."""
    ordered = np.sort(times, kind="stable")
    return ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
