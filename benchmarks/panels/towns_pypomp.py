"""pypomp's side of towns.py: a job as JSON in, its answer as JSON out.

The model is pypomp's own vectorised one, on the same files, through its functional interface.
"""

import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pypomp as pp
from pypomp import functional
from pypomp.models.measles import model_001 as he10


def town(job, name, p):
    cases, covariates = (
        pd.read_csv(next(Path(job["tables"]).glob(f"{table}.csv*")), index_col="town")
        .loc[name]
        .set_index("time")
        for table in ("cases", "covariates")
    )
    place = job["towns"].index(name)
    return pp.Pomp(
        ys=cases,
        theta=pp.PompParameters({k: v[place] if np.ndim(v) else v for k, v in p.items()}),
        covars=covariates,
        t0=float(2 * cases.index[0] - cases.index[1]),
        dt=1 / 365.25,
        accumvars=he10.accumvars,
        statenames=he10.statenames,
        rinit=he10.rinit,
        rproc=he10.rproc,
        dmeas=he10.dmeas,
        par_trans=pp.ParTrans(he10.to_est, he10.from_est),
    )


def filters(job):
    # The first town's functions serve all, so that they compile once.
    first, logliks = None, []
    for place, name in enumerate(job["towns"]):
        struct = town(job, name, job["p"]).to_struct()
        first = first or jax.tree.structure(struct)
        struct = jax.tree.unflatten(first, jax.tree.leaves(struct))
        theta = jnp.array([[job["p"][k][place] for k in struct.param_names]])
        keys = jax.random.split(jax.random.key(place), (1, job["runs"]))
        run = functional.pfilter(struct, theta, job["particles"], keys)
        logliks.append(np.ravel(run["logLik"]).tolist())
    return dict(logliks=logliks)


def searches(job):
    p = job["starts"][0]
    shared = pd.DataFrame(dict(shared={k: v for k, v in p.items() if not np.ndim(v)}))
    own = pd.DataFrame({k: v for k, v in p.items() if np.ndim(v)}, job["towns"]).T
    theta = pp.PanelParameters(dict(shared=shared, unit_specific=own))
    struct = pp.PanelPomp({name: town(job, name, p) for name in job["towns"]}, theta).to_struct()
    sizes = dict.fromkeys(p, 0.0) | job["rw_sd"]
    rw_sd = pp.RWSigma(sizes, ["S_0", "E_0", "I_0", "R_0"]).geometric_cooling(0.5)
    names = struct.shared_param_names, struct.unit_param_names

    def search(struct, shared, own, keys):
        settings = job["particles"], job["passes"], rw_sd, keys
        return functional.panel_mif(struct, shared, own, *settings, return_swarm=False)[:2]

    def arguments(start):
        shared, own = (jnp.array([start[k] for k in part], float).T[None] for part in names)
        return struct, shared, own, jax.random.split(jax.random.key(0), 1)

    compiled, ends, seconds = jax.jit(search).lower(*arguments(p)).compile(), [], []
    for start in job["starts"]:
        given, began = arguments(start), time.process_time()
        shared, own = jax.device_get(compiled(*given))
        seconds.append(time.process_time() - began)
        values = [*shared[0, -1, 1:].tolist(), *own[0, -1, :, 1:].T.tolist()]
        ends.append(dict(zip([*names[0], *names[1]], values, strict=True)))
    return dict(ends=ends, seconds=seconds)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    jax.config.update("jax_enable_x64", job["precision"] == "double")
    print(json.dumps(dict(filter=filters, search=searches)[job["work"]](job)))
