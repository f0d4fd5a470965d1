"""SILSO's daily, monthly, smoothed and yearly sunspot numbers, as .csv or .txt."""

from dataclasses import replace

from maunder.data._grid import Grid, Provider, number
from maunder.data._source import Standing
from maunder.data._tables.rows import cut, find_layout

SILSO = Provider("SILSO", Standing.SILSO, titled=True)


def read(lines: list[str]) -> Grid | None:
    if not (header := find_layout(lines, _names)):
        return None
    grid, (*names, mark) = cut(lines, header), header.names
    if "observations" in header.names:
        # A field lost or split in two would put the wrong number under "sunspots".
        grid.parse(header.names.index("observations"), number)
        marks = ("", "0", "1", "0.0", "1.0", "0,0", "1,0") if mark else ("", "*")
        unknown = grid.parse(len(names), lambda text: text not in marks)
        grid.refuse(unknown, len(names), "is not SILSO's mark of a provisional value")
    return replace(grid, names=[*names, mark or "provisional"], provider=SILSO)


def _names(cells: list[str], n: list[float]) -> list[str] | None:
    """The .csv files end each row with 1 or 0; the .txt files add * to a provisional row."""
    if n[0] % 1 == 0.5 and len(cells) <= 5:
        time = []
    elif 1 <= n[1] <= 12 and 0 <= n[2] - n[0] < 1 and len(cells) <= 7:
        time = ["year", "month"]
    elif 1 <= n[1] <= 12 and 0 <= n[3] - n[0] < 1 and 5 <= len(cells) <= 8:
        time = ["year", "month", "day"]
    else:
        return None
    names = [*time, "decimal year", "sunspots", "deviation", "observations"]
    mark = "definitive" if len(cells) > len(names) and cells[-1].strip() != "*" else ""
    return [*names, mark] if len(cells) >= len(names) else names[: len(cells)]
