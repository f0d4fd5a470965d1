"""Penticton's table of the 10.7 cm flux, which has three readings a day."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data._grid import Grid, Provider, squash
from maunder.data._source import Standing
from maunder.errors import InputError

_KEPT = {"fluxdate": "date", "fluxobsflux": "flux observed", "fluxadjflux": "flux adjusted"}
_CLOCK = re.compile(r"(\d\d):?(\d\d)(?::?\d\d)?(?:[.,]0+)?")
_NOON, _LEEWAY = 20 * 60, 60  # in minutes of UT; the other readings are two or three hours off


def _at_noon(grid: Grid) -> Grid:
    """The day's flux is the reading at local noon. Of repeats, the last stands."""
    names = list(map(squash, grid.names))
    off = abs(grid.parse(names.index("fluxtime"), _minutes) - _NOON)
    least = pd.Series(off).groupby(days := grid.cells[:, names.index("fluxdate")]).transform("min")
    used = (off == least.to_numpy()) & (off < _LEEWAY)
    used[used] = ~pd.Index(days[used]).duplicated(keep="last")
    if len(used) and not used.any():
        raise InputError("this is Penticton's flux table, but it has no reading at 20:00 UT")
    places = [place for place, name in enumerate(names) if name in _KEPT]
    kept = [_KEPT[names[place]] for place in places]
    return replace(grid, names=kept, cells=grid.cells[:, places]).rows(used)


def _minutes(text: str) -> float:
    if not text:
        return np.nan
    if not (clock := _CLOCK.fullmatch(text.zfill(6) if text.isdecimal() else text)):
        raise ValueError("is not a time such as 200000")
    return 60 * int(clock[1]) + int(clock[2])


HEADERS = {"fluxdate fluxtime": Provider("Penticton", Standing.COPY, sifted=_at_noon)}
