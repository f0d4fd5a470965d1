"""Any product's file, known by its content, as a table of forecasts."""

from os import PathLike
from pathlib import Path

import pandas as pd

from maunder import results
from maunder.data._contents import load, read_with
from maunder.data._files import lines_of
from maunder.data._tables.records import from_json
from maunder.drag._files import celestrak, msafe, swpc, tables
from maunder.drag._files.issued import COLUMNS, STATISTICS, issued
from maunder.errors import InputError
from maunder.notes import Note

_FORMATS = (celestrak, msafe, swpc, tables)
_FLUX_RANGE, _AP_RANGE = (50, 900), (0, 400)


def read(file: str | PathLike[str]) -> pd.DataFrame:
    """Read the forecasts that others have issued.

    Impossible values, such as fills, are left out, and `attrs["notes"]` says so.

    Args:
        file: In one of CelesTrak's two layouts or MSAFE's; NOAA's 27-day, 45-day or cycle product;
            a table of past issues; or a saved result of `forecast`.

    Returns:
        A row for each origin, date and quantity. The columns are `product`; `cadence`, which is day
        or month; `origin`, the last day or month known; `lead`, `date` and `quantity`; `mean`, and
        `q05`, `q50` and `q95` where the product has them.
    """
    path = Path(file).expanduser()
    try:
        table, notes = _read(path)
        table = table.reset_index(drop=True)
        mean, ap = table["mean"], table["quantity"] == "ap"
        possible = mean.between(*_AP_RANGE).where(ap, mean.between(*_FLUX_RANGE))
        if not possible.any():
            raise InputError("it holds no forecast value")
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}") from None
    table["product"] = table["product"].astype(object).fillna(path.name.split(".")[0])
    order = ["cadence", "origin", "quantity", "date"]
    kept = table.loc[possible, COLUMNS].sort_values(order, kind="stable", ignore_index=True)
    kept.attrs["notes"] = notes
    if len(odd := table[~possible]):
        first = "{quantity} of {mean:g} for {date:%Y-%m-%d}".format_map(odd.iloc[0])
        text = f"{file}: {len(odd)} impossible values are left out, such as {first}."
        notes.append(Note("impossible_values", text, source=str(file), count=len(odd)))
    return kept


def _read(path: Path) -> tuple[pd.DataFrame, list[Note]]:
    with path.open("rb") as stream:
        if stream.peek(4).startswith(b"\x89HDF"):
            return _saved(path), []
        return read_with(load(stream), _product)


def _product(text: str) -> pd.DataFrame:
    if (records := from_json(text)) and swpc.CYCLE_FLUX in records.names:
        return swpc.cycle(records)
    lines = [] if records else lines_of(text)
    for module in _FORMATS:
        if (table := module.read(lines)) is not None:
            return table
    raise InputError(
        "it is not a forecast of flux or Ap in CelesTrak's, MSAFE's or NOAA's layout, nor a table "
        "with the columns issue_date and target_date"
    )


def _saved(path: Path) -> pd.DataFrame:
    result = results.load(path)
    if "margins" not in result:
        raise InputError("it is not the result of a drag forecast")
    parts = []
    for cadence, dim, origin in (("day", "date", "as_of"), ("month", "month", "cycle_as_of")):
        table = result[f"{cadence}s"].to_dataset()[STATISTICS]
        values = {
            quantity: {name: table[name].sel(quantity=quantity) for name in STATISTICS}
            for quantity in table.indexes["quantity"]
        }
        parts.append(
            issued(cadence, pd.Timestamp(result.attrs[origin]), table.indexes[dim], values)
        )
    return pd.concat(parts).assign(product="maunder")
