"""What a section of the report is made of. All text is plain: the page escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib.figure

type Block = str | Figure | Table | Section


@dataclass(frozen=True)
class Figure:
    """A plot. `alt` says what is drawn, for who cannot see it; `caption` says what it shows."""

    title: str
    plot: matplotlib.figure.Figure
    alt: str
    caption: str


@dataclass(frozen=True)
class Table:
    """Formatted cells, of which each row's first names it. `caption` says what they show."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str


@dataclass(frozen=True)
class Section:
    """A titled run of paragraphs (strings), figures, tables and subsections.

    `summary` is the finding in a sentence or two. It opens the section.
    """

    title: str
    blocks: Sequence[Block]
    summary: str = ""
