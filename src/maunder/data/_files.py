"""One file in, one Source out. The format is known from the content, never from the name."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from maunder.data._grid import SPACES, Grid, cut, is_content, split
from maunder.data._names import BY_NAME, Columns, find_header, guess_table
from maunder.data._official import is_official, official
from maunder.data._providers import Provider, from_json, headerless, provider_of
from maunder.data._source import KP, WHOLE, Cutoffs, Source, Standing, tidy
from maunder.data._table import interpret
from maunder.errors import InputError

File = str | PathLike[str]

MAX_BYTES = 128 * 2**20
MAX_LINES = 3_000_000
MAX_LINE_LENGTH = 10_000
TOO_LARGE = f"it is larger than the limit of {MAX_BYTES // 2**20} MiB"

_JSON = re.compile(r'\s*[\[{]\s*([\[\]{}"]|$)')
_AROUND_JSON = re.compile(r"^(//|```).*", re.MULTILINE)
_ONE_CELL = re.compile(r'"([^"]|"")*"')
_DASHES = str.maketrans("\u2212\u2013\u2010\ufeff", "--- ")
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


def read_file(file: File, columns: Columns = BY_NAME, cutoffs: Cutoffs = WHOLE) -> Source:
    with _blaming(file):
        return parse(str(file), _contents(file), columns, cutoffs)


def read_official(file: File) -> pd.Series:
    """NOAA's 3-day forecast, from either of its text products.

    The Series holds 24 values of Kp, indexed by the UTC start of each 3-hour interval.
    `attrs["issued"]` is the time of issue. One product's first day has begun by then.
    """
    with _blaming(file):
        return official(_lines(_text(_contents(file))))


def parse(
    name: str, contents: bytes, columns: Columns = BY_NAME, cutoffs: Cutoffs = WHOLE
) -> Source:
    text = _text(contents)
    if _JSON.match(unfenced := _AROUND_JSON.sub("", text)):
        grid = from_json(unfenced)
        return interpret(name, grid, provider_of(grid.names), columns, cutoffs)
    lines = _lines(text)
    if is_official(lines):
        return _forecast(name, official(lines))
    return interpret(name, *_table(_unquoted(lines), columns), columns, cutoffs)


def _unquoted(lines: list[str]) -> list[str]:
    """A spreadsheet that opened a table into one column may save each whole row in quotes."""
    if all(_ONE_CELL.fullmatch(line) for line in lines if is_content(line)):
        return ["".join(split(line, ",")) if _ONE_CELL.fullmatch(line) else line for line in lines]
    return lines


def _table(lines: list[str], columns: Columns) -> tuple[Grid, Provider]:
    """Cut by the header, or else by a provider's layout."""
    header = find_header(lines, columns)
    # Split at its spaces, a title or a comment may name a column or two by chance.
    sure = header and header.fits and (header.separator != SPACES or header.share_known > 0.5)
    if not sure and (layout := headerless(lines)):
        return layout()
    if not (header and header.fits):
        guess = guess_table(lines)
        header = header if header and (not guess or header.known > 1) else guess
    if header is None:
        raise InputError("no table of dates with Kp or sunspot numbers is in it")
    grid = cut(lines, header.index + 1, header.separator, header.names)
    return grid, provider_of(header.names)


def _forecast(name: str, kp: pd.Series) -> Source:
    days = pd.DataFrame(kp.to_numpy().reshape(3, 8), kp.index[::8], KP).assign(kp_provisional=True)
    issued = f"{kp.attrs['issued']:%Y-%m-%d %H:%M} UTC"
    note = f"{name}: this is a forecast, issued {issued}, which --official takes."
    frame = tidy(days, "forecast")
    return Source(name, "SWPC 3-day forecast", "forecast", Standing.ESTIMATE, frame, notes=(note,))


@contextmanager
def _blaming(file: File) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None


def _contents(file: File) -> bytes:
    if str(file).startswith(("http:", "https:")):
        raise InputError("it is an address, not a file; download it first")
    with Path(file).expanduser().open("rb") as stream:
        if os.fstat(stream.fileno()).st_size > MAX_BYTES:
            raise InputError(TOO_LARGE)
        contents = stream.read(MAX_BYTES + 1)  # a pipe has no size
    if len(contents) > MAX_BYTES:
        raise InputError(TOO_LARGE)
    return contents


def _text(contents: bytes) -> str:
    if contents.startswith(_PACKED):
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
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        place = next(n for n, line in enumerate(lines, 1) if len(line) > MAX_LINE_LENGTH)
        raise InputError(f"line {place}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
    return lines
