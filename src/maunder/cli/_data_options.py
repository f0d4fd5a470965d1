"""`--data` and the options that go with it, shared by every command."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from maunder.cli._shared import note

if TYPE_CHECKING:
    import pandas as pd


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    files: Annotated[list[Path], Parameter(name="--data", negative="")] = field(
        default_factory=list
    )
    """A file to use in place of the downloaded and bundled records. May be repeated."""

    def daily(self, need: Sequence[str] = ("kp_max",)) -> "pd.DataFrame":
        from maunder import data

        return _announced(data.daily(self.files, need=need))

    def monthly(self) -> "pd.DataFrame":
        from maunder import data

        return _announced(data.monthly(self.files))


RECORD = DataOptions()
"""The default of a command's `data` argument: no files, so the newest record."""


def _announced(frame: "pd.DataFrame") -> "pd.DataFrame":
    for sentence in frame.attrs["notes"]:
        note(sentence)
    return frame
