"""`maunder data show` and `maunder data update`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from maunder.cli._data_options import RECORD, ColumnOptions, announced
from maunder.cli._shared import Json, print_json, print_table


def show(file: Path, /, *more: Path, naming: ColumnOptions = RECORD, json: Json = False) -> None:
    """Say what a file holds.

    Parameters
    ----------
    file
        A provider's file, or a table of your own.
    more
        Further files, to see them combined as a repeated --data would.
    """
    from maunder import data

    summary = data.summary(announced(data.read([file, *more], columns=naming.columns())))
    if json:
        print_json(summary)
        return
    title = f"{summary['format']}, {summary['first']} to {summary['last']}"
    if summary["sunspot_scale"]:
        title += f", sunspot numbers version {summary['sunspot_scale']}"
    rows = []
    for name, column in summary["columns"].items():
        counts = (column["count"], summary["missing"][name], column["provisional"])
        values = (_number(column[how]) if column["count"] else "" for how in ("mean", "min", "max"))
        rows.append([name, *map(str, counts), *values, summary["units"][name]])
    header = ["column", "count", "missing", "provisional", "mean", "min", "max", "unit"]
    print_table(title, header, rows)


def _number(value: float) -> str:
    return f"{value:.{2 * (value < 1e4)}f}"


def update(
    *,
    source: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    mirror: Annotated[str | None, Parameter(env_var="MAUNDER_MIRROR")] = None,
    timeout: float = 30.0,
    json: Json = False,
) -> None:
    """Download the current records, which every command then uses.

    Parameters
    ----------
    source
        Download only this, as NAME or NAME=ADDRESS. The names are silso, gfz, gfz-nowcast,
        celestrak, rtsw-mag, rtsw-wind and swpc. May be repeated.
    mirror
        The address of a folder that has the files under the providers' own names.
    timeout
        Seconds that a server may be silent. A whole file may take ten times as long.
    """
    from maunder import data

    pairs = (text.partition("=") for text in source)
    addresses = {name: address if given else None for name, given, address in pairs}
    results = data.update(addresses, mirror=mirror, timeout=timeout, progress=True)
    if json:
        print_json(results.summary())
    else:
        for result in results:
            print(f"{result.source}: {result.status}: {result.message}")
        print(f"The files are in {results[0].path.parent}")
    results.check()
