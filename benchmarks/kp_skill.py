"""Write the table of verified skill that the package ships and the report quotes.

    python benchmarks/kp_skill.py

Beyond a few months the trailing year is easy to beat, so skill here is against whichever
climatology scored better at that lead: the trailing year, or all the training years.
"""

from pathlib import Path

import pandas as pd

from maunder import data, kp
from maunder.kp.forecasting import verification

result = kp.hindcast(
    data.daily(),
    train_end="2008-12-31",
    start="2009-01-01",
    end="2025-07-20",
    leads=[*range(1, 28), 40, 60, 90, 180, 365, 540, 730, 1095, 1500],
    baselines=["long_run", "regression"],
    progress=True,
)
scores = result["scores"].dataset
reference = scores["rps"].sel(model=["climatology", "long_run"]).idxmin("model")
against = scores.sel(model=reference)
table = pd.DataFrame(
    dict(
        reference=reference,
        rps_skill=against["rps_gain"],
        low=against["rps_gain_low"],
        high=against["rps_gain_high"],
        regression_skill=1 - scores["rps"].sel(model="regression") / against["rps"],
        rmse=scores["rmse"].sel(model="maunder"),
        **{name: result.attrs[name] for name in ("train_end", "start", "end")},
    ),
    index=scores.indexes["lead"],
)
table.to_csv(Path(verification.__file__).with_name("skill.csv"), float_format="%.4f")
print(table.iloc[:, :6].round(3).to_string())
