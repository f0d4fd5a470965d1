"""The monthly record as the analyses take it, and what their results say of it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from maunder import data
from maunder.errors import InputError
from maunder.notes import Note, to_attrs

type Facts = dict[str, Any]  # a result's attributes, or a JSON object
type Group = xr.DataTree | xr.DataArray  # what indexing a result gives


def every_month(monthly: pd.DataFrame) -> pd.DataFrame:
    """The table from `data.monthly`, with rows that were dropped put back as unknown months."""
    if not (
        isinstance(monthly, pd.DataFrame)
        and {"sunspots", "decimal_year"} <= set(monthly.columns)
        and isinstance(monthly.index, pd.DatetimeIndex)
        and monthly.index.tz is not None
    ):
        raise InputError("a sunspot cycle is analysed from the table that data.monthly() returns")
    filled = monthly.asfreq("MS")
    return filled.assign(decimal_year=filled["decimal_year"].interpolate())


def completed(monthly: pd.DataFrame) -> pd.DataFrame:
    """`monthly` with the record's months where it has none, for dating cycles in hindsight.

    A minimum in a gap, or near either end of the data, would otherwise be misdated or missed.
    """
    return monthly.combine_first(data.monthly()).asfreq("MS")


def provenance(
    monthly: pd.DataFrame,
    window: pd.DataFrame,
    seed: int,
    cautions: Sequence[Note] = (),
    further: Sequence[Note] = (),
) -> Facts:
    """Every result's attributes. Its notes are the data's, its `cautions`, and any `further`."""
    return {
        "seed": seed,
        "start": f"{window.index[0]:%Y-%m}",
        "end": f"{window.index[-1]:%Y-%m}",
        "sunspot_scale": monthly.attrs.get("sunspot_scale", 2),
        "sources": ", ".join(monthly.attrs.get("sources", ())),
        "caution": " ".join(cautions),
        **to_attrs([*monthly.attrs.get("notes", ()), *cautions, *further]),
    }


def frame_of(group: Group) -> pd.DataFrame:
    return group.to_dataset().to_dataframe()
