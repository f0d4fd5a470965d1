"""GFZ's files of Kp and ap: by day, with sunspots and flux, or by three hours."""

from maunder.data._grid import Grid, Provider, number, squash
from maunder.data._source import Flags, Standing
from maunder.data._tables.rows import cut, find_layout

_DAILY = (
    "year month day days days_m Bsr dB kp_1 kp_2 kp_3 kp_4 kp_5 kp_6 kp_7 kp_8 "
    "ap_1 ap_2 ap_3 ap_4 ap_5 ap_6 ap_7 ap_8 Ap SN F10.7obs F10.7adj D"
)
_BY_INTERVAL = "year month day hh.h hh._m days days_m {} ap D"


def read(lines: list[str]) -> Grid | None:
    header = find_layout(lines, _names)
    return cut(lines, header) if header else None


def _names(cells: list[str], n: list[float]) -> list[str] | None:
    if not 1 <= n[1] <= 12:
        return None
    if len(cells) == 28 and n[4] - n[3] == 0.5:
        return _DAILY.split()
    if len(cells) == 10 and n[4] - n[3] in (0.25, 0.5) and 0 < n[6] - n[5] < 0.1:
        return _BY_INTERVAL.format("Hpo").split()
    return _BY_INTERVAL.format("Kp").split() if len(cells) == 10 and n[4] - n[3] == 1.5 else None


def _flags(grid: Grid) -> Flags:
    """Column D is 1 once Kp is definitive, and 2 once the sunspot number is too."""
    if "d" not in (names := list(map(squash, grid.names))):
        return {}
    level = grid.parse(names.index("d"), number)
    grid.refuse((level > 2) | (level % 1 > 0), names.index("d"), "is not 0, 1 or 2")
    return {"kp_provisional": ~(level >= 1), "sunspots_provisional": ~(level >= 2)}


HEADERS = {
    "daysm hhh": Provider("GFZ", Standing.GFZ, three_hourly=True, flags=_flags),
    "daysm kp1": Provider("GFZ", Standing.GFZ, flags=_flags),
}
