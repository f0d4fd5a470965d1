"""IF2 alone against IF2 then gradient steps, at equal CPU time, on the Dhaka cholera model.

    python -m benchmarks.dhaka_refinement INPUTS [SEARCHES [PASSES]]

INPUTS is the folder that benchmarks/speed/run.py exports its data to.
"""

import json
import sys
import time
from pathlib import Path

import jax
import numpy as np

from examples import dhaka
from maunder import pomp

PARTICLES = 1000
FREE = ("gamma", "eps", "deltaI", "beta_trend", "logbeta", "logomega", "sd_beta", "tau")


def problem(folder):
    inputs = json.loads((Path(folder) / "dhaka.json").read_text())
    table, p = inputs["covariates"], dhaka.parameters(inputs["params"])
    # A trend per century is on the same scale as the other parameters.
    table["trend"], p["beta_trend"] = np.array(table["trend"]) / 100, p["beta_trend"] * 100
    return p, dhaka.data(inputs["times"], inputs["deaths"], table)


def scattered(p, rng):
    """A start away from the published point: sd 0.3 on the unconstrained scale."""
    noise = {name: rng.normal(0, 0.3, np.shape(p[name])) for name in FREE}
    return p | {k: p[k] * np.exp(z) if k in dhaka.positive else p[k] + z for k, z in noise.items()}


def timed(key, method, starts, iterations):
    began = time.process_time()
    return pomp.run(key, method, starts, iterations).params, time.process_time() - began


def main(folder, searches=6, passes=80):
    pomp.use_all_cores()
    p, data = problem(folder)
    rng, keys = np.random.default_rng(0), iter(jax.random.split(jax.random.key(0), 12))
    starts, passes = [scattered(p, rng) for _ in range(int(searches))], int(passes)
    rw_sd, fixed = dict.fromkeys(FREE, 0.02), [name for name in p if name not in FREE]

    def if2(passes):
        # However many passes there are, the walk shrinks to a tenth by the last.
        return pomp.If2(dhaka.model, data, PARTICLES, rw_sd=rw_sd, cooling=0.1 ** (50 / passes))

    def ascent(steps):
        optimizer = pomp.CosineAdam(0.05, steps)
        return pomp.GradientAscent(dhaka.model, data, PARTICLES, optimizer=optimizer, fixed=fixed)

    def cost(method):
        timed(next(keys), method, starts, 2)  # compiles
        return timed(next(keys), method, starts, 2)[1]

    warm = passes // 4
    steps = int((passes - warm) * cost(if2(passes)) / cost(ascent(2)))
    alone, alone_cpu = timed(next(keys), if2(passes), starts, passes)
    near, near_cpu = timed(next(keys), if2(warm), starts, warm)
    refined, refined_cpu = timed(next(keys), ascent(steps), near, steps)
    for name, points, cpu in (
        (f"{passes} passes of IF2", alone, alone_cpu),
        (f"{warm} passes, then {steps} gradient steps", refined, near_cpu + refined_cpu),
    ):
        scores = pomp.evaluate(next(keys), dhaka.model, points, data, 5000, 5)
        best = pomp.loglik(
            next(keys), dhaka.model, pomp.pick(points, scores.ranking[0]), data, 5000
        )
        print(
            f"{name}: {cpu:.0f} CPU s; median {np.median(scores.loglik):.1f}, "
            f"best {best.loglik:.1f} (se {best.se:.1f}); all {np.sort(scores.loglik).round(1)}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
