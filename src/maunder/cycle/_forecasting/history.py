"""What a forecast may know, and whether the stored skill speaks for it."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from maunder import data
from maunder.cycle._forecasting import precursors
from maunder.cycle.dates import Cycle
from maunder.data.smoothing import HALF_WINDOW, thirteen_month_mean
from maunder.errors import InputError
from maunder.notes import Note

# The model's form and priors were chosen on the months before this one.
FIRST_FAIR_ORIGIN = "1934-01"
# The scored forecasts learned from at least this many cycles.
SCORED_CYCLES = 15
# Revising provisional months moves the smoothed number by less than this; another scale, by more.
_REVISION = 5.0


class Evidence:
    """The sunspot number, and the monthly `ap` and `flux` of `daily`, or else of the record."""

    def __init__(self, sunspots: pd.Series, daily: pd.DataFrame | None) -> None:
        others = precursors.by_month(data.daily() if daily is None else daily)
        self._months = others.reindex(sunspots.index).assign(sunspots=sunspots.to_numpy())
        apart = _apart(sunspots)
        # A smoothed number is known six months on.
        self._strays = (apart > _REVISION).shift(HALF_WINDOW, fill_value=False).cummax()
        self._borrowed = daily is None

    def applies(self, origin: pd.Timestamp) -> bool:
        """The record's Ap and flux say nothing of sunspot numbers that are not the record's."""
        return not (self._borrowed and self._strays[origin])

    def up_to(self, origin: pd.Timestamp) -> pd.DataFrame:
        known = self._months[:origin]
        return known if self.applies(origin) else known.assign(ap=np.nan, flux=np.nan)


def origin_month(as_of: str | date | None) -> str | None:
    """Find the month that an origin names, to read data with.

    The readers judge a file's scale by its rows, so they too must stop at the origin.

    Args:
        as_of: A month, or its first or last day.

    Returns:
        The month, like `"2020-06"`; None for None.
    """
    if as_of is None:
        return None
    if 1 < (day := data.last_day(as_of)).day < day.days_in_month:
        raise InputError(
            f"the mean of {day:%Y-%m} was not yet known on {day.date()}; give the last month that "
            f"may be used, such as {day - pd.DateOffset(months=1):%Y-%m}"
        )
    return f"{day:%Y-%m}"


def lengthened(monthly: pd.DataFrame) -> pd.DataFrame:
    """`monthly`, after the record's months from before its first number."""
    first = monthly["sunspots"].first_valid_index()
    if first is None:
        raise InputError("the data hold no sunspot number")
    record = data.monthly()
    earlier = record[record.index < first]
    if earlier.empty:
        return monthly
    longer = pd.concat([earlier, monthly[first:]]).asfreq("MS")
    sources, notes = (list(monthly.attrs.get(name, ())) for name in ("sources", "notes"))
    text = (
        f"The months before {first:%Y-%m} are taken from {' and '.join(record.attrs['sources'])}."
    )
    longer.attrs = monthly.attrs | {
        "sources": list(dict.fromkeys(sources + record.attrs["sources"])),
        "notes": [*notes, Note("lengthened", text, before=first.date())],
    }
    return longer


def cautions(origin: pd.Timestamp) -> list[Note]:
    text = (
        f"The model's form and priors were chosen on the months before {FIRST_FAIR_ORIGIN}, "
        "so a forecast from an earlier origin is not out of sample."
    )
    return [Note("in_sample", text)] if f"{origin:%Y-%m}" < FIRST_FAIR_ORIGIN else []


def age_notes(monthly: pd.DataFrame) -> list[Note]:
    """Where the record ends, if that is what `monthly` is. No download lengthens a user's file."""
    record, last = data.monthly(), monthly.index[-1]
    if (monthly.attrs.get("sources"), last) != (record.attrs["sources"], record.index[-1]):
        return []
    return [Note("data_age", f"The data end in {last:%Y-%m}; `maunder data update` fetches more.")]


def unscored(sunspots: pd.Series, finished: Sequence[Cycle]) -> str:
    """How a forecast from `sunspots` is unlike those that were scored, or nothing if it is not."""
    if len(finished) < SCORED_CYCLES:
        return f"it learns from {len(finished)} cycles, and they from at least {SCORED_CYCLES}"
    if missing := sunspots[finished[-1].end :].isna().sum():
        return f"it lacks {missing} of the current cycle's months"
    if (apart := _apart(sunspots)).max() > _REVISION:
        return (
            "its smoothed numbers differ from the record's, "
            f"by {apart.max():.0f} in {apart.idxmax():%Y-%m}"
        )
    return ""


def _apart(sunspots: pd.Series) -> pd.Series:
    """How far the smoothed number lies from the record's, by month."""
    record = thirteen_month_mean(data.monthly()["sunspots"])
    return (thirteen_month_mean(sunspots) - record.reindex(sunspots.index)).abs()
