"""The role that its name gives each column: a part of the time, a quantity or a mark."""

import re
from functools import lru_cache

from maunder.data._grid import squash
from maunder.data._quantities import FLAGS, QUANTITIES
from maunder.data._tables.zones import ZONE

# Patterns for the names that give each role, written as a quantity's aliases are.
_FILLER = "(?:daily|day|monthly|yearly|annual|3h(?:r|our|ourly)?|planetary|index|values?|utc?|of)*"
_TIMES = {
    "date": "~(?:date|datetime|timestamp|timetag|datum|fecha)~|start(?:date)?~",
    "time": "(?:start)?time~|t",
    "zone": "(?:utc?|gmt|tz|time)?(?:zone|offset|zoneoffset)(?:h|hrs?|hours)?|tz(?:name)?|gmtoff",
    "year": "year|yr|yyyy?|yy",
    "month": "month|mon|mo|mm",
    "day": "day|d[ií]a|dd|dy|dom",
    "minute": "minute",
    "day_of_year": "doy|dayofyear|yday",
    "hour": "(?:hour|hr|hhh?|interval)~|utc?",
    "decimal_year": "(?:dec|decimal|frac|fractional)(?:year|date)|(?:year|date)(?:frac|dec)[a-z]*",
}
_VALUES = {role: names for quantity in QUANTITIES for role, names in quantity.aliases.items()}
_VALUES |= {"hp": "hp(?:30|60|o)~", "value": "values?|x"} | {flag: squash(flag) for flag in FLAGS}
_MARKS = {
    "definitive": "(?:is)?definitive",
    "provisional": "(?:is)?(?:provisional|preliminary)",
    "forecast": "(?:is)?(?:forecast|fcst|pred|predicted|prediction|projected|future)(?:flag)?",
    "status": "(?:f107)?(?:data|row|value|kp)?(?:type|status|kind)|(?:is)?observed|flag|category",
    "lead": "lead|(?:lead|horizon)(?:time|days?|hours?|months?)",
}
_GROUPS = (f"(?P<{role}>{names})" for role, names in (_TIMES | _VALUES | _MARKS).items())
_ROLES = "|".join(_GROUPS).replace("~", _FILLER)  # slow to compile, so left until a file is read
_DIVIDED = [quantity.name for quantity in QUANTITIES if quantity.intervals]
# "by" is as likely to be a word of a title, and never comes without the field's other parts.
MEASURES = {*_VALUES, *(f"{name}_interval" for name in _DIVIDED)} - {"by"}
_INTERVAL = re.compile(
    rf"({'|'.join(_DIVIDED)})[\W_]*(\d\d?)[\W\d_]*(?:h|utc?)?\W?"
    r"|\d\d?(?:(?::?00)? ?- ?\d\d?(?::?00)?|:00) ?(?:h|utc?)?"  # hours alone are Kp's
)
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
# What brackets may hold without making the column another quantity: a unit, a range or a source.
_UNITS = "|".join(re.escape(q.unit.lower()).replace(r"\ ", " ?") for q in QUANTITIES if q.unit)
_ASIDE = re.compile(
    rf"\b(?:{_UNITS}|solar flux units?|units?|unitless|dimensionless|none|10\W*22.*hz\W*1?"
    r"|\d+ ?(?:-|to) ?\d+|count|number|no|index|scale|level|thirds|decimal|raw|values?|in|from"
    r"|utc?|3.?h(?:ours?|ourly|r)?|10.7 ?cm|2800 ?mhz|v(?:ersion)? ?[12](?:.0)?|international"
    r"|observed|obs|measured|estimated?|definitive|provisional|nowcast|final|planetary"
    r"|gfz|potsdam|noaa|swpc|ngdc|silso|sidc|wdc|celestrak|omni2?|nasa|penticton|drao)\b"
)


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    if len(name := name.strip().lower()) > 80:
        return None
    if match := re.fullmatch(_ROLES, squash(name)):
        return match.lastgroup
    if interval := _INTERVAL.fullmatch(name):
        return f"{interval[1] or 'kp'}_interval"
    if (bare := ZONE.sub("", _BRACKETS.sub("", name))) != name and role_of(bare) in _TIMES:
        return role_of(bare)
    if aside := _BRACKETS.search(name):
        return role_of(name.replace(aside[0], " " + squash(_ASIDE.sub("", aside[0]))))
    return None
