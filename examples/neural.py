"""A neural network inside a model, trained through the particle filter.

A population's growth rate depends on its size in a way that we pretend not to know. A small network
stands in for that function, and learns it from noisy counts alone.

    python examples/neural.py
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpyro import distributions as dist

from maunder import pomp

YEARS = np.arange(1, 301)


def true_growth(p, x):
    return 1.2 * (1 - jnp.exp(x))  # Ricker's, in the log of the size over its equilibrium


def population(growth):
    return pomp.Model(
        init=lambda draw, p, u: 0.0,
        step=lambda draw, x, p, u, dt: draw(dist.Normal(x + growth(p, x), 0.3)),
        observe=lambda x, p, u: pomp.Poisson(50 * jnp.exp(x)),
    )


def main():
    keys = iter(jax.random.split(jax.random.key(0), 3))
    years = pomp.Data(None, YEARS, t0=0)
    data = pomp.Data(pomp.simulate(next(keys), population(true_growth), {}, years).y, YEARS, t0=0)

    # Parameters are arrays, so the network's activation function stays outside them.
    network = eqx.nn.MLP("scalar", "scalar", 8, depth=1, activation=jnp.tanh, key=next(keys))
    weights, structure = eqx.partition(network, eqx.is_array)

    # It corrects a rough pull towards equilibrium. Dynamics that start with none never forget a
    # change, and then the gradient along a path is mostly noise.
    def learnt_growth(p, x):
        return eqx.combine(p["network"], structure)(x) - x / 2

    model = population(learnt_growth)
    # Clipped, because the gradient is huge until the model first keeps up with the data.
    rate = optax.cosine_decay_schedule(0.03, 200)
    optimizer = optax.chain(optax.clip_by_global_norm(100), optax.adam(rate))
    fit = pomp.gradient_ascent(
        next(keys), model, dict(network=weights), data, 300, 200, optimizer=optimizer
    )
    print(f"log-likelihood: {fit.trace.loglik[0]:.0f} at first, {fit.trace.loglik[-1]:.0f} trained")

    sizes = jnp.linspace(-0.5, 0.5, 5)
    true, learnt = true_growth({}, sizes), jax.vmap(learnt_growth, (None, 0))(fit.params, sizes)
    print("log size   true growth   learnt")
    for row in zip(sizes, true, learnt, strict=True):
        print("{:8.2f} {:13.2f} {:8.2f}".format(*row))
    return true, learnt


if __name__ == "__main__":
    main()
