"""Sections to one HTML page that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Iterable
from typing import NamedTuple

import jinja2
import matplotlib.figure
from PIL import Image

from maunder import __version__
from maunder.report._blocks import Figure, Section, Table

PHONE_WIDTH = 4.6  # inches, at which 10-point text is still 11 pixels on a phone
MAX_PHONE_PANELS = 9  # a larger grid has no room to give, and is left to be zoomed

type _Image = dict[str, object]  # its source, width and height


class Drawn(NamedTuple):
    title: str
    html: str


def render(title: str, lead: str, sections: Iterable[Section]) -> str:
    """The page. Every string in it is escaped, so file names and the like stay text.

    Each section is drawn and let go before the next is asked for.
    """
    return page_of(title, lead, list(map(drawn, sections)))


def drawn(section: Section) -> Drawn:
    return Drawn(section.title, _template("section").render(section=section))


def page_of(title: str, lead: str, sections: list[Drawn]) -> str:
    return _template("page").render(title=title, lead=lead, sections=sections, version=__version__)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["images"] = _images
    for kind in (Figure, Table, Section):
        environment.tests[kind.__name__] = lambda block, kind=kind: isinstance(block, kind)
    return environment.get_template(f"{name}.html.jinja")


def _images(plot: matplotlib.figure.Figure) -> list[_Image]:
    """The plot for a laptop, then laid out anew for a phone: shrinking would hide its text."""
    images = [_image(plot, dpi=160)]
    if len(plot.axes) <= MAX_PHONE_PANELS:
        width, height = plot.get_size_inches()
        plot.set_size_inches(PHONE_WIDTH, height)
        images.append(_image(plot, dpi=170, bbox="tight"))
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
