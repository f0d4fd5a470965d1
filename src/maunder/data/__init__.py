"""Kp, sunspot numbers and radio flux: the bundled record, downloads and users' files."""

from maunder.data._files import read_official
from maunder.data._record import daily, monthly, read, summary
from maunder.data._tables.table import Columns
from maunder.data._updates import Download, refresh, update
from maunder.data._window import first_day, last_day, window

__all__ = [
    "Columns",
    "Download",
    "daily",
    "first_day",
    "last_day",
    "monthly",
    "read",
    "read_official",
    "refresh",
    "summary",
    "update",
    "window",
]
