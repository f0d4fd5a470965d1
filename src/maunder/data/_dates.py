"""The time of each row, however it is spelt. What is ambiguous is refused, never guessed."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from maunder.data._grid import Grid
from maunder.data._names import Columns, listing, only
from maunder.data._values import number, number_or_nan
from maunder.errors import InputError

Step = Literal["3-hourly", "daily", "monthly", "yearly"]
FIRST_YEAR, LAST_YEAR = 1000, 2999

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: place
    for place, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = re.compile(
    r"(?:^|(?<=[ t_]))(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)? ?([ap]m)? ?"
    r"(?:z|utc?|gmt)? ?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(z|utc?)$")
_FIELDS = re.compile(r"(\w+)(?:[-/., ]+(\w+))?(?:[-/., ]+(\w+))?", re.ASCII)
_LOOKS_DATED = re.compile(
    r"\d+[-/. ]+\w+[-/., ]+\d+|\d{4}[-/m]\d\d?$|\d\d?/\d{4}$|\d{4}[- ][a-z]{3}"
    r"|[a-z]{3,9}[-., ]+\d\d|[a-z]{3,9},? [a-z]*[ .]*\d",
    re.IGNORECASE,
)
_HOUR = re.compile(r"(\d\d?)(?::?(\d\d))?(?::00)? ?(?:- ?\d\d?(?::?00)?)? ?(?:h|z|utc?)?")
_YEAR_FIRST, _EITHER_ORDER, _DOTTED = range(3)
_MINUTE, _DAY = np.timedelta64(1, "m"), np.timedelta64(1, "D")


@dataclass(frozen=True)
class Times:
    """The UTC start of each row's interval, and the column to blame for a wrong one."""

    starts: np.ndarray
    step: Step
    column: int


def time_columns(grid: Grid, roles: dict[str, list[int]], columns: Columns) -> dict[str, int]:
    """The columns that make up the time: a date or its parts, and perhaps the hour."""
    parts = {
        role: place
        for role in ("year", "month", "day", "day_of_year", "hour", "decimal_year", "date", "time")
        if (place := only(grid, roles, role) if role != "date" else None) is not None
    }
    dated = [place for place in range(len(grid.names)) if _mostly(grid, place, _LOOKS_DATED)]
    named = roles.get("date", [])
    if columns.date is not None:
        dated = named
    dated = [p for p in dated if p in named] or [p for p in dated if p in parts.values()] or dated
    if len(dated) > 1:
        raise InputError(
            f"columns {grid.title(dated[0])} and {grid.title(dated[1])} both hold dates; "
            "choose one with --date-column"
        )
    clock = parts.get("hour")
    if clock is None and "time" in parts and _mostly(grid, parts["time"], _HOUR):
        clock = parts["time"]
    hour = {} if clock is None or clock in dated else {"hour": clock}
    if dated:
        return {"date": dated[0], **hour}
    if "year" in parts and parts.keys() & {"month", "day", "day_of_year"}:
        if named and _mostly(grid, named[0], re.compile(r"\d\d?$")):
            parts.setdefault("day", named[0])
        wanted = ("year", "month", "day", "day_of_year", "decimal_year")
        return {role: parts[role] for role in wanted if role in parts} | hour
    for place in (*named, *map(parts.get, ("decimal_year", "time", "year", "month", "day"))):
        if place is not None and place != clock:
            return {"date": place, **hour}
    raise InputError(f"no column holds dates; name one with --date-column; {listing(grid)}")


def read_times(grid: Grid, places: dict[str, int], columns: Columns, three_hourly: bool) -> Times:
    column = places.get("date", places.get("day", places.get("month", places.get("year", 0))))
    minutes = offsets = np.zeros(len(grid.lines), int)
    step: Step | None
    if "date" not in places:
        days, step = _from_parts(grid, places)
    elif _mostly(grid, column, re.compile(r"\d{4}([.,]\d+)?$")):
        days, step = _from_decimal_years(grid, column)
    else:
        days, step, minutes, offsets = _from_text(grid, column, columns)
    if "hour" in places and not minutes.any():
        minutes = grid.parse(places["hour"], _minutes_of_hour)
    local = days + minutes * _MINUTE
    stamps = local - offsets * _MINUTE
    distinct = np.unique(stamps)
    crowded = (np.diff(distinct) <= 12 * 60 * _MINUTE).any()
    if step is None and (three_hourly or crowded):
        column = places.get("hour", column)
        times = Times(_intervals(grid, column, stamps, distinct), "3-hourly", column)
    else:
        # Midnight on any clock names that clock's date.
        days = np.where(minutes == 0, local, stamps).astype("M8[D]")
        step = step or _step_of(np.unique(days))
        unit = {"daily": "D", "monthly": "M", "yearly": "Y"}[step]
        times = Times(days.astype(f"M8[{unit}]").astype("M8[m]"), step, column)
    _refuse_stray(grid, times, places.get("year", places.get("date", column)))
    return times


def _mostly(grid: Grid, column: int, pattern: re.Pattern[str]) -> bool:
    sample = grid.sample(column)
    match = pattern.fullmatch if pattern is _HOUR else pattern.match
    return 2 * sum(bool(match(text.lower())) for text in sample) > len(sample)


def _from_parts(grid: Grid, places: dict[str, int]) -> tuple[np.ndarray, Step | None]:
    years = grid.parse(places["year"], _year)
    ones = np.ones_like(years)
    step: Step | None = None
    if "month" in places and ("day" in places or "day_of_year" not in places):
        months = grid.parse(places["month"], _month)
        days = grid.parse(places["day"], _whole) if "day" in places else ones
        dates = _calendar(grid, places.get("day", places["month"]), years, months, days)
        step = None if "day" in places else "monthly"
    else:
        column = places.get("day_of_year", places.get("day", 0))
        first = _calendar(grid, column, years, ones, ones)
        dates = first + (grid.parse(column, _whole) - 1) * _DAY
        grid.refuse(dates.astype("M8[Y]") != first, column, "is not a day of that year")
    if "decimal_year" in places:
        stated = grid.parse(places["decimal_year"], number_or_nan)
        actual = 1970 + dates.astype(float) / 365.2425
        grid.refuse(abs(stated - actual) > 0.1, places["decimal_year"], "is not the row's date")
    return dates, step


def _from_decimal_years(grid: Grid, column: int) -> tuple[np.ndarray, Step]:
    """Years with a fraction, which marks the start of each step in R and the middle at SILSO."""
    values = grid.parse(column, number)
    grid.refuse(~((values >= FIRST_YEAR) & (values < LAST_YEAR + 1)), column, "is not a year")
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
    grid: Grid, column: int, columns: Columns
) -> tuple[np.ndarray, Step | None, np.ndarray, np.ndarray]:
    dates: dict[str, tuple[int, int, int, int]] = {}

    def fields(text: str) -> tuple[int, ...]:
        date, minutes, offset = _split_clock(text.lower())
        if date not in dates:
            dates[date] = _date_fields(date)
        return (*dates[date], minutes, offset)

    years, months, days, style, minutes, offsets = grid.parse(column, fields).T
    open_order = style != _YEAR_FIRST
    if open_order.any():
        rows = grid.rows(open_order)
        order = columns.date_order or _order(
            rows, column, *(part[open_order] for part in (years, months, days, style))
        )
        if order == "dmy":
            months, days = np.where(open_order, days, months), np.where(open_order, months, days)
    monthly = 2 * (days < 0).sum() > len(days)
    grid.refuse((days < 0) != monthly, column, "is not written like the other dates")
    dated = _calendar(grid, column, years, months, abs(days))
    return dated, "monthly" if monthly else None, minutes, offsets


def _split_clock(text: str) -> tuple[str, int, int]:
    """The date's text, the minutes after midnight, and the clock's offset from UTC."""
    clock = _CLOCK.search(text) if ":" in text else None
    if not clock:
        return text, 0, 0
    hour, minute, half, sign, zone_hours, zone_minutes = clock.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    if hours > 23 or int(minute) > 59:
        raise ValueError("has no valid time of day")
    offset = (60 * int(zone_hours) + int(zone_minutes or 0)) * int(f"{sign}1") if sign else 0
    return text[: max(clock.start() - 1, 0)], 60 * hours + int(minute), offset


def _date_fields(text: str) -> tuple[int, int, int, int]:
    """Year, month, day (-1 if none) and style. An open order is given as if month came first."""
    text = _DECORATION.sub("", text).strip(" ,.")
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise ValueError("is a count of days from an unknown origin; format the column as dates")
    match = re.fullmatch(r"(\d{4})m?(\d\d)(\d\d)?", text) or _FIELDS.fullmatch(text)
    words = [word for word in match.groups() if word] if match else []
    named = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    digits = [word for word in words if word.isdecimal() and len(word) in (1, 2, 4)]
    years = [word for word in digits if len(word) == 4]
    if len(words) < 2 or len(named) > 1 or len(named + digits) < len(words) or len(years) > 1:
        raise ValueError("is not a date; write it like 2004-12-31")
    if not years:
        raise ValueError("is ambiguous without its century; write four-digit years")
    rest = named + [int(word) for word in digits if len(word) < 4]
    style = _YEAR_FIRST
    if len(rest) == 2 and not named and words[0] not in years:
        style = _DOTTED if "." in text else _EITHER_ORDER
    return _year(years[0]), rest[0], rest[1] if len(rest) == 2 else -1, style


def _order(
    grid: Grid,
    column: int,
    years: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    style: np.ndarray,
) -> str:
    """Whether the day or the month comes first, where the file itself shows it."""
    for_day, for_month = (first > 12).sum(), (second > 12).sum()
    if for_day or for_month:
        return "dmy" if for_day > for_month else "mdy"  # the minority then fail as no date
    if (style == _DOTTED).all() or (first == second).all():
        return "dmy"
    if len(np.unique(years)) > 1 and len(years) > 12:  # the first of each month, year after year
        if (first == 1).all():
            return "dmy"
        if (second == 1).all():
            return "mdy"
    grid.refuse(
        first != second, column, "is ambiguous: day or month first? Give --date-order dmy or mdy"
    )
    raise AssertionError


def _calendar(
    grid: Grid, column: int, years: np.ndarray, months: np.ndarray, days: np.ndarray
) -> np.ndarray:
    month_starts = (12 * (years - 1970) + months - 1).astype("M8[M]")
    dates = month_starts + (days - 1) * _DAY
    wrong = (months < 1) | (months > 12) | (dates.astype("M8[M]") != month_starts)
    grid.refuse(wrong, column, "is not a date in the calendar, read as the other rows are")
    return dates


def _intervals(grid: Grid, column: int, stamps: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """The 3-hour interval of each stamp: its start or middle, or any hour in an hourly table."""
    into = stamps.astype("M8[m]").astype(int) % 180
    hourly = len(distinct) > 1 and np.median(np.diff(distinct) / _MINUTE) == 60
    grid.refuse(
        into % (30 if hourly else 90) != 0,
        column,
        "is not the start of one of Kp's intervals (00:00, 03:00, ... UT); is it local time?",
    )
    return stamps - into * _MINUTE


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
    distinct = np.unique(times.starts)
    gaps = np.diff(distinct) / _DAY
    if len(gaps) >= 20:
        far = np.r_[True, gaps > max(366, 120 * np.median(gaps)), True]
        stray = np.isin(times.starts, distinct[far[:-1] & far[1:]])
        grid.refuse(stray, column, "is years away from every other row; is it mistyped?")


def _whole(text: str) -> int:
    value = number(text)
    if not (value.is_integer() and 0 <= value <= 9999):
        raise ValueError("is not part of a date")
    return int(value)


def _year(text: str) -> int:
    year = _whole(text)
    if not FIRST_YEAR <= year <= LAST_YEAR:
        raise ValueError(f"has no four-digit year from {FIRST_YEAR} to {LAST_YEAR}")
    return year


def _month(text: str) -> int:
    month = MONTH_NUMBERS.get(text.lower().rstrip(".")) or _whole(text)
    if not 1 <= month <= 12:
        raise ValueError("is not a month")
    return month


def _minutes_of_hour(text: str) -> int:
    """A column of its own for the hour: 3, 1.5, 03:00, 0300, 3:00 AM or 03-06UT."""
    text = text.lower()
    if clock := _HOUR.fullmatch(text):
        minutes = 60.0 * int(clock[1]) + int(clock[2] or 0)
    elif _CLOCK.fullmatch(text):
        _, local, offset = _split_clock(text)
        return local - offset
    else:
        minutes = 60 * number_or_nan(text)
    if not 0 <= minutes < 24 * 60:
        raise ValueError("is not an hour from 0 to 23")
    return round(minutes)
