"""The months that a fit describes, and the cycle that they belong to."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from maunder import data
from maunder.cycle._fitting.models import roots
from maunder.cycle._record import completed, every_month
from maunder.cycle.dates import Cycle, find_cycles
from maunder.errors import InputError
from maunder.notes import Note

MIN_MONTHS, MAX_MONTHS = 12, 240
_MONTH = pd.DateOffset(months=1)
_LONGEST_CYCLE = pd.DateOffset(years=15)  # the longest so far took 13.6
# The cycle under way when the record begins, in 1749, started about now.
_CYCLE_ZERO_MINIMUM = 1744.1


@dataclass(frozen=True)
class Span:
    """`minimum` is the decimal year that default priors are set from. `attrs` go to the result."""

    window: pd.DataFrame
    minimum: float
    attrs: dict[str, int]
    cautions: list[Note]
    maximum: dict[str, float] = field(default_factory=dict)  # the record's, to set beside a fit's

    def known(self) -> tuple[np.ndarray, np.ndarray]:
        """t and y of the known months."""
        return roots(self.window.dropna(subset="sunspots"))


def choose_span(
    monthly: pd.DataFrame, number: int | None, start: str | date | None, end: str | date | None
) -> Span:
    """The months of the cycle `number`, or those from `start` to `end`."""
    if (number is None) == (start is None and end is None):
        raise InputError("give either a cycle's number, or a start and an end")
    monthly = every_month(monthly)
    whole = completed(monthly)
    cycles = find_cycles(whole["sunspots"])
    window = (
        data.window(monthly, start, end) if number is None else _months_of(monthly, cycles, number)
    )
    known = window["sunspots"].dropna().index
    if len(known) < MIN_MONTHS:
        raise InputError(
            f"a fit needs {MIN_MONTHS} known months, and {_ends(window)} has {len(known)}"
        )
    if len(window) > MAX_MONTHS:
        raise InputError(
            f"{_ends(window)} is {len(window)} months; one cycle's shape fits {MAX_MONTHS} at most"
        )
    middle = known[len(known) // 2]
    if begun := [cycle for cycle in cycles if middle - _LONGEST_CYCLE < cycle.minimum <= middle]:
        cycle = begun[-1]
        minimum = float(whole["decimal_year"][cycle.minimum])
        maximum = {
            "observed_smoothed_peak": cycle.maximum_height,
            "observed_smoothed_tmax": float(whole["decimal_year"][cycle.maximum]),
        }
        return Span(window, minimum, {"cycle": cycle.number}, _cautions(cycle, known), maximum)
    first = float(window["decimal_year"].iloc[0])
    minimum = _CYCLE_ZERO_MINIMUM if 0 < first - _CYCLE_ZERO_MINIMUM < 11 else first
    text = f"No known cycle holds these months, so the priors take its minimum as {minimum:.1f}."
    return Span(window, minimum, {}, [Note("no_cycle", text, minimum=minimum)])


def _months_of(monthly: pd.DataFrame, cycles: list[Cycle], number: int) -> pd.DataFrame:
    windows = {
        cycle.number: monthly.loc[cycle.minimum : cycle.end and cycle.end - _MONTH]
        for cycle in cycles
    }
    held = [held for held, window in windows.items() if len(window)]
    if number not in held:
        reach = f" and reach cycles {held[0]} to {held[-1]}" if len(held) > 1 else ""
        raise InputError(
            f"cycle {number!r} is not in the data, which run from {_ends(monthly)}{reach}"
        )
    return windows[number]


def _cautions(cycle: Cycle, known: pd.Index) -> list[Note]:
    """What a reader should know if the `known` months are not, within a year, those of `cycle`."""
    inside = len(known[known.slice_indexer(cycle.minimum, cycle.end and cycle.end - _MONTH)])
    if (outside := len(known) - inside) > 12:
        text = (
            f"{outside} of these months lie outside cycle {cycle.number}. One cycle's "
            "curve cannot follow them, and they distort the fit."
        )
        return [Note("outside_cycle", text, months=outside)]
    if cycle.end is None:
        text = (
            f"Cycle {cycle.number} is unfinished, so the curve's later part rests on the priors. "
            "For what lies ahead, use the cycle forecast."
        )
        return [Note("unfinished_cycle", text)]
    length = len(pd.date_range(cycle.minimum, cycle.end - _MONTH, freq="MS"))
    text = f"The fit has {inside} of the {length} months of cycle {cycle.number}."
    return [Note("part_of_cycle", text, months=inside)] if length - inside > 12 else []


def _ends(months: pd.DataFrame) -> str:
    return f"{months.index[0]:%Y-%m} to {months.index[-1]:%Y-%m}"
