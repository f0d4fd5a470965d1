"""The `maunder` command: arguments in, one library call, output out.

Commands import the library inside their bodies, so that `--help` never loads JAX.
"""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from maunder import __version__
from maunder.errors import MaunderError

app = App(
    name="maunder",
    help="Fit and forecast geomagnetic activity and sunspot cycles.",
    version=__version__,
    result_action="return_value",
)
kp = App(name="kp", help="Model and forecast the Kp index.")
cycle = App(name="cycle", help="Fit, compare and forecast sunspot cycles.")
data = App(name="data", help="Inspect data files and download the current records.")
for group in (kp, cycle, data):
    app.command(group)

app.command("maunder.cli.report:report", name="report")
app.command("maunder.cli.aurora:aurora", name="aurora")
for name in ("show", "update"):
    data.command(f"maunder.cli.data:{name}", name=name)
for name in ("loglik", "fit", "years"):
    kp.command(f"maunder.cli.kp_fit:{name}", name=name)
for name in ("forecast", "hindcast"):
    kp.command(f"maunder.cli.kp_forecast:{name}", name=name)
    cycle.command(f"maunder.cli.cycle_forecast:{name}", name=name)
for name in ("fit", "compare", "study"):
    cycle.command(f"maunder.cli.cycle_fit:{name}", name=name)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake becomes one line on standard error and a non-zero status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, MaunderError, OSError) as error:
        print("maunder: error:", *str(error).split(), file=sys.stderr)
        return 1
    return 0
