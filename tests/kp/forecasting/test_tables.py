"""The tables that the package ships are those of today's code and data."""

import kp_noaa
import kp_skill
import kp_trial
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("script", "options"),
    [(kp_skill, ""), (kp_noaa, " FOLDER --write-weights")],
    ids=["skill", "weights"],
)
def test_a_shipped_table_is_not_stale(script, options):
    then = pd.read_csv(kp_trial.stored(script.SHIPPED), index_col="figure")["value"]
    change = (kp_trial.figures(script.trial(), script.SHIPPED) - then).abs()
    # Half of the last digit that the tables keep.
    moved = change[~(change < 5e-5)]
    assert moved.empty, (
        f"{script.SHIPPED.name} is stale; run python benchmarks/{script.__name__}.py{options}, "
        f"and copy its figures to docs/kp-forecast.md. These have moved:\n{moved}"
    )
