"""The marks by which a table says that it, or a row, is a forecast, or is provisional."""

import re

import numpy as np

from maunder.data._grid import Grid
from maunder.data._names import is_measure, only, squash
from maunder.data._providers import GFZ, GFZ_3H, OWN, SWPC_KP, Provider
from maunder.data._source import FLAGS
from maunder.data._values import number, number_or_nan, truth

_FORECAST = (
    r"(?:forecast(?:s|ed)?|predict(?:ed|ions?)|outlooks?|project(?:ed|ions?)|extrapolat(?:ed|ion)"
    r"|prognos[ei]s?|vorhersage|pr[eé]visions?|\b(?:pred|pr[dm]|fca?st)\b|^(?:expected|future|fc)$)"
)
# What only speaks of a forecast: "stronger than forecast", "Space Weather Prediction Center".
_MENTION = re.compile(
    r"\b(?:un|(?:for|to|than|as|not?|non|without|excluding|against|vs|beat|missed)[ .-]+"
    rf"(?:(?:the|an?|any|my|our|check|verify|test|train|noaa'?s?|kp|\w+ing) )*){_FORECAST}"
    rf"|{_FORECAST}(?:ing|ers?| (?:\w+ )?(?:cent(?:er|re)|was|were|said|missed|failed|wrong"
    r"|removed|excluded|omitted|left out|verification|inputs?))\b"
)
_OBSERVED = re.compile(r"\b(?:o|obs|observ(?:ed|ations?)|measure(?:d|ments?)|actuals?)\b")
_SETTLED = re.compile(r"\b(?:int|interpolated|def|definitive|final|historical|missing)\b")
_PROVISIONAL = re.compile(r"^now$|nowcast|provisional|preliminary|estimate|quick ?look")


def says_forecast(text: str) -> bool:
    text = _plain(text)
    return bool(re.search(_FORECAST, text) and re.search(_FORECAST, _MENTION.sub("", text)))


def forecast_rows(grid: Grid, roles: dict[str, list[int]], provider: Provider) -> np.ndarray:
    """The rows that a label, a flag or a heading above them marks as forecasts."""
    forecast = np.zeros(len(grid.lines), bool)
    for place in _worded(grid):
        forecast |= grid.parse(place, says_forecast)
    labels = (grid.cells[forecast] != "").sum(axis=1) == 1  # a heading, saved as a row
    headings = [(line, "forecast") for line in grid.lines[forecast][labels]]
    # Among forecasts, "estimated" is SWPC's word for the rest of the day of issue.
    if forecast.any() or provider is SWPC_KP:
        forecast |= _rows_saying(grid, re.compile("^estimated$"))
    for place in roles.get("forecast", ()):
        says = grid.parse(place, truth)
        if np.isnan(grid.parse(place, number_or_nan)[np.isnan(says)]).all():
            forecast |= says == 1
    for place in roles.get("status", ()):
        forecast |= _unobserved(grid, place, forecast, provider)
    return forecast | _under_heading(grid, sorted([*grid.remarks, *headings]))


def forecast_claim(grid: Grid, roles: dict[str, list[int]], any_marked: bool) -> str | None:
    """What says that the whole table is a forecast, if anything does."""
    for role, places in roles.items():
        for place in places:
            name = grid.names[place]
            by_lead = role in ("lead", "date") and re.match("lead|horizon|target", name.lower())
            if role != "forecast" and (says_forecast(name) or by_lead):
                return f"column {grid.title(place)}"
    # A title may speak of forecasts that the table itself tells apart.
    claims = [text for _, text in grid.remarks if says_forecast(text)]
    beside = (re.sub(_FORECAST, "", _plain(name)) for name in grid.names if says_forecast(name))
    if not claims or any_marked or "forecast" in roles or any(map(is_measure, beside)):
        return None
    return None if _rows_saying(grid, _OBSERVED).all() else repr(claims[0].strip("#:,; ")[:60])


def provisional_rows(
    grid: Grid, roles: dict[str, list[int]], provider: Provider, starts: np.ndarray
) -> dict[str, np.ndarray]:
    names = list(map(squash, grid.names))
    if provider in (GFZ, GFZ_3H) and "d" in names:
        level = grid.parse(names.index("d"), number)
        grid.refuse((level > 2) | (level % 1 > 0), names.index("d"), "is not 0, 1 or 2")
        return {"kp_provisional": ~(level >= 1), "sunspots_provisional": ~(level >= 2)}
    both = _rows_saying(grid, _PROVISIONAL) | (provider is SWPC_KP)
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


def _unobserved(grid: Grid, place: int, forecast: np.ndarray, provider: Provider) -> np.ndarray:
    """Where a column calls some rows observed, it must be clear what it calls the others."""
    name = squash(grid.names[place])
    says = grid.parse(place, truth)
    if "observed" in name and not np.isnan(says).any():
        # In a log of aurora seen, yes and no alternate. Forecasts come all together.
        return (says == 0) & (np.count_nonzero(np.diff(says)) == 1)
    labels = grid.parse(place, _plain)
    if provider is not OWN or any(map(_OBSERVED.fullmatch, set(labels))):
        patterns = (_OBSERVED, _SETTLED, _PROVISIONAL)
        known = [label for label in set(labels) if any(p.search(label) for p in patterns)]
        unknown = ~forecast & ~np.isin(labels, known + [""] * (provider is OWN))
        grid.refuse(unknown, place, "says neither observed nor forecast; write one of those")
    return forecast


def _under_heading(grid: Grid, remarks: list[tuple[int, str]]) -> np.ndarray:
    """The rows from a heading such as "Forecast" down to one such as "Observed"."""
    headings = [
        (line, says_forecast(text))
        for line, text in remarks
        if says_forecast(text) or (_OBSERVED.search(_plain(text)) and len(text.split()) <= 3)
    ]
    sections = not all(says for _, says in headings)  # or else the first is the file's title
    under = np.zeros(len(grid.lines), bool)
    for line, says in headings:
        if sections or line >= grid.lines[0]:
            under[np.searchsorted(grid.lines, line) :] = says
    return under


def _rows_saying(grid: Grid, words: re.Pattern[str]) -> np.ndarray:
    """The rows with one of the words in a cell, in whatever column."""
    found = np.zeros(len(grid.lines), bool)
    for place in _worded(grid):
        found |= grid.parse(place, lambda text: bool(words.search(_plain(text))))
    return found


def _worded(grid: Grid) -> list[int]:
    """The columns that may hold words: all but those that are plainly of numbers, end to end."""
    samples = (grid.sample(place) for place in range(len(grid.names)))
    return [
        place
        for place, sample in enumerate(samples)
        if not sample or re.search(r"[^\W\d]{2}", " ".join([*sample, grid.cells[-1, place]]))
    ]


def _plain(text: str) -> str:
    return text.lower().replace("_", " ").strip()
