"""The providers' layouts. Each is cut into a Grid with names, and then read like any table.

A provider's module has `HEADERS`, the names that only its headers have together, if its files have
headers, and `read(lines)`, which gives None for another's file, if they may have none.
"""

from maunder.data._grid import Grid, squash
from maunder.data._providers import celestrak, dgd, gfz, omni, penticton, rtsw, silso, swpc, wdc

_HEADERS = gfz.HEADERS | celestrak.HEADERS | swpc.HEADERS | rtsw.HEADERS | penticton.HEADERS
# The widest rows first, as one that is cut short may look like a narrower layout's.
_READERS = (omni.read, celestrak.read, dgd.read, gfz.read, silso.read, wdc.read)


def headerless(lines: list[str]) -> Grid | None:
    """The table, if a file's first rows are in a provider's layout."""
    return next(filter(None, (read(lines) for read in _READERS)), None)


def attributed(grid: Grid) -> Grid:
    """The grid with its provider, if its names show one."""
    names = set(map(squash, grid.names))
    shown = (provider for header, provider in _HEADERS.items() if names >= set(header.split()))
    provider = next(shown, grid.provider)
    return provider.sifted(grid.of(provider))
