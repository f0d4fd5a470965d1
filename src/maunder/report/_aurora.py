"""The report's map of the view line, and the chances at a few places."""

import pandas as pd
import xarray as xr

from maunder._text import cell, percent
from maunder.kp import aurora
from maunder.plots.aurora import CITIES, DAYS, view_line
from maunder.report._blocks import Figure, Section, Table

_PLACES = ("Tromsø", "Anchorage", "Marquette", "Edinburgh", "Hobart")
_NEAR_THE_LINE = _PLACES[2:]


def section(forecast: xr.DataTree) -> Section:
    """From a result of `kp.forecast` that covers two days more than `DAYS`."""
    return Section("Aurora", [_table(forecast), _map(forecast)])


def tonight(forecast: xr.DataTree) -> str:
    """Each place with its chance in the night in progress, or else the coming one."""
    return ", ".join(f"{name} {_chances(table)[0]}" for name, table in _nights(forecast).items())


def _nights(forecast: xr.DataTree) -> dict[str, pd.DataFrame]:
    paths, now = aurora.paths_of(forecast, DAYS + 2), pd.Timestamp(forecast.attrs["origin"])
    return {name: aurora.nights(*paths, *CITIES[name], now=now)[:DAYS] for name in _PLACES}


def _chances(nights: pd.DataFrame) -> list[str]:
    return [percent(n.p_horizon) if n.hours else "too light" for n in nights.itertuples()]


def _table(forecast: xr.DataTree) -> Table:
    places, rows = _nights(forecast), []
    for name, table in places.items():
        first, (chance, *later) = table.iloc[0], _chances(table)
        best = cell("{best_start:%H}-{best_end:%H}", **first).replace("?-?", "none")
        rows.append(
            [f"{name}, {first.name.day}\N{NO-BREAK SPACE}{first.name:%b}", chance, best, *later]
        )
    overhead = pd.Series({name: table["p_overhead"].iloc[0] for name, table in places.items()})
    return Table(
        "The chance of aurora in view under a clear sky",
        ["Place and first evening", "First night", "Best hours", "Second night", "Third night"],
        rows,
        "The first night is the one in progress, or else the coming one, and hours are local. Its "
        f"chance of aurora overhead is highest at {overhead.idxmax()}: {percent(overhead.max())}. "
        "The command maunder aurora gives any place's chances, by the hour.",
    )


def _map(forecast: xr.DataTree) -> Figure:
    (paths, times), now = aurora.paths_of(forecast, DAYS), forecast.attrs["origin"]
    chances = {
        name: aurora.chance_map(paths, times, *CITIES[name], start=now)["p_horizon"].item()
        for name in _NEAR_THE_LINE
    }
    listed = ", ".join(f"{percent(chance)} at {name}" for name, chance in chances.items())
    last = pd.Timestamp(times[-1])
    return Figure(
        f"Where aurora may be seen by the end of {last.day} {last:%B %Y} (UTC)",
        view_line(forecast),
        alt="Maps of both polar regions with their cities, shaded where aurora has over an even "
        "chance, and over one chance in ten, of showing on the horizon.",
        caption="Under a clear sky, the chance that aurora shows on the horizon at some dark hour "
        f"by then is {listed}. The oval's edge is soft, and fitted to sightings; twilight fades "
        "it, and the polar caps lie beyond it.",
        narrow=view_line(forecast, stacked=True),
    )
