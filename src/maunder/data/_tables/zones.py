"""Time zones, wherever a table names one. A name that fits several is refused."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from maunder.data._grid import Grid
from maunder.errors import InputError

_ABBREVIATIONS = (
    "HST -10, AKST -9, AKDT -8, PST -8, PDT -7, MST -7, MDT -6, CDT -5, EST -5, EDT -4, ADT -3, "
    "BRT -3, UT 0, UTC 0, GMT 0, ZULU 0, WET 0, CET 1, MEZ 1, CEST 2, MESZ 2, EET 2, EEST 3, "
    "MSK 3, EAT 3, AWST 8, HKT 8, SGT 8, JST 9, KST 9, ACST 9.5, AEST 10, ACDT 10.5, AEDT 11, "
    "NZST 12, NZDT 13"
)
_HOURS_EAST = {name: float(hours) for name, hours in map(str.split, _ABBREVIATIONS.split(","))}
_OFFSET = re.compile(
    r"(?:utc?|gmt)? ?([-+]|plus|minus)? ?(\d\d?)(?::?(\d\d)(?::00)?|[.,](\d\d?))? ?h?"
)
_PLACE = (
    r"(?:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Europe|Indian|Pacific"
    r"|Canada|US|Etc)/[\w/+-]+"
)
_WRITTEN = (
    rf"{_PLACE}|(?i:utc?|gmt)[ _]?(?:[-+]|plus|minus)[ _]?\d+(?:[:.]\d+)?|(?<!\w)[-+]\d\d:\d\d"
    rf"|{'|'.join(_HOURS_EAST)}|[ABCGINS][SD]T|(?-i:[CELMP]T)"
)
_REGIONS = "local|eastern|central|mountain|pacific|atlantic|alaskan?|moscow|standard|summer"
ZONE = re.compile(rf"(?<![a-z])(?:{_WRITTEN}|{_REGIONS})(?![a-z])", re.IGNORECASE)
ZONE_CELL = re.compile(rf"(?![CELMP]T$)(?:{_WRITTEN})$")
# In prose "est" and "local" are only words, and "saved 10:15 CET" is not about the rows.
_IN_PROSE = re.compile(
    rf"\d:?\d\d(?: ?[apAP][mM])? ?\(?(?:(?:{_WRITTEN})\b|[-+]\d\d:\d\d)"
    rf"|(?<!\w)({_WRITTEN}|(?i:(?:{_REGIONS})(?= time)|(?<=time \()local|(?<=are )local))\b"
)
_NOT_A_ZONE = re.compile(
    r"\b(?:[ymdhs]+|[ymd]+t[hms]+|[tz]|iso\d*|(?<![-+:])\d+h?|[ap]m|start|end|mid(?:dle|point)?|of|in"
    r"|intervals?|period|date|time|zone|hours?|hrs?|hourly|decimal|universal|units?)\b|[\W_]",
    re.IGNORECASE,
)
_REMEDY = "write the offset, as in 'Time (UTC+3)', or the place, as in 'Time (Europe/Oslo)'"


def offset(zone: str) -> float:
    """Minutes east of Greenwich, for a zone that is written as an offset or abbreviated."""
    zone = zone.lower().replace("_", " ").strip("() ")
    if zone == "z" or zone.upper() in _HOURS_EAST:
        return 60.0 * _HOURS_EAST.get(zone.upper(), 0)
    if match := _OFFSET.fullmatch(zone):
        sign, hours, minutes, decimals = match.groups()
        east = 60 * float(f"{hours}.{decimals or 0}") + int(minutes or 0)
        if east <= 14 * 60 and east % 15 == 0:
            return -east if sign in ("-", "minus") else east
    raise ValueError("has an ambiguous or unknown time zone; write its offset, as in +03:00")


def is_ut(zone: str) -> bool:
    return _meaning(zone) == 0


def stated(grid: Grid, columns: list[int], zone_column: int | None) -> np.ndarray:
    """Each row's zone, or one for all: from the time columns' names, a column or a title."""
    names = " ".join(grid.names[column] for column in columns)
    in_brackets = re.findall(r"[(\[](.*?)[)\]]", ZONE.sub("", names))
    named = ZONE.findall(names) + [text for text in in_brackets if _NOT_A_ZONE.sub("", text)]
    if not any(_meaning(zone) is not None for zone in named):
        if zone_column is not None:
            return grid.parse(zone_column, str)
        named += [zone for _, text in grid.remarks for zone in _IN_PROSE.findall(text) if zone]
    # "Alaska time (UTC-9)" is one zone, but "local time, not UT" is not.
    clear = {meaning: zone for zone in named if (meaning := _meaning(zone)) is not None}
    if len(clear) == 1 and (0 not in clear or all(map(is_ut, filter(ZONE.fullmatch, named)))):
        named = list(clear.values())
    return np.array([" or ".join(dict.fromkeys(named)) or "UT"])


def offsets(zones: np.ndarray, local: np.ndarray, written: np.ndarray) -> np.ndarray:
    """Minutes east of Greenwich at each local time, where the `written` ones are NaN."""
    east = written.copy()
    for zone in map(str, np.unique(zones)):
        rows, meaning = (zones == zone) & np.isnan(written), _meaning(zone)
        if meaning is None and rows.any():
            raise InputError(f"the time zone {zone!r} is ambiguous or unknown; {_REMEDY}")
        east[rows] = _on_clock(meaning, local[rows]) if isinstance(meaning, ZoneInfo) else meaning
    return east


def _meaning(zone: str) -> float | ZoneInfo | None:
    try:
        return ZoneInfo(zone) if re.fullmatch(_PLACE, zone) else offset(zone)
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return None


def _on_clock(place: ZoneInfo, local: np.ndarray) -> np.ndarray:
    """Of the hour that comes twice in autumn, the one that begins an interval of Kp is meant.

    Rows an hour apart or closer have both, and their order tells which is which.
    """
    clock = pd.DatetimeIndex(local)
    summer, winter = (
        clock.tz_localize(place, np.full(len(clock), first), "shift_forward").tz_convert(None)
        for first in (True, False)
    )
    earlier = summer.hour % 3 == 0
    if clock.unique().sort_values().diff().min() <= pd.Timedelta(hours=1):
        again = clock.duplicated("first" if clock[0] < clock[-1] else "last")
        earlier = np.where(clock.duplicated(keep=False), ~again, earlier)
    return (clock - summer.where(earlier, winter)).total_seconds() / 60
