"""NASA Marshall's monthly table of the smoothed flux and Ap, at three percentiles."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from maunder import __version__
from maunder.data.smoothing import HALF_WINDOW
from maunder.drag._files.issued import issued
from maunder.errors import InputError

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_PERCENTILES = ("q95", "q50", "q05")
_ROW = re.compile(rf"\s*(\d{{4}})[.,]\d+\s+({'|'.join(_MONTHS)})\b(.*)", re.IGNORECASE)
_HEADER = """\
  ESTIMATES OF 13-MONTH SMOOTH SOLAR ACTIVITY, IN THE LAYOUT OF NASA'S MSAFE
  BY MAUNDER {version}, WITH SUNSPOT NUMBERS FROM WDC-SILSO (CC BY-NC 4.0)

    TIME         10.7 CM SOLAR FLUX   (F10.7)      GEOMAGNETIC INDEX   (Ap)
                         PERCENTILE                    PERCENTILE
                  95.0%       50%      5.0%     95.0%       50%      5.0%
"""


def write(months: xr.Dataset) -> list[str]:
    """`months` starts, as NASA's tables do, with the first whose smoothed value is not known."""
    values = months[list(_PERCENTILES)].to_dataarray().transpose("month", "quantity", ...)
    lines = _HEADER.format(version=__version__).split("\n")
    for month, row in zip(months.indexes["month"], values.to_numpy(), strict=True):
        time = month.year + (month.month - 1) / 12 + 0.0003
        numbers = "".join(f"{value:10.1f}" for value in row.ravel())
        lines.append(f"{time:10.4f}   {_MONTHS[month.month - 1]}{numbers[2:]}")
    return lines


def read(lines: list[str]) -> pd.DataFrame | None:
    rows = {}
    for number, line in enumerate(lines, start=1):
        if found := _ROW.match(line):
            month = pd.Timestamp(int(found[1]), _MONTHS.index(found[2].upper()) + 1, 1)
            try:
                rows[month] = np.array(found[3].replace(",", ".").split(), float).reshape(2, 3)
            except ValueError:
                raise InputError(
                    f"line {number} does not hold three percentiles of flux and three of Ap"
                ) from None
    if not rows:
        return None
    months = pd.DatetimeIndex(sorted(rows))
    flux, ap = np.stack([rows[month] for month in months], axis=-1)
    values = {
        name: dict(zip(_PERCENTILES, table, strict=True))
        for name, table in dict(flux=flux, ap=ap).items()
    }
    origin = months[0] + pd.DateOffset(months=HALF_WINDOW - 1)
    return issued("month", origin, months, values).assign(product="MSAFE")
