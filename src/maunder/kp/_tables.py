"""Results as tidy tables."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder.kp._scale import TOP

PMF_COLUMNS = [f"p{third}" for third in range(TOP + 1)]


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
