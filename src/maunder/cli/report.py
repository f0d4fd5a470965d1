"""`maunder report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._shared import Json, Seed, print_json, start_jax
from maunder.cli.kp_fit import END, START, Effort, End, Start, read_window


def report(
    *,
    out: Annotated[Path, Parameter(validator=validators.Path(file_okay=False))] = Path(
        "maunder-report"
    ),
    effort: Effort = "standard",
    start: Start = START,
    end: End = END,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write the outlook and both analyses as one HTML page.

    An interrupted run goes on from the parts that it finished.

    Parameters
    ----------
    out
        The folder for index.html and the results, as netCDF.
    """
    start_jax()
    from maunder.report import build

    by_day, by_month = _split(data)
    page = build(
        out,
        read_window(by_day, start, end),
        by_day.daily(need=("kp_max", "sunspots", "flux"), sunspot_scale=2),
        by_month.monthly(),
        effort=effort,
        seed=seed,
        progress=True,
    ).resolve()
    if json:
        print_json(dict(page=str(page), effort=effort, seed=seed))
    else:
        print(f"Wrote {page}")


def _split(options: DataOptions) -> tuple[DataOptions, DataOptions]:
    """The daily files and the rest. Where there are none of a kind, the record serves."""
    from maunder import data

    if not options.files:
        return options, options
    kinds = {
        file: data.read(file, columns=options.columns()).attrs["kind"] for file in options.files
    }
    daily = tuple(file for file in kinds if kinds[file] == "daily")
    other = tuple(file for file in kinds if kinds[file] != "daily")
    by_day = replace(options, files=daily) if daily else RECORD
    by_month = replace(options, files=other) if other else RECORD
    return by_day, by_month
