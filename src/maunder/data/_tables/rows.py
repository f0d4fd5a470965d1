"""Lines of text cut into a Grid, without the titles, units and remarks around its rows."""

import csv
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice, product
from statistics import mode
from typing import NamedTuple

import numpy as np

from maunder.data._grid import Grid, number_or_nan
from maunder.data._tables.spelling import ungrouped
from maunder.errors import InputError

# The names of a row's cells, if they and the first seven as numbers are in some provider's layout.
type Layout = Callable[[list[str], list[float]], list[str] | None]

SPACES, WIDE_SPACES = " ", "  "
SEPARATORS = ("\t", ";", "|", ",", SPACES)
PREAMBLE_LINES = 200
REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)

_WORD = re.compile(r"[^\W_]")
# More than a comment, a rule or separators. "#N/A" and "#####" are a spreadsheet's broken cells.
is_content = re.compile(r'(?!\s*"?(#(?!N/A|[A-Z/0]+[!?]|#+\W*\d)|//|%|```))[\W_]*+.').match
_NUMERIC = re.compile(r"\s*[-+]?[.,]?\d")
_PLAIN_NUMBER = re.compile(r"\s*-?\d+([.,]\d+|[-+o])?\s*")
_DATED = re.compile(r"\d{4}|\d\d?[-/.]\w+[-/.]\d")
_FOOTER = re.compile(
    r"\D*$|\W*(total|sum|mean|average|median|min|max|count|source|note|credit|copyright|data"
    r"|licen[cs]e|generated|exported|downloaded|\d+ rows)",
    re.IGNORECASE,
)


class Header(NamedTuple):
    start: int  # the index of the line below it
    separator: str
    names: list[str]


def split(line: str, separator: str) -> list[str]:
    if separator == WIDE_SPACES:
        return re.split(r"\s{2,}|\t", line.strip())
    if separator == SPACES:
        if '"' not in line:
            return line.split()
        line = line.strip().replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def filled_width(cells: list[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def is_data(cells: list[str]) -> bool:
    """Whether cells are a row of data, perhaps damaged, rather than a title or a header."""
    filled = [cell for cell in cells if cell.strip()]
    if filled == [str(place) for place in range(len(filled))]:
        return False  # pandas numbers the columns that have no names
    numeric = sum(bool(_NUMERIC.match(cell)) for cell in filled)
    return 2 * numeric > len(filled) > 1 and any(map(_PLAIN_NUMBER.fullmatch, filled))


def first_rows(lines: list[str], start: int, separator: str) -> list[list[str]]:
    """The first few rows with a digit in them, from index `start` on."""
    near = filter(is_content, lines[start : start + PREAMBLE_LINES])
    return [split(line, separator) for line in islice(filter(re.compile(r"\d").search, near), 7)]


def splittings(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines with content, split in each way: its index, separator and cells."""
    for (index, line), separator in product(enumerate(lines[:PREAMBLE_LINES]), SEPARATORS):
        if (separator == SPACES or separator in line) and is_content(line):
            yield index, separator, split(line, separator)


def find_layout(lines: list[str], layout: Layout) -> Header | None:
    """The header that a provider's file goes without. Its rows begin with the year."""
    for index, separator, row in splittings(lines):
        for added in ([], [""]):  # R and pandas save it again with row numbers
            cells = [*map(ungrouped, row[len(added) :][:1]), *row[len(added) + 1 :]]
            if len(cells) >= 4 and 1000 <= number_or_nan(cells[0]) < 3000:
                cells, numbers = cells[: filled_width(cells)], list(map(number_or_nan, cells[:7]))
                if len(cells) >= 4 and (names := layout(cells, numbers)):
                    return Header(index, separator, added + names)
    return None


def cut(lines: list[str], header: Header) -> Grid:
    """The table below a header. A row of another width is an error.

    Rows may leave out the columns at the end that have no name, or are for remarks.
    """
    start, separator, names = header
    content = _rows_alone(lines, header)
    named, width = filled_width([REMARKS.sub("", name) for name in names]), len(names)
    usual = mode(map(len, first_rows(content, start, separator) or [names]))
    flat: list[str] = []
    numbers, ragged = [], False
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
    others = ((index + 1, lines[index]) for index, row in enumerate(content) if not row)
    letters = _WORD.findall("".join(names))
    remarks = tuple((n, line) for n, line in others if _WORD.findall(line) not in ([], letters))
    table = np.array(flat, object).reshape(-1, width)
    grid = Grid(names, table, np.array(numbers), remarks=remarks)
    if ragged:  # then a row's width no longer shows that one of its numbers was split in two
        spilt = grid.matches(named, _PLAIN_NUMBER.fullmatch)
        grid.refuse(spilt, named, "is a number, not a remark; is a decimal comma unquoted?")
    if len(numbers) > 20 and numbers[-1] == len(lines):  # no line end, and maybe no decimals
        whole = grid.matches(width - 1, re.compile(r"-?\d+[.,]?").fullmatch)
        decimal = grid.matches(width - 1, re.compile(r"\d[.,]\d").search)
        grid.refuse(whole & decimal[:-1].all(), width - 1, "is cut short where the file ends")
    return grid


def _rows_alone(lines: list[str], header: Header) -> list[str]:
    """Blank titles, comments, the header and its repeats, a row of units, and closing remarks."""
    start, separator, names = header
    content = [line if is_content(line) else "" for line in lines]
    for index, line in enumerate(content[:start]):
        cells = split(line, separator)
        like_a_row = 2 * len(cells) > filled_width(names) or not re.search(r"[^\W\d]", line)
        content[index] = line if is_data(cells) and like_a_row else ""
    if start and not content[start - 1]:
        content = ["" if line == lines[start - 1] else line for line in content]
    rest = [index for index in range(start, len(content)) if content[index]]
    top = content[rest[0]] if rest else ""
    if top and not (_DATED.search(top) or any(map(_PLAIN_NUMBER.fullmatch, split(top, separator)))):
        content[rest.pop(0)] = ""
    first = split(content[rest[0]], separator) if rest else []
    while rest and _is_footer(content[rest[-1]], separator, first):
        content[rest.pop()] = ""
    return content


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
    near = (*content[:PREAMBLE_LINES], *content[index : index + PREAMBLE_LINES])
    model = next((other for other in near if len(other.split()) == width), "")
    edges = [field.end() for field in re.finditer(r"\S+", model)]
    fields = {field.end(): field.group() for field in re.finditer(r"\S+", content[index])}
    fits = edges and len(content[index]) >= edges[-1] and set(fields) <= set(edges)
    return [fields.get(edge, "") for edge in edges] if fits else None
