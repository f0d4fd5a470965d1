"""Results as tidy tables."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder.kp._scale import TOP

TIME = "%Y-%m-%dT%H:%MZ"
PMF_COLUMNS = [f"p{third}" for third in range(TOP + 1)]


def frame_of(result: xr.DataTree, group: str) -> pd.DataFrame:
    return result[group].to_dataset().to_dataframe()


def forecast_table(result: xr.DataTree, *, slots: bool = False) -> pd.DataFrame:
    """A forecast as a table.

    Args:
        result: From `forecast`.
        slots: Whether to give the 3-hour intervals in place of the days.

    Returns:
        A row for each. `p_g3` is the chance of G3 or more, and `p14` of exactly 14/3.
    """
    group, axis, form = ("slots", "start", TIME) if slots else ("days", "date", "%Y-%m-%d")
    rows = result[group].dataset
    table = rows.drop_dims(["kp", "level"]).to_dataframe()
    table[[f"p_{level.lower()}" for level in rows.indexes["level"]]] = rows["p_level"]
    table[PMF_COLUMNS] = rows["pmf"]
    return table.set_axis(rows.indexes[axis].strftime(form)).reset_index()


def hindcast_table(result: xr.DataTree) -> pd.DataFrame:
    """A hindcast's forecasts as a table.

    Args:
        result: From `hindcast` or `hindcast_slots`.

    Returns:
        A row for each origin and lead, in that order, with the target's time and its pmf.
    """
    if "origin" in result["forecasts"].dims:
        return _slot_table(result["forecasts"].dataset["pmf"])
    pmf = result["forecasts"]["pmf"].stack(case=("lead", "date")).T
    lead, date = pmf["lead"].to_numpy(), pmf["date"].to_numpy().astype("datetime64[D]")
    origin = date - lead.astype("timedelta64[D]")
    table = pd.DataFrame(dict(origin=origin.astype(str), lead=lead, date=date.astype(str)))
    table[PMF_COLUMNS] = pmf.to_numpy()
    return table.iloc[np.lexsort([lead, origin])].reset_index(drop=True)


def _slot_table(pmf: xr.DataArray) -> pd.DataFrame:
    leads, origins = pmf["lead"].to_numpy(), pmf.indexes["origin"]
    times = pd.date_range(origins[0], periods=len(origins) + len(leads), freq="3h").strftime(TIME)
    origin, lead = np.divmod(np.arange(len(origins) * len(leads)), len(leads))
    table = pd.DataFrame(
        dict(origin=times[origin], lead_hours=leads[lead], start=times[origin + lead])
    )
    table[PMF_COLUMNS] = pmf.to_numpy()[lead, origin]
    return table
