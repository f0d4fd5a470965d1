"""The engine's benchmark cases, as both sides run them. Imports nothing from either."""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import measure


class Case(NamedTuple):
    model: str
    work: str
    particles: int
    runs: int  # filters, searches or gradients
    passes: int = 1
    precision: str = "single"


CASES = {
    "kp-filter": Case("kp", "filter", 2000, 20),
    "kp-if2": Case("kp", "if2", 2000, 2, 10),
    "consett-filter": Case("consett", "filter", 2000, 20),
    "consett-if2": Case("consett", "if2", 2000, 2, 10),
    "dhaka-filter": Case("dhaka", "filter", 1000, 4),
    "dhaka-gradient": Case("dhaka", "gradient", 1000, 2),
    "london-filter": Case("london", "filter", 1000, 4),
    "london-if2": Case("london", "if2", 1000, 2, 10),
    "seir-filter": Case("seir", "filter", 2000, 10),
    "volatility-filter": Case("volatility", "filter", 2000, 10),
}
ALPHA = 0.97
KP_RATES = ("Beta_6", "Beta_7", "Beta_8", "gamma", "rho", "base")
KP_INITIAL = tuple(f"init{stage}" for stage in "12345678I")
RW_SD = {
    "kp": dict.fromkeys(KP_RATES, 0.02) | dict.fromkeys(KP_INITIAL, 0.2),
    "consett": dict(beta=0.02, rho=0.02, eta=0.02),
    "london": dict.fromkeys(("R0", "sigma", "gamma", "iota", "sigmaSE", "psi", "rho"), 0.02),
}
INITIAL = {"kp": KP_INITIAL, "consett": ("eta",), "london": ()}


def main(prepare):
    """`prepare(case, inputs)` returns a function from a seed to named arrays of answers."""
    parser = argparse.ArgumentParser()
    parser.add_argument("case", choices=CASES)
    parser.add_argument("inputs", type=Path, help="the folder that run.py exports the data to")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--precision", choices=("single", "double"))
    for setting in ("particles", "runs", "passes"):
        parser.add_argument(f"--{setting}", type=int)
    given = parser.parse_args()
    case = CASES[given.case]
    case = case._replace(**{k: v for k, v in vars(given).items() if k in Case._fields and v})
    inputs = json.loads((given.inputs / f"{case.model}.json").read_text())
    measure(given.case, prepare(case, inputs), score, given.repeats)


def score(results, cpu):
    answers = {name: np.concatenate([np.ravel(r[name]) for r in results]) for name in results[0]}
    summary = {
        name: {"mean": float(x.mean()), "se": float(x.std(ddof=1) / np.sqrt(x.size))}
        for name, x in answers.items()
    }
    return {"cost": cpu, "answer": summary, "logliks": answers["loglik"].tolist()}
