"""CelesTrak's compilation: a .csv file with a header, or a .txt file in sections."""

import re

from maunder.data._grid import Grid, Provider, squash
from maunder.data._source import Standing
from maunder.data._tables.rows import cut, find_layout

CELESTRAK = Provider("CelesTrak", Standing.COPY, kp_in_tenths=True, unflagged=True)
HEADERS = {"bsrn kp1": CELESTRAK, "f107datatype": CELESTRAK}

_NAMES = (
    "year month day BSRN ND kp_1 kp_2 kp_3 kp_4 kp_5 kp_6 kp_7 kp_8 kp_sum ap_1 ap_2 ap_3 ap_4 ap_5"
    " ap_6 ap_7 ap_8 Ap Cp C9 ISN F10.7_adj Q adj_Ctr81 adj_Lst81 F10.7_obs obs_Ctr81 obs_Lst81"
)
_KEYWORD = re.compile(r"\W*(DATATYPE|VERSION|UPDATED|NUM_\w+|BEGIN|END)\b", re.IGNORECASE)


def read(lines: list[str]) -> Grid | None:
    if not (header := find_layout(lines, _names)):
        return None
    kept, observed = [], True
    for line in lines:
        keyword = _KEYWORD.match(line)
        if keyword and keyword[1].upper() in ("BEGIN", "END"):
            observed = squash(line) == "beginobserved"
        kept.append(line if observed and not keyword else "")
    grid = cut(kept, header)
    # Without the section marks, a forecast still shows: it has a flux but no qualifier.
    qualifier, flux = (grid.parse(grid.names.index(name), len) for name in ("Q", "F10.7_adj"))
    return grid.rows((qualifier > 0) | (flux == 0))


def _names(cells: list[str], n: list[float]) -> list[str] | None:
    fits = len(cells) == 33 and 1 <= n[1] <= 12 and n[3] >= 1 and 1 <= n[4] <= 27
    return _NAMES.split() if fits else None
