"""pypomp's side of the engine benchmarks: `python engine_pypomp.py CASE INPUTS`.

Each model is in pypomp's fastest documented form: a `@vectorized` step with one call for all its
uniforms, the approximate `binominv`, and the functional interface. Dhaka and London are its own.
On several CPU devices, runs are spread by the helper that pypomp's own methods use.
`python engine_pypomp.py export INPUTS` writes their data for maunder.
"""

import json
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pypomp as pp
from engine_cases import ALPHA, INITIAL, KP_INITIAL, KP_RATES, RW_SD, main
from jax.scipy.special import expit, gammaln, logit, xlog1py, xlogy
from jax.scipy.stats import norm
from pypomp import functional
from pypomp.core.algorithms.helpers import run_jax_batch_sharded
from pypomp.random import binominv

DHAKA_NAMES = dict(epsilon="eps", m="deltaI", c="clin", sigma="sd_beta")
DHAKA_NAMES |= {f"bs{k}": f"logbeta{k}" for k in range(1, 7)}
DHAKA_NAMES |= {f"omegas{k}": f"logomega{k}" for k in range(1, 7)}


def transform(positive, unit):
    def to_est(theta):
        return theta | {k: jnp.log(theta[k]) for k in positive} | {k: logit(theta[k]) for k in unit}

    def from_est(theta):
        return theta | {k: jnp.exp(theta[k]) for k in positive} | {k: expit(theta[k]) for k in unit}

    return pp.ParTrans(to_est, from_est)


def binomials(key, counts, rates):
    uniforms = jax.random.uniform(key, (len(counts), *counts[0].shape), minval=1e-30)
    return [
        binominv(u, n, jnp.broadcast_to(-jnp.expm1(-rate), n.shape))
        for u, n, rate in zip(uniforms, counts, rates, strict=True)
    ]


def negative_binomial(y, mean, size):
    share = mean / (mean + size)
    ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
    return ways + xlogy(y, share) + xlog1py(size, -share)


def kp(inputs):
    sunspots = np.array(inputs["sunspots"])
    births = np.floor(np.diff(sunspots, prepend=sunspots[0]).clip(0) + 0.5)
    stages = [f"S{day}" for day in range(1, 9)] + ["I"]

    def rinit(theta_, key, covars, t0):
        x = {
            s: jnp.floor(theta_[k] * sunspots[0] + 0.5001)
            for s, k in zip(stages, KP_INITIAL, strict=True)
        }
        return x | {"R": jnp.maximum(sunspots[0] - sum(x.values()), 0)}

    @pp.vectorized
    def rproc(X_, theta_, key, covars, t, dt):
        # pypomp cannot start at the first datum, so it starts a day early and that day is idle.
        idle = t < -0.5
        rates = [jnp.where(idle, 0, theta_[name]) for name in KP_RATES[:4]]
        d6, d7, d8, decayed = binomials(key, [X_[s] for s in stages[5:]], rates)
        moved = {f"S{day}": X_[f"S{day - 1}"] for day in range(2, 7)}
        moved |= dict(S1=covars["births"], S7=X_["S6"] - d6, S8=X_["S7"] - d7)
        moved |= dict(I=X_["I"] + d6 + d7 + d8 - decayed, R=X_["R"] + decayed)
        return {name: jnp.where(idle, X_[name], value) for name, value in moved.items()}

    def dmeas(Y_, X_, theta_, covars, t):
        k, rate = Y_["k"], theta_["base"] + theta_["rho"] * X_["I"]
        ways = gammaln(28.0) - gammaln(k + 1) - gammaln(28 - k)
        return ways + k * jnp.log(-jnp.expm1(-rate)) - (27 - k) * rate

    days = np.arange(len(births), dtype=float)
    return pp.Pomp(
        pd.DataFrame({"k": np.round(3 * np.array(inputs["kp_max"]))}, days),
        pp.PompParameters(inputs["params"]),
        [*stages, "R"],
        -1.0,
        rinit,
        rproc,
        dmeas=dmeas,
        nstep=1,
        covars=pd.DataFrame({"births": np.append(0, births)}, np.append(-1, days)),
        par_trans=transform(KP_RATES, KP_INITIAL),
    )


def consett(inputs):
    def rinit(theta_, key, covars, t0):
        return dict(S=jnp.round(theta_["eta"] * theta_["N"]), I=1.0, H=0.0)

    @pp.vectorized
    def rproc(X_, theta_, key, covars, t, dt):
        rates = [theta_["beta"] * X_["I"] / theta_["N"] * dt, theta_["mu"] * dt]
        ill, well = binomials(key, [X_["S"], X_["I"]], rates)
        return dict(S=X_["S"] - ill, I=X_["I"] + ill - well, H=X_["H"] + well)

    def dmeas(Y_, X_, theta_, covars, t):
        return negative_binomial(Y_["cases"], theta_["rho"] * X_["H"], theta_["k"])

    return pp.Pomp(
        pd.DataFrame({"cases": inputs["cases"]}, np.arange(1.0, len(inputs["cases"]) + 1)),
        pp.PompParameters(inputs["params"]),
        ["S", "I", "H"],
        0.0,
        rinit,
        rproc,
        dmeas=dmeas,
        nstep=7,
        accumvars=["H"],
        par_trans=transform(["beta"], ["rho", "eta"]),
    )


def seir(inputs):
    groups = range(len(inputs["y"][0]))

    def rinit(theta_, key, covars, t0):
        return {
            f"{s}{g}": n for s, n in dict(S=5000.0, E=0.0, I=5.0, C=0.0).items() for g in groups
        }

    @pp.vectorized
    def rproc(X_, theta_, key, covars, t, dt):
        x = {s: jnp.stack([X_[f"{s}{g}"] for g in groups]) for s in "SEIC"}
        force = (theta_["between"] * x["I"].sum(axis=0) + theta_["within"] * x["I"]) / 5000
        rates = [force * dt, theta_["sigma"] * dt, theta_["gamma"] * dt]
        new, ill, well = binomials(key, [x[s] for s in "SEI"], rates)
        x = dict(S=x["S"] - new, E=x["E"] + new - ill, I=x["I"] + ill - well, C=x["C"] + ill)
        return {f"{s}{g}": x[s][g] for s in x for g in groups}

    def dmeas(Y_, X_, theta_, covars, t):
        means = [theta_["rho"] * X_[f"C{g}"] + 0.1 for g in groups]
        return sum(negative_binomial(Y_[f"y{g}"], means[g], theta_["k"]) for g in groups)

    times = np.arange(1.0, len(inputs["y"]) + 1)
    return pp.Pomp(
        pd.DataFrame(inputs["y"], times, [f"y{g}" for g in groups]),
        pp.PompParameters(inputs["params"]),
        [f"{s}{g}" for s in "SEIC" for g in groups],
        0.0,
        rinit,
        rproc,
        dmeas=dmeas,
        nstep=4,
        accumvars=[f"C{g}" for g in groups],
    )


def volatility(inputs):
    def rinit(theta_, key, covars, t0):
        return dict(x=theta_["mu"])

    @pp.vectorized
    def rproc(X_, theta_, key, covars, t, dt):
        noise = theta_["sigma"] * jax.random.normal(key, X_["x"].shape)
        return dict(x=theta_["mu"] + theta_["phi"] * (X_["x"] - theta_["mu"]) + noise)

    def dmeas(Y_, X_, theta_, covars, t):
        return norm.logpdf(Y_["y"], 0, jnp.exp(X_["x"] / 2))

    y = pd.DataFrame({"y": inputs["y"]}, np.arange(1.0, len(inputs["y"]) + 1))
    p = pp.PompParameters(inputs["params"])
    return pp.Pomp(y, p, ["x"], 0.0, rinit, rproc, dmeas=dmeas, nstep=1)


def london(inputs):
    p = pp.PompParameters(inputs["params"])
    return pp.models.UKMeasles.pomp("London", p, last_year=1951, clean=True)


def together(function, outputs, rows, keys):
    return function(rows.repeat(len(keys), 0), keys)


def by_device(function, outputs, rows, keys):
    """`function(rows, keys)` for every run. On one CPU device, one at a time is fastest."""
    if jax.device_count() > 1:
        return run_jax_batch_sharded(
            function, {0: 0, 1: 0}, outputs, rows.repeat(len(keys), 0), keys
        )
    parts = [function(rows, keys[i : i + 1]) for i in range(len(keys))]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def all_runs(case, inputs, spread):
    """A function from a key to the answers of all the filters, searches or gradients."""
    jax.config.update("jax_enable_x64", case.precision == "double")
    builders = {f.__name__: f for f in (kp, consett, london, seir, volatility)}
    model = pp.models.dhaka() if case.model == "dhaka" else builders[case.model](inputs)
    struct = model.to_struct()
    names = list(struct.param_names)
    ours = DHAKA_NAMES if case.model == "dhaka" else {}
    given = {name: inputs["params"][ours.get(name, name)] for name in names}
    theta = jnp.array([[given[name] for name in names]])

    def filtered(rows, keys):
        return functional.pfilter(struct, rows, case.particles, keys)["logLik"]

    def filters(key):
        # pypomp runs rows together, and a row's replicates one after another.
        rows = case.runs if spread is together else jax.device_count()
        keys = jax.random.split(key, (rows, case.runs // rows))
        return dict(loglik=spread(filtered, 0, theta, keys))

    def searched(rows, keys):
        sigmas = dict.fromkeys(names, 0.0) | RW_SD[case.model]
        rw_sd = pp.RWSigma(sigmas, INITIAL[case.model]).geometric_cooling(0.5)
        settings = case.particles, case.passes, rw_sd, keys
        return list(functional.mif(struct, rows, *settings, return_swarm=False)[:2])

    def searches(key):
        logliks, traces = spread(searched, [0, 0], theta, jax.random.split(key, case.runs))
        return dict(loglik=logliks[:, -1], rho=traces[:, -1, names.index("rho")])

    @jax.jit
    def descent(rows, keys):
        def total(rows):
            values = functional.mop(struct, rows, case.particles, ALPHA, keys)
            return values.sum(), values

        return list(jax.grad(total, has_aux=True)(rows))

    def gradients(key):
        estimated = model.par_trans.to_est(given)
        position = jnp.array([[estimated[name] for name in names]])
        slopes, values = spread(descent, [0, 0], position, jax.random.split(key, case.runs))
        return dict(loglik=-values, tau_slope=-slopes[:, names.index("tau")])

    return dict(filter=filters, if2=searches, gradient=gradients)[case.work]


def prepare(case, inputs):
    work = all_runs(case, inputs, by_device if jax.default_backend() == "cpu" else together)
    return lambda seed: {name: np.asarray(x) for name, x in work(jax.random.key(seed)).items()}


def export(folder):
    source = sys.modules["pypomp.models.dacca"]
    table = source.covars.rename(columns={f"seas{k}": f"seas_{k}" for k in range(1, 7)})
    # The times in pypomp's own table have been through float32.
    table["time"] = source.covart_index_list
    inputs = {
        "times": source.ys.index.tolist(),
        "deaths": source.ys["deaths"].tolist(),
        "covariates": table.to_dict("list"),
        "params": {DHAKA_NAMES.get(name, name): value for name, value in source.theta.items()},
    }
    (Path(folder) / "dhaka.json").write_text(json.dumps(inputs))

    inputs = {"params": pp.models.UKMeasles.AK_mles()["London"].to_dict()}
    town = london(inputs)
    inputs |= {"times": town.ys.index.tolist(), "cases": town.ys["cases"].tolist()}
    table = town.covars[["pop", "birthrate"]].assign(time=town.covars.index)
    (Path(folder) / "london.json").write_text(
        json.dumps(inputs | {"covariates": table.to_dict("list")})
    )


if __name__ == "__main__":
    export(sys.argv[2]) if sys.argv[1:2] == ["export"] else main(prepare)
