"""The table of measured quantities, which readers, the record, vetting and summaries follow."""

from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """One row of the table. Values that are `hours` apart have a column each in a day's row.

    `aliases` are patterns for what tables call its columns, in lower case without spaces or
    punctuation. In them ~ stands for filler, such as "daily" or "index".
    """

    name: str
    label: str  # in a sentence
    aliases: dict[str, str]
    unit: str = ""
    hours: int = 24
    valid: tuple[float, float]
    fills: tuple[float, ...]  # the numbers that mean missing
    by_day: dict[str, Literal["max", "min", "sum", "mean"]] = field(default_factory=dict)
    divisions: int | None = None  # of its unit, to which those aggregates are rounded
    flag: str | None = None  # the column that marks it as provisional
    settles: pd.DateOffset | None = None  # how long that lasts, if the flag is its own
    revision: tuple[float, float] = (10, 0.1)  # more than providers revise: an amount, plus a share
    quiet: float | None = None  # up to this level a value may last longer; None if any may last
    stuck: dict[float, int] = field(default_factory=dict)  # the longest believable run at a value

    @property
    def intervals(self) -> list[str]:
        return [f"{self.name}_{i + 1}" for i in range(24 // self.hours) if self.hours < 24]

    @property
    def columns(self) -> list[str]:
        """The first is the one that stands for the day."""
        first, *others = self.by_day or [self.name]
        return [first, *self.intervals, *others]


_NEGATIVE = (-1, -99, -999, -9999, -99.9, -999.9)
_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_SPOTS = (
    "~(?:mean|avg|average|total|international|relative|observed|silso|number|of|daily|monthly)*"
    "(?:sunspots?|spots|ssn|sn|isn|rz|ri|r|wolf|sunactivity)"
    "(?:numbers?|num|no|count|mean|avg|tot|total|obs|month|year|v(?:ersion)?[12]0?)*~"
)
_SMOOTHED = f"~(?:13month)?smooth(?:ed)?{_SPOTS}|{_SPOTS}smooth(?:ed)?"
_FLUX = "~(?:solar|radio|flux|sfu|cm)*(?:f107|f10|107cm|flux|sfu)(?:solar|radio|flux|sfu|cm|107)*~"
_ADJUSTED = "(?:(?:adj|adjusted|corrected|normali[sz]ed)(?:(?:to|at)?1au)?|(?:at)?1au)"

QUANTITIES = (
    KP := Quantity(
        name="kp",
        label="Kp",
        aliases={
            "kp_max": "~(?:kp~(?:max|maximum|peak)|(?:max|maximum|peak|highest|largest)~kp)~"
            "(?:x?10)?",
            "kp_sum": "~(?:kp~(?:sum|total)|(?:sum|total)~kp)~",
            "kp_mean": "~(?:kp~(?:mean|avg|average)|(?:mean|avg|average)~kp)~",
            "kp": "~(?:observed)?(?:kp|planetaryk)~(?:x?10|obs|observed)?",
        },
        hours=3,
        valid=(0, 9),
        fills=_NEGATIVE,
        by_day={"kp_max": "max", "kp_sum": "sum"},
        divisions=3,
        flag="kp_provisional",
        settles=pd.DateOffset(days=45),
        revision=(0.7, 0),  # a nowcast moves by a third or two
        stuck={0: 39, 9: 7},  # it has stayed at 0 for 21 intervals, and at 9 for two
    ),
    Quantity(
        name="ap",
        label="ap",
        aliases={"ap": "~(?:ap(?:avg|mean|average)?|arunning)~"},
        unit="2 nT",
        hours=3,
        valid=(0, 400),
        fills=(*_NEGATIVE, *_NINES),
        by_day={"ap": "mean"},
        divisions=1,
        flag="kp_provisional",
    ),
    SUNSPOTS := Quantity(
        name="sunspots",
        label="sunspot numbers",
        aliases={"sunspots": _SPOTS, "smoothed": _SMOOTHED},
        valid=(0, 2000),
        fills=(*_NEGATIVE, *_NINES),
        flag="sunspots_provisional",
        settles=pd.DateOffset(months=7),
        quiet=30,
    ),
    FLUX := Quantity(
        name="flux",
        label="flux",
        aliases={"flux": f"obs(?:erved)?{_FLUX}|{_FLUX}obs(?:erved)?", "plain_flux": _FLUX},
        unit="sfu",
        valid=(20, 10_000),
        fills=(0, *_NEGATIVE, *_NINES),
        quiet=80,
    ),
    replace(
        FLUX,
        name="flux_adjusted",
        label="adjusted flux",
        aliases={"flux_adjusted": f"{_ADJUSTED}{_FLUX}|{_FLUX}{_ADJUSTED}"},
    ),
)
COLUMNS = {column: quantity for quantity in QUANTITIES for column in quantity.columns}
FLAGS = {quantity.flag: quantity for quantity in QUANTITIES if quantity.flag and quantity.settles}
