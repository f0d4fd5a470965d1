import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from maunder.pomp._random.noise import Slot, lattice
from maunder.pomp._random.stream import Stream
from tests.pomp.models import KEY

SLOTS = [Slot("uniform", ()), Slot("normal", (2,))]


def uniforms(steps, particles):
    (stream,) = Stream.several(KEY, 1)

    def one(step, lane):
        return jnp.hstack(lattice(stream.at_step(step).for_particle(lane), SLOTS, float))

    return np.asarray(jax.jit(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))(steps, particles))


def test_one_particles_numbers_are_independent_and_uniform(x64):
    for u in uniforms(jnp.arange(40_000), jnp.array([0, 1, 777])).swapaxes(0, 1):
        assert stats.kstest(u.ravel(), "uniform").pvalue > 1e-4
        assert stats.kstest(u.ravel() * 2.0**33 % 1, "uniform").pvalue > 1e-4
        cells = np.histogramdd(np.hstack([u[::2], u[1::2]]), 3, [(0, 1)] * 6)[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_any_run_of_neighbours_is_evenly_spread():
    for count in (8, 100, 1000):
        u = np.sort(uniforms(jnp.arange(300), 5 + jnp.arange(count)), axis=1)
        # Of a thousand independent numbers, the widest gap is 7 times the mean.
        assert np.diff(u, axis=1).max() < 3 / count
