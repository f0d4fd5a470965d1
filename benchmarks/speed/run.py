"""Run maunder and its peers back to back, check that they agree, and print the table of the docs.

    python benchmarks/speed/run.py [--write] [CASE ...]

The peers are installed apart, in .peers, on the same JAX. Run it on an idle machine.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import venv
from importlib.metadata import version
from pathlib import Path

from engine_cases import CASES

from maunder.files import replacing

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PEERS = ("pypomp==1.2.0", "zeus-mcmc", "nestle", "dynesty", "arviz-stats")
CYCLE_CASES = {"zeus": "posterior", "nestle": "evidence", "dynesty": "evidence"}
HEADER = (
    "| Work | Tool | Compiled CPU s | Compiled wall s | First call CPU s | First call wall s "
    "| Peak MB | maunder is faster by |\n|---|---|--:|--:|--:|--:|--:|--:|"
)


def call(python, *arguments, **environment):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path} | environment
    command = [str(python), *map(str, arguments)]
    return subprocess.run(
        command, cwd=HERE, env=environment, stdout=subprocess.PIPE, check=True, text=True
    ).stdout


def measured(python, *arguments):
    return json.loads(call(python, *arguments).splitlines()[-1])


def install_peers():
    folder = ROOT / ".peers"
    if not (folder / "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    call(python, "-m", "pip", "install", "--quiet", f"jax=={version('jax')}", *PEERS)
    return python


def disagreements(ours, theirs):
    """What differs by more than chance. Nestle's evidence runs up to 0.2 high."""
    if "log_evidence" in ours:
        gap = abs(ours["log_evidence"] - theirs["log_evidence"])
        return ["log_evidence"] * (gap > 0.2 + 4 * math.hypot(ours["se"], theirs["se"]))

    def allowed(name):
        if "sd" in ours[name]:
            return 0.15 * ours[name]["sd"]
        return 4 * math.hypot(ours[name]["se"], theirs[name]["se"])

    return [k for k in ours if not abs(ours[k]["mean"] - theirs[k]["mean"]) <= allowed(k)]


def row(work, tool, line, ratio=""):
    seconds = (line[key] for key in ("compiled_cpu", "compiled_wall", "first_cpu", "first_wall"))
    cells = [work, tool, *(f"{s:.3g}" for s in seconds), f"{line['peak_mb']:.0f}", ratio]
    return f"| {' | '.join(cells)} |"


def small_job(peer, inputs):
    """Wall seconds of whole processes that run 20 filters: the command twice, and pypomp."""
    seconds = []
    arguments = ("kp", "loglik", "--particles", 2000, "--replicates", 20)
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            began = time.perf_counter()
            call(sys.executable, "-m", "maunder", *arguments, MAUNDER_CACHE_DIR=cache)
            seconds.append(time.perf_counter() - began)
    began = time.perf_counter()
    line = measured(peer, "engine_pypomp.py", "kp-filter", inputs, "--repeats", 1)
    theirs = time.perf_counter() - began - line["compiled_wall"]
    return (
        f"\nA small job from start to exit, 20 filters of the Kp model: `maunder kp loglik` takes "
        f"{seconds[0]:.1f} s the first time and {seconds[1]:.1f} s the second; "
        f"pypomp, {theirs:.1f} s."
    )


def main():
    known = [*CASES, *CYCLE_CASES, "small-job"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(known))
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    parser.add_argument("--peer-python", help="an interpreter that has the peers already")
    parser.add_argument("--kp-data", type=Path, help="a file to use in place of the bundled record")
    parser.add_argument("--size", default="", help='for the engine: "--particles 5000 --runs 100"')
    given = parser.parse_args()
    cases = given.cases or known
    if set(cases) - set(known):
        parser.error(f"the cases are {', '.join(known)}")

    peer, inputs = given.peer_python or install_peers(), ROOT / ".peers" / "inputs"
    inputs.mkdir(parents=True, exist_ok=True)
    kp_data = [given.kp_data.resolve()] if given.kp_data else []
    call(sys.executable, "engine_inputs.py", inputs, *kp_data)
    call(peer, "engine_pypomp.py", "export", inputs)
    if set(cases) & set(CYCLE_CASES):
        call(sys.executable, "cycles_maunder.py", "export", inputs / "cycles.json")

    rows, ours, wrong = [HEADER], {}, []
    for case in (case for case in cases if case != "small-job"):
        if case in CASES:
            work, tool, arguments = case, "pypomp", [case, inputs, *given.size.split()]
            our_job, their_job = ["engine_maunder.py", *arguments], ["engine_pypomp.py", *arguments]
        else:
            work, tool = f"cycle-{CYCLE_CASES[case]}", case
            our_job = ["cycles_maunder.py", CYCLE_CASES[case]]
            their_job = ["cycles_peers.py", case, inputs / "cycles.json"]
        if work not in ours:
            ours[work] = measured(sys.executable, *our_job)
            rows.append(row(work, "maunder", ours[work]))
        theirs = measured(peer, *their_job)
        rows.append(row("", tool, theirs, f"**{theirs['cost'] / ours[work]['cost']:.1f}**"))
        print(json.dumps(ours[work]), json.dumps(theirs), sep="\n", file=sys.stderr, flush=True)
        wrong += [
            f"{work} {k} ({tool})" for k in disagreements(ours[work]["answer"], theirs["answer"])
        ]
    if "small-job" in cases:
        rows.append(small_job(peer, inputs))

    print(table := "\n".join(rows))
    if wrong:
        sys.exit(f"the answers disagree: {', '.join(wrong)}")
    if given.write:
        page = ROOT / "docs" / "benchmarks.md"
        text = re.sub(r"(?s)(?<=<!-- speed -->\n).*(?=\n<!-- /speed -->)", table, page.read_text())
        with replacing(page) as scratch:
            scratch.write_text(text)


if __name__ == "__main__":
    main()
