"""Kp, sunspots, radio flux and solar wind: the bundled record, downloads and users' files."""

from maunder.data._files import read_official
from maunder.data._hours import wind
from maunder.data._record import daily, monthly, read, summary
from maunder.data._tables.table import Columns
from maunder.data._updates import Download, current_official, refresh, update
from maunder.data._window import first_day, last_day, moment, window

__all__ = [
    "Columns",
    "Download",
    "current_official",
    "daily",
    "first_day",
    "last_day",
    "moment",
    "monthly",
    "read",
    "read_official",
    "refresh",
    "summary",
    "update",
    "wind",
    "window",
]
