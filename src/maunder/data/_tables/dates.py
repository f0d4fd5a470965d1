"""The time of each row, however it is spelt. What is ambiguous is refused, never guessed."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data._grid import Grid, number, number_or_nan
from maunder.data._tables import counts, spelling, zones
from maunder.data._tables.table import HOURS, Columns, Options, Step, Table

_PARTS = ("year", "month", "day", "day_of_year", "decimal_year")
_UNITS = {"daily": "M8[D]", "monthly": "M8[M]", "yearly": "M8[Y]"}
_FIRST_YEAR_OF_KP = 1932
_DAY_NUMBER = re.compile(r"\d\d?")
_NOT_AN_HOUR = re.compile(r"\d{4}[-/.,].*|\d{5}.*|.*\D\d{4}.*")
_ENDING = re.compile(r"(?<![a-z])(end|ending|stop|until)(time|date)?(?![a-z])")
_MINUTE, _DAY = np.timedelta64(1, "m"), np.timedelta64(1, "D")


def time_columns(table: Table) -> dict[str, int]:
    """The columns that make up the time: a date or its parts, and perhaps the hour."""
    # Of times given both in UT and on a local clock, the first are taken.
    clocks = dict(enumerate(map(zones.ZONE.findall, table.names)))
    local = {place for place, named in clocks.items() if not all(map(zones.is_ut, named))}
    timed = {place for role in ("date", "time", "hour") for place in table.roles.get(role, ())}
    if "date" in table.chosen or not any(clocks[place] for place in timed - local):
        local = set()
    roles = {role: [p for p in places if p not in local] for role, places in table.roles.items()}
    table, named = replace(table, roles=roles), roles.get("date", [])
    parts = {role: table.place(role) for role in (*_PARTS, "hour", "time") if roles.get(role)}
    in_parts = "month" in parts and "date" not in table.chosen
    if named and in_parts and _mostly(table, named[0], _DAY_NUMBER):
        parts.setdefault("day", named.pop(0))
    dated = [place for place in clocks if _mostly(table, place, spelling.LOOKS_DATED)]
    dated = [place for place in dated if place not in local] or dated
    by_name = [p for p in dated if p in named] or named or [p for p in dated if p in parts.values()]
    spelt_out = "year" in parts and bool(parts.keys() & {"day", "day_of_year"})
    dated = by_name or ([] if spelt_out else dated)
    if "time" in parts and not _mostly(table, parts["time"], _NOT_AN_HOUR):
        parts.setdefault("hour", parts["time"])
    clock = {"hour": parts["hour"]} if "hour" in parts and parts["hour"] not in dated else {}
    for place, sample in enumerate(map(table.sample, clocks)):
        if place in roles.get("zone", ()) or (sample and all(map(zones.ZONE_CELL.match, sample))):
            clock.setdefault("zone", place)
    if "hour" in clock and roles.get("minute"):
        clock["minute"] = table.place("minute")
    if dated:
        return {"date": table.only(dated, "both hold dates; choose one with --date-column")} | clock
    if spelt_out or {"year", "month"} <= parts.keys():
        return {role: parts[role] for role in _PARTS if role in parts} | clock
    for role in ("decimal_year", "time", "year", "month", "day"):
        if role in parts:
            return {"date": parts[role]}
    parts_named = "if a date takes several, call them year, month and day in a header line"
    raise table.lacks("no column holds dates", f"name one with --date-column, or {parts_named}")


def with_times(table: Table, places: dict[str, int]) -> Table:
    column = next(places[role] for role in ("date", "day", "month", "year") if role in places)
    minutes, offsets = np.zeros(len(table.lines)), np.full(len(table.lines), np.nan)
    if "date" not in places:
        days, step = _from_parts(table, places)
    elif _mostly(table, column, spelling.DECIMAL_YEAR):
        days, step = _from_decimal_years(table, column)
    else:
        days, step, minutes, offsets = _from_cells(table, column)
    if "hour" in places and not minutes.any():
        minutes, offsets = table.parse(places["hour"], spelling.hour_fields).T
        if "minute" in places:
            minutes += table.parse(places["minute"], spelling.minute)
    local = days + minutes.astype(int) * _MINUTE
    named = [places[role] for role in ("date", "hour") if role in places]
    stated = zones.stated(table, named, places.get("zone"))
    offsets = zones.offsets(stated, local, offsets) if minutes.any() else np.nan_to_num(offsets)
    stamps = local - offsets.astype(int) * _MINUTE
    gaps = np.diff(distinct := _distinct(stamps)) / _MINUTE
    crowded = ((np.diff(distinct.astype("M8[D]")) < _DAY) & (gaps <= 21 * 60)).any()
    close = table.provider.at_l1 or (len(gaps) and np.median(gaps) < 60)
    if step is None and table.has_wind and close:
        step, starts = "sub-hourly", stamps
    elif step is None and (table.provider.three_hourly or crowded or _is_an_hour(table, stamps)):
        # Each stamp is the start, the middle or the end of its interval.
        usual = np.median(gaps) if len(gaps) else 180
        step = "hourly" if usual == 60 or _is_an_hour(table, stamps) else "3-hourly"
        column, length = places.get("hour", column), 60 * HOURS[step]
        into = stamps.astype("M8[m]").astype(int) % length
        reason = (
            f"is not on the {step} steps (00:00, {HOURS[step]:02}:00, ... UT); is it local time?"
        )
        table.refuse(into % (length // 2) != 0, column, reason)
        ends = any(_ENDING.search(table.names[place].lower()) for place in named)
        starts = stamps - np.where(ends & (into == 0), length, into) * _MINUTE
    else:  # midnight on any clock names that clock's date
        days = np.where(minutes == 0, local, stamps).astype("M8[D]")
        step = step or _step_of(_distinct(days))
        starts = days.astype(_UNITS[step]).astype("M8[m]")
    _refuse_stray(table, starts, places.get("year", places.get("date", column)))
    zone = next((str(zone) for zone in pd.unique(stated) if not zones.is_ut(zone)), None)
    index = pd.DatetimeIndex(starts.astype("M8[us]"), tz="UTC")
    return replace(table, starts=index, days=index.normalize(), step=step, zone=zone)


def times_in(cells: pd.Series) -> np.ndarray:
    """The UTC times in cells that are indexed by their lines, for readers of other tables."""
    grid = Grid([str(cells.name)], cells.to_numpy(object)[:, None], cells.index.to_numpy())
    table = counts.spelt_out(Table.named(grid, Options(Columns(date="1"))))
    days, _, minutes, offsets = _from_cells(table, 0)
    return (days + (minutes - np.nan_to_num(offsets)).astype(int) * _MINUTE).astype("M8[us]")


def _from_cells(
    table: Table, column: int
) -> tuple[np.ndarray, Step | None, np.ndarray, np.ndarray]:
    """Days, their step if it shows, minutes after midnight, and the offsets that are written."""
    dates = np.frompyfunc(spelling.date_part, 1, 1)(table.cells[:, column])
    clocks = np.frompyfunc(str.removeprefix, 2, 1)(table.cells[:, column], dates)
    days, step = _from_text(table, column, dates)
    minutes, offsets = table.parse(column, spelling.clock_fields, clocks).T
    return days, step, minutes, offsets


def _is_an_hour(table: Table, stamps: np.ndarray) -> bool:
    """Whether rows of wind, however few or gappy, have times that no longer step gives."""
    minutes = stamps.astype("M8[m]").astype(int)
    return (
        table.has_wind
        and not table.has_kp
        and bool((minutes % 1440).any())
        and (len(stamps) == 1 or bool((np.diff(minutes) % 180).any()))
    )


def _mostly(grid: Grid, column: int, pattern: re.Pattern[str]) -> bool:
    sample = grid.sample(column)
    return 2 * sum(bool(pattern.fullmatch(text.lower())) for text in sample) > len(sample)


def _from_parts(grid: Grid, places: dict[str, int]) -> tuple[np.ndarray, Step | None]:
    years = grid.parse(places["year"], spelling.year)
    if "month" in places and ("day" in places or "day_of_year" not in places):
        months = grid.parse(places["month"], spelling.month)
        days = grid.parse(places["day"], spelling.day) if "day" in places else 1
        dates = _calendar(grid, places.get("day", places["month"]), years, months, days)
    else:
        column = places.get("day_of_year", places.get("day", 0))
        first = (years - 1970).astype("M8[Y]")
        dates = first + (grid.parse(column, spelling.day) - 1) * _DAY
        grid.refuse(dates.astype("M8[Y]") != first, column, "is not a day of that year")
    if "decimal_year" in places:
        stated = grid.parse(places["decimal_year"], number_or_nan)
        wrong = (stated > 0) & (abs(stated - 1970 - dates.astype(float) / 365.2425) > 0.1)
        grid.refuse(wrong, places["decimal_year"], "is not the row's date")
    return dates, None if places.keys() & {"day", "day_of_year"} else "monthly"


def _from_decimal_years(grid: Grid, column: int) -> tuple[np.ndarray, Step]:
    """Years with a fraction, which marks the start of each step in R and the middle at SILSO."""
    values = grid.parse(column, number)
    grid.refuse(~np.isin(values // 1, spelling.YEARS), column, "is not a year")
    years = (values // 1 - 1970).astype(int).astype("M8[Y]")
    gaps = np.diff(np.unique(values))
    gap = np.quantile(gaps, 0.25) if len(gaps) else 1 / 12 if values[0] % 0.5 else 1
    step: Step = "yearly" if gap > 0.9 else "monthly" if gap > 0.04 else "daily"
    if step == "yearly":
        return years, step
    first, following = (y.astype(_UNITS[step]) for y in (years, years + np.timedelta64(1, "Y")))
    steps = values % 1 * (following - first).astype(int)
    steps -= 0.5 * (np.median(abs(steps - np.rint(steps))) > 0.25)
    reason = "is not the start or the middle of a month or day like the other decimal years"
    grid.refuse(abs(steps - np.rint(steps)) > 0.3, column, reason)
    return first + np.rint(steps).astype((following - first).dtype), step


def _from_text(grid: Table, column: int, dates: np.ndarray) -> tuple[np.ndarray, Step | None]:
    years, months, days, style = parsed = grid.parse(column, spelling.date_fields, dates).T
    if (short := years < 100).any():
        # Kp's record is short enough to tell the century; the sunspots' is not.
        this_year = pd.Timestamp.now("UTC").year
        years = this_year - (this_year - years) % 100
        unsure = (years < _FIRST_YEAR_OF_KP) | (np.maximum(months, days) > 31)
        unsure |= not (grid.has_kp and short.all())
        grid.refuse(short & unsure, column, spelling.NO_CENTURY)
    if (open_order := style != spelling.YEAR_FIRST).any():
        order = grid.options.columns.date_order or _order(grid, column, parsed, open_order)
        months, days = np.where(open_order & (order == "dmy"), [days, months], [months, days])
    monthly = 2 * (days < 0).sum() > len(days)
    grid.refuse((days < 0) != monthly, column, "is not written like the other dates")
    dated = _calendar(grid, column, years, months, abs(days))
    if short.any():  # were the year first and the day last, the rows would leap by years
        steps = abs(np.diff(dated) / _DAY)
        by_day = steps.any() and np.median(steps[steps > 0]) == 1
        grid.refuse(short & (not by_day), column, spelling.NO_CENTURY)
    return dated, "monthly" if monthly else None


def _order(grid: Grid, column: int, fields: np.ndarray, rows: np.ndarray) -> str:
    """Whether the day or the month comes first, where the file itself shows it."""
    years, first, second, style = fields[:, rows]
    for_day, for_month = (first > 12).sum(), (second > 12).sum()
    if for_day or for_month:
        return "dmy" if for_day > for_month else "mdy"  # the minority then fail as no date
    if np.ptp(years) and len(years) > 12 and 1 in (first.max(), second.max()):
        return "dmy" if first.max() == 1 else "mdy"  # the first of each month, year after year
    reason = "is ambiguous: day or month first? Give --date-order dmy or mdy, or write 2004-12-31"
    grid.rows(rows).refuse((first != second) & (style != spelling.DOTTED), column, reason)
    return "dmy"


def _calendar(
    grid: Grid, column: int, years: np.ndarray, months: np.ndarray, days: np.ndarray
) -> np.ndarray:
    month_starts = (12 * (years - 1970) + months - 1).astype("M8[M]")
    dates = month_starts + (days - 1) * _DAY
    wrong = (months < 1) | (months > 12) | (dates.astype("M8[M]") != month_starts)
    grid.refuse(wrong, column, "is not a date in the calendar, read as the other rows are")
    return dates


def _step_of(days: np.ndarray) -> Step:
    """Rows a month or a year apart, dated by its first, middle or last day, stand for all of it."""
    index, gap = pd.DatetimeIndex(days), pd.Series(np.diff(days) / _DAY).quantile(0.25)
    marks = np.isin(index.day, (1, 14, 15, 16)) | index.is_month_end
    if gap >= 365 and marks.all():
        return "yearly"
    return "monthly" if gap >= 28 and marks.mean() >= 0.9 else "daily"


def _refuse_stray(grid: Grid, starts: np.ndarray, column: int) -> None:
    """One row far from an otherwise close series has a mistyped year."""
    if len(gaps := np.diff(distinct := _distinct(starts)) / _DAY) >= 20:
        far = np.r_[True, gaps > max(366, 120 * np.median(gaps)), True]
        stray = np.isin(starts, distinct[far[:-1] & far[1:]])
        grid.refuse(stray, column, "is years away from every other row; is it mistyped?")


def _distinct(times: np.ndarray) -> np.ndarray:
    """Asked for an index, NumPy sorts: on times nearly in order that is many times faster."""
    return np.unique(times, return_index=True)[0]
