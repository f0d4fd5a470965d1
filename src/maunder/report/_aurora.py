"""The report's map of the view line, and the chances at a few places."""

import xarray as xr

from maunder._text import percent
from maunder.kp import aurora
from maunder.plots.aurora import DAYS, view_line
from maunder.report._blocks import Figure, Section, Table

_PLACES = {
    "Tromsø": (69.65, 18.96),
    "Anchorage": (61.22, -149.90),
    "Marquette": (46.55, -87.40),
    "Edinburgh": (55.95, -3.19),
    "Hobart": (-42.88, 147.33),
}
_NEAR_THE_LINE = ("Marquette", "Edinburgh", "Hobart")


def section(forecast: xr.DataTree) -> Section:
    """From a result of `kp.forecast` that covers more than `DAYS` days."""
    return Section("Aurora", [_map(forecast), _nights(forecast)])


def _map(forecast: xr.DataTree) -> Figure:
    paths, times = aurora.paths_of(forecast, DAYS)
    chances = {
        name: aurora.chance_map(paths, times, *_PLACES[name])["p_horizon"].item()
        for name in _NEAR_THE_LINE
    }
    listed = ", ".join(f"{percent(chance)} at {name}" for name, chance in chances.items())
    first, last = times[[0, -1]].astype("M8[D]")
    return Figure(
        "The view line",
        view_line(forecast),
        alt="Maps of both polar regions, with lines inside which aurora has an even chance, "
        "and one chance in ten, of showing on the horizon.",
        caption="Under a clear sky, the chance that aurora shows on the horizon at some dark hour "
        f"from {first} to {last} UTC is {listed}. The oval's edge is soft, and fitted to "
        "sightings; twilight fades it, and the polar caps lie beyond it.",
    )


def _nights(forecast: xr.DataTree) -> Table:
    paths, times = aurora.paths_of(forecast, DAYS + 1)
    places = {
        name: aurora.nights(paths, times, *at, timezone="UTC")[:DAYS]
        for name, at in _PLACES.items()
    }
    overhead = {name: table["p_overhead"].iloc[0] for name, table in places.items()}
    best = max(overhead, key=overhead.__getitem__)
    dates = places[best].index
    return Table(
        "The chance of aurora on the horizon, by night",
        ["Place", "Magnetic latitude", *(f"{day.day} {day:%b}" for day in dates)],
        [
            [
                name,
                f"{table.attrs['magnetic_latitude']:.1f}°",
                *(percent(n.p_horizon) if n.hours else "not dark" for n in table.itertuples()),
            ]
            for name, table in places.items()
        ],
        caption=f"On the night of {dates[0].date()} the chance of aurora overhead is highest at "
        f"{best}: {percent(overhead[best])}. The command maunder aurora gives it for any place.",
    )
