import jax
import numpy as np
import pytest

from maunder.pomp._filter.resampling import systematic


@pytest.mark.parametrize("count", [1, 2, 17, 1000, 300_001])
def test_systematic_resampling_is_the_textbook_search(count):
    rng, resample = np.random.default_rng(count), jax.jit(systematic, static_argnums=2)
    for u in (1e-9, 0.37, 1 - 6e-8):
        weights = rng.gamma(0.2, size=count) * (rng.random(count) < 0.7)
        weights[count // 2] += 0.1
        weights /= weights.sum()
        ancestors = np.asarray(resample(np.float32(weights), np.float32(u), count))
        assert (weights[ancestors] > 0).all()
        # Each point of the comb falls in its ancestor's share, to within rounding.
        comb, ends = (np.arange(count) + u) / count, np.cumsum(weights)[ancestors]
        assert (comb < ends + 1e-6).all()
        assert (comb > ends - weights[ancestors] - 1e-6).all()
