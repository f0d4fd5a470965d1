"""The compartment model: the exact likelihood's cost, the filter against it, and IF2 by seed.

python benchmarks/compartment.py kp_2004.csv [--seeds 5]
"""

import argparse
import time

import jax

from maunder import data, kp, pomp
from maunder.kp.compartment._model import GUESS, INITIAL
from maunder.kp.compartment._search import EFFORTS, search
from maunder.kp.compartment._variants import VARIANTS

NEED = ("kp_max", "sunspots")
BEST = dict(Beta_6=0.01149, Beta_7=0.0429, Beta_8=0.02465, gamma=0.36246, rho=0.30767, base=0.26847)
BEST |= dict.fromkeys(INITIAL, 0.001)


def milliseconds(function, params):
    jax.block_until_ready(function(params))
    started = time.process_time()
    for _ in range(3):
        jax.block_until_ready(function(params))
    return (time.process_time() - started) * 1000 / 3


def exact(name, frame, params):
    with jax.enable_x64(True):
        likelihood = kp.ExactLikelihood.of(frame).covering(params)
        gradient = jax.jit(jax.grad(lambda p: likelihood(p)))
        print(
            f"{name}: {likelihood(params):.3f} at a cut of {likelihood.size}; value "
            f"{milliseconds(likelihood, params):.0f} ms, gradient "
            f"{milliseconds(gradient, params):.0f} ms",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    pomp.use_all_cores()
    frame = data.window(data.daily([arguments.file], need=NEED), "2004-07-01", "2004-12-30")
    exact("2004, best point", frame, BEST)
    exact("2004, guess", frame, GUESS)
    exact(
        "Solar maximum, guess", data.window(data.daily(need=NEED), "1957-10", "1958-04-01"), GUESS
    )
    for particles in (200, 2000, 20_000):
        run = kp.loglik(frame, BEST, particles=particles, replicates=50)
        print(f"Fifty filters of {particles}: {run['loglik']:.2f} ± {run['se']:.2f}", flush=True)
    for seed in range(arguments.seeds):
        tree = search(
            jax.random.key(seed), VARIANTS["basic"], frame, EFFORTS["standard"], progress=False
        )
        ends = tree["likelihood"].to_dataset().to_dataframe()
        print(
            f"Seed {seed}: the best end is {ends['exact'].max():.2f}, and the one that the filters "
            f"rank first {ends['exact'][ends['loglik'].idxmax()]:.2f}; "
            f"{(ends['exact'] >= -526).sum()} of {len(ends)} reach -526",
            flush=True,
        )


if __name__ == "__main__":
    main()
