"""`maunder aurora`."""

from datetime import UTC, datetime
from math import isnan
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._shared import Json, Seed, note, print_json, print_table, start_jax
from maunder.cli.kp_forecast import AsOf, Official, forecast_from

if TYPE_CHECKING:
    import pandas as pd


def aurora(
    *,
    lat: float,
    lon: float,
    as_of: AsOf = None,
    nights: Annotated[
        int, Parameter(alias="--days", validator=validators.Number(gte=1, lte=58))
    ] = 7,
    official: Official = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Give the chance of aurora at a place on the night in progress and each coming one.

    Parameters
    ----------
    lat
        Degrees north, like 55.95; south is negative.
    lon
        Degrees east, like -3.19; west is negative.
    nights
        How many nights, up to 58.
    """
    start_jax()
    from maunder.kp import aurora

    lat, lon = aurora.checked_place(lat, lon)
    # The place's date may be a day ahead of UTC's, and a night ends on the day after its date.
    forecast = forecast_from(data, as_of, nights + 2, official, seed)
    paths, times = aurora.paths_of(forecast)
    now = datetime.now(UTC) if as_of is None else times[0]
    table = aurora.nights(paths, times, lat, lon, now=now)[:nights]
    if table["p_horizon"].hasnans:
        note("No chance is given inside the polar cap, where Kp does not say if aurora shows.")
    if json:
        print_json(forecast.attrs | table.attrs | {"lat": lat, "lon": lon, "nights": _rows(table)})
    else:
        _print_nights(table, lat, lon)


def _rows(table: "pd.DataFrame") -> list[dict[str, Any]]:
    times = {
        name: table[name].dt.strftime("%Y-%m-%dT%H:%MZ") for name in ("dark_start", "dark_end")
    }
    return table.assign(date=table.index.strftime("%Y-%m-%d"), **times).to_dict("records")


def _print_nights(table: "pd.DataFrame", lat: float, lon: float) -> None:
    from maunder.kp._forecasting.tables import percent

    def needs(view: str) -> str:
        kp = table.attrs[f"kp_{view}"]
        return "any Kp" if kp == 0 else "more than Kp 9" if kp > 9 else f"Kp {kp:.1f}"

    def row(night: Any) -> list[str]:
        if night.dark_hours == 0:
            return [f"{night.Index:%a %Y-%m-%d}", "never dark", "0.0", "0%", "0%"]
        return [
            f"{night.Index:%a %Y-%m-%d}",
            "all day"
            if night.dark_hours == 24
            else f"{night.dark_start:%H:%M}-{night.dark_end:%H:%M}",
            f"{night.dark_hours:.1f}",
            *("?" if isnan(p) else percent(p) for p in (night.p_horizon, night.p_overhead)),
        ]

    print_table(
        f"Chance of aurora at {abs(lat):g} {'NS'[lat < 0]}, {abs(lon):g} {'EW'[lon < 0]}, "
        "if the sky is clear",
        ["Night of", "Dark (UTC)", "Hours", "On the horizon", "Overhead"],
        map(row, table.itertuples()),
    )
    print(
        f"At magnetic latitude {table.attrs['magnetic_latitude']:.1f} it takes "
        f"{needs('horizon')} on the horizon, and {needs('overhead')} overhead."
    )
