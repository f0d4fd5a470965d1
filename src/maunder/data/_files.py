"""One file in, one Source out. The format is known from the content, never from the name."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from maunder.data._contents import load, read_with
from maunder.data._providers import attributed, headerless, omni, others, swpc
from maunder.data._source import Source
from maunder.data._tables import interpret
from maunder.data._tables.header import find_header
from maunder.data._tables.records import from_json
from maunder.data._tables.rows import cut, is_content, split
from maunder.data._tables.table import Options
from maunder.errors import InputError
from maunder.notes import Note

type File = str | os.PathLike[str]

MAX_LINES = 3_000_000
MAX_LINE_LENGTH = 10_000

_ONE_CELL = re.compile(r'"([^"]|"")*"')


def read_file(file: File, options: Options) -> Source:
    path = Path(file).expanduser()
    source, notes = _read(file, lambda text: _parse(str(file), text, options, path))
    return replace(source, notes=[*notes, *source.notes])


def read_download(name: str, contents: bytes) -> Source:
    return read_with(contents, lambda text: _parse(name, text, Options()))[0]


def is_legend(file: File) -> bool:
    """Whether it is the .fmt file of a listing, which reads it for itself."""
    path = Path(file).expanduser()
    return path.suffix == ".fmt" and path.with_suffix(".lst").is_file()


def read_official(file: File) -> pd.Series:
    """Read NOAA's 3-day forecast of Kp.

    Args:
        file: Either of SWPC's two text products.

    Returns:
        24 values of Kp, indexed by the UTC start of each 3-hour interval. `attrs["issued"]` is the
            time of issue. One product's first day has begun by then.

    Raises:
        InputError: If the file is not such a forecast, or is damaged.
    """
    return _read(file, lambda text: swpc.forecast(lines_of(text)))[0]


def _parse(name: str, text: str, options: Options, path: Path | None = None) -> Source:
    others.refuse(text)
    if records := from_json(text):
        return interpret(name, attributed(records), options)
    if swpc.is_forecast(lines := lines_of(text)):
        return swpc.forecast_source(name, lines)
    if omni.is_legend(lines):
        raise InputError("it names the columns of an OMNIWeb listing; give the .lst file beside it")
    if path and omni.is_listing(lines) and path.with_suffix(".fmt").is_file():
        legend, _ = _read(path.with_suffix(".fmt"), lines_of)
        return interpret(name, omni.listing(lines, legend), options)
    # A spreadsheet that opened a table into one column may save each whole row in quotes.
    if all(map(_ONE_CELL.fullmatch, filter(is_content, lines))):
        lines = ["".join(split(line, ",")) if _ONE_CELL.fullmatch(line) else line for line in lines]
    header, certain = find_header(lines, options.columns)
    grid = None if certain else headerless(lines)
    if not grid and omni.is_listing(lines) and not options.columns.chosen():
        wanted = Path(name).with_suffix(".fmt").name
        raise InputError(
            f"its columns have no names; if it is from OMNIWeb, save {wanted} beside it"
        )
    if not (grid := grid or (header and cut(lines, header))):
        raise InputError("no table of dates with Kp, sunspot numbers or solar wind is in it")
    return interpret(name, attributed(grid), options)


def _read[T](file: File, reader: Callable[[str], T]) -> tuple[T, list[Note]]:
    """What the reader makes of a file's text, and notes. Any error is given the file's name."""
    try:
        if str(file).startswith(("http:", "https:")):
            raise InputError("it is an address, not a file; download it first")
        with Path(file).expanduser().open("rb") as stream:
            return read_with(load(stream), reader)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None


def lines_of(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines")
    if len(longest := max(lines := text.split("\n"), key=len)) > MAX_LINE_LENGTH:
        place = lines.index(longest) + 1
        raise InputError(f"line {place}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return lines
