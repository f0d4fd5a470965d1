"""What a column's name says about it, and which line of a file holds the names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from maunder.data._grid import (
    PREAMBLE_LINES,
    SEPARATORS,
    SPACES,
    WIDE_SPACES,
    Grid,
    filled_width,
    first_rows,
    is_content,
    is_data,
    split,
)
from maunder.data._zones import ZONE
from maunder.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table whose own names do not tell: by a column's name, or its number from 1.

    `kp` is the day's maximum in a daily table, and the interval's value in a 3-hourly one.
    `date_order` settles dates like 01/02/2004 where no row of the file does.
    """

    date: str | None = None
    kp: str | None = None
    sunspots: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def chosen(self) -> dict[str, str]:
        names = {"date": self.date, "kp": self.kp, "sunspots": self.sunspots}
        return {role: str(name) for role, name in names.items() if name is not None}


BY_NAME = Columns()

# Patterns match a name in lower case without its spaces and punctuation; ~ stands for filler.
_FILLER = "(?:daily|day|monthly|yearly|annual|3h(?:r|our|ourly)?|planetary|index|values?|utc?|of)*"
_SPOTS = (
    "~(?:mean|avg|average|total|international|relative|observed|silso|number|of|daily|monthly)*"
    "(?:sunspots?|spots|ssn|sn|isn|rz|ri|r|wolf|sunactivity)"
    "(?:numbers?|num|no|count|mean|avg|tot|total|obs|month|year|v(?:ersion)?[12]0?)*~"
)
_FLUX = "~(?:solar|radio|flux|sfu|cm)*(?:f107|f10|107cm|flux|sfu)(?:solar|radio|flux|sfu|cm|107)*~"
_ADJUSTED = "(?:(?:adj|adjusted|corrected|normali[sz]ed)(?:(?:to|at)?1au)?|(?:at)?1au)"
_PATTERNS = {
    "date": "~(?:date|datetime|timestamp|timetag|datum|fecha)~|start(?:date)?~",
    "time": "(?:start)?time~|t",
    "zone": "(?:utc?|gmt|tz|time)?(?:zone|offset|zoneoffset)(?:h|hrs?|hours)?|tz(?:name)?|gmtoff",
    "year": "year|yr|yyyy?|yy",
    "month": "month|mon|mo|mm",
    "day": "day|dd|dy|dom",
    "day_of_year": "doy|dayofyear|yday",
    "hour": "(?:hour|hr|hhh?|interval)~|utc?",
    "decimal_year": "(?:dec|decimal|frac|fractional)(?:year|date)|(?:year|date)(?:frac|dec)[a-z]*",
    "kp_max": "~(?:kp~(?:max|maximum|peak)|(?:max|maximum|peak|highest|largest)~kp)~(?:x?10)?",
    "kp_sum": "~(?:kp~(?:sum|total)|(?:sum|total)~kp)~",
    "kp_mean": "~(?:kp~(?:mean|avg|average)|(?:mean|avg|average)~kp)~",
    "kp": "~(?:observed)?(?:kp|planetaryk)~(?:x?10|obs|observed)?",
    "hp": "hp(?:30|60|o)~",
    "ap": "~(?:ap(?:avg|mean|average)?|arunning)~",
    "sunspots": _SPOTS,
    "smoothed": f"~(?:13month)?smooth(?:ed)?{_SPOTS}|{_SPOTS}smooth(?:ed)?",
    "flux_adjusted": f"{_ADJUSTED}{_FLUX}|{_FLUX}{_ADJUSTED}",
    "flux_observed": f"obs(?:erved)?{_FLUX}|{_FLUX}obs(?:erved)?",
    "flux": _FLUX,
    "value": "values?|x",
    "definitive": "(?:is)?definitive",
    "provisional": "(?:is)?(?:provisional|preliminary)",
    "kp_provisional": "kpprovisional",
    "sunspots_provisional": "sunspotsprovisional",
    "forecast": "(?:is)?(?:forecast|fcst|pred|predicted|prediction|projected|future)(?:flag)?",
    "status": "(?:f107)?(?:data|row|value|kp)?(?:type|status|kind)|(?:is)?observed|flag|category",
    "lead": "lead|(?:lead|horizon)(?:time|days?|hours?|months?)",
}
_ROLES = {role: re.compile(text.replace("~", _FILLER)) for role, text in _PATTERNS.items()}
_MEASURES = ("kp", "hp", "ap", "sunspots", "smoothed", "flux", "value")
_COMMON_WORDS = ("zone", "forecast", "status", "lead")  # as likely in a title as in a header
_INTERVAL = re.compile(r"(kp|ap)[\W_]*(\d\d?)[\W\d_]*(?:h|utc?)?\W?")
_HOURS = re.compile(r"()(\d\d?)(?:(?::?00)? ?- ?\d\d?(?::?00)?|:00) ?(?:h|utc?)?")
_BY_END = [*range(3, 24, 3), 0]
_NUMBERINGS = (range(1, 9), range(8), range(0, 24, 3), range(3, 25, 3))
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
# What brackets may hold without making the column another quantity: a unit, a range or a source.
_ASIDE = re.compile(
    r"\b(?:sfu|solar flux units?|units?|unitless|dimensionless|none|2? ?nt|10\W*22.*hz\W*1?"
    r"|\d+ ?(?:-|to) ?\d+|count|number|no|index|scale|level|thirds|decimal|raw|values?|in|from"
    r"|utc?|3.?h(?:ours?|ourly|r)?|10.7 ?cm|2800 ?mhz|v(?:ersion)? ?[12](?:.0)?|international"
    r"|observed|obs|measured|estimated?|definitive|provisional|nowcast|final|planetary"
    r"|gfz|potsdam|noaa|swpc|ngdc|silso|sidc|wdc|celestrak|omni2?|nasa|penticton|drao)\b"
)
_TIMES = ("date", "time", "hour", "year", "month", "day", "day_of_year", "decimal_year", "zone")


def squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    name = name.strip().lower()
    if len(name) > 80:
        return None
    plain = squash(name)
    for role, pattern in _ROLES.items():
        if pattern.fullmatch(plain):
            return role
    if interval := _INTERVAL.fullmatch(name) or _HOURS.fullmatch(name):
        return f"{interval[1] or 'kp'}_interval"
    if (bare := ZONE.sub("", _BRACKETS.sub("", name))) != name and role_of(bare) in _TIMES:
        return role_of(bare)
    if aside := _BRACKETS.search(name):
        return role_of(name.replace(aside[0], " " + squash(_ASIDE.sub("", aside[0]))))
    return None


def is_measure(name: str) -> bool:
    return (role_of(name) or "").startswith(_MEASURES)


def assign_roles(grid: Grid, chosen: dict[str, int]) -> dict[str, list[int]]:
    """The columns that claim each role. A column that the user chose displaces its rivals."""
    roles: dict[str, list[int]] = {}
    for place, name in enumerate(grid.names):
        role = role_of(name)
        displaced = "kp" in chosen and role in ("kp_max", "kp_interval")
        if role and place not in chosen.values() and not displaced:
            roles.setdefault(role, []).append(place)
    plain = list(map(squash, grid.names))
    if {"y", "m"} <= set(plain):  # only together do these letters tell
        letters = {"y": "year", "m": "month", "d": "day"}
        roles = {letters[name]: [plain.index(name)] for name in letters.keys() & set(plain)} | roles
    return roles | {role: [place] for role, place in chosen.items()}


def only(grid: Grid, roles: dict[str, list[int]], role: str) -> int | None:
    """The one column with a role, if any has it."""
    if role not in roles:
        return None
    first, *others = roles[role]
    for other in others:
        if (differ := grid.cells[:, first] != grid.cells[:, other]).any():
            option = {"kp_max": "kp", "sunspots": "sunspot", "kp": "kp"}.get(role)
            remedy = f"choose one with --{option}-column" if option else "remove or rename one"
            raise InputError(
                f"{grid.unit} {grid.lines[differ][0]}: columns {grid.title(first)} and "
                f"{grid.title(other)} could both be {role.replace('_', ' ')}; {remedy}"
            )
    return first


def eight_in_order(grid: Grid, places: list[int]) -> list[int] | None:
    """A day's eight interval columns in time order, be they numbered or named by the hour."""
    names = [grid.names[place].strip().lower() for place in places]
    matches = [_INTERVAL.fullmatch(name) or _HOURS.fullmatch(name) for name in names]
    numbers = [int(match[2]) for match in matches if match]
    if not any(sorted(numbers) == list(numbering) for numbering in _NUMBERINGS):
        return None
    if numbers in (_BY_END, _BY_END[::-1]) and not any("-" in name for name in names):
        numbers = [number or 24 for number in numbers]
    elif 21 in numbers and numbers[0] != min(numbers) and _in_turn(numbers):
        raise InputError(
            f"the day's columns begin with {grid.title(places[0])}, as on a local clock; "
            "give them from 00-03 to 21-24 UT"
        )
    return [place for _, place in sorted(zip(numbers, places, strict=True))]


def _in_turn(hours: list[int]) -> bool:
    return all((later - hour) % 24 == 3 for hour, later in pairwise(hours))


@dataclass(frozen=True)
class Header:
    index: int
    separator: str
    names: list[str]
    fits: bool  # whether the rows below are as wide
    known: int  # how many different things it names

    @property
    def share_known(self) -> float:
        return self.known / filled_width(self.names)

    @property
    def score(self) -> tuple[bool, int, float, int]:
        return self.fits, self.known, self.share_known, self.index


def find_header(lines: Sequence[str], columns: Columns) -> Header | None:
    """The line above the data that best names their columns. It may be a comment."""
    chosen = {squash(name) for name in columns.chosen().values() if not name.isdigit()}
    best: Header | None = None
    for index, line in enumerate(lines[:PREAMBLE_LINES]):
        text = re.sub(r"^\s*[#%]+ ?", "", line)
        spaces_in_names = text.split() != split(text, WIDE_SPACES)
        for separator in (*SEPARATORS[:-1], *[WIDE_SPACES] * spaces_in_names, SPACES):
            names = [name.strip() for name in split(text, separator)]
            roles = {squash(name) if squash(name) in chosen else role_of(name) for name in names}
            known = [role for role in roles if role and role not in _COMMON_WORDS]
            measures = any(role in chosen or role.startswith(_MEASURES) for role in known)
            header = _header(lines, index, separator, names, len(known)) if measures else None
            if header and (best is None or header.score > best.score):
                best = header
        if best and best.fits and best.index < index and _is_row(line, best.separator):
            break
    return best


def guess_table(lines: Sequence[str]) -> Header | None:
    """Where the rows begin when no name is known. The line above, if as wide, has the names."""
    above = -1
    for index, line in enumerate(lines[:PREAMBLE_LINES]):
        for separator in SEPARATORS:
            if _is_row(line, separator):
                width = len(split(line, separator))
                names = split(lines[above], separator) if above >= 0 else []
                if len(names) == width:
                    return Header(above, separator, [name.strip() for name in names], True, 0)
                return Header(index - 1, separator, [str(i + 1) for i in range(width)], True, 0)
        above = index if is_content(line) else above
    return None


def _is_row(line: str, separator: str) -> bool:
    return is_content(line) and is_data(split(line, separator))


def _header(
    lines: Sequence[str], index: int, separator: str, names: list[str], known: int
) -> Header | None:
    rows = [row for row in first_rows(lines, index + 1, separator) if len(row) > 1]
    if rows and rows[0][0] in ("0", "1") and all(len(row) == len(names) + 1 for row in rows):
        names = ["", *names]  # printed by R or pandas, row numbers have no name
    width = filled_width(names)
    if width < 2 or is_data(names):
        return None
    fits = any(filled_width(row) <= width <= len(row) for row in rows)
    return Header(index, separator, names, fits, known)


def locate(grid: Grid, columns: Columns, by_number: bool) -> dict[str, int]:
    """The chosen columns that this file has. The others may be meant for another file."""
    found = {}
    for role, name in columns.chosen().items():
        exact = [place for place, other in enumerate(grid.names) if other == name]
        loose = [place for place, other in enumerate(grid.names) if squash(other) == squash(name)]
        if len(places := exact or loose) > 1:
            raise InputError(f"several columns are called {name!r}; give the number of one")
        if places:
            found[role] = places[0]
        elif by_number and name.isdecimal() and 1 <= int(name) <= len(grid.names):
            found[role] = int(name) - 1
    return found


def listing(grid: Grid) -> str:
    return "the columns are " + ", ".join(map(grid.title, range(min(len(grid.names), 20))))
