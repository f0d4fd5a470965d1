"""Write our share of the inputs for both sides: `python engine_inputs.py INPUTS [KP_FILE]`."""

import json
import sys
from pathlib import Path

import engine_models
import jax
import numpy as np

from examples import consett
from maunder import data, pomp
from maunder.kp import compartment


def export(folder, *files):
    days = data.window(data.daily(files, need=("kp_max", "sunspots")), "2004-07-01", "2004-12-30")
    kp = {name: days[name].tolist() for name in ("kp_max", "sunspots")}
    (Path(folder) / "kp.json").write_text(json.dumps(kp | {"params": compartment.GUESS}))

    # The reports cannot ship. Take the simulated outbreak whose peak is nearest theirs, week 18.
    paths = pomp.simulate(jax.random.key(0), consett.model, consett.PARAMS, consett.data(None), 200)
    cases = np.asarray(paths.y)
    outbreaks = cases[cases.sum(axis=1) > 300]
    chosen = outbreaks[np.argmin(np.abs(consett.WEEKS[outbreaks.argmax(axis=1)] - 18))]
    inputs = {"cases": chosen.tolist(), "params": consett.PARAMS}
    (Path(folder) / "consett.json").write_text(json.dumps(inputs))

    for name, (model, p, *_) in engine_models.SIMULATED.items():
        y = pomp.simulate(jax.random.key(1), model, p, engine_models.data(name)).y
        (Path(folder) / f"{name}.json").write_text(json.dumps({"y": y.tolist(), "params": p}))


if __name__ == "__main__":
    export(*sys.argv[1:])
