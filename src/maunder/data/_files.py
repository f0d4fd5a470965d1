"""One file in, one Source out. The format is known from the content, never from the name."""

import gzip
import io
import json
import os
import re
import unicodedata
import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from maunder.data._providers import attributed, headerless, omni, swpc
from maunder.data._source import Source
from maunder.data._tables import interpret
from maunder.data._tables.header import find_header, from_json
from maunder.data._tables.rows import cut, is_content, split
from maunder.data._tables.table import Options
from maunder.errors import InputError

type File = str | os.PathLike[str]

MAX_BYTES = 128 * 2**20
MAX_LINES = 3_000_000
MAX_LINE_LENGTH = 10_000
TOO_LARGE = f"it is larger than the limit of {MAX_BYTES // 2**20} MiB"

_JSON = re.compile(r'\s*[\[{]\s*([\[\]{}"]|$)')
_AROUND_JSON = re.compile(r"^(//|```).*", re.MULTILINE)
_ONE_CELL = re.compile(r'"([^"]|"")*"')
_DASHES = str.maketrans("\u2212\u2013\u2010\ufeff", "--- ")
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


def read_file(file: File, options: Options) -> Source:
    return _read(file, lambda text: parse(str(file), text, options, Path(file).expanduser()))


def is_legend(file: File) -> bool:
    """Whether it is the .fmt file of a listing, which reads it for itself."""
    path = Path(file).expanduser()
    return path.suffix == ".fmt" and path.with_suffix(".lst").is_file()


def read_official(file: File) -> pd.Series:
    """NOAA's 3-day forecast, from either of its text products.

    The Series holds 24 values of Kp, indexed by the UTC start of each 3-hour interval.
    `attrs["issued"]` is the time of issue. One product's first day has begun by then.
    """
    return _read(file, lambda text: swpc.forecast(_lines(text)))


def parse(name: str, text: str, options: Options, path: Path | None = None) -> Source:
    if _JSON.match(unfenced := _AROUND_JSON.sub("", text)):
        return interpret(name, attributed(from_json(unfenced)), options)
    if swpc.is_forecast(lines := _lines(text)):
        return swpc.forecast_source(name, lines)
    if omni.is_legend(lines):
        raise InputError("it names the columns of an OMNIWeb listing; give the .lst file beside it")
    if path and omni.is_listing(lines) and path.with_suffix(".fmt").is_file():
        legend = _read(path.with_suffix(".fmt"), _lines)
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


def _read[T](file: File, reader: Callable[[str], T]) -> T:
    """What the reader makes of a file's text. Any error is given the file's name."""
    try:
        if str(file).startswith(("http:", "https:")):
            raise InputError("it is an address, not a file; download it first")
        with Path(file).expanduser().open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # a pipe has none
            if size > MAX_BYTES or len(contents := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(TOO_LARGE)
        return reader(decode(contents))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None


def decode(contents: bytes) -> str:
    if contents.startswith(_GZIP):
        try:
            contents = gzip.GzipFile(fileobj=io.BytesIO(contents)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError("it is a gzip archive, but is damaged or cut short") from None
        if len(contents) > MAX_BYTES:
            raise InputError(f"unpacked, {TOO_LARGE}")
    if contents.startswith((*_PACKED, _GZIP)):
        raise InputError("it is a workbook or an archive, not text; save it as CSV or unpack it")
    text = contents.decode(json.detect_encoding(contents), errors="replace")
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    if not text.strip():
        raise InputError("it is empty")
    if re.match(r"\s*<[!?a-zA-Z]", text):
        raise InputError("it is an HTML or XML page, not data")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line}: it is binary, not text")
    return text


def _lines(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines")
    if len(longest := max(lines := text.split("\n"), key=len)) > MAX_LINE_LENGTH:
        place = lines.index(longest) + 1
        raise InputError(f"line {place}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return lines
