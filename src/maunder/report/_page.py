"""Sections to one HTML page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import jinja2
import matplotlib.figure
from PIL import Image

from maunder import __version__
from maunder.report._blocks import Figure, Section, Table

PHONE_WIDTH = 4.6  # inches, at which 10-point text is still 11 pixels on a phone
PHONE_LETTERS = 42  # across a table, with one for each column's margins

type _Image = dict[str, object]  # its source, width and height


class Drawn(NamedTuple):
    title: str
    html: str
    answers: Mapping[str, str]
    glance: str


def render(title: str, lead: str, sections: Iterable[Section]) -> str:
    """Make a page that needs no other file. Every string is escaped, so users' text stays text.

    Args:
        title: The page's heading.
        lead: The line under it.
        sections: Each is drawn and let go before the next is asked for. Their `answers` open the
            page.

    Returns:
        The HTML.
    """
    return page_of(title, lead, list(map(drawn, sections)))


def drawn(section: Section) -> Drawn:
    macros = _template("section").module
    glance = macros.figure(section.glance, small=True) if section.glance else ""  # type: ignore[attr-defined]
    return Drawn(section.title, macros.show(section, 2), section.answers, glance)  # type: ignore[attr-defined]


def page_of(title: str, lead: str, sections: list[Drawn], terms: str = "") -> str:
    """`terms` explains, after the answers, the words that the sections share."""
    words = dict(title=title, lead=lead, terms=terms, version=__version__)
    return _template("page").render(sections=sections, **words)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["images"] = _images
    environment.tests["wide"] = _too_wide_for_a_phone
    for kind in (Figure, Table, Section):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    return environment.get_template(f"{name}.html.jinja")


def _too_wide_for_a_phone(table: Table) -> bool:
    """Even with every cell broken at its spaces."""
    columns = zip(table.header, *table.rows, strict=False)
    longest = (max(map(len, " ".join(column).split()), default=0) for column in columns)
    return sum(letters + 1 for letters in longest) > PHONE_LETTERS


def _images(figure: Figure, small: bool = False) -> list[_Image]:
    """The plot for a laptop, then laid out anew for a phone: shrinking would hide its text.

    A `small` one has a phone's width on both.
    """
    images = [] if small else [_image(figure.plot, dpi=160)]
    plot = figure.narrow or figure.plot
    width, height = plot.get_size_inches()
    plot.set_size_inches(PHONE_WIDTH, height)
    images.append(_image(plot, dpi=220 if small else 170, bbox="tight"))
    plot.set_size_inches(width, height)
    return images


def _image(plot: matplotlib.figure.Figure, dpi: int, bbox: str | None = None) -> _Image:
    drawn, packed = io.BytesIO(), io.BytesIO()
    plot.savefig(drawn, format="png", dpi=dpi, bbox_inches=bbox, pil_kwargs=dict(compress_level=0))
    # A palette makes the page a third of the size, and a plot has few colours to lose.
    image = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(packed, format="png")
    source = f"data:image/png;base64,{base64.b64encode(packed.getvalue()).decode()}"
    return dict(source=source, width=image.width, height=image.height)
