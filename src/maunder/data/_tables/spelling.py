"""Dates and times of day in one cell. A ValueError's text says what is wrong with the cell."""

import math
import re
from functools import lru_cache, partial

from maunder.data._grid import number, number_or_nan
from maunder.data._tables.zones import offset

YEARS = range(1000, 3000)
NO_CENTURY = "is ambiguous without its century; write four-digit years"

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: place
    for place, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)? ?([ap]m\b)? ?([-+(a-z].*)?")
_ISO_HOUR = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\dZ?")
_DECORATION = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(z|utc?|(?<=\d)[t_])$"
)
_RUN_TOGETHER = re.compile(r"(\d{4})m?(\d\d)(\d\d)?|(\d\d?)([a-z]{3})(\d{4})")
_FIELDS = re.compile(r"(\w+)(?:[-/., ]+(\w+))?(?:[-/., ]+(\w+))?", re.ASCII)
_GROUPED_YEAR = r"[12](,\d{3}\.|[. ]\d{3},)\d+$"
_MONTH = "(" + "|".join(name[:3] for name in _MONTHS.split()) + ")[a-z]*"
LOOKS_DATED = re.compile(
    rf"(\d+[-/. ]+\w+[-/., ]+\d|\d{{4}}[- ]{_MONTH}|(\w+\W+)?(\d\w*\W*)?{_MONTH}\W*\d).*"
    rf"|\d{{4}}[-/m]\d\d?|\d\d?[-/]\d{{4}}|{_GROUPED_YEAR}"
)
DECIMAL_YEAR = re.compile(rf"\d{{4}}([.,]\d+)?|\d[.,]\d+e\+?0?3|{_GROUPED_YEAR}")
_HOUR = re.compile(r"(\d\d?)(?::?(\d\d))?(?::00)? ?(?:- ?\d\d?(?::?00)?)? ?(?:h|z|utc?)?")
YEAR_FIRST, EITHER_ORDER, DOTTED = range(3)


def date_part(text: str) -> str:
    """What comes before the time of day."""
    before, colon, _ = text.partition(":")
    if not colon and len(text) > 10 and _ISO_HOUR.fullmatch(text):
        return text[:11]
    return before.rstrip("0123456789") if colon else text


def clock_fields(text: str) -> tuple[float, float]:
    """The minutes after midnight, and the clock's offset from UTC or NaN if none is written."""
    if not text:
        return 0, math.nan
    if clock := _CLOCK.fullmatch(
        text.lower() if ":" in text else f"{text[:2]}:00{text[2:]}".lower()
    ):
        hour, minute, half, zone = clock.groups()
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        if hours < 24 and int(minute) < 60:
            return 60 * hours + int(minute), offset(zone) if zone else math.nan
    raise ValueError("has no valid time of day")


def date_fields(text: str) -> tuple[int, int, int, int]:
    """Year, month, day (-1 if none) and style. An open order is given as if month came first.

    Without a year of four digits, a last field of two is given as the year.
    """
    text = _DECORATION.sub("", text.lower()).strip(" ,.")
    match = _RUN_TOGETHER.fullmatch(text) or _FIELDS.fullmatch(text)
    words = [word for word in match.groups() if word] if match else []
    named = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    digits = [word for word in words if word.isdecimal() and len(word) in (1, 2, 4)]
    years = [word for word in digits if len(word) == 4]
    if len(words) < 2 or len(named) > 1 or len(named + digits) < len(words) or len(years) > 1:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            raise ValueError("is a count of days, unlike the other dates; format it as a date")
        raise ValueError("is not a date; write it like 2004-12-31")
    if not years and not (len(words) == 3 and words[-1] in digits and len(words[-1]) == 2):
        raise ValueError(NO_CENTURY)
    rest = named + [int(word) for word in digits if len(word) < 4]
    the_year = year(years[0]) if years else rest.pop()
    open_order = len(rest) == 2 and not named and words[0] not in years
    style = (DOTTED if "." in text else EITHER_ORDER) if open_order else YEAR_FIRST
    return the_year, rest[0], rest[1] if len(rest) == 2 else -1, style


@lru_cache
def _whole(allowed: range, what: str, text: str) -> int:
    value = number(text)
    if not (value.is_integer() and int(value) in allowed):
        raise ValueError(f"is not {what}")
    return int(value)


def ungrouped(year: str) -> str:
    """A year that a spreadsheet wrote as 2,022 or 2.022, as 2022."""
    return re.sub(r"^\s*([12])[.,](\d{3})\s*$", r"\1\2", year)


def year(text: str) -> int:
    return _whole(YEARS, f"a four-digit year from {YEARS[0]} to {YEARS[-1]}", ungrouped(text))


minute = partial(_whole, range(60), "a minute from 0 to 59")
day = partial(_whole, range(1, 367), "a day")


def month(text: str) -> int:
    return MONTH_NUMBERS.get(text.lower().rstrip(".")) or _whole(range(1, 13), "a month", text)


def hour_fields(text: str) -> tuple[float, float]:
    """As `clock_fields`, in a column for the hour: 3, 1.5, 03:00, 0300, 3:00 AM or 03-06UT."""
    text = text.lower()
    if clock := _HOUR.fullmatch(text):
        minutes = 60.0 * int(clock[1]) + int(clock[2] or 0)
    elif _CLOCK.fullmatch(text):
        return clock_fields(text)
    else:
        minutes = 60 * number_or_nan(text)
    if not 0 <= minutes < 24 * 60:
        raise ValueError("is not an hour from 0 to 23")
    return round(minutes), 0 if text.endswith(("z", "ut", "utc")) else math.nan
