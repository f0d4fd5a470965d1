"""The README's figure: a likelihood's error against CPU time, beside pypomp, on one pinned core.

    python -m benchmarks.guides.curve [stormy] [quiet]

Each half-year named is measured again, into curve.csv. The figure is then drawn from that table.
pypomp comes from .peers, which speed/run.py installs.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.guides.run import ROOT, filters, pooled_error, pypomp_filters, timed
from maunder import data, kp, pomp
from maunder.kp import compartment
from maunder.plots._style import BLUE, ORANGE, SKY, figure, legend

TABLE = Path(__file__).with_suffix(".csv")
WINDOWS = dict(stormy=("2004-07-01", "2004-12-30"), quiet=("2008-01-01", "2008-06-30"))
TITLES = dict(stormy="With a great storm (July to Dec 2004)", quiet="Quiet (Jan to June 2008)")
LOOKS = dict(
    pypomp=("pypomp", ORANGE, "s"),
    plain=("maunder, plain filter", SKY, "^"),
    guided=("maunder, guided (learning included)", BLUE, "o"),
)


def measure(window):
    days = data.window(data.daily(need=compartment.NEEDS), *WINDOWS[window])
    problem = compartment.model, compartment.GUESS, compartment.data(days)
    exact = kp.exact_loglik(compartment.GUESS, days)
    for tolerance in (0.1, 0.02, 0.01):
        found, seconds = timed(
            lambda key, error=tolerance: pomp.loglik(key, *problem, tolerance=error), range(20)
        )
        yield window, "guided", seconds, np.sqrt(np.mean((np.array(found)[:, 0] - exact) ** 2))
    rivals = dict(
        plain=filters(problem, 20_000, None, 100), pypomp=pypomp_filters(days, 20_000, 100)
    )
    for name, (values, seconds) in rivals.items():
        for count in (1, 2, 5, 10, 20):
            yield window, name, count * seconds, pooled_error(values, count, exact)


def draw(table):
    canvas, panels = figure(1, 2, height=3.3, sharex=True, sharey=True)
    for axes, (window, title) in zip(panels, TITLES.items(), strict=True):
        for method, (label, colour, marker) in LOOKS.items():
            rows = table[(table["window"] == window) & (table["method"] == method)]
            axes.loglog(rows["seconds"], rows["error"], color=colour, marker=marker, label=label)
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xlabel("CPU seconds, once compiled")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("Error in the log-likelihood")
    legend(canvas)
    canvas.savefig(ROOT / "docs/figures/error.png", dpi=130)


if __name__ == "__main__":
    for window in sys.argv[1:]:
        new = pd.DataFrame(measure(window), columns=["window", "method", "seconds", "error"])
        old = pd.read_csv(TABLE) if TABLE.exists() else new
        table = pd.concat([old[old["window"] != window], new])
        table.to_csv(TABLE, index=False, float_format="%.3g")
    draw(pd.read_csv(TABLE))
