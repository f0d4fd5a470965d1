"""Kp as people and providers write it, and what a daily column means that is only called Kp."""

import re

import numpy as np
import pandas as pd

from maunder.data._bundled import bundled, closest
from maunder.data._grid import Grid, number, squash
from maunder.data._quantities import KP
from maunder.data._tables.table import Table
from maunder.errors import InputError

STORM_LEVEL = re.compile(r"\(G\d\)", re.IGNORECASE)
_SIGNED = re.compile(r"([0-9]) ?([-+ozmp])", re.IGNORECASE)
_THIRD = {"-": -1, "m": -1, "o": 0, "z": 0, "+": 1, "p": 1}
_MAXIMA = r"(?<!solar )(?<!cycle )\b(max|maxim(um|a)|largest|highest)\b"


def kp_number(text: str) -> float:
    """As `number`, and also 5-, 5o and 5+, or 5M, 5Z and 5P. NOAA adds (G1) to a storm."""
    text = STORM_LEVEL.sub("", text).strip()
    signed = _SIGNED.fullmatch(text)
    return int(signed[1]) + _THIRD[signed[2].lower()] / 3 if signed else number(text)


def exact(grid: Grid, place: int, values: np.ndarray, name: str = "kp_max") -> np.ndarray:
    """Kp as exact thirds. Sums of rounded values drift from those, and nothing rests on them."""
    thirds = np.rint(3 * values) / 3
    values = grid.in_range(place, thirds if name == "kp_sum" else values, name)
    reason = "is not a Kp value, which comes in thirds (4.33, 4.7 or 5-); is it a mean?"
    grid.refuse(_off_thirds(values), place, reason)
    return thirds


def on_usual_scale(table: Table, places: list[int], names: np.ndarray) -> np.ndarray:
    """Columns of Kp, though written as 47 for 4.7. `names` are the record's columns for them."""
    values = np.column_stack([table.numbers(place, KP, kp_number) for place in places])
    known = values[np.isfinite(values) & (values != 99)]
    stated = table.provider.kp_in_tenths or squash(table.names[places[0]]).endswith("10")
    whole, coded = (known % 1 == 0).sum(), np.isin(known % 10, (0, 3, 7)).sum()
    shows = coded >= 0.9 * len(known) and (known > 9).sum() >= max(3, 0.1 * len(known))
    if whole >= 0.9 * len(known) and (stated or shows):
        return np.where(values == 99, np.nan, values / 10)
    if whole < len(known) or not table.by_user:
        return values
    if any(table.matches(place, _SIGNED.fullmatch).any() for place in places):
        return values
    # On quiet days nothing in the column itself tells 3 for 1/3 from 3 for 3.
    record = bundled("daily").frame.reindex(table.days)
    columns = record.columns.get_indexer(names.ravel()).reshape(names.shape)
    same = pd.Series(np.take_along_axis(record.to_numpy(float), columns, axis=1).ravel())
    divisor = closest(pd.Series(values.ravel()), {1: same, 10: 10 * same}, 0.5)
    if divisor is None and len(known) >= 8 and {0} < set(known) <= {0, 3, 7}:
        raise InputError(
            f"column {table.title(places[0])} has only 0, 3 and 7, which may be Kp or ten "
            "times Kp; write them as 0.33 and 0.67, or as 3o and 7o"
        )
    return values / (divisor or 1)


def settle_meaning(table: Table) -> None:
    """Give a daily column that is only called Kp the role of the day's maximum or sum, or none."""
    meaning = None
    if "kp" in table.roles and (meaning := _meaning(table)) in ("max", "sum"):
        table.roles.setdefault(f"kp_{meaning}", table.roles["kp"])
    if "kp_max" in table.roles:
        return
    if meaning is None and "kp" in table.roles:
        title = table.title(table.place("kp"))
        raise InputError(
            f"column {title} may be each day's maximum, mean or sum of Kp, and the record does "
            f"not show which; if the maximum, call it 'Kp max' or give --kp-column {title}"
        )
    for role, what in (("kp", meaning), ("kp_mean", "mean")):
        if role in table.roles:
            text = f"column {table.title(table.place(role))} is the daily {what} of Kp, which does"
            table.note("quantity_left_out", f"{text} not give the day's maximum.", quantity="kp")


def _meaning(table: Table) -> str | None:
    """By the record, or else by the user's choice, the values themselves or a title."""
    values = on_usual_scale(table, [table.place("kp")], np.array([["kp_max"]]))[:, 0]
    known, judged, record = values[~np.isnan(values)], table.judged(values), bundled("daily").frame
    candidates = {"max": record["kp_max"], "sum": record["kp_sum"], "mean": record["kp_sum"] / 8}
    if (judged % 1 == 0).all():  # a spreadsheet saves only the decimals that it shows
        candidates = {name: candidate.round() for name, candidate in candidates.items()}
    if (meaning := closest(judged, candidates, 0.2)) or "kp" in table.chosen or not len(known):
        return meaning or "max"
    if (known > 9).sum() >= max(2, 0.1 * len(known)):
        return "sum"
    if len(known) >= 5 and _off_thirds(known).mean() > 0.4:
        return "mean"
    titled = table.titles_say(_MAXIMA) and not table.titles_say(r"\b(mean|average|sum)s?\b")
    return "max" if titled else None


def _off_thirds(values: np.ndarray) -> np.ndarray:
    """Whether each value is no third, even to the one decimal that some tables keep."""
    with np.errstate(invalid="ignore"):
        return np.abs(values - np.rint(3 * values) / 3) >= 0.04
