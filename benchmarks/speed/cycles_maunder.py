"""maunder on the cycle study: the posterior of its first fit, and the direct fit's evidence.

python cycles_maunder.py posterior|evidence
python cycles_maunder.py export FILE      writes the data and priors for cycles_peers.py

The evidence's line also has `unrefined_cost`: the same time, scored by nested sampling's own error.
"""

import json
import sys
from pathlib import Path

import jax
import numpy as np
from cycles_shared import PARAMETERS, score_evidence, score_posterior
from timing import measure

from maunder import bayes, data, pomp
from maunder.cycle._fitting.models import pack
from maunder.cycle._study import predictor


def arguments(fit):
    window = data.window(data.monthly(), *predictor.WINDOWS[("first", "direct").index(fit)])
    t, y = window["decimal_year"].to_numpy(), np.sqrt(window["sunspots"].to_numpy())
    return predictor.study_priors(fit), pack(t, y, len(t))


def posterior():
    given = arguments("first")

    def run(seed):
        fit = bayes.nuts(
            jax.random.key(seed), predictor.direct_model, *given, draws=5000, extra_groups=()
        )
        return np.stack([fit["posterior"][name] for name in PARAMETERS])

    measure("posterior", run, score_posterior, repeats=10)


def evidence():
    given = arguments("direct")

    def run(seed):
        return bayes.nested(
            jax.random.key(seed), predictor.direct_model, *given, extra_groups=()
        ).attrs

    def score(runs, cpu):
        refined = [(run["log_evidence"], run["log_evidence_se"]) for run in runs]
        rough = [(run["unrefined_log_evidence"], run["unrefined_se"]) for run in runs]
        return score_evidence(refined, cpu) | {"unrefined_cost": score_evidence(rough, cpu)["cost"]}

    measure("evidence", run, score, repeats=10)


def export(path):
    fits = {}
    for fit in ("first", "direct"):
        priors, months = arguments(fit)
        fits[fit] = {
            "t": months.t.tolist(),
            "y": months.y.tolist(),
            "c_mean": priors["c"].loc,
            "low": [priors[name].low for name in PARAMETERS[1:]],
            "high": [priors[name].high for name in PARAMETERS[1:]],
        }
    Path(path).write_text(json.dumps(fits))


CASES = {"posterior": posterior, "evidence": evidence, "export": export}

if __name__ == "__main__":
    pomp.use_all_cores()
    CASES[sys.argv[1]](*sys.argv[2:])
