"""How both sides of the cycle benchmarks are scored. Imports nothing from maunder."""

import numpy as np
from arviz_stats.base import array_stats

PARAMETERS = ("c", "a1", "a2", "t0", "tmax", "t1")
EQUAL_ERROR = 0.075


def score_posterior(runs, cpu):
    """`cost` is the CPU time of 1,000 effective draws of the worst parameter, warm-up included.

    Each run is shaped (parameter, chain, draw).
    """
    ess = np.median([array_stats.ess(run).min() for run in runs])
    draws = np.hstack([run.reshape(len(PARAMETERS), -1) for run in runs])  # a rerun is longer
    answer = {
        name: {"mean": row.mean(), "sd": row.std()}
        for name, row in zip(PARAMETERS, draws, strict=True)
    }
    return {"cost": 1000 * cpu / ess, "ess": ess, "answer": answer}


def score_evidence(runs, cpu):
    """`cost` is the CPU time at a stated error of EQUAL_ERROR. A run is (log evidence, error)."""
    log_evidence, error = np.mean(runs, axis=0)[0], np.sqrt(np.mean(np.square(runs), axis=0)[1])
    answer = {"log_evidence": log_evidence, "se": error / np.sqrt(len(runs))}
    return {"cost": cpu * (error / EQUAL_ERROR) ** 2, "error": error, "answer": answer}
