"""Text cut into cells that remember their line. Every format is read through a Grid."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from maunder.data._quantities import COLUMNS, Quantity
from maunder.data._source import Flags, Standing
from maunder.errors import InputError

type Convert = Callable[[str], object]  # a ValueError's text says what is wrong with the cell

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
# Thousands that cannot be taken for decimals: 1,234.5, 1.234,5, 1,234,567 and 1 234.
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[ ']|[.,](?=\d{3}[.,]))\d{3}((?P=mark)\d{3})*"
    r"((?!(?P=mark))[.,]\d+)?"
)
_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing"}
# Error cells, which a workbook's reader blanks, in the same sheet saved as text.
_BLANKS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}


def number(text: str) -> float:
    """A cell's value, or NaN if it is blank. A lone comma or point marks the decimals."""
    if text.lower() in _BLANKS:
        return math.nan
    if not _NUMBER.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            raise ValueError("is not a number")
        text = text.replace(grouped["mark"], "")
    return float(text.replace(",", "."))


def number_or_nan(text: str) -> float:
    known = _NUMBER.fullmatch(text := text.strip()) or _GROUPED.fullmatch(text)
    return number(text) if known else math.nan


def squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class Provider:
    """What is known of a table from whose it is."""

    name: str
    standing: Standing
    kp_in_tenths: bool = False
    three_hourly: bool = False
    sunspot_scale: int | None = 2
    titled: bool = False  # its files have no preamble of their own, so a title says what they hold
    unflagged: bool = False  # its latest values are provisional, but it does not mark them
    chosen_columns: bool = False  # by the user, who should hear of any that are not read
    at_l1: bool = False  # its wind is measured upstream, and its times are not those of arrival
    sifted: Callable[["Grid"], "Grid"] = lambda grid: grid  # the rows and columns that count
    flags: Callable[["Grid"], Flags] = lambda grid: {}  # by marks that are its own


USER = Provider("your table", Standing.USER, sunspot_scale=None, titled=True)


@dataclass(frozen=True)
class Grid:
    names: list[str]
    cells: np.ndarray
    lines: np.ndarray
    unit: str = "line"
    remarks: tuple[tuple[int, str], ...] = ()  # titles, headings and comments, with their lines
    provider: Provider = USER

    @property
    def by_user(self) -> bool:
        return self.provider is USER

    def of(self, provider: Provider) -> Self:
        return replace(self, provider=provider)

    def rows(self, keep: np.ndarray) -> Self:
        return self if keep.all() else replace(self, cells=self.cells[keep], lines=self.lines[keep])

    def parse(self, place: int, convert: Convert, parts: np.ndarray | None = None) -> np.ndarray:
        """Convert each distinct cell of a column once, or else the `parts` cut from the cells."""
        codes, texts = pd.factorize(self.cells[:, place] if parts is None else parts)
        values = []
        for code, text in enumerate(texts):
            try:
                values.append(convert(text.strip()))
            except ValueError as error:
                self.refuse(codes == code, place, str(error))
        return np.array(values)[codes]

    def matches(self, place: int, test: Convert) -> np.ndarray:
        return self.parse(place, lambda text: bool(test(text)))

    def numbers(self, place: int, quantity: Quantity, convert: Convert = number) -> np.ndarray:
        """A column's values, with NaN for the quantity's own fill values."""
        values = self.parse(place, convert)
        return np.where(np.isin(values, quantity.fills), np.nan, values)

    def in_range(self, place: int, values: np.ndarray, name: str) -> np.ndarray:
        """The values, unless one is impossible in the record's column of that name."""
        quantity = COLUMNS[name]
        count = len(quantity.intervals) if quantity.by_day.get(name) == "sum" else 1
        low, high = (count * limit for limit in quantity.valid)
        reason = f"is outside {low} to {high} for {quantity.label}"
        self.refuse((values < low) | (values > high), place, reason)
        return values

    def refuse(self, wrong: np.ndarray, place: int, reason: str) -> None:
        """Raise for the first wrong row, if there is one."""
        if wrong.any():
            text = self.cells[wrong.argmax(), place].strip()[:40]
            where = self.where(wrong.argmax())
            raise InputError(f"{where}: {text!r} in column {self.title(place)} {reason}")

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def title(self, place: int) -> str:
        name = self.names[place][:40]
        return repr(name) if name and not name.isdigit() else str(place + 1)

    def sample(self, place: int) -> list[str]:
        """Some of a column's cells that are not blank, from along its whole length."""
        spread = self.cells[:: max(1, len(self.cells) // 50), place]
        return [text.strip()[:60] for text in spread if text.strip()]
