"""Cholera in Dhaka, 1891 to 1940 (King, Ionides, Pascual and Bouma 2008). Time is in years.

It shows array-valued parameters and covariates, and a density written by hand.
"""

import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from numpyro import distributions as dist
from numpyro.distributions import constraints as c

from maunder import pomp

COMPARTMENTS = ("S", "I", "Y", "R1", "R2", "R3")
FLOOR = 1e-18


def init(draw, p, u):
    total = sum(p[f"{name}_0"] for name in COMPARTMENTS)
    x = {name: jnp.round(u["pop"] * p[f"{name}_0"] / total) for name in COMPARTMENTS}
    return x | dict(deaths=0.0, failed=False)


def step(draw, x, p, u, dt):
    S, I, Y, R1, R2, R3 = (x[name] for name in COMPARTMENTS)  # noqa: E741
    beta = jnp.exp(jnp.sum(p["logbeta"] * u["season"]) + p["beta_trend"] * u["trend"])
    omega = jnp.exp(jnp.sum(p["logomega"] * u["season"]))
    noise = draw(dist.Normal(0.0, jnp.sqrt(dt))) / dt
    prevalence = jnp.exp(p["alpha"] * jnp.log(jnp.maximum(I / u["pop"], FLOOR)))
    infections = (omega + (beta + p["sd_beta"] * noise) * prevalence) * S
    waning, delta = 3 * p["eps"], p["delta"]
    slopes = dict(
        S=u["dpopdt"] + delta * (u["pop"] - S) - infections + waning * R3 + p["rho"] * Y,
        I=p["clin"] * infections - (p["deltaI"] + delta + p["gamma"]) * I,
        Y=(1 - p["clin"]) * infections - (delta + p["rho"]) * Y,
        R1=p["gamma"] * I - (waning + delta) * R1,
        R2=waning * R1 - (waning + delta) * R2,
        R3=waning * R2 - (waning + delta) * R3,
        deaths=p["deltaI"] * I,
    )
    # A particle that goes negative is flagged, and stands still for the rest of the month.
    moved = {
        name: x[name] + slope * jnp.where(x["failed"], 0, dt) for name, slope in slopes.items()
    }
    failed = x["failed"]
    for value in moved.values():
        failed |= value < 0
    return {name: jnp.where(value < 0, 0, value) for name, value in moved.items()} | dict(
        failed=failed
    )


def observe(x, p, u):
    mean = jnp.where(x["failed"], 1, x["deaths"])
    sd = p["tau"] * mean + FLOOR

    def log_density(deaths):
        # Beyond 100 sd the floor is all that is left, and the square would overflow the gradient.
        usable = ~x["failed"] & (jnp.abs(deaths - mean) < 100 * sd)
        fit = norm.logpdf(deaths, mean, jnp.where(usable, sd, 1))
        return jnp.logaddexp(jnp.where(usable, fit, -jnp.inf), np.log(FLOOR))

    return pomp.Observation(log_density, lambda draw: draw(dist.Normal(mean, sd)))


positive = ("gamma", "eps", "rho", "delta", "deltaI", "alpha", "sd_beta", "tau")
support = dict.fromkeys([*positive, *(f"{name}_0" for name in COMPARTMENTS)], c.positive)
support["clin"] = c.unit_interval
model = pomp.Model(init, step, observe, reset=("deaths", "failed"), support=support)


def data(times, deaths, table):
    """`table` has the columns time, trend, dpopdt, pop and seas_1 to seas_6."""
    values = {name: table[name] for name in ("trend", "dpopdt", "pop")}
    values["season"] = np.column_stack([table[f"seas_{k}"] for k in range(1, 7)])
    covariates = pomp.Covariates(table["time"], values)
    return pomp.Data(deaths, times, t0=1891, dt=1 / 240, covariates=covariates)


def parameters(flat):
    """Gather logbeta1 to logbeta6, and logomega1 to logomega6, into arrays."""
    p = dict(flat)
    for name in ("logbeta", "logomega"):
        p[name] = np.array([p.pop(f"{name}{k}") for k in range(1, 7)])
    return p
