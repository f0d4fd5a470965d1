"""`maunder aurora`."""

from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from maunder.cli._data_options import LIVE, LiveOptions
from maunder.cli._outputs import PictureFile, check_outputs, write_figure
from maunder.cli._shared import Json, Seed, announce, print_table
from maunder.cli.kp_forecast import AsOf, Official, evidence

if TYPE_CHECKING:
    import pandas as pd


def aurora(
    *,
    lat: float,
    lon: float,
    as_of: AsOf = None,
    nights: Annotated[int, Parameter(alias="--days")] = 7,
    timezone: str | None = None,
    official: Official = None,
    plot: PictureFile = None,
    data: LiveOptions = LIVE,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Give the chance of aurora at a place: tonight by the hour, and each coming night.

    Parameters
    ----------
    lat
        Degrees north, like 55.95; south is negative.
    lon
        Degrees east, like -3.19; west is negative.
    nights
        How many nights, up to 58.
    timezone
        The clock to give times on, like Europe/Oslo or UTC. By default the place's own.
    plot
        Draw the first night and its map to this .png, .svg or .pdf file.
    """
    check_outputs([*data.files, official], plot=plot)
    from maunder import kp

    frame, noaa = evidence(data, official, as_of)
    options = dict(as_of=as_of, nights=nights, timezone=timezone, official=noaa, seed=seed)
    prospect = kp.aurora.prospect(frame, lat, lon, **options, progress=True)  # type: ignore[arg-type]
    if plot:
        from maunder.plots.aurora import tonight

        write_figure(tonight(prospect), plot)
    announce(kp.summary(prospect.nights), frame.attrs["notes"], json)
    if not json:
        print(fill(kp.aurora.describe(prospect.nights), 80), end="\n\n")
        _print_hours(prospect.nights)
        _print_nights(prospect.nights)


def _print_hours(table: "pd.DataFrame") -> None:
    from maunder._text import as_text
    from maunder.kp.aurora import hours

    if len(first := hours(table[:1])):
        first["moon"] = ["up" if altitude > 0 else "down" for altitude in first["moon_altitude"]]
        columns = {"From": "{start:%H:%M}", "In view": "{p_horizon:chance}"}
        columns |= {"Overhead": "{p_overhead:chance}", "Kp": "{kp:.1f}"}
        columns |= {"Sun": "{sun_altitude:.0f}\N{DEGREE SIGN}", "Moon": "{moon}"}
        print_table(f"By the hour, {table.attrs['timezone']} time", *as_text(first, columns))


def _print_nights(table: "pd.DataFrame") -> None:
    from maunder._text import cell

    def needs(view: str) -> str:
        kp = table.attrs[f"kp_{view}"]
        return "any Kp" if kp == 0 else "more than Kp 9" if kp > 9 else f"Kp {kp:.1f}"

    def row(night: dict) -> list[str]:
        light = "twilight" if night["hours"] else "never"
        dark = {0: light, 24: "all day"}.get(
            night["dark_hours"], "{dark_start:%H:%M}-{dark_end:%H:%M}"
        )
        chances = [
            f"{{p_{name}:chance}}" if night["hours"] else "0%"
            for name in ("horizon", "usual", "overhead")
        ]
        best = cell("{best_start:%H:%M}-{best_end:%H:%M}", **night).replace("?-?", "")
        forms = ["{date:%a %Y-%m-%d}", dark, *chances, best, "{moon_lit:.0%}"]
        return [cell(form, **night) for form in forms]

    local = {
        end: table[end].dt.tz_convert(table.attrs["timezone"]) for end in ("dark_start", "dark_end")
    }
    print_table(
        "By the night",
        ["Night of", "Dark", "In view", "Usually", "Overhead", "Best", "Moon lit"],
        map(row, table.assign(**local).reset_index().to_dict("records")),
    )
    print(
        f"At magnetic latitude {table.attrs['magnetic_latitude']:.1f} the oval's edge comes over "
        f"the horizon at {needs('horizon')},\nand overhead at {needs('overhead')}."
    )
