"""Measles in Consett, 1948: an SIR model with negative binomial reports. Time is in weeks."""

import jax.numpy as jnp
import numpy as np
from numpyro.distributions import constraints as c

from maunder import pomp

PARAMS = dict(beta=3.788053, mu=2.0, rho=0.05785164, k=10.0, eta=0.5884615, N=38000.0)
WEEKS = np.arange(1, 43)


def init(draw, p, u):
    return dict(S=jnp.round(p["eta"] * p["N"]), I=1.0, H=0.0)


def step(draw, x, p, u, dt):
    ill = draw(pomp.Binomial(x["S"], -jnp.expm1(-p["beta"] * x["I"] / p["N"] * dt)))
    well = draw(pomp.Binomial(x["I"], -jnp.expm1(-p["mu"] * dt)))
    return dict(S=x["S"] - ill, I=x["I"] + ill - well, H=x["H"] + well)


def observe(x, p, u):
    return pomp.NegativeBinomial(p["rho"] * x["H"], p["k"])


support = dict.fromkeys(("beta", "mu", "k", "N"), c.positive)
support |= dict.fromkeys(("rho", "eta"), c.unit_interval)
model = pomp.Model(init, step, observe, reset="H", support=support)


def data(cases):
    """The reports of weeks 1 to 42."""
    return pomp.Data(cases, WEEKS, t0=0, dt=1 / 7)
