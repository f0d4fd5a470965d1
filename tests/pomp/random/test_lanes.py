import jax
import jax.numpy as jnp
import numpy as np

from maunder.pomp._random import lanes


def test_a_swarm_in_blocks_gives_what_vmap_gives():
    def function(lane, x):
        return dict(own=x["own"] * lane + x["shared"], shared=2 * x["shared"]), ()

    count, axes = 2**17 + 29, dict(own=0, shared=None)  # a prime, which no block divides
    given = jnp.arange(count), dict(own=jnp.ones((count, 2)), shared=jnp.array([1.0, 2]))
    found, _ = jax.jit(lambda *x: lanes.each_lane(function, ((0, axes), (axes, 0)), *x))(*given)
    np.testing.assert_array_equal(found["own"], np.arange(count)[:, None] + [1, 2])
    assert found["shared"].tolist() == [2, 4]


def test_every_lane_in_doubt_is_settled_and_no_other():
    settle = jax.jit(
        lambda guess: lanes.settle(guess, jnp.multiply, jnp.arange(9.0), jnp.float32(2))
    )
    for doubtful in ([], [0], [8], [0, 3, 4, 8], range(9)):
        asked = np.isin(np.arange(9), doubtful)
        found = settle(np.where(asked, np.nan, -1))
        np.testing.assert_array_equal(found, np.where(asked, 2 * np.arange(9), -1))
