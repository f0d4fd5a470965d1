"""The real-time files hold about a day, so the hours that they have shown are kept beside them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from maunder.data._files import read_file
from maunder.data._hours import wind
from maunder.data._source import Source, Standing
from maunder.data._tables.table import Options
from maunder.errors import InputError


def path_of(download: Path) -> Path:
    return download.with_suffix(".hours.csv")


def read(download: Path) -> Source:
    return replace(read_file(path_of(download), Options()), standing=Standing.ESTIMATE, notes=[])


def extended(download: Path, new: Source) -> bytes:
    """The archive's text with a download's hours, which replace its own."""
    hours = wind(new.frame)
    with suppress(InputError):  # a damaged archive starts again
        kept = wind(read(download).frame)
        # The download's first hour has lost minutes since it was archived.
        hours = hours[1:].combine_first(kept).combine_first(hours)
    hours = hours.dropna(how="all").dropna(axis=1, how="all")
    return hours.to_csv(float_format="%.6g", date_format="%Y-%m-%dT%H:%MZ").encode()
