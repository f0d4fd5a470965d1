"""The one shape that every forecast is read into."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

STATISTICS = ["mean", "q05", "q50", "q95"]
COLUMNS = ["product", "cadence", "origin", "lead", "date", "quantity", *STATISTICS]

type Dates = pd.Series | pd.DatetimeIndex


def issued(
    cadence: str,
    origin: pd.Timestamp | Dates,
    dates: Dates,
    values: Mapping[str, Mapping[str, object]],
) -> pd.DataFrame:
    """Rows for the `values`, by quantity and statistic. `origin` is the last day or month known.

    A product that gives only a median has that as its `mean`, since tools use it as one.
    """
    step = "M8[M]" if cadence == "month" else "M8[D]"
    dates, origin = (np.asarray(pd.to_datetime(when), "M8[us]") for when in (dates, origin))
    dates, origin = np.broadcast_arrays(dates.astype(step), origin.astype(step))
    shared = dict(
        cadence=cadence,
        origin=origin.astype("M8[us]"),
        lead=(dates - origin).astype(int),
        date=dates.astype("M8[us]"),
    )
    tables = []
    for quantity, given in values.items():
        numbers = {name: np.asarray(column, float) for name, column in given.items()}
        table = pd.DataFrame(shared | {"quantity": quantity} | numbers).reindex(columns=COLUMNS)
        table["mean"] = table["mean"].fillna(table["q50"])
        tables.append(table.dropna(subset="mean"))
    return pd.concat(tables, ignore_index=True)
