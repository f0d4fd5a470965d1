"""The `maunder` command: arguments in, one library call, output out.

Commands import the library inside their bodies, so that `--help` never loads JAX.
"""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from maunder import __version__
from maunder.cli import aurora, cycle_fit, cycle_forecast, data, drag, kp_fit, kp_forecast, report
from maunder.errors import MaunderError

app = App(
    name="maunder",
    help="Fit and forecast geomagnetic activity, sunspot cycles and the drivers of drag.",
    version=__version__,
    result_action="return_value",
)
app.command(report.report)
app.command(aurora.aurora)
for name, summary, commands in (
    ("data", "Inspect data files and download the current records.", (data.show, data.update)),
    (
        "kp",
        "Model and forecast the Kp index.",
        (kp_fit.loglik, kp_fit.fit, kp_fit.years, kp_forecast.forecast, kp_forecast.hindcast),
    ),
    (
        "cycle",
        "Fit, compare and forecast sunspot cycles.",
        (
            cycle_fit.fit,
            cycle_fit.compare,
            cycle_fit.study,
            cycle_forecast.forecast,
            cycle_forecast.hindcast,
        ),
    ),
    (
        "drag",
        "Forecast the flux and Ap that set satellite drag.",
        (drag.forecast, drag.hindcast),
    ),
):
    app.command(group := App(name=name, help=summary))
    for command in commands:
        group.command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake becomes one line on standard error and a non-zero status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, MaunderError, OSError) as error:
        print("maunder: error:", *str(error).split(), file=sys.stderr)
        return 1
    return 0
