"""Options, output and JAX set-up that the commands share."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from maunder import report

Json = Annotated[bool, Parameter(negative="", help="Print one JSON object on standard output.")]
Seed = Annotated[
    int,
    Parameter(help="Seed of the random numbers.", validator=validators.Number(gte=0, lt=2**32)),
]


def start_jax() -> None:
    """Use every core, and keep compiled code between runs. Call before anything computes."""
    from maunder import pomp

    pomp.use_all_cores()
    pomp.keep_compiled_code()


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    print(message, file=sys.stderr)


def print_json(result: Mapping) -> None:
    """Print strict JSON: arrays become lists, and what is not finite becomes null."""
    loose = json.dumps(result, default=lambda value: value.tolist())
    print(json.dumps(json.loads(loose, parse_constant=lambda _: None)))


def announce(summary: Mapping, told: Sequence[str], json: bool) -> None:
    """Print a result's notes, less those already `told` of its data, and with `json` the result."""
    for record in summary["note_records"]:
        if record["text"] not in told:
            note(record["text"])
    if json:
        print_json(summary)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print text cells, with the first column to the left and the rest to the right."""
    columns = [
        Column(name, justify="right" if index else "left", overflow="fold")
        for index, name in enumerate(header)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(title, style="bold")
    console.print(table)
    console.print()


def print_captioned(blocks: Iterable["str | report.Table"]) -> None:
    """Print paragraphs, and tables of the report with their captions."""
    for block in blocks:
        if not isinstance(block, str):
            print_table(block.title, block.header, block.rows)
        print(fill(block if isinstance(block, str) else block.caption, 88), end="\n\n")
