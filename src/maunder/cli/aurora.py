"""`maunder aurora`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from maunder.cli._data_options import LIVE, LiveOptions
from maunder.cli._shared import Json, Seed, announce, print_table, start_jax
from maunder.cli.kp_forecast import AsOf, Official

if TYPE_CHECKING:
    import pandas as pd


def aurora(
    *,
    lat: float,
    lon: float,
    as_of: AsOf = None,
    nights: Annotated[int, Parameter(alias="--days")] = 7,
    official: Official = None,
    data: LiveOptions = LIVE,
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
    from maunder import kp
    from maunder.data import read_official

    frame, noaa = data.daily(**kp.FORECAST_DATA, as_of=as_of), official and read_official(official)
    table = kp.aurora.outlook(
        frame, lat, lon, as_of=as_of, nights=nights, official=noaa, seed=seed, progress=True
    )
    announce(kp.summary(table), frame.attrs["notes"], json)
    if not json:
        _print_nights(table)


def _print_nights(table: "pd.DataFrame") -> None:
    from maunder._text import cell

    def needs(view: str) -> str:
        kp = table.attrs[f"kp_{view}"]
        return "any Kp" if kp == 0 else "more than Kp 9" if kp > 9 else f"Kp {kp:.1f}"

    def row(night: dict) -> list[str]:
        hours = night["dark_hours"]
        span = {0: "never dark", 24: "all day"}.get(hours, "{dark_start:%H:%M}-{dark_end:%H:%M}")
        chances = ["{p_horizon:chance}", "{p_overhead:chance}"] if hours else ["0%"] * 2
        forms = ["{date:%a %Y-%m-%d}", span, "{dark_hours:.1f}", *chances]
        return [cell(form, **night) for form in forms]

    lat, lon = table.attrs["lat"], table.attrs["lon"]
    print_table(
        f"Chance of aurora at {abs(lat):g} {'NS'[lat < 0]}, {abs(lon):g} {'EW'[lon < 0]}, "
        "if the sky is clear",
        ["Night of", "Dark (UTC)", "Hours", "On the horizon", "Overhead"],
        map(row, table.reset_index().to_dict("records")),
    )
    print(
        f"At magnetic latitude {table.attrs['magnetic_latitude']:.1f} it takes "
        f"{needs('horizon')} on the horizon, and {needs('overhead')} overhead."
    )
