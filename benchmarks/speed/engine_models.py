"""Two models that are not among the examples, as a user would write them."""

import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist

from maunder import pomp

POPULATION = 5000.0


def infect(draw, x, p, u, dt):
    force = (p["between"] + p["within"] * jnp.eye(len(x["I"]))) @ x["I"] / POPULATION
    new, ill, well = (
        draw(pomp.Binomial(x[name], -jnp.expm1(-rate * dt)))
        for name, rate in (("S", force), ("E", p["sigma"]), ("I", p["gamma"]))
    )
    return dict(S=x["S"] - new, E=x["E"] + new - ill, I=x["I"] + ill - well, C=x["C"] + ill)


def seir(groups):
    none = np.zeros(groups)
    return pomp.Model(
        lambda draw, p, u: dict(S=none + POPULATION, E=none, I=none + 5, C=none),
        infect,
        lambda x, p, u: pomp.NegativeBinomial(p["rho"] * x["C"] + 0.1, p["k"]),
        reset="C",
    )


volatility = pomp.Model(
    lambda draw, p, u: p["mu"],
    lambda draw, x, p, u, dt: draw(dist.Normal(p["mu"] + p["phi"] * (x - p["mu"]), p["sigma"])),
    lambda x, p, u: dist.Normal(0, jnp.exp(x / 2)),
)

# The model, its parameters, the number of observations, and dt.
SIMULATED = {
    "seir": (
        seir(4),
        dict(between=0.2, within=0.6, sigma=1.0, gamma=0.7, rho=0.5, k=30.0),
        30,
        0.25,
    ),
    "volatility": (volatility, dict(mu=-1.0, phi=0.95, sigma=0.2), 1000, 1),
}


def data(name, y=None):
    _, _, count, dt = SIMULATED[name]
    return pomp.Data(y, np.arange(1, count + 1), t0=0, dt=dt)
