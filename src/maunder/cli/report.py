"""`maunder report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from maunder.cli._data_options import LIVE, LiveOptions
from maunder.cli._shared import Json, Seed, note, print_json, start_jax
from maunder.cli.kp_fit import END, START, Effort, End, Start, window

_FOLDER = Path("maunder-report")


def report(
    *,
    out: Annotated[Path, Parameter(validator=validators.Path(file_okay=False))] = _FOLDER,
    effort: Effort = "standard",
    start: Start = START,
    end: End = END,
    data: LiveOptions = LIVE,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write tonight's, this week's and the cycle's outlook, and both analyses, as one HTML page.

    An interrupted run goes on from the parts that it finished.

    Parameters
    ----------
    out
        The folder for index.html and the results, as netCDF.
    """
    start_jax()
    from maunder.report import build, read

    data.refresh()
    days, *others = frames = read(data.files, columns=data.columns())
    for sentence in dict.fromkeys(text for frame in frames for text in frame.attrs["notes"]):
        note(sentence)
    page = build(out, window(days, start, end), *others, effort=effort, seed=seed, progress=True)
    if json:
        print_json(dict(page=str(page.resolve()), effort=effort, seed=seed))
    else:
        print(f"Wrote {page.resolve()}")
