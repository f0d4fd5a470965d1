"""The marks by which a table says that it, or a row, is a forecast, or is provisional."""

import re

import numpy as np

from maunder.data._grid import Convert, number_or_nan, squash
from maunder.data._quantities import FLAGS
from maunder.data._source import Flags, Standing, unsettled
from maunder.data._tables.names import MEASURES, role_of
from maunder.data._tables.table import Table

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
_PROVISIONAL = re.compile(r"^now$|nowcast|provisional|preliminary|estimate|quick ?look")
_SETTLED = r"\b(?:int|interpolated|def|definitive|final|historical|missing)\b"
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "*", "x", "\u2713"), 1)
_TRUTHS |= dict.fromkeys(("false", "no", "n", "f"), 0)


def says_forecast(text: str) -> bool:
    text = _plain(text)
    return bool(re.search(_FORECAST, text) and re.search(_FORECAST, _MENTION.sub("", text)))


def forecast_rows(table: Table) -> np.ndarray:
    """The rows that a label, a flag or a heading above them marks as forecasts."""
    forecast = _rows_saying(table, says_forecast)
    labels = (table.cells[forecast] != "").sum(axis=1) == 1  # a heading, saved as a row
    headings = [(line, "forecast") for line in table.lines[forecast][labels]]
    # Among forecasts, "estimated" is SWPC's word for the rest of the day of issue.
    if forecast.any() or table.provider.standing == Standing.ESTIMATE:
        forecast |= _rows_saying(table, "estimated".__eq__)
    for place in table.roles.get("forecast", ()):
        says = table.parse(place, _truth)
        if not (table.parse(place, number_or_nan)[np.isnan(says)] > 0).any():  # or it has values
            forecast |= says == 1
    for place in table.roles.get("status", ()):
        forecast |= _unobserved(table, place, forecast)
    return forecast | _under_heading(table, sorted([*table.remarks, *headings]))


def forecast_claim(table: Table, times: list[int], any_marked: bool) -> str | None:
    """What says that the whole table is a forecast, if anything does."""
    for role, places in (table.roles | {"date": times}).items():
        for place in places:
            name = table.names[place]
            by_lead = role in ("lead", "date") and re.match("lead|horizon|target", name.lower())
            if role != "forecast" and (says_forecast(name) or by_lead):
                return f"column {table.title(place)}"
    # A title may speak of forecasts that the table itself tells apart.
    claims = [text for _, text in table.remarks if says_forecast(text)]
    beside = {role_of(re.sub(_FORECAST, "", _plain(n))) for n in table.names if says_forecast(n)}
    if not claims or any_marked or "forecast" in table.roles or beside & MEASURES:
        return None
    observed = _rows_saying(table, _OBSERVED.search).all()
    return None if observed else repr(claims[0].strip("#:,; ")[:60])


def provisional_rows(table: Table) -> Flags:
    if flags := unsettled(table.days) if table.provider.unflagged else table.provider.flags(table):
        return flags
    marks = table.roles.keys() & {"provisional", "definitive", *FLAGS}
    says = {role: table.parse(table.place(role), _truth) for role in sorted(marks)}
    rows = _rows_saying(table, _PROVISIONAL.search) | (says.get("definitive") == 0)
    rows |= table.provider.standing == Standing.ESTIMATE
    if "provisional" in says:
        # SILSO's mark is often headed so, but is 1 on all rows except the latest.
        marked, days = says["provisional"] == 1, table.days
        reverse = 0.5 < marked.mean() < 1 and days[marked].max() < days[~marked].min()
        rows |= marked != reverse
    return {flag: says[flag] == 1 if flag in says else rows for flag in FLAGS}


def _unobserved(table: Table, place: int, forecast: np.ndarray) -> np.ndarray:
    """Where a column calls some rows observed, it must be clear what it calls the others."""
    says = table.parse(place, _truth)
    if "observed" in squash(table.names[place]) and not np.isnan(says).any():
        # In a log of aurora seen, yes and no alternate. Forecasts come all together.
        return (says == 0) & (np.count_nonzero(np.diff(says)) == 1)
    if not table.by_user or any(map(_OBSERVED.fullmatch, set(table.parse(place, _plain)))):
        words = f"{_OBSERVED.pattern}|{_PROVISIONAL.pattern}|{_SETTLED}" + "|^$" * table.by_user
        unknown = ~forecast & ~table.matches(place, lambda text: re.search(words, _plain(text)))
        table.refuse(unknown, place, "says neither observed nor forecast; write one of those")
    return forecast


def _under_heading(table: Table, remarks: list[tuple[int, str]]) -> np.ndarray:
    """The rows from a heading such as "Forecast" down to one such as "Observed"."""
    headings = [
        (line, says_forecast(text))
        for line, text in remarks
        if says_forecast(text) or (_OBSERVED.search(_plain(text)) and len(text.split()) <= 3)
    ]
    sections = not all(says for _, says in headings)  # or else the first is the file's title
    under = np.zeros(len(table.lines), bool)
    for line, says in headings:
        if sections or line >= table.lines[0]:
            under[np.searchsorted(table.lines, line) :] = says
    return under


def _rows_saying(table: Table, says: Convert) -> np.ndarray:
    """The rows with a cell that says so, in any column that is not of numbers from end to end."""
    found = np.zeros(len(table.lines), bool)
    for place, last in enumerate(table.cells[-1]):
        sample = table.sample(place)
        if not sample or re.search(r"[^\W\d]{2}", " ".join([*sample, last])):
            found |= table.matches(place, lambda text: says(_plain(text)))
    return found


def _truth(text: str) -> float:
    """1 or 0 for a cell that says yes or no, and NaN for any other."""
    value = _TRUTHS.get(text.lower(), number_or_nan(text))
    return value if value in (0, 1) else np.nan


def _plain(text: str) -> str:
    return text.lower().replace("_", " ").strip()
