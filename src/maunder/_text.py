"""Tables as text, for the command line and the report."""

import math
from collections.abc import Mapping
from string import Formatter

import pandas as pd

type Text = tuple[list[str], list[list[str]]]  # a header, and rows of cells

DAY_COLUMNS = {"Day (UTC)": "{date}", "Mean": "{mean:.1f}", "90% range": "{q05:.1f}-{q95:.1f}"}


def percent(chance: float) -> str:
    """A chance to the nearest percent, which never calls a thing impossible or certain."""
    return "<1%" if chance < 0.005 else ">99%" if chance >= 0.995 else f"{chance:.0%}"


def with_error(value: float, se: float, digits: int = 2) -> str:
    """An estimate by filters, which give no error where they are too few for their scatter."""
    error = f"± {se:.{digits}f}" if math.isfinite(se) else "(error unknown)"
    return f"{value:.{digits}f} {error if se else ''}".rstrip()


class _Cell(Formatter):
    def format_field(self, value: float, form: str) -> str:
        if pd.isna(value):
            return "?"
        return percent(value) if form == "chance" else format(value, form)


cell = _Cell().format
"""As `str.format`, but what is not known is `?`, and the form `chance` is `percent`."""


def as_text(table: pd.DataFrame, columns: Mapping[str, str]) -> Text:
    """`columns` gives each heading a format, which may name any of a row's values."""
    rows = table.reset_index().to_dict("records")
    return list(columns), [[cell(form, **row) for form in columns.values()] for row in rows]


def grid_text(corner: str, table: pd.DataFrame, form: str) -> Text:
    """A table of like numbers, all in one `form`, between its own labels."""
    rows = [[str(name), *(cell(form, value) for value in row)] for name, row in table.iterrows()]
    return [corner, *map(str, table)], rows
