"""Run maunder and its peers back to back, check that they agree, and print the tables of the docs.

    python benchmarks/speed/run.py [--write] [CASE ...]

The peers are installed apart, in .peers, on the same JAX. Both sides get the same XLA flags and
precision, and are pinned to the same core. It needs an idle Linux machine.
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
WIDE_VECTORS = "--xla_cpu_prefer_vector_width=512"
CORES = sorted(os.sched_getaffinity(0))
ENGINE_HEADER = (
    "| Work | Precision | Compiled, s | pypomp | Ratio | To its single "
    "| First call, s | pypomp | Ratio | Peak MB | pypomp |\n|---|---|" + "--:|" * 9
)
CYCLE_HEADER = (
    "| Work | Peer | One core, s | Peer | Ratio | First call, s | Peer |\n|---|---|" + "--:|" * 5
)


def call(python, *arguments, cores=CORES, **environment):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    flags = f"{WIDE_VECTORS} --xla_force_host_platform_device_count={len(cores)}"
    inherited = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    return subprocess.run(
        [str(python), *map(str, arguments)],
        cwd=HERE,
        env=inherited | {"PYTHONPATH": path, "XLA_FLAGS": flags} | environment,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        stdout=subprocess.PIPE,
        check=True,
        text=True,
    ).stdout


def measured(python, *arguments, cores=CORES[-1:]):
    line = call(python, *arguments, cores=cores).splitlines()[-1]
    print(line[:400], file=sys.stderr, flush=True)
    return json.loads(line)


def install_peers():
    folder = ROOT / ".peers"
    if not (folder / "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    call(python, "-m", "pip", "install", "--quiet", f"jax=={version('jax')}", *PEERS)
    return python


def export_inputs(peer, *kp_data):
    inputs = ROOT / ".peers" / "inputs"
    inputs.mkdir(parents=True, exist_ok=True)
    call(sys.executable, "engine_inputs.py", inputs, *kp_data)
    call(peer, "engine_pypomp.py", "export", inputs)
    return inputs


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


def both(ours, theirs, measure, *, ratio=False):
    cells = [f"{line[measure]:.{3 + (line[measure] >= 1000)}g}" for line in (ours, theirs)]
    return cells + [f"**{theirs[measure] / ours[measure]:.1f}**"] * ratio


def engine_rows(peer, case, precisions, arguments, cores, wrong):
    single = None
    for precision in precisions:
        given = [case, *arguments, "--precision", precision]
        ours = measured(sys.executable, "engine_maunder.py", *given, cores=cores)
        theirs = measured(peer, "engine_pypomp.py", *given, cores=cores)
        wrong.extend(f"{case} {k}" for k in disagreements(ours["answer"], theirs["answer"]))
        cells = both(ours, theirs, "compiled_wall", ratio=True)
        cells.append(both(ours, single, "compiled_wall", ratio=True)[-1] if single else "")
        cells += [*both(ours, theirs, "first_wall", ratio=True), *both(ours, theirs, "peak_mb")]
        single = theirs if precision == "single" else None
        yield f"| {' | '.join([case, precision, *cells])} |"


def cycle_row(peer, tool, inputs, wrong):
    work = CYCLE_CASES[tool]
    ours = measured(sys.executable, "cycles_maunder.py", work)
    theirs = measured(peer, "cycles_peers.py", tool, inputs / "cycles.json")
    wrong.extend(f"{work} {k} ({tool})" for k in disagreements(ours["answer"], theirs["answer"]))
    ratio = f"**{theirs['cost'] / ours.get('unrefined_cost', ours['cost']):.1f}**"
    if "unrefined_cost" in ours:
        ratio += f" ({theirs['cost'] / ours['cost']:.0f} refined)"
    cells = [*both(ours, theirs, "compiled_wall"), ratio, *both(ours, theirs, "first_wall")]
    return f"| {' | '.join([f'cycle-{work}', tool, *cells])} |"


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
    line = measured(peer, "engine_pypomp.py", "kp-filter", inputs, "--repeats", 1, cores=CORES)
    theirs = time.perf_counter() - began - line["compiled_wall"]
    return (
        f"A small job on all cores, from start to exit, is 20 filters of the Kp model.\n"
        f"`maunder kp loglik` takes {seconds[0]:.1f} s the first time and "
        f"{seconds[1]:.1f} s the second; pypomp, {theirs:.1f} s."
    )


def main():
    known = [*CASES, *CYCLE_CASES, "small-job"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(known))
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    parser.add_argument("--peer-python", help="an interpreter that has the peers already")
    parser.add_argument("--kp-data", type=Path, help="a file to use in place of the bundled record")
    parser.add_argument("--size", default="", help='for the engine: "--particles 5000 --runs 100"')
    parser.add_argument("--all-cores", action="store_true", help="for the engine, on both sides")
    parser.add_argument("--precision", nargs="+", default=["single", "double"])
    given = parser.parse_args()
    cases = given.cases or known
    if set(cases) - set(known):
        parser.error(f"the cases are {', '.join(known)}")

    peer = given.peer_python or install_peers()
    inputs = export_inputs(peer, *[given.kp_data.resolve()] if given.kp_data else [])
    if set(cases) & set(CYCLE_CASES):
        call(sys.executable, "cycles_maunder.py", "export", inputs / "cycles.json")

    wrong, arguments = [], [inputs, *given.size.split()]
    cores = CORES if given.all_cores else CORES[-1:]
    engine = [
        row
        for case in cases
        if case in CASES
        for row in engine_rows(peer, case, given.precision, arguments, cores, wrong)
    ]
    cycles = [cycle_row(peer, case, inputs, wrong) for case in cases if case in CYCLE_CASES]
    tables = dict(engine=(ENGINE_HEADER, engine), cycles=(CYCLE_HEADER, cycles))
    parts = {name: "\n".join([header, *rows]) for name, (header, rows) in tables.items() if rows}
    if "small-job" in cases:
        parts["small-job"] = small_job(peer, inputs)

    print(*parts.values(), sep="\n\n")
    if wrong:
        sys.exit(f"the answers disagree: {', '.join(wrong)}")
    if given.write:
        page = ROOT / "docs" / "benchmarks.md"
        text = page.read_text()
        for name, part in parts.items():
            text = re.sub(rf"(?s)(?<=<!-- {name} -->\n).*(?=\n<!-- /{name} -->)", part, text)
        with replacing(page) as scratch:
            scratch.write_text(text)


if __name__ == "__main__":
    main()
