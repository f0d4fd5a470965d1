"""From equations to a confidence interval, for a new SIR model.

python examples/sir.py [FOLDER]      saves the fit and its figures in FOLDER (sir-example)
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.distributions import constraints as c

from maunder import pomp, results
from maunder.plots import pomp as plots

POPULATION = 10_000
TRUTH = dict(beta=1.5, gamma=0.5, rho=0.6)
WEEKS = np.arange(1, 21)


def init(draw, p, u):
    return dict(S=POPULATION - 10.0, I=10.0, cases=0.0)


def step(draw, x, p, u, dt):
    ill = draw(pomp.Binomial(x["S"], -jnp.expm1(-p["beta"] * x["I"] / POPULATION * dt)))
    well = draw(pomp.Binomial(x["I"], -jnp.expm1(-p["gamma"] * dt)))
    return dict(S=x["S"] - ill, I=x["I"] + ill - well, cases=x["cases"] + ill)


def observe(x, p, u):
    return pomp.NegativeBinomial(p["rho"] * x["cases"] + 1e-6, 50.0)


support = dict(beta=c.positive, gamma=c.positive, rho=c.unit_interval)
model = pomp.Model(init, step, observe, reset="cases", support=support)


def weekly(reports):
    return pomp.Data(reports, WEEKS, t0=0, dt=1 / 7)


def main(folder="sir-example"):
    pomp.use_all_cores()
    keys = iter(jax.random.split(jax.random.key(1), 5))
    data = weekly(pomp.simulate(next(keys), model, TRUTH, weekly(None)).y)

    # Reports alone cannot tell fast recovery from a lack of susceptibles, so gamma is known.
    search = pomp.If2(model, data, particles=1000, rw_sd=0.02, fixed="gamma")
    starts = [dict(beta=beta, gamma=0.5, rho=rho) for beta in (1.2, 2.5) for rho in (0.3, 0.9)]
    fits = pomp.run(next(keys), search, starts, iterations=100, progress="Searching")
    scores = pomp.evaluate(next(keys), model, fits.params, data, particles=1000)
    best = pomp.pick(fits.params, scores.ranking[0])
    print("estimate:", {name: round(float(value), 2) for name, value in best.items()})

    values = np.linspace(1.3, 1.8, 16)
    profile = pomp.profile(next(keys), search, best, "beta", values, 50, progress="Profiling")
    interval = profile.interval()
    print(f"95% interval for beta: {interval.lower:.2f} to {interval.upper:.2f}")

    fit = results.to_datatree(fits, data)
    simulated = results.to_datatree(pomp.simulate(next(keys), model, best, data, paths=200), data)
    results.save(fit, Path(folder) / "fit.nc")
    plots.trace(fit).savefig(Path(folder) / "trace.png")
    plots.profile(results.to_datatree(profile)).savefig(Path(folder) / "profile.png")
    plots.simulation(simulated).savefig(Path(folder) / "simulation.png")
    return interval


if __name__ == "__main__":
    main(*sys.argv[1:])
