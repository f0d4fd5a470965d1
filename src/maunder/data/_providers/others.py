"""Products that are easily taken for ours, and are refused by name."""

import re

from maunder.errors import InputError

_TOP = 20_000  # characters in which a product shows what it is
_FOR_DRAG = "not observations; maunder.drag.read takes it"
_PRODUCTS = {
    r"\bestimated_kp\b(?s:.*)\d:\d[1-9]|\bkp_index\W+(\d\W+)?estimated_kp\b": (
        "SWPC's one-minute running estimate of Kp, not the 3-hourly index; "
        "use its noaa-planetary-k-index.json"
    ),
    r"(?is)percentile\W+95[.,]0 ?%\W+50 ?%\W+5[.,]0 ?%": (
        f"NASA's MSAFE forecast of smoothed flux and Ap, {_FOR_DRAG}"
    ),
    r"(?i)\b45.day\W+(ap|f10\.7\W+cm\W+flux)\W+forecast\W+\d\d-?[a-z]{3}-?\d\d\b": (
        f"the US Air Force's 45-day forecast of Ap and flux, {_FOR_DRAG}"
    ),
    r'"predicted_ssn"(?s:.*)"predicted_f10\.7"': (
        f"SWPC's prediction of the solar cycle, {_FOR_DRAG}"
    ),
    r"(?im)^\W?(issue.?date\W.*\b(target.?date|valid.?start)|updated\W+date\W+lead.?day)\b": (
        "a table of forecasts by their date of issue, not observations"
    ),
    r"\A\s*(\d{4} +\d\d? +\d{4}\.\d+ +: .*\s+){2}": (
        "SILSO's prediction of the smoothed sunspot number, not observations"
    ),
    r"\A\s*Cycle +Minimum +Maximum +Duration": (
        "SILSO's table of cycles, not a series; use its SN_m_tot_V2.0.csv"
    ),
    r"\A\s*(Format description of the Kp|KP and AP values are taken from|O M N I 2 +DATA)": (
        "a provider's description of its format; give the data file that it describes"
    ),
}


def refuse(text: str) -> None:
    for pattern, what in _PRODUCTS.items():
        if re.search(pattern, text[:_TOP]):
            raise InputError(f"this is {what}")
