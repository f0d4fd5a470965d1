"""Measles in 20 English and Welsh towns (He, Ionides and King 2010), from tables to a panel's fit.

python examples/measles.py [TABLES] [--out FOLDER] [--particles N] [--passes N] [--searches N]

TABLES is a folder with cases.csv (town, time, cases) and covariates.csv (town, time, pop,
birthrate), which may be gzipped. Time is in years, and `birthrate` is the births of a year, four
years before. Without TABLES the towns are simulated.

The model shows gamma noise, several exits from each state, school terms, and a yearly pulse.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.special import ndtr
from numpyro import distributions as dist
from numpyro.distributions import constraints as c

from maunder import pomp

TERM_STARTS, TERM_ENDS = (7, 115, 252, 308), (100, 199, 300, 356)  # days of the year
TERM_SHARE = 0.7589
SCHOOL_ENTRY = 251 / 365
FLOOR = 1e-18


def init(draw, p, u):
    counts = jnp.round(p["start"] * u["pop"])
    return dict(S=counts[0], E=counts[1], I=counts[2], recovered=0.0)


def step(draw, x, p, u, dt):
    season = u["t"] % 1
    day = season * 365.25
    in_term = ((np.array(TERM_STARTS) <= day) & (day <= np.array(TERM_ENDS))).any()
    forcing = jnp.where(in_term, 1 + p["amplitude"] * (1 / TERM_SHARE - 1), 1 - p["amplitude"])
    contacts = p["R0"] * forcing * (1 - jnp.exp(-(p["gamma"] + p["mu"]) * dt)) / dt
    noise = draw(pomp.GammaNoise(p["sigmaSE"], dt)) / dt
    infection = noise * contacts * jnp.exp(p["alpha"] * jnp.log(x["I"] + p["iota"])) / u["pop"]
    entering = p["cohort"] * (jnp.abs(season - SCHOOL_ENTRY) < dt / 2) + (1 - p["cohort"]) * dt

    arrivals, after = draw(pomp.Poisson(u["birthrate"] * entering)), {}
    for name, rate in (("S", infection), ("E", p["sigma"]), ("I", p["gamma"])):
        onward, dead = draw(pomp.EulerMultinomial(x[name], [rate, p["mu"]], dt))
        after[name], arrivals = x[name] + arrivals - onward - dead, onward
    return after | dict(recovered=x["recovered"] + arrivals)


def observe(x, p, u):
    """A `pomp.DiscretisedNormal`, but with the published model's floor under its probabilities."""
    mean = p["rho"] * x["recovered"]
    sd = jnp.sqrt(mean * (1 - p["rho"]) + (p["psi"] * mean) ** 2 + FLOOR)

    def log_density(y):
        side = jnp.where(y > mean, -1, 1)  # in the nearer tail, which keeps its digits
        edges = [ndtr(side * (y + half - mean) / sd) for half in (-0.5, 0.5)]
        return jnp.log(side * (edges[1] - jnp.where(y > 0, edges[0], 0)) + FLOOR)

    return pomp.Observation(
        log_density, lambda draw: jnp.round(draw(dist.Normal(mean, sd))).clip(min=0)
    )


RATES = ("R0", "alpha", "gamma", "iota", "mu", "psi", "sigma", "sigmaSE")
SHARES = ("amplitude", "cohort", "rho")
support = dict.fromkeys(RATES, c.positive) | dict.fromkeys(SHARES, c.unit_interval)
model = pomp.Model(init, step, observe, reset="recovered", support=support | dict(start=c.simplex))


def data(cases, covariates):
    """Weekly `cases`, and a table of `pop` and `birthrate`, both indexed by time."""
    week = cases.index[1] - cases.index[0]
    return pomp.Data(cases, t0=cases.index[0] - week, dt=1 / 365.25, covariates=covariates)


def parameters(flat):
    """Gather S_0, E_0, I_0 and R_0 into `start`."""
    start = np.array([flat[f"{name}_0"] for name in "SEIR"], float)
    return {name: float(flat[name]) for name in support} | dict(start=start / start.sum())


# The towns share the disease and the school year. R0 is each town's own, since it must stay in
# step with that town's susceptibles at the start.
SPECIFIC = ("R0", "iota", "psi", "rho", "start")
GUESS = dict(alpha=1, amplitude=0.3, cohort=0.4, gamma=70, mu=0.02, sigma=50, sigmaSE=0.07)
# A shared parameter takes 14,600 steps in a pass, and rho shows its effect only over years.
WALK = dict.fromkeys(("amplitude", "cohort", "gamma", "sigma", "sigmaSE"), 0.001)
WALK |= dict(R0=0.002, iota=0.02, psi=0.01, rho=0.002, start=0.1)
BOX = dict(R0=(20, 45), amplitude=(0.15, 0.45), gamma=(40, 120), sigma=(35, 70))


def read_tables(folder):
    def read(name):
        path = Path(folder) / f"{name}.csv"
        return pd.read_csv(path if path.exists() else f"{path}.gz")

    return read("cases"), read("covariates")


def panel(cases, covariates, specific=SPECIFIC):
    """The towns, from long tables. Each starts a week before its first report."""
    return pomp.Panel.from_frame(
        cases,
        unit="town",
        time="time",
        y="cases",
        t0=lambda times: 2 * times[0] - times[1],
        dt=1 / 365.25,
        covariates=covariates,
        specific=specific,
    )


def guess(towns, cases, covariates):
    """Nearly every child catches measles, so reports over births gives the reporting rate."""
    size = covariates[covariates["time"] >= cases["time"].min()].groupby("town").mean()
    reported = cases.groupby("town")["cases"].mean() * 365.25 / 7 / size["birthrate"]
    return GUESS | by_size(towns.by_unit(size["pop"]), towns.by_unit(reported.clip(0.05, 0.95)))


def by_size(pop, rho):
    start = np.tile([0.033, 5e-5, 5e-5, 0.9669], (len(pop), 1))
    psi = 0.15 + 40 / np.sqrt(pop)
    return dict(R0=np.full(len(pop), 30.0), iota=pop / 1e6, psi=psi, rho=rho, start=start)


def simulated_tables(key):
    pop, weeks = np.geomspace(3e6, 5e3, 20), 1950 + np.arange(1, 731) * 7 / 365.25
    names = [f"town {k}" for k in range(1, 21)]
    sizes = pd.DataFrame(dict(town=names, pop=pop, birthrate=0.02 * pop))
    covariates = sizes.merge(pd.DataFrame(dict(time=[1949.0, 1965.0])), how="cross")
    cases = sizes[["town"]].merge(pd.DataFrame(dict(time=weeks, cases=np.nan)), how="cross")
    truth = GUESS | by_size(pop, np.linspace(0.45, 0.7, 20))
    y = pomp.simulate(key, model, truth, panel(cases, covariates)).y
    return cases.assign(cases=np.concatenate([y[name] for name in names])), covariates


def main(tables=None, out="measles-example", particles=1000, passes=20, searches=2):
    from maunder import results
    from maunder.plots import pomp as plots

    pomp.use_all_cores()
    keys, out = iter(jax.random.split(jax.random.key(1), 6)), Path(out)
    cases, covariates = read_tables(tables) if tables else simulated_tables(next(keys))
    towns = panel(cases, covariates)
    starts = pomp.starts_in_box(next(keys), guess(towns, cases, covariates), BOX, searches)

    cooling = 0.2 ** (50 / passes)  # to a fifth by the last pass
    search = pomp.If2(model, towns, particles, rw_sd=WALK, cooling=cooling, initial="start")
    fits = pomp.run(next(keys), search, starts, passes, progress="Searching")
    scores = pomp.evaluate(next(keys), model, fits.params, towns, particles, replicates=2)
    best = pomp.pick(fits.params, scores.ranking[0])
    print("log-likelihood of each search's end:", scores.loglik.round())
    print("shared:", {name: round(float(best[name]), 3) for name in GUESS})
    own = pd.DataFrame({name: best[name] for name in SPECIFIC[:-1]}, towns.names)
    print(own.assign(loglik=scores.by_unit.loglik[scores.ranking[0]]).round(2))

    fit = results.to_datatree(fits, towns)
    simulated = results.to_datatree(pomp.simulate(next(keys), model, best, towns, paths=50), towns)
    results.save(fit, out / "fit.nc")
    plots.trace(fit, [name for name in WALK if name != "start"]).savefig(out / "trace.png")
    plots.units(fit, SPECIFIC[:-1]).savefig(out / "towns.png")
    plots.simulation(simulated, {"y": "reports"}, paths=1).savefig(out / "simulation.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS, description=__doc__)
    parser.add_argument("tables", nargs="?", default=None)
    parser.add_argument("--out")
    for option in ("--particles", "--passes", "--searches"):
        parser.add_argument(option, type=int)
    main(**vars(parser.parse_args()))
