"""How every side of every benchmark is timed. Imports nothing from maunder or its peers."""

import json
import resource
import sys
import time

import numpy as np


def measure(case, run, score, repeats):
    """Time `run(seed)` once and then at least `repeats` times more, and print one JSON line.

    `score(results, cpu)` gives the answer and the `cost` to compare, from those further calls.
    """
    results, seconds = [], []
    # A quick job is repeated for some seconds, so that one disturbance cannot decide its median.
    while len(results) <= repeats or (repeats > 1 and sum(wall for _, wall in seconds[1:]) < 4):
        cpu, wall = time.process_time(), time.perf_counter()
        results.append(run(len(results)))
        seconds.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = np.median(seconds[1:], axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    line = {
        "case": case,
        "first_cpu": seconds[0][0],
        "first_wall": seconds[0][1],
        "compiled_cpu": cpu,
        "compiled_wall": wall,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }
    print(json.dumps(line | score(results[1:], cpu)), flush=True)
