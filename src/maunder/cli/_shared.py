"""Options, output and JAX set-up that the commands share."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill
from typing import Annotated, Any

from cyclopts import Parameter, validators
from rich.console import Console
from rich.table import Column, Table

Json = Annotated[bool, Parameter(negative="", help="Print one JSON object on standard output.")]
Seed = Annotated[
    int,
    Parameter(help="Seed of the random numbers.", validator=validators.Number(gte=0, lt=2**32)),
]


def start_jax() -> None:
    """Use every core, and keep compiled code between runs. Call before anything computes."""
    from maunder import cache, pomp

    pomp.use_all_cores()
    cache.keep_compiled_code()


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    print(message, file=sys.stderr)


def print_json(result: Mapping[Any, Any]) -> None:
    """Print strict JSON: arrays become lists, and what is not finite becomes null."""
    print(json.dumps(_plain(result), allow_nan=False))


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


def print_captioned(tables: Iterable[Any]) -> None:
    """Print tables of the report, each with the sentence that says what it shows."""
    for table in tables:
        print_table(table.title, table.header, table.rows)
        print(fill(table.caption, 88), end="\n\n")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
