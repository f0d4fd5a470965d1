"""Options that name files to write, and the writing of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from maunder.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CsvFile = Annotated[Path | None, Parameter(validator=validators.Path(dir_okay=False))]
PictureFile = Annotated[
    Path | None, Parameter(validator=validators.Path(dir_okay=False, ext=("png", "svg", "pdf")))
]
Folder = Annotated[Path | None, Parameter(validator=validators.Path(file_okay=False))]


def write_csv(table: "pd.DataFrame", path: Path, float_format: str = "%.8g") -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format=float_format)


def write_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
