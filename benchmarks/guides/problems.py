"""The models that guides are measured on, each with its parameters and data.

A `folder` holds the published data, which cannot ship: kp_2004.csv; pomp/consett_measles_1948.csv
and dhaka_{deaths,covariates,params}.csv; and measles/{cases,covariates}.csv.gz and estimates.csv.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpyro import distributions as dist

from examples import consett, dhaka, measles
from maunder import data, pomp


def kp_days(folder, year):
    """The second half of 2004 with the sunspot numbers of that time, or a first half-year."""
    if year == 2004:
        return data.window(data.daily(folder / "kp_2004.csv"), "2004-07-01", "2004-12-30")
    return data.window(data.daily(need=("kp_max", "sunspots")), f"{year}-01-01", f"{year}-06-30")


def published(folder, name):
    if name == "consett":
        cases = pd.read_csv(folder / "pomp" / "consett_measles_1948.csv")["cases"][:42]
        return consett.model, consett.PARAMS, consett.data(cases)
    if name == "dhaka":
        deaths, table, params = (
            pd.read_csv(folder / "pomp" / f"dhaka_{part}.csv")
            for part in ("deaths", "covariates", "params")
        )
        p = dhaka.parameters(params.set_index("name")["value"].to_dict())
        return dhaka.model, p, dhaka.data(deaths["time"], deaths["deaths"], table)
    cases, table, params = (
        pd.read_csv(folder / "measles" / file, index_col="town").loc["London"]
        for file in ("cases.csv.gz", "covariates.csv.gz", "estimates.csv")
    )
    series = measles.data(cases.set_index("time")["cases"], table.set_index("time"))
    return measles.model, measles.parameters(params), series


def lorenz(draw, x, p, u, dt):
    a, b, c = x
    drift = jnp.array([10 * (b - a), a * (28 - c) - b, a * b - 8 / 3 * c])
    return draw(dist.Normal(x + drift * dt, dt**0.5))


def leverage(draw, x, p, u, dt):
    level = -1 + 0.95 * (x["level"] + 1) - 0.15 * x["shock"] + draw(dist.Normal(0, 0.2))
    return dict(level=level, shock=draw(dist.Normal()))


def ages(draw, x, p, u, dt):
    force = (0.2 + 0.6 * jnp.eye(4)) @ x["I"] / 5000
    new, ill, well = (
        draw(pomp.Binomial(x[name], 1 - jnp.exp(-rate * dt)))
        for name, rate in (("S", force), ("E", 1.0), ("I", 0.7))
    )
    return dict(S=x["S"] - new, E=x["E"] + new - ill, I=x["I"] + ill - well, C=x["C"] + ill)


def regimes(draw, x, p, u, dt):
    high = jnp.where(draw(dist.Bernoulli(0.05)), 1 - x["high"], x["high"])
    return dict(high=high, level=draw(dist.Normal(0.7 * x["level"] + 2 * high, 0.5)))


def predation(draw, x, p, u, dt):
    eaten = draw(pomp.Binomial(x["prey"], 1 - jnp.exp(-0.0025 * x["hunters"] * dt)))
    born = draw(pomp.Poisson(0.5 * x["prey"] * dt + dt))
    dead = draw(pomp.Binomial(x["hunters"], 1 - jnp.exp(-0.3 * dt)))
    return dict(prey=x["prey"] + born - eaten, hunters=x["hunters"] + eaten - dead)


# Written after the guides' design was settled: the model, the times, and dt.
UNTUNED = {
    "Lorenz 63 (chaotic)": (
        pomp.Model(
            lambda draw, *_: draw(dist.Normal(jnp.array([1.0, 1, 25]))),
            lorenz,
            lambda x, *_: dist.Normal(x[0], 2.0),
        ),
        0.2 * np.arange(1, 101),
        0.01,
    ),
    "stochastic volatility with leverage": (
        pomp.Model(
            lambda *_: dict(level=-1.0, shock=0.0),
            leverage,
            lambda x, *_: dist.Normal(
                *jnp.exp(x["level"] / 2) * jnp.array([0.7 * x["shock"], 0.7])
            ),
        ),
        np.arange(1, 501),
        1,
    ),
    "SEIR in four age groups": (
        pomp.Model(
            lambda *_: dict(
                S=jnp.full(4, 5000.0), E=jnp.zeros(4), I=jnp.full(4, 5.0), C=jnp.zeros(4)
            ),
            ages,
            lambda x, *_: pomp.NegativeBinomial(0.5 * x["C"] + 0.1, 30.0),
            reset="C",
        ),
        np.arange(1, 31),
        0.25,
    ),
    "switching regimes": (
        pomp.Model(
            lambda *_: dict(high=0.0, level=0.0),
            regimes,
            lambda x, *_: dist.StudentT(4, x["level"]),
        ),
        np.arange(1, 201),
        1,
    ),
    "predators and prey": (
        pomp.Model(
            lambda *_: dict(prey=100.0, hunters=150.0),
            predation,
            lambda x, *_: dist.Normal(x["prey"], 10.0),
        ),
        np.arange(1, 51),
        0.1,
    ),
}


def untuned(name):
    model, times, dt = UNTUNED[name]
    y = pomp.simulate(jax.random.key(1), model, {}, pomp.Data(None, times, t0=0, dt=dt)).y
    return model, {}, pomp.Data(y, times, t0=0, dt=dt)
