"""From a file's bytes to its text, whatever it is packed in. A table of cells becomes text too."""

import csv
import datetime as dt
import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import BinaryIO

import charset_normalizer
from arro3.io import read_parquet
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xopen import xopen

from maunder.errors import InputError
from maunder.notes import Note

MAX_BYTES = 128 * 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_BYTES // 2**20} MiB"

# Given every code page to choose from, a detector has only a heading or a dash to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_DASHES = re.compile("[\u2212\u2013\u2010]")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ZIP, _OLD_WORKBOOK, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_SAVE, _UNPACK = "save its table as CSV", "unpack it, and give the file inside"
# How each kind of file begins that is not taken.
_NOT_TAKEN = {
    rb"%PDF-": f"a PDF document; {_SAVE}",
    rb"\{\\rtf": "a rich text document; save it as plain text",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image, not data",
    rb"\x89HDF|CDF[\x01\x02\x05]": "a netCDF or HDF5 file, such as results.load opens",
    rb"\xcd[\xf2\xf3]": f"a NASA CDF file; {_SAVE}",
    rb"SQLite format 3": f"an SQLite database; {_SAVE}",
    rb"ARROW1": f"an Arrow or Feather file; {_SAVE} or Parquet",
    rb"\x80[\x02-\x05]": f"a Python pickle, which is not safe to open; {_SAVE}",
    rb"\x93NUMPY": f"a NumPy array; {_SAVE}",
    rb"MATLAB \d\.\d MAT-file": f"a MATLAB file; {_SAVE}",
    rb"(RDX\d\n)?X\n\0": f"an R data file; {_SAVE}",
    rb"7z\xbc\xaf|Rar!\x1a": f"a 7-Zip or RAR archive; {_UNPACK}",
    rb"(?s).{257}ustar *\0": f"a tar archive; {_UNPACK}",
    rb"\x1f\x8b|PK\x03\x04": f"packed more than once; {_UNPACK}",
}


def load(stream: BinaryIO) -> bytes:
    size = os.fstat(stream.fileno()).st_size  # a pipe has none
    if size > MAX_BYTES or len(contents := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError(TOO_LARGE)
    return contents


def read_with[T](contents: bytes, reader: Callable[[str], T]) -> tuple[T, list[Note]]:
    """What the reader makes of a file's text, or of the first sheet of a workbook that has data."""
    sheets, errors = _texts(contents), {}
    for name, text in sheets.items():
        try:
            found = reader(text)
        except InputError as error:
            errors[name] = f"sheet {name!r}: {error}" if len(sheets) > 1 else str(error)
            if re.match(r"line \d", str(error)):  # a fault in the data is not passed over
                raise InputError(errors[name]) from None
        else:
            rest = [other for other in sheets if other != name]
            said = f"only the sheet {name!r} is read, not {', '.join(map(repr, rest))}."
            return found, [Note("other_sheets", said, sheet=name, others=rest)] if rest else []
    raise InputError(errors[max(sheets, key=lambda name: len(sheets[name]))])


def _texts(contents: bytes) -> dict[str, str]:
    """The text of each sheet of a workbook, by its name, or else of the whole file, under ""."""
    with _opening("a compressed file"), xopen(io.BytesIO(contents), "rb", threads=0) as stream:
        _within_limit(len(contents := stream.read(MAX_BYTES + 1)))
    if contents.startswith(_ZIP) and not _is_workbook(contents):
        contents = _only_member(contents)
    if contents.startswith(_OLD_WORKBOOK) or (contents.startswith(_ZIP) and _is_workbook(contents)):
        return _sheets(contents)
    return {"": _parquet(contents) if contents.startswith(_PARQUET) else _decoded(contents)}


def _decoded(contents: bytes) -> str:
    for start, what in _NOT_TAKEN.items():
        if re.match(start, contents):
            raise InputError(f"it is {what}")
    # Columns of numbers look like noise to it, so no reading is ruled out as too noisy.
    found = charset_normalizer.from_bytes(
        contents, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    # Nor does noise count against valid UTF-8, which other encodings give only with NUL in it.
    valid = (one for one in found if one.encoding == "utf_8" and "\0" not in str(one))
    if not (text := _plain(str(next(valid, found.best()) or ""))).strip():
        raise InputError("it is empty")
    if re.match(r"\s*<[!?a-zA-Z]", text):
        raise InputError("it is an HTML or XML page, not data")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line}: it is binary, not text")
    return text


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return _DASHES.sub("-", unicodedata.normalize("NFKC", text)).replace("\ufeff", " ")


def _is_workbook(contents: bytes) -> bool:
    with _opening("a zip archive or a workbook"), zipfile.ZipFile(io.BytesIO(contents)) as archive:
        _within_limit(sum(member.file_size for member in archive.infolist()))
        return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())


def _only_member(contents: bytes) -> bytes:
    with _opening("a zip archive"), zipfile.ZipFile(io.BytesIO(contents)) as archive:
        # macOS adds hidden files of its own.
        names = [n for n in archive.namelist() if n[-1] != "/" and PurePath(n).name[0] != "."]
        if {"word/document.xml", "Index/Document.iwa"} & set(names):
            raise InputError(f"it is a Word or Numbers document; {_SAVE}")
        if len(names) != 1:
            listed = ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5)
            raise InputError(f"it is a zip archive of {len(names)} files ({listed}); unpack it")
        with archive.open(names[0]) as member:
            return member.read(MAX_BYTES)


def _sheets(contents: bytes) -> dict[str, str]:
    found: dict[str, str] = {}
    with _opening("a workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(contents))
        for sheet in book.sheets_metadata:
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).iter_rows()
                found[sheet.name] = _as_text(rows, sum(map(len, found.values())))
    if not (filled := {name: text for name, text in found.items() if text.strip()}):
        raise InputError("it is an empty workbook")
    return filled


def _parquet(contents: bytes) -> str:
    def rows() -> Iterator[Sequence[object]]:
        batches = read_parquet(io.BytesIO(contents))
        yield [re.sub(r"__index_level_\d+__", "", name) for name in batches.schema.names]
        for batch in batches:
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    if not contents.endswith(_PARQUET):  # or its reader would print a panic
        raise InputError("it is a Parquet file, but is cut short")
    with _opening("a Parquet file"):
        return _as_text(rows())


def _as_text(rows: Iterable[Sequence[object]], size: int = 0) -> str:
    """A line for each row, with tabs between its cells. `size` already counts towards the limit."""
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    for row in rows:
        # A stray cell at the foot of a sheet brings a million empty rows with it.
        cells = map(_cell, row) if row.count("") < len(row) else ()
        _within_limit(size := size + writer.writerow(cells))
    return _plain(text.getvalue())


def _cell(value: object) -> object:
    match value:
        case str():
            return value.replace("\r", " ").replace("\n", " ")
        case float() if value.is_integer():
            return int(value)
        case dt.datetime():  # a workbook's times are fractions of a day, so 03:00 may be 02:59:59.9
            return (value + dt.timedelta(seconds=0.5)).replace(microsecond=0)
        case dt.time():
            return f"{_cell(dt.datetime.combine(dt.date.min, value)):%H:%M:%S}"
    return value


def _within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"unpacked, {TOO_LARGE}")


@contextmanager
def _opening(what: str) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    # Each codec has exceptions of its own, and a panic in a Rust one is not even an Exception.
    except BaseException as error:
        reason = " ".join(str(error).split())[:100]
        raise InputError(f"it is {what}, but is damaged, cut short or locked ({reason})") from None
