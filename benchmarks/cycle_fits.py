"""Fit every sunspot cycle under the defaults, and show how each fared in its checks.

The last columns give the smoothed maximum: the observed value between the ends of its 90%
interval, with * where it lies outside.

python benchmarks/cycle_fits.py [SHAPE]
"""

import sys

from maunder import cycle, data, pomp
from maunder.cycle.dates import find_cycles
from maunder.errors import FitError

pomp.use_all_cores()
monthly = data.monthly()
print("cycle  runs  R-hat    ESS  divergences  seconds  smoothed peak       its date")
for found in find_cycles(monthly["sunspots"]):
    try:
        result = cycle.fit(monthly, found.number, shape=(sys.argv[1:] or ["two-piece"])[0])
    except FitError as error:
        print(f"{found.number:5}  {error}")
    else:
        fit, maxima = result.attrs, ""
        for name in ("smoothed_peak", "smoothed_tmax"):
            row, observed = result["summary"].sel(parameter=name), fit[f"observed_{name}"]
            low, high = row["q05"].item(), row["q95"].item()
            maxima += f"  {low:5.1f} {observed:5.1f} {high:5.1f}{' *'[not low <= observed <= high]}"
        print(
            f"{found.number:5}  {fit['attempts']:4}  {fit['max_rhat']:.3f}  {fit['min_ess']:5.0f}  "
            f"{fit['divergences']:11}  {fit['seconds']:7.1f}{maxima}"
        )
