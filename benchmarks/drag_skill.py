"""Renew the drag forecast's stored skill, beside the forecasts that others issued.

python benchmarks/drag_skill.py FOLDER [day | month]

FOLDER holds the archives named in ISSUED, as tables that `drag.read` takes.
"""

import sys
from importlib.resources import files
from pathlib import Path

import pandas as pd

from maunder import data, drag, pomp
from maunder.drag._tables import scores_texts

TABLE = files("maunder.drag._forecasting") / "skill.csv"
ISSUED = {
    "day": {
        "SWPC": "swpc_27day.csv",
        "BGS": "bgs_f107_27day.csv.gz",
        "CelesTrak": "celestrak_45day.csv.gz",
    },
    "month": {"MSAFE": "msafe.csv.gz"},
}
SPANS = {
    "day": dict(train_end="2008-12-31", start="2009-01-01", end="2025-07-20"),
    "month": dict(train_end="1998-12-31", start="1999-02", end="2025-06", monthly=True),
}


def issued(folder, cadence):
    tables = {name: drag.read(folder / file) for name, file in ISSUED[cadence].items()}
    if cadence == "day":
        # Its adjusted column is the better forecast of the observed flux, so that is scored.
        others = tables["CelesTrak"].query("quantity != 'flux'")
        tables["CelesTrak"] = others.replace({"quantity": {"flux_adjusted": "flux"}})
    return [table.assign(product=name) for name, table in tables.items()]


def main(folder, *cadences):
    pomp.use_all_cores()
    for cadence in cadences or SPANS:
        others = issued(Path(folder), cadence)
        result = drag.hindcast(data.daily(), **SPANS[cadence], issued=others, progress=True)
        scores = drag.scores_table(result)
        for title, (header, rows) in scores_texts(scores):
            print(title, *(" | ".join(row) for row in (header, *rows)), sep="\n", end="\n\n")
        kept = [drag.verified_skill().query("cadence != @cadence")] if TABLE.is_file() else []
        table = pd.concat([*kept, scores]).sort_values("cadence", kind="stable")
        table.to_csv(TABLE, index=False, float_format="%.3f")


if __name__ == "__main__":
    main(*sys.argv[1:])
