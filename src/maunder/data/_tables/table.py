"""A grid as it is being read, and the options that say how."""

import re
import time
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from maunder.data._grid import Grid, squash
from maunder.data._quantities import WIND, Quantity
from maunder.data._tables.names import role_of
from maunder.errors import InputError
from maunder.notes import Note

type Step = Literal["sub-hourly", "hourly", "3-hourly", "daily", "monthly", "yearly"]
HOURS = {"sub-hourly": 1 / 60, "hourly": 1, "3-hourly": 3}
_NAME_THEM = "name them with --kp-column or --sunspot-column"


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table whose own names do not tell: by a column's name, or its number from 1.

    Attributes:
        date: The column of dates.
        kp: The column of Kp: the day's maximum in a daily table, and the interval's value in a
            3-hourly one.
        sunspots: The column of sunspot numbers.
        date_order: Settles dates like 01/02/2004 where no row of the file does.
    """

    date: str | None = None
    kp: str | None = None
    sunspots: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def chosen(self) -> dict[str, str]:
        names = {"date": self.date, "kp": self.kp, "sunspots": self.sunspots}
        return {role: str(name) for role, name in names.items() if name is not None}


BY_NAME = Columns()


def now() -> pd.Timestamp:
    return pd.Timestamp(time.time(), unit="s", tz="UTC")


@dataclass(frozen=True)
class Options:
    """How a file is read: which columns, and to what time. None leaves it whole."""

    columns: Columns = BY_NAME
    as_of: pd.Timestamp | None = None  # the last day that is read
    until: pd.Timestamp | None = None  # and the moment by which a shorter row must have ended
    judged_by: pd.Timestamp | None = None  # the last day with a say in what a column is
    written: pd.Timestamp = field(default_factory=now)  # nothing later was observed


@dataclass(frozen=True, kw_only=True)
class Table(Grid):
    options: Options
    roles: dict[str, list[int]]  # the columns that claim each
    chosen: frozenset[str]  # the roles that the options filled
    notes: list[Note]
    starts: pd.DatetimeIndex = None  # of each row's interval in UTC, once the times are read
    days: pd.DatetimeIndex = None  # on which those fall
    step: Step = "daily"
    zone: str | None = None  # another than UT, if the table names one outside its dates
    counts_days: bool = (
        False  # its dates were numbers of days, from an origin that it does not give
    )

    @classmethod
    def named(cls, grid: Grid, options: Options) -> Self:
        """A column that the user chose displaces its rivals."""
        located = {role: _locate(grid, name) for role, name in options.columns.chosen().items()}
        chosen = {role: places for role, places in located.items() if places}
        roles: dict[str, list[int]] = {}
        for place, role in enumerate(map(role_of, grid.names)):
            displaced = "kp" in chosen and role in ("kp_max", "kp_interval")
            if role and [place] not in chosen.values() and not displaced:
                roles.setdefault(role, []).append(place)
        plain = list(map(squash, grid.names))
        if {"y", "m"} <= set(plain):  # only together do these letters tell
            parts = [role for role in ("year", "month", "day") if role[0] in plain]
            roles = {role: [plain.index(role[0])] for role in parts} | roles
        roles, grid = roles | chosen, grid if grid.provider.titled else replace(grid, remarks=())
        return cls(**vars(grid), options=options, roles=roles, chosen=frozenset(chosen), notes=[])

    @property
    def has_kp(self) -> bool:
        return bool(self.roles.keys() & {"kp", "kp_max", "kp_interval"})

    @property
    def has_wind(self) -> bool:
        return any(role in self.roles for quantity in WIND for role in quantity.aliases)

    def place(self, role: str) -> int:
        """The one column with a role that some column has."""
        option = {"kp_max": "kp", "sunspots": "sunspot", "kp": "kp"}.get(role)
        remedy = f"choose one with --{option}-column" if option else "remove or rename one"
        return self.only(self.roles[role], f"could both be {role.replace('_', ' ')}; {remedy}")

    def only(self, places: list[int], complaint: str) -> int:
        """The first of rival columns, which must agree. The error prefers a row that is filled."""
        for other in places[1:]:
            if (differ := self.cells[:, places[0]] != self.cells[:, other]).any():
                rivals = f"columns {self.title(places[0])} and {self.title(other)}"
                row = max(np.flatnonzero(differ), key=lambda row: self.cells[row, other] != "")
                raise InputError(f"{self.where(row)}: {rivals} {complaint}")
        return places[0]

    def intervals(self, quantity: Quantity) -> list[int]:
        """A day's columns for its intervals in time order, be they numbered or named by hour."""
        places, step = self.roles.get(f"{quantity.name}_interval", []), quantity.hours
        names = [self.names[place].lower().strip().removeprefix(quantity.name) for place in places]
        numbers = [int(re.findall(r"\d\d?", name)[0]) for name in names]
        count, by_end = 24 // step, [*range(step, 24, step), 0]
        numberings = (range(1, count + 1), range(count), range(0, 24, step), range(step, 25, step))
        if sorted(numbers) not in map(list, numberings):
            if places:
                text = f"the {len(places)} numbered {quantity.label} columns are left out, as they"
                text += f" are not a day's {count}."
                self.note("quantity_left_out", text, quantity=quantity.name)
            return []
        if numbers in (by_end, by_end[::-1]) and "-" not in "".join(names):
            numbers = [number or 24 for number in numbers]
        remedy = "give them from 00 to 24 UT, or give each interval a row with its time"
        if numbers[0] != min(numbers) and (np.diff(numbers) % 24 == step).all():
            first = self.title(places[0])
            raise InputError(f"the day's columns begin with {first}, as on a local clock; {remedy}")
        if self.zone and "ut" not in names[0]:
            raise InputError(f"the days are in {self.zone}, and so are their columns; {remedy}")
        return [places[i] for i in np.argsort(numbers)]

    def judged(self, values: np.ndarray) -> pd.Series:
        """The values that have a say in what their column is."""
        series = pd.Series(values, self.starts).dropna()
        early = series[series.index <= self.options.judged_by] if self.options.judged_by else ()
        return early if len(early) else series

    def note(self, kind: str, text: str, /, **facts: object) -> None:
        self.notes.append(Note(kind, text, **facts))

    def titles_say(self, words: str) -> bool:
        titles = (text for line, text in self.remarks if line < self.lines[0])
        return any(re.search(words, title, re.IGNORECASE) for title in titles)

    def lacks(self, problem: str, remedy: str = _NAME_THEM) -> InputError:
        titles = ", ".join(map(self.title, range(min(len(self.names), 20))))
        return InputError(f"{problem}; {remedy}; the columns are {titles}")


def _locate(grid: Grid, name: str) -> list[int]:
    """The chosen column, if this file has it. If not, it may be meant for another file."""
    exact = [place for place, other in enumerate(grid.names) if other == name]
    loose = [place for place, other in enumerate(grid.names) if squash(other) == squash(name)]
    if len(places := exact or loose) > 1:
        raise InputError(f"several columns are called {name!r}; give the number of one")
    by_number = grid.by_user and name.isdecimal() and 1 <= int(name) <= len(grid.names)
    return places or ([int(name) - 1] if by_number else [])
