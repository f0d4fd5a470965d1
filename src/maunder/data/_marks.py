"""The marks by which a table says that a row is a forecast, or is provisional."""

import numpy as np

from maunder.data._grid import Grid
from maunder.data._names import only, squash
from maunder.data._providers import GFZ, GFZ_3H, OWN, SWPC_KP, Provider
from maunder.data._source import FLAGS
from maunder.data._values import number, number_or_nan, truth

# SWPC's "estimated" rows are the rest of the day of issue, which has not happened yet.
_FORECAST_WORDS = {"prd", "prm", "predicted", "prediction", "forecast", "forecasted", "fcst"}
_STATUS_COLUMNS = {
    "f107datatype": ({"obs", "int"}, {"prd", "prm"}),
    "observed": ({"observed"}, {"estimated", "predicted"}),
}
_PROVISIONAL_WORDS = {"now", "nowcast", "provisional", "preliminary", "estimated", "quicklook"}


def provisional_rows(
    grid: Grid, roles: dict[str, list[int]], provider: Provider, starts: np.ndarray
) -> dict[str, np.ndarray]:
    names = list(map(squash, grid.names))
    if provider in (GFZ, GFZ_3H) and "d" in names:
        level = grid.parse(names.index("d"), number)
        grid.refuse((level > 2) | (level % 1 > 0), names.index("d"), "is not 0, 1 or 2")
        return {"kp_provisional": ~(level >= 1), "sunspots_provisional": ~(level >= 2)}
    both = _rows_saying(grid, provider, _PROVISIONAL_WORDS) | (provider is SWPC_KP)
    for role, says in (("provisional", 1), ("definitive", 0)):
        if (place := only(grid, roles, role)) is not None:
            marked = grid.parse(place, truth) == says
            both |= ~marked if role == "provisional" and _is_silsos(marked, starts) else marked
    own = {flag: only(grid, roles, flag) for flag in FLAGS}
    return {
        flag: both if place is None else grid.parse(place, truth) == 1
        for flag, place in own.items()
    }


def _is_silsos(marked: np.ndarray, starts: np.ndarray) -> bool:
    """SILSO's mark is often headed "provisional", but is 1 on all rows except the latest."""
    return 0.5 < marked.mean() < 1 and starts[marked].max() < starts[~marked].min()


def forecast_rows(grid: Grid, roles: dict[str, list[int]], provider: Provider) -> np.ndarray:
    forecast = np.zeros(len(grid.lines), bool)
    for place, name in enumerate(map(squash, grid.names)):
        if provider is not OWN and name in _STATUS_COLUMNS:
            observed, predicted = (list(words) for words in _STATUS_COLUMNS[name])
            words = grid.parse(place, squash)
            unknown = ~np.isin(words, observed + predicted)
            grid.refuse(unknown, place, "says neither observed nor predicted")
            forecast |= np.isin(words, predicted)
        elif place in roles.get("forecast", ()):
            says = grid.parse(place, truth)
            if np.isnan(grid.parse(place, number_or_nan)[np.isnan(says)]).all():
                forecast |= says == 1
    worded = _rows_saying(grid, provider, _FORECAST_WORDS)
    if worded.any():
        worded |= _rows_saying(grid, provider, {"estimated"})
    return forecast | worded


def _rows_saying(grid: Grid, provider: Provider, words: set[str]) -> np.ndarray:
    """The rows of a user's table with one of the words as a cell, in whatever column."""
    found = np.zeros(len(grid.lines), bool)
    for place in range(len(grid.names) if provider is OWN else 0):
        sample = grid.sample(place)
        if not sample or not all(text[0].isdigit() for text in sample):
            found |= grid.parse(place, lambda text: text.lower() in words)
    return found
