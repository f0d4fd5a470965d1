"""How the filter's cost grows with particles, length and cores.

python -m benchmarks.scaling
"""

import os
import subprocess
import sys
import time

import jax
import numpy as np

from maunder import data, pomp
from maunder.kp import compartment

KEY = jax.random.key(0)
GUESS = jax.tree.map(np.float32, compartment.GUESS)
RECORD = data.daily(need=("kp_max", "sunspots"))
WINDOW = compartment.data(data.window(RECORD, "2004-07-01", "2004-12-30"))


def fastest(work, clock=time.process_time, repeats=5):
    seconds = []
    for _ in range(repeats + 1):
        began = clock()
        jax.block_until_ready(work())
        seconds.append(clock() - began)
    return min(seconds[1:])


@pomp.jit
def loglik(key, p, days, particles):
    return pomp.pfilter(key, compartment.model, p, days, particles).loglik


def filter_row(days, particles):
    arguments = (KEY, GUESS, days, particles)
    seconds = fastest(lambda: loglik(*arguments), repeats=1 if len(days) * particles > 1e7 else 5)
    memory = loglik.lower(*arguments).compile().compiled.memory_analysis().temp_size_in_bytes
    each = seconds / len(days) / particles * 1e9
    print(f"| {particles:,} | {len(days):,} | {each:.1f} | {memory / 1e6:.2f} |", flush=True)


def many_filters():
    model = compartment.model
    print(fastest(lambda: pomp.loglik(KEY, model, GUESS, WINDOW, 2000, 100), time.perf_counter))


def on_cores(cores, function):
    """What `function` prints in a process that is held to some of the cores."""
    code = (
        f"import os; os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[:cores]})\n"
        "from maunder import pomp; pomp.use_all_cores()\n"
        f"from benchmarks import scaling; scaling.{function.__name__}()"
    )
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def one_filter():
    print(
        "| Particles | Days | CPU ns a particle and day | Working memory, MB |\n|--:|--:|--:|--:|"
    )
    for particles in (10**3, 2000, 10**4, 10**5, 10**6):
        filter_row(WINDOW, particles)
    for length in (2500, len(RECORD)):
        filter_row(compartment.data(RECORD.iloc[-length:]), 2000)


def main():
    # On one core: given two, a lone filter leaves XLA's spare thread spinning, which counts as CPU.
    print(on_cores(1, one_filter))
    one, two = (float(on_cores(cores, many_filters)) for cores in (1, 2))
    print(f"100 filters: {one:.2f} s on one core and {two:.2f} s on two: {one / two:.2f} times.")


if __name__ == "__main__":
    main()
