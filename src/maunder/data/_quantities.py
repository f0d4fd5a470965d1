"""The table of measured quantities, which readers, the record, vetting and summaries follow."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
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
    factors: dict[str, float] = field(default_factory=dict)  # for aliases in another unit
    stuck: dict[float, int] = field(default_factory=dict)  # the longest believable run at a value

    @cached_property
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
_NO_WIND = (-999, -999.9, -9999, -9999.9, -99999, -1e5, -1e31)
_IMF, _NT = "(?:imf|hourly|mean)*", "(?:nt|gsm)*"
_PLASMA = "(?:sw|solar|wind|plasma|proton|ion|bulk|flow|hourly|mean)*"
_TEMPERATURE = f"{_PLASMA}(?:temp|temperature|tp)"


def _wind(name: str, label: str, names: str, unit: str, valid: tuple, *fills: float) -> Quantity:
    return Quantity(
        name=name,
        label=label,
        aliases={name: names},
        unit=unit,
        hours=1,
        valid=valid,
        fills=(*_NO_WIND, *fills, *[-1] * (valid[0] >= 0)),
        by_day={name: "mean"},
    )


def _field(name: str, label: str, names: str, low: float = -200) -> Quantity:
    return _wind(name, label, f"{_IMF}(?:{names}){_NT}", "nT", (low, 200), *_NINES)


WIND = (
    _field("bt", "the field's strength", "b|bt|btot(?:al)?|bmag|absb|scalarb|fieldmagnitude", 0),
    _field("bx", "Bx", f"bx{_NT}(?:gse)?"),  # the one axis that the two frames share
    _field("by", "By", "by"),
    _field("bz", "Bz", "bz"),
    _field("b_sigma", "the field's scatter", "bsigma|sigmab(?:vec)?|rmsfieldvector", 0),
    _wind(
        "speed",
        "the wind's speed",
        f"{_PLASMA}(?:speed|velocity|v|vsw|vp)(?:kms1?|kmsec|kmpers)?",
        "km/s",
        (100, 3000),
        *(0, 9999, 9999.9, 99999, 99999.9),
    ),
    _wind(
        "density",
        "the wind's density",
        f"{_PLASMA}(?:density|dens|np|nsw)(?:(?:[np1]|per)?(?:cm3|cc))?|n[np1]?(?:cm3|cc)",
        "1/cm^3",
        (0, 500),
        *_NINES,
    ),
    replace(
        _wind("temperature", "the wind's temperature", "", "K", (500, 1e8), 0, 9_999_999),
        aliases={"temperature": f"{_TEMPERATURE}(?:k|kelvin)?", "kilokelvin": f"{_TEMPERATURE}kk"},
        factors={"kilokelvin": 1000},
    ),
    _wind(
        "flow_angle",
        "the wind's direction",
        f"{_PLASMA}flow(?:angle|long?(?:itude)?(?:angle)?)(?:deg|degrees)?",
        "degrees",
        (-90, 90),
        *_NINES,
    ),
)
QUANTITIES = (
    KP := Quantity(
        name="kp",
        label="Kp",
        aliases={
            "kp_max": "~(?:kp~(?:max|maximum|m[aá]ximo|peak)"
            "|(?:max|maximum|peak|highest|largest)~kp)~(?:x?10)?",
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
        aliases={
            "flux": f"(?:flux)?obs(?:erved)?{_FLUX}|{_FLUX}obs(?:erved)?",
            "plain_flux": _FLUX,
        },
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
    *WIND,
)
COLUMNS = {column: quantity for quantity in QUANTITIES for column in quantity.columns}
FLAGS = {quantity.flag: quantity for quantity in QUANTITIES if quantity.flag and quantity.settles}
