"""Measles in 20 towns, beside pypomp: `python -m benchmarks.panels.towns TABLES PEER WORK`.

TABLES has the files that examples/measles.py reads, and the published estimates.csv. PEER is a
Python with pypomp, such as the .peers/bin/python that benchmarks/speed/run.py makes. WORK is
`likelihoods` or `search`. Both sides are pinned to one core, and times are CPU seconds.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from examples import measles
from maunder import pomp

KEY = jax.random.key(0)


def peer(given, **job):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    done = subprocess.run(
        [given.peer, Path(__file__).with_name("towns_pypomp.py")],
        input=json.dumps(job | dict(tables=given.tables, particles=given.particles)),
        env=environment | {"XLA_FLAGS": "--xla_cpu_prefer_vector_width=512"},
        stdout=subprocess.PIPE,
        check=True,
        text=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def flat(p):
    """As pypomp names them."""
    start = dict(zip(("S_0", "E_0", "I_0", "R_0"), np.asarray(p["start"]).T, strict=True))
    return {k: np.asarray(v, float).tolist() for k, v in (p | start).items() if k != "start"}


def gathered(p):
    start = np.stack([p[f"{name}_0"] for name in "SEIR"], axis=-1)
    return {k: p[k] for k in measles.support} | dict(start=start / start.sum(-1, keepdims=True))


def likelihoods(given):
    published = pd.read_csv(Path(given.tables) / "estimates.csv", index_col="town")
    cases, covariates = measles.read_tables(given.tables)
    cases = cases[cases["town"].isin(given.towns or published.index)]
    towns = measles.panel(cases, covariates, specific=[*measles.support, "start"])
    p = gathered(towns.by_unit(published))
    table = published.loc[list(towns), ["loglik", "loglik.sd"]]
    table["blanks"] = cases["cases"].isna().groupby(cases["town"]).sum()
    if given.side != "pypomp":
        ours = pomp.loglik(
            KEY, measles.model, p, towns, given.particles, given.runs, guide=given.guide
        )
        table["maunder"], table["se"] = ours.by_unit
    if given.side != "maunder":
        job = dict(work="filter", towns=towns.names, p=flat(p), runs=given.runs)
        filters = np.array(peer(given, precision=given.precision, **job)["logliks"])
        table["pypomp"], table["its se"] = pomp.logmeanexp(filters, se=True)
    print(table.round(2).to_string(), table.sum().round(1).to_string(), sep="\n")


def search(given):
    cases, covariates = measles.read_tables(given.tables)
    towns = measles.panel(cases, covariates)
    settings = dict(reset="recovered", support=measles.model.support, precision=given.precision)
    model = pomp.Model(measles.init, measles.step, measles.observe, **settings)
    guess = measles.guess(towns, cases, covariates)
    starts = [
        pomp.pick(pomp.starts_in_box(KEY, guess, measles.BOX, given.runs), i)
        for i in range(given.runs)
    ]
    walk = flat(measles.WALK | dict(start=[measles.WALK["start"]] * 4))
    job = dict(work="search", towns=towns.names, starts=list(map(flat, starts)), rw_sd=walk)
    theirs = peer(given, precision=given.precision, passes=given.passes, **job)

    method = pomp.If2(model, towns, given.particles, rw_sd=measles.WALK, initial="start")
    update, ours = pomp.jit(pomp.If2.update), []
    with jax.enable_x64(given.precision == "double"):
        update(method, KEY, method.init(KEY, starts[0]))[1].loglik.block_until_ready()
        for start, allowed in zip(starts, theirs["seconds"], strict=True):
            state, passes, spent, began = method.init(KEY, start), 0, 0.0, time.process_time()
            while passes == 0 or (spent * (1 + 1 / passes) < allowed and not given.timing_only):
                state, _ = jax.block_until_ready(update(method, jax.random.key(passes), state))
                passes, spent = passes + 1, time.process_time() - began
            ours.append((jax.device_get(state.params), passes, spent))
    own = np.mean([spent / passes for _, passes, spent in ours])
    other = np.mean(theirs["seconds"]) / given.passes
    print(
        f"a pass in {given.precision}: {own:.2f} s, pypomp {other:.2f} s, {other / own:.1f} times"
    )
    if given.timing_only:
        return
    for start, end, seconds, (found, passes, spent) in zip(
        starts, theirs["ends"], theirs["seconds"], ours, strict=True
    ):
        points = [start, gathered(end), found]
        scores = pomp.evaluate(KEY, measles.model, points, towns, given.particles, 1).loglik
        print(
            f"from {scores[0]:.0f}:",
            f"pypomp {scores[1]:.0f} ({given.passes} passes, {seconds:.1f} s),",
            f"maunder {scores[2]:.0f} ({passes} passes, {spent:.1f} s)",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables")
    parser.add_argument("peer")
    parser.add_argument("work", choices=("likelihoods", "search"))
    parser.add_argument("--particles", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=2, help="filters of a town, or starts")
    parser.add_argument("--passes", type=int, default=1, help="of pypomp's searches")
    parser.add_argument("--precision", choices=("single", "double"), default="single")
    parser.add_argument("--towns", nargs="+", help="for likelihoods")
    parser.add_argument("--side", choices=("maunder", "pypomp"), help="for likelihoods")
    parser.add_argument("--guide", action="store_true", help="for likelihoods")
    parser.add_argument("--timing-only", action="store_true", help="for search")
    given = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    dict(likelihoods=likelihoods, search=search)[given.work](given)
