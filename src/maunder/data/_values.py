"""Numbers as people and providers write them, and the range that each quantity can take."""

import math
import re

import numpy as np

from maunder.data._grid import Grid

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing"}
_FILL_VALUES = {-1, -99, -999, -9999, -99.9, -999.9}
SIGNED_KP = re.compile(r"([0-9]) ?([-+ozmp])")
_THIRD = {"-": -1, "m": -1, "o": 0, "z": 0, "+": 1, "p": 1}
STORM_LEVEL = re.compile(r"\(G\d\)", re.IGNORECASE)
_RANGES = {"ap": (0, 400), "sunspots": (0, 2000), "flux": (20, 10_000)}
_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_OWN_FILL_VALUES = {"ap": _NINES, "sunspots": _NINES, "flux": (0, *_NINES)}
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "*", "x", "\u2713"), 1)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "f"), 0)


def number(text: str) -> float:
    """A cell's value, or NaN if it is missing. No quantity here needs a thousands separator."""
    if text.lower() in _BLANKS:
        return math.nan
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number")
    value = float(text.replace(",", "."))
    return math.nan if value in _FILL_VALUES else value


def number_or_nan(text: str) -> float:
    try:
        return number(text.strip())
    except ValueError:
        return math.nan


def truth(text: str) -> float:
    """1 or 0 for a cell that says yes or no, and NaN for any other."""
    value = _TRUTHS.get(text.lower(), number_or_nan(text))
    return value if value in (0, 1) else math.nan


def kp_number(text: str) -> float:
    """As `number`, and also 5-, 5o and 5+, or 5M, 5Z and 5P. NOAA adds (G1) to a storm."""
    text = STORM_LEVEL.sub("", text).strip()
    signed = SIGNED_KP.fullmatch(text.lower())
    return int(signed[1]) + _THIRD[signed[2]] / 3 if signed else number(text)


def quantity(grid: Grid, column: int, name: str) -> np.ndarray:
    """A column of ap, sunspots or flux."""
    values = grid.parse(column, number)
    values[np.isin(values, _OWN_FILL_VALUES[name])] = np.nan
    low, high = _RANGES[name]
    grid.refuse((values < low) | (values > high), column, f"is outside {low} to {high} for {name}")
    return values


def kp_numbers(grid: Grid, places: list[int], *, tenths: bool = False) -> np.ndarray:
    """Kp columns on their usual scale, though written as 47 for 4.7; `tenths` if that is likely."""
    values = np.column_stack([grid.parse(place, kp_number) for place in places])
    known = values[np.isfinite(values) & (values != 99)]
    if not len(known):
        return np.where(tenths & (values == 99), np.nan, values)
    coded = np.isin(known % 10, (0, 3, 7)).mean()
    shows = coded >= 0.9 and (known > 9).sum() >= max(3, 0.1 * len(known))
    if (known % 1 == 0).mean() >= 0.9 and (tenths or shows):
        return np.where(values == 99, np.nan, values / 10)
    return values


def in_thirds(values: np.ndarray) -> np.ndarray:
    """Whether each value is a third, to the one decimal that some tables keep."""
    with np.errstate(invalid="ignore"):
        return np.abs(values - np.rint(3 * values) / 3) < 0.04


def exact_kp(grid: Grid, column: int, values: np.ndarray, highest: int = 9) -> np.ndarray:
    """Kp as exact thirds."""
    grid.refuse((values < 0) | (values > highest), column, f"is outside 0 to {highest} for Kp")
    grid.refuse(
        ~in_thirds(values) & ~np.isnan(values),
        column,
        "is not a Kp value, which comes in thirds (4.33, 4.7 or 5-); is it a mean?",
    )
    return np.rint(3 * values) / 3
