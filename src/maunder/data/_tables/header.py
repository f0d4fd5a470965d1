"""Where a table begins, and what its columns are called, in lines of text."""

import re

from maunder.data._grid import squash
from maunder.data._tables import rows
from maunder.data._tables.names import MEASURES, role_of
from maunder.data._tables.rows import SPACES, WIDE_SPACES, Header, filled_width, is_data, split
from maunder.data._tables.table import Columns

# As likely in a title as in a header.
_COMMON_WORDS = {None, "zone", "forecast", "status", "lead", "by", "minute"}


def find_header(lines: list[str], columns: Columns) -> tuple[Header | None, bool]:
    """The line above the data that best names their columns, and whether it is beyond doubt."""
    chosen = {squash(name) for name in columns.chosen().values() if not name.isdigit()}
    best, score = None, (False, 0, 0.0, 0)
    for start, line in enumerate(lines[: rows.PREAMBLE_LINES], 1):
        text = re.sub(r"^\s*[#%]+ ?", "", line)  # a header may be a comment
        spaces_in_names = text.split() != split(text, WIDE_SPACES)
        for separator in (*rows.SEPARATORS[:-1], *[WIDE_SPACES] * spaces_in_names, SPACES):
            names = [name.strip() for name in split(text, separator)]
            roles = {squash(name) if squash(name) in chosen else role_of(name) for name in names}
            if not roles & (chosen | MEASURES):
                continue
            below = [row for row in rows.first_rows(lines, start, separator) if len(row) > 1]
            if below and below[0][0] in ("0", "1") and {*map(len, below)} == {len(names) + 1}:
                names = ["", *names]  # printed by R or pandas, row numbers have no name
            width, known = filled_width(names), len(roles - _COMMON_WORDS)
            fits = any(filled_width(row) <= width <= len(row) for row in below)
            if width > 1 and not is_data(names) and (fits, known, known / width, start) > score:
                best, score = Header(start, separator, names), (fits, known, known / width, start)
        below_best = best and score[0] and best.start < start and rows.is_content(line)
        if best and below_best and is_data(split(line, best.separator)):
            break
    fits, known, share, _ = score
    if best and fits:  # split at its spaces, a title may name a column or two by chance
        return best, best.separator != SPACES or share > 0.5
    return best if known > 1 else _guess(lines) or best, False


def _guess(lines: list[str]) -> Header | None:
    """Where the rows begin when no name is known. The line above, if as wide, has the names."""
    for index, separator, cells in rows.splittings(lines):
        if is_data(cells):
            above = max((n for n in range(index) if rows.is_content(lines[n])), default=-1)
            if above >= 0 and len(names := split(lines[above], separator)) == len(cells):
                return Header(above + 1, separator, [name.strip() for name in names])
            return Header(index, separator, [str(i + 1) for i in range(len(cells))])
    return None
