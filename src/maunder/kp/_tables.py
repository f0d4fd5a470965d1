"""Results as tidy tables, and tables as text for the command line and the report."""

from collections.abc import Mapping
from string import Formatter

import numpy as np
import pandas as pd
import xarray as xr

from maunder.kp._scale import TOP

type Text = tuple[list[str], list[list[str]]]  # a header, and rows of cells

PMF_COLUMNS = [f"p{third}" for third in range(TOP + 1)]
DAY_COLUMNS = {"Day (UTC)": "{date}", "Mean": "{mean:.1f}", "90% range": "{q05:.1f}-{q95:.1f}"}


def frame_of(result: xr.DataTree, group: str) -> pd.DataFrame:
    return result[group].to_dataset().to_dataframe()


def forecast_table(result: xr.DataTree) -> pd.DataFrame:
    """A row for each day. `p_g3` is the chance of G3 or more, and `p14` of exactly 14/3."""
    days = result["days"].dataset
    table = days.drop_dims(["kp", "level"]).to_dataframe()
    table[[f"p_{level.lower()}" for level in days.indexes["level"]]] = days["p_level"]
    table[PMF_COLUMNS] = days["pmf"]
    return table.set_axis(days.indexes["date"].strftime("%Y-%m-%d")).reset_index()


def hindcast_table(result: xr.DataTree) -> pd.DataFrame:
    """A row for each origin and lead, in that order, with the target's date and its pmf."""
    pmf = result["forecasts"]["pmf"].stack(case=("lead", "date")).T
    lead, date = pmf["lead"].to_numpy(), pmf["date"].to_numpy().astype("datetime64[D]")
    origin = date - lead.astype("timedelta64[D]")
    table = pd.DataFrame(dict(origin=origin.astype(str), lead=lead, date=date.astype(str)))
    table[PMF_COLUMNS] = pmf.to_numpy()
    return table.iloc[np.lexsort([lead, origin])].reset_index(drop=True)


def percent(chance: float) -> str:
    """A chance to the nearest percent, which never calls a thing impossible or certain."""
    return "<1%" if chance < 0.005 else ">99%" if chance >= 0.995 else f"{chance:.0%}"


class _Cell(Formatter):
    def format_field(self, value: float, form: str) -> str:
        if pd.isna(value):
            return "?"
        return percent(value) if form == "chance" else format(value, form)


cell = _Cell().format
"""As `str.format`, but what is not known is `?`, and the form `chance` is `percent`."""


def as_text(table: pd.DataFrame, columns: Mapping[str, str]) -> Text:
    """`columns` gives each heading a format, which may name any of a row's values."""
    rows = table.reset_index().to_dict("records")
    return list(columns), [[cell(form, **row) for form in columns.values()] for row in rows]


def grid_text(corner: str, table: pd.DataFrame, form: str) -> Text:
    """A table of like numbers, all in one `form`, between its own labels."""
    rows = [[str(name), *(cell(form, value) for value in row)] for name, row in table.iterrows()]
    return [corner, *map(str, table)], rows
