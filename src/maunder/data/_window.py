"""The part of a record that an analysis is asked about."""

import re
from contextlib import suppress
from datetime import date, datetime

import pandas as pd

from maunder.data._tables.table import now
from maunder.errors import InputError

type When = str | date


def window(frame: pd.DataFrame, start: When | None = None, end: When | None = None) -> pd.DataFrame:
    """Cut a table to a span of dates.

    Args:
        frame: A table of days or months, as this package returns them.
        start: The first date, or None for the data's own. A year or a month, such as "2004-07",
            stands for the whole of it.
        end: The last date, likewise.

    Returns:
        The rows from `start` to `end`, both included.

    Raises:
        InputError: If a date is malformed or lies outside the data.
    """
    first, last = frame.index[0], frame.index[-1]
    low = first if start is None else first_day(start)
    high = last if end is None else last_day(end)
    if len(frame) > 1 and (frame.index.day == 1).all():  # the rows are months
        low, high = low.replace(day=1), high.replace(day=1)
    for given, day in ((start, low), (end, high)):
        if not first <= day <= last:
            side = "before the first" if day < first else "after the last"
            span = f"the data run from {first.date()} to {last.date()}"
            raise InputError(f"{str(given)[:10]} is {side} date: {span}")
    if low > high:
        raise InputError(f"the start, {low.date()}, is after the end, {high.date()}")
    return frame.loc[low:high]


def first_day(when: When) -> pd.Timestamp:
    """The day on which a day, month or year begins.

    Args:
        when: A date, or a text such as "2004-12-31", "2004-12" or "2004".

    Returns:
        The start of that day, in UTC.
    """
    return _period(when).start_time.tz_localize("UTC")


def last_day(when: When) -> pd.Timestamp:
    """The day on which a day, month or year ends.

    Args:
        when: A date, or a text such as "2004-12-31", "2004-12" or "2004".

    Returns:
        The start of that day, in UTC.
    """
    return _period(when).end_time.normalize().tz_localize("UTC")


def moment(as_of: When | None) -> pd.Timestamp:
    """The time that an `as_of` stands for.

    Args:
        as_of: A time, which is UTC unless it has an offset; a date, month or year, which means its
            end; or None for now.

    Returns:
        That time, in UTC.
    """
    if as_of is None:
        return now()
    if not isinstance(as_of, datetime) and not re.search(r"\d[Tt ]+\d", str(as_of)):
        return last_day(as_of) + pd.Timedelta(days=1)
    try:
        time = as_of if isinstance(as_of, datetime) else datetime.fromisoformat(str(as_of).strip())
    except ValueError:
        examples = "2024-05-10T19:00 for UTC, or 2024-05-10T20:00+01:00"
        raise InputError(f"{as_of!r} is not a date and time; write it like {examples}") from None
    return pd.to_datetime(time, utc=True)


def _period(when: When) -> pd.Period:
    with suppress(ValueError):
        if not isinstance(when, str | int):
            return pd.Period(pd.to_datetime(when, utc=True).date(), "D")
        if iso := re.fullmatch(r"([12]\d{3})(?:-(\d\d?)(?:-(\d\d?))?)?", str(when).strip()):
            parts = [int(part) for part in iso.groups() if part]
            return pd.Period(date(*[*parts, 1, 1][:3]), "YMD"[len(parts) - 1])
    raise InputError(f"{when!r} is not a date; write it like 2004-12-31, or 2004-12 for a month")
