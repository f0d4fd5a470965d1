"""Renew the cycle forecast's stored skill, and the sample by which a test knows that it is current.

python benchmarks/cycle_skill.py

The sample is a few of the hindcast's forecasts and the parameters behind them, with their scatter
over seeds. The test works them out again, so it fails when the method changes, but not when only
its random numbers do.
"""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from maunder import cycle, data, pomp
from maunder.cycle._forecasting import tables

TABLE = files("maunder.cycle._forecasting") / "skill.csv"
SAMPLE = Path(__file__).parents[1] / "tests" / "cycle" / "forecasting" / "skill_sample.csv"
SEEDS = 16
FIRST, LAST = "1933-01", "1934-01"


def figures(forecast, hindcast):
    """The sample, by name, from a forecast at FIRST and a hindcast from FIRST to LAST."""
    learned = forecast["posterior"].to_dataset().drop_vars("cycles").mean(["chain", "draw"])
    ours = hindcast["forecasts"].to_dataset().sel(model="maunder", lead=[1, 6, 12, 24, 36, 60])
    ours["origin"] = ours["origin"].dt.strftime("%Y-%m")
    arrays = {**learned, **ours[["mean", "q05", "q95", "crps"]]}
    return pd.Series(
        {
            f"{name} {label}".replace("'", ""): value
            for name, array in arrays.items()
            for label, value in (
                array.to_series().items() if array.ndim else [("sd", array.item())]
            )
        }
    )


def main():
    pomp.use_all_cores()
    monthly = data.monthly()
    whole = cycle.hindcast(monthly, progress=True)
    runs = pd.DataFrame(
        figures(
            cycle.forecast(monthly, as_of=FIRST, months=1, seed=seed),
            cycle.hindcast(monthly, start=FIRST, end=LAST, seed=seed),
        )
        for seed in range(100, 100 + SEEDS)
    )
    tables.scores_table(whole["scores"]).to_csv(TABLE, float_format="%.3f")
    runs.agg(["mean", "std"]).T.to_csv(SAMPLE, float_format="%.5g", index_label="figure")
    for header, rows in (tables.scores_text(whole["scores"]), tables.maxima_text(whole)):
        print(*(" | ".join(row) for row in (header, *rows)), sep="\n")


if __name__ == "__main__":
    main()
