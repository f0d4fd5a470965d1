"""Text cut into cells that remember their line. Every format is read through a Grid."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from maunder.errors import InputError

SPACES, WIDE_SPACES = " ", "  "
SEPARATORS = ("\t", ";", "|", ",", SPACES)
PREAMBLE_LINES = 200

# "#N/A" and "#####" are a spreadsheet's broken cells, not comments.
_COMMENT = re.compile(r'\s*"?(#(?!N/A|[A-Z/0]+[!?]|#+\W*\d)|//|%|```)')
_WORD = re.compile(r"[^\W_]")
_NUMERIC = re.compile(r"\s*[-+]?[.,]?\d")
_PLAIN_NUMBER = re.compile(r"\s*-?\d+([.,]\d+|[-+o])?\s*")
_DATED = re.compile(r"\d{4}|\d\d?[-/.]\w+[-/.]\d")
_REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
_FOOTER = re.compile(
    r"\D*$|\W*(total|sum|mean|average|median|min|max|count|source|note|credit|copyright|data"
    r"|licen[cs]e|generated|exported|downloaded|\d+ rows)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Grid:
    names: list[str]
    cells: np.ndarray
    lines: np.ndarray
    unit: str = "line"
    remarks: tuple[tuple[int, str], ...] = ()  # titles, headings and comments, with their lines

    def rows(self, keep: np.ndarray) -> "Grid":
        return replace(self, cells=self.cells[keep], lines=self.lines[keep])

    def parse(
        self, column: int, convert: Callable[[str], Any], part: Callable[[str], str] | None = None
    ) -> np.ndarray:
        """Convert each distinct cell, or `part` of one, once. A ValueError says what is wrong."""
        cells = self.cells[:, column]
        codes, texts = pd.factorize(np.frompyfunc(part, 1, 1)(cells) if part else cells)
        values = []
        for code, text in enumerate(texts):
            try:
                values.append(convert(text.strip()))
            except ValueError as error:
                self.refuse(codes == code, column, str(error))
        return np.array(values)[codes]

    def refuse(self, wrong: np.ndarray, column: int, reason: str) -> None:
        """Raise for the first wrong row, if there is one."""
        if wrong.any():
            row = int(wrong.argmax())
            text = self.cells[row, column].strip()[:40]
            raise InputError(
                f"{self.unit} {self.lines[row]}: {text!r} in column {self.title(column)} {reason}"
            )

    def title(self, column: int) -> str:
        name = self.names[column][:40]
        return repr(name) if name and not name.isdigit() else str(column + 1)

    def sample(self, column: int) -> list[str]:
        """Some of a column's cells that are not blank, from along its whole length."""
        spread = self.cells[:: max(1, len(self.cells) // 50), column]
        return [text.strip()[:60] for text in spread if text.strip()]


def is_content(line: str) -> bool:
    """Whether a line is more than a comment, a rule or bare separators."""
    return bool(_WORD.search(line)) and not _COMMENT.match(line)


def split(line: str, separator: str) -> list[str]:
    if separator == WIDE_SPACES:
        return re.split(r"\s{2,}|\t", line.strip())
    if separator == SPACES:
        if '"' not in line:
            return line.split()
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def is_data(cells: Sequence[str]) -> bool:
    """Whether cells are a row of data, perhaps damaged, rather than a title or a header."""
    filled = [cell for cell in cells if cell.strip()]
    if filled == [str(place) for place in range(len(filled))]:
        return False  # pandas numbers the columns that have no names
    numeric = sum(bool(_NUMERIC.match(cell)) for cell in filled)
    return 2 * numeric > len(filled) > 1 and any(map(_PLAIN_NUMBER.fullmatch, filled))


def first_rows(lines: Sequence[str], start: int, separator: str) -> list[list[str]]:
    """The first few rows with a digit in them, from index `start` on."""
    near = lines[start : start + PREAMBLE_LINES]
    content = (line for line in near if is_content(line) and re.search(r"\d", line))
    return [split(line, separator) for line in islice(content, 7)]


def cut(lines: Sequence[str], start: int, separator: str, names: list[str]) -> Grid:
    """The table whose rows begin at index `start`. A row of another width is an error.

    Rows may leave out the columns at the end that have no name, or are for remarks.
    """
    content = [line if is_content(line) else "" for line in lines]
    _blank_surroundings(content, start, separator, names)
    named, width = filled_width([_REMARKS.sub("", name) for name in names]), len(names)
    widths = Counter(map(len, first_rows(content, start, separator)))
    usual = max(widths, key=widths.__getitem__, default=width)
    flat: list[str] = []
    ragged = False
    numbers: list[int] = []
    for number, cells in _rows(content, separator):
        if len(cells) != width:
            if len(cells) < named and separator == SPACES:
                cells = _align(content, number - 1, named) or cells
            padded = len(cells) == usual and filled_width(cells) <= width
            if len(cells) < named or (len(cells) > width and not padded):
                hint = "; is a decimal comma unquoted?" * (separator == "," and len(cells) > width)
                raise InputError(f"line {number}: {len(cells)} fields where {named} belong{hint}")
            ragged |= len(cells) < filled_width(names)
            cells = (cells + [""] * width)[:width]
        flat.extend(map(sys.intern, cells))  # most cells repeat, so this keeps memory small
        numbers.append(number)
    header = _WORD.findall("".join(names))
    remarks = tuple(
        (number, line)
        for number, (line, row) in enumerate(zip(lines, content, strict=True), 1)
        if not row and _WORD.findall(line) not in ([], header)
    )
    table = np.array(flat, dtype=object).reshape(-1, width)
    grid = Grid(names, table, np.array(numbers), remarks=remarks)
    if ragged:  # then a row's width no longer shows that one of its numbers was split in two
        spilt = grid.parse(named, lambda text: bool(_PLAIN_NUMBER.fullmatch(text)))
        grid.refuse(spilt, named, "is a number, not a remark; is a decimal comma unquoted?")
    if len(numbers) > 20 and numbers[-1] == len(lines):
        _refuse_cut_number(grid)
    return grid


def _refuse_cut_number(grid: Grid) -> None:
    """A file that stops, with no line end, before decimals that every other row has is cut."""
    last = len(grid.names) - 1
    whole = grid.parse(last, lambda text: bool(re.fullmatch(r"-?\d+[.,]?", text)))
    decimal = grid.parse(last, lambda text: bool(re.search(r"\d[.,]\d", text)))
    grid.refuse(whole & decimal[:-1].all(), last, "is cut short where the file ends")


def _blank_surroundings(content: list[str], start: int, separator: str, names: list[str]) -> None:
    """Remove titles, the header and its repeats, a row of units, and closing remarks."""
    header = content[start - 1] if start else ""
    for index in range(start):
        cells = split(content[index], separator)
        like_a_row = 2 * len(cells) > filled_width(names) or not re.search(
            r"[^\W\d]", content[index]
        )
        if not (is_data(cells) and like_a_row):
            content[index] = ""
    if header and not content[start - 1]:
        content[:] = ["" if line == header else line for line in content]
    rest = [index for index in range(start, len(content)) if content[index]]
    if rest and not _DATED.search(content[rest[0]]):
        units = split(content[rest[0]], separator)
        if not any(map(_PLAIN_NUMBER.fullmatch, units)):
            content[rest.pop(0)] = ""
    first = split(content[rest[0]], separator) if rest else []
    while rest and _is_footer(content[rest[-1]], separator, first):
        content[rest.pop()] = ""


def _is_footer(line: str, separator: str, first_row: list[str]) -> bool:
    # An odd quotation mark closes a cell that began on an earlier line.
    if not _FOOTER.match(line) or line.count('"') % 2:
        return False
    # A row may begin with such a word too, but then has its date where the first row has.
    dated = next((place for place, cell in enumerate(first_row) if _DATED.search(cell)), 0)
    cells = split(line, separator)
    return not (dated and len(cells) == len(first_row) and _DATED.search(cells[dated]))


def _rows(content: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator in (SPACES, WIDE_SPACES):
        yield from ((n, split(line, separator)) for n, line in enumerate(content, 1) if line)
        return
    reader = csv.reader(content, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if cells:
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {number}: a quotation mark is misplaced or never closed") from None


def _align(content: list[str], index: int, width: int) -> list[str] | None:
    """Place a short row's fields by their right edges, which shows the ones left blank."""
    line = content[index]
    near = (*content[:PREAMBLE_LINES], *content[index : index + PREAMBLE_LINES])
    model = next((other for other in near if len(other.split()) == width), "")
    edges = [field.end() for field in re.finditer(r"\S+", model)]
    fields = {field.end(): field.group() for field in re.finditer(r"\S+", line)}
    if edges and len(line) >= edges[-1] and set(fields) <= set(edges):
        return [fields.get(edge, "") for edge in edges]
    return None
