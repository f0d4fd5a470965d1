"""What ties a table that the package ships to the code that made it.

The tables take too long to make again in a test. So each script also makes its table from a fit to
two years, and stores that trial's figures. A test repeats the trial, and fails once they differ.
"""

import zlib
from pathlib import Path

import pandas as pd

from maunder import data
from maunder.kp._forecasting import history
from maunder.kp._forecasting.fitting import state_space

TRAIN_END = "1959-12-31"
LAST_DAY = "2025-07-20"


def figures(trial, shipped):
    """The numbers in the `trial` table, and what a fit to two years cannot show."""
    numbers = trial.select_dtypes("number").stack()
    record = history.known_by(data.daily(), data.last_day(LAST_DAY))
    return pd.Series(
        {f"{column} in row {row}": value for (row, column), value in numbers.items()}
        | {f"sum of {column}": total for column, total in record.sum().items()}
        | {"days fitted": state_space.FITTED_DAYS}
        | {"checksum of the table": zlib.crc32(shipped.read_text().encode())},
        name="value",
    ).rename_axis("figure")


def stored(shipped):
    return Path(__file__).parents[1] / "tests" / "stored" / f"kp-trial-{shipped.name}"


def write(table, trial, shipped, float_format):
    table.to_csv(shipped, index=False, float_format=float_format)
    figures(trial, shipped).to_csv(stored(shipped), float_format="%.6f")
