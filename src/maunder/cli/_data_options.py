"""`--data` and the options that go with it, shared by every command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from maunder.cli._shared import note

if TYPE_CHECKING:
    import pandas as pd

    from maunder.data import Columns
    from maunder.notes import Note


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    date_column: str | None = None
    """In a table of your own, the name or number of the column of dates."""
    kp_column: str | None = None
    """Likewise for Kp: the day's maximum, or 3-hourly values."""
    sunspot_column: str | None = None
    """Likewise for sunspot numbers."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2004 is day first or month first, where no row shows it."""

    def columns(self) -> "Columns":
        from maunder.data import Columns

        return Columns(
            date=self.date_column,
            kp=self.kp_column,
            sunspots=self.sunspot_column,
            date_order=self.date_order,
        )


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class DataOptions(ColumnOptions):
    files: Annotated[
        tuple[Path, ...],
        Parameter(name="--data", negative="", show_default=False, consume_multiple=1),
    ] = ()
    """Files to use in place of the downloaded and bundled records. May be repeated."""

    def daily(self, need: Sequence[str], **options: Any) -> "pd.DataFrame":
        from maunder import data

        return announced(data.daily(self.files, need=need, columns=self.columns(), **options))

    def monthly(self, as_of: str | None = None) -> "pd.DataFrame":
        from maunder import data

        return announced(data.monthly(self.files, as_of=as_of, columns=self.columns()))


RECORD = DataOptions()
"""The default of a command's `data` argument: no files, so the newest record."""


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class LiveOptions(DataOptions):
    update: Annotated[bool, Parameter(negative="")] = False
    """First download whatever is stale. What cannot be had is named, and the command goes on."""

    def refresh(self, *, monthly: bool = False) -> list["Note"]:
        """Print and return the notes on what `--update` could not get."""
        from maunder import data

        notes = data.refresh(monthly=monthly, progress=True) if self.update else []
        for sentence in notes:
            note(sentence)
        return notes

    def daily(self, need: Sequence[str], **options: Any) -> "pd.DataFrame":
        return _with_notes(self.refresh(), super().daily(need, **options))

    def monthly(self, as_of: str | None = None) -> "pd.DataFrame":
        return _with_notes(self.refresh(monthly=True), super().monthly(as_of))


LIVE = LiveOptions()
"""The default of a forecast's `data` argument, which also has `--update`. Each reading by `daily`
or `monthly` refreshes first: read a second table through `DataOptions`' own method."""


def _with_notes(notes: list["Note"], frame: "pd.DataFrame") -> "pd.DataFrame":
    frame.attrs["notes"] = [*notes, *frame.attrs["notes"]]
    return frame


def announced(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The table, once its notes are printed."""
    for sentence in frame.attrs["notes"]:
        note(sentence)
    return frame
