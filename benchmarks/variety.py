"""One filter of 2,000 particles on many kinds of model, to find the kinds that are slow.

taskset -c 0 python -m benchmarks.variety
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist

from benchmarks.scaling import fastest
from benchmarks.speed import engine_models
from maunder import pomp

KEY, PARTICLES, P = jax.random.key(0), 2000, dict(a=1.0)
EVEN = np.arange(1.0, 201)


def autoregression(noise, shape=(), times=EVEN):
    model = pomp.Model(
        lambda draw, p, u: jnp.zeros(shape),
        lambda draw, x, p, u, dt: x / 2 + noise(draw, p["a"]),
        lambda x, p, u: dist.Normal(x.sum(), 3),
    )
    return model, P, times, 1


def one(law, *arguments):
    return autoregression(lambda draw, a: draw(law(*(a * x for x in arguments))))


def normals(count):
    return autoregression(lambda draw, a: draw(dist.Normal(0, a), (count,)), count)


def correlated(count):
    law, spread = dist.MultivariateNormal, np.eye(count) + 0.5
    return autoregression(lambda draw, a: draw(law(np.zeros(count), a * spread)), count)


def twenty(law):
    return autoregression(lambda draw, a: sum(draw(law(a, i)) for i in range(1, 21)) / 20)


def groups(count):
    _, p, observations, dt = engine_models.SIMULATED["seir"]
    p = p | dict(between=p["between"] * 4 / count)
    return engine_models.seir(count), p, EVEN[:observations], dt


MODELS = {
    "Normal": one(dist.Normal, 0, 1),
    "Normal, at uneven times": autoregression(
        lambda draw, a: draw(dist.Normal(0, a)), times=np.cumsum(1.0 + np.arange(200) % 7)
    ),
    "Gamma": one(dist.Gamma, 2, 1),
    "Beta": one(dist.Beta, 2, 1),
    "StudentT": one(dist.StudentT, 4),
    "Poisson": one(dist.Poisson, 4),
    "Multinomial of 4": autoregression(
        lambda draw, a: draw(dist.Multinomial(100, np.ones(4) * a / 4)) / 100, 4
    ),
    "2 normals": normals(2),
    "MultivariateNormal of 2": correlated(2),
    "8 normals": normals(8),
    "MultivariateNormal of 8": correlated(8),
    "20 draws of Normal": twenty(lambda a, i: dist.Normal(0, a * i)),
    "20 draws of Binomial": twenty(lambda a, i: pomp.Binomial(10 * i, a / 10)),
    "SEIR, 1 group": groups(1),
    "SEIR, 4 groups": groups(4),
    "SEIR, 16 groups": groups(16),
}


def row(name, model, p, times, dt):
    y = pomp.simulate(KEY, model, p, pomp.Data(None, times, t0=0, dt=dt)).y
    data = pomp.Data(y, times, t0=0, dt=dt)
    loglik = pomp.jit(lambda key, p, data: pomp.pfilter(key, model, p, data, PARTICLES).loglik)
    p = jax.tree.map(np.float64, p)
    jax.clear_caches()
    began = time.perf_counter()
    loglik(KEY, p, data).block_until_ready()
    first = time.perf_counter() - began
    each = fastest(lambda: loglik(KEY, p, data), repeats=15) / PARTICLES / (times[-1] / dt)
    print(f"| {name} | {first:.1f} | {each * 1e9:.0f} |", flush=True)


if __name__ == "__main__":
    print("| Model | First call, s | CPU ns a particle and step |\n|---|--:|--:|")
    for name, problem in MODELS.items():
        row(name, *problem)
