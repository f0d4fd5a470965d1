"""Write the table of verified skill that the package ships and the report quotes.

    python benchmarks/kp_skill.py

Beyond a few months the trailing year is easy to beat, so skill here is against whichever
climatology scored better at that lead: the trailing year, or all the training years.
"""

from pathlib import Path

import kp_trial
import pandas as pd

from maunder import data, kp
from maunder.kp._forecasting import verification

SHIPPED = Path(verification.__file__).with_name("skill.csv")
LEADS = [*range(1, 28), 40, 60, 90, 180, 365, 540, 730, 1095, 1500]


def skill_table(train_end="2008-12-31", start="2009-01-01", leads=LEADS):
    result = kp.hindcast(
        data.daily(as_of=kp_trial.LAST_DAY),
        train_end=train_end,
        start=start,
        end=kp_trial.LAST_DAY,
        leads=leads,
        baselines=["long_run", "regression"],
    )
    scores = result["scores"].dataset
    reference = scores["rps"].sel(model=["climatology", "long_run"]).idxmin("model")
    against = scores.sel(model=reference)
    return pd.DataFrame(
        dict(
            lead=leads,
            reference=reference,
            rps_skill=against["rps_gain"],
            low=against["rps_gain_low"],
            high=against["rps_gain_high"],
            regression_skill=1 - scores["rps"].sel(model="regression") / against["rps"],
            rmse=scores["rmse"].sel(model="maunder"),
            **{name: result.attrs[name] for name in ("train_end", "start", "end")},
        )
    )


def trial():
    return skill_table(kp_trial.TRAIN_END, "2022-01-01", [1, 2, 7, 27, 365])


if __name__ == "__main__":
    kp_trial.write(table := skill_table(), trial(), SHIPPED, "%.4f")
    print(table.iloc[:, :7].round(3).to_string(index=False))
