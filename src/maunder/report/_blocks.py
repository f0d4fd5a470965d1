"""What a section of the report is made of. All text is plain: the page escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import matplotlib.figure

type Block = str | Figure | Table | Section


@dataclass(frozen=True)
class Figure:
    """A plot with its words.

    Attributes:
        title: The line above it.
        plot: What is drawn. For phones it is laid out again, narrower.
        alt: What is drawn, for who cannot see it.
        caption: What it shows.
        narrow: What phones get instead, where `plot` has too many columns to be narrowed.
    """

    title: str
    plot: matplotlib.figure.Figure
    alt: str
    caption: str
    narrow: matplotlib.figure.Figure | None = None


@dataclass(frozen=True)
class Table:
    """Formatted cells. On a phone, a table too wide to fit becomes a list of its rows.

    Attributes:
        title: The line above it.
        header: The name of each column.
        rows: The cells, of which each row's first names it.
        caption: What they show.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str


@dataclass(frozen=True)
class Section:
    """A titled part of a page.

    Attributes:
        title: Its heading.
        blocks: Paragraphs (strings), figures, tables and subsections.
        summary: The finding in a few sentences, which open the section.
        answers: For the page's opening screen, a plain sentence by each topic or question.
        glance: A figure to stand beside the answers. The page takes the first that it is offered.
    """

    title: str
    blocks: Sequence[Block]
    summary: str = ""
    answers: Mapping[str, str] = field(default_factory=dict)
    glance: Figure | None = None
