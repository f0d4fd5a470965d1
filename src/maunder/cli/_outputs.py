"""Options that name files to write, and the writing of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from maunder.errors import InputError
from maunder.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CsvFile = Annotated[Path | None, Parameter(validator=validators.Path(dir_okay=False))]
PictureFile = Annotated[
    Path | None, Parameter(validator=validators.Path(dir_okay=False, ext=("png", "svg", "pdf")))
]
Folder = Annotated[Path | None, Parameter(validator=validators.Path(file_okay=False))]


def check_outputs(inputs: Iterable[Path | None], **outputs: Path | None) -> None:
    """Refuse an output, named by its option, that would replace an input or another output."""
    taken = {path.expanduser().resolve(): "an input" for path in inputs if path}
    for option, path in outputs.items():
        if path is None:
            continue
        if path.resolve() in taken:
            raise InputError(
                f"--{option} {path} would overwrite {taken[path.resolve()]}; give another name"
            )
        taken[path.resolve()] = f"--{option}"


def write_csv(table: "pd.DataFrame", path: Path, float_format: str = "%.8g") -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format=float_format)


def write_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
