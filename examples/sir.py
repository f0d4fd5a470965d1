"""The SIR model of docs/tutorials/first-model.md, for scripts to import. Time is in weeks."""

import jax.numpy as jnp
import numpy as np
from numpyro.distributions import constraints as c

from maunder import pomp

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
