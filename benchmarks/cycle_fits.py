"""Fit every sunspot cycle under the defaults, and show how each fared in its checks.

python benchmarks/cycle_fits.py [SHAPE]
"""

import sys

from maunder import cycle, data, pomp
from maunder.cycle.dates import find_cycles
from maunder.errors import FitError

pomp.use_all_cores()
monthly = data.monthly()
print("cycle  runs  R-hat    ESS  divergences  seconds")
for found in find_cycles(monthly["sunspots"]):
    try:
        fit = cycle.fit(monthly, found.number, shape=(sys.argv[1:] or ["two-piece"])[0]).attrs
    except FitError as error:
        print(f"{found.number:5}  {error}")
    else:
        print(
            f"{found.number:5}  {fit['attempts']:4}  {fit['max_rhat']:.3f}  {fit['min_ess']:5.0f}  "
            f"{fit['divergences']:11}  {fit['seconds']:7.1f}"
        )
