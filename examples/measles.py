"""Measles in an English town (He, Ionides and King 2010). Time is in years.

It shows gamma noise, several exits from each state, a forcing by school terms, and a yearly pulse.
"""

import jax.numpy as jnp
import numpy as np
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
    infection = noise * contacts * (x["I"] + p["iota"]) ** p["alpha"] / u["pop"]
    entering = p["cohort"] * (jnp.abs(season - SCHOOL_ENTRY) < dt / 2) + (1 - p["cohort"]) * dt

    arrivals, after = draw(pomp.Poisson(u["birthrate"] * entering)), {}
    for name, rate in (("S", infection), ("E", p["sigma"]), ("I", p["gamma"])):
        onward, dead = draw(pomp.EulerMultinomial(x[name], [rate, p["mu"]], dt))
        after[name], arrivals = x[name] + arrivals - onward - dead, onward
    return after | dict(recovered=x["recovered"] + arrivals)


def observe(x, p, u):
    """A normal count of reports, rounded, and zero if it is negative."""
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
