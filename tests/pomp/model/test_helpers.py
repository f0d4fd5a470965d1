"""The discretised normal, the seasonal basis and designs of starts."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from maunder import pomp
from maunder.errors import InputError
from tests.pomp.models import KEY, within_error


def test_the_discretised_normal_holds_in_both_tails_and_at_any_width(x64):
    def exact(k, loc, scale):
        if k == 0:
            return stats.norm(loc, scale).logcdf(0.5)
        top = stats.norm(loc, scale).logpdf(np.clip(loc, k - 0.5, k + 0.5))
        shape = lambda x: np.exp(-(((x - loc) / scale) ** 2) / 2 - top)  # noqa: E731
        return top + np.log(integrate.quad(shape, k - 0.5, k + 0.5)[0] / scale / (2 * np.pi) ** 0.5)

    cases = [(0, 3, 2), (0, 900, 9), (4, 3.3, 0.2), (1, 900, 9), (900, 1, 9), (9, 5, 300)]
    cases += [(0, 5, 1e7), (3e9, 1e9, 1e8), (2, 2, 1e12)]
    edges = [(3, 3.2, 0), (4, 3.2, 0), (0, -5, 0), (-1, 0, 1), (0.5, 0, 1), (1, 1, -1)]
    k, loc, scale = np.array(cases + edges, float).T
    expected = [*(exact(*case) for case in cases), 0, -np.inf, 0, -np.inf, -np.inf, np.nan]

    @jax.jit
    def found(k, loc, scale):
        density = jax.value_and_grad(lambda loc, k, s: pomp.DiscretisedNormal(loc, s).log_prob(k))
        return *jax.vmap(density)(loc, k, scale), pomp.DiscretisedNormal(1, 2).sample(
            KEY, (5000, 1)
        )

    values, slopes, draws = map(np.asarray, found(k, loc, scale))
    np.testing.assert_allclose(values, expected, rtol=1e-9)
    assert np.isfinite(slopes).all()
    within_error(draws == np.arange(5), np.exp([exact(k, 1, 2) for k in range(5)]))


@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_the_basis_is_periodic_sums_to_one_and_peaks_in_turn(degree):
    times = np.random.default_rng(0).uniform(-30, 2000, 50)
    basis = pomp.periodic_bspline_basis(times, 5, degree, period=10)
    np.testing.assert_allclose(basis.sum(axis=1), 1)
    later = pomp.periodic_bspline_basis(times + 12, 5, degree, period=10)
    np.testing.assert_allclose(later, np.roll(basis, 1, axis=1), atol=1e-10)
    peak = [[1, 0], [1, 0], [3 / 4, 1 / 8], [2 / 3, 1 / 6]][degree]
    np.testing.assert_allclose(pomp.periodic_bspline_basis(0, 5, degree), [*peak, 0, 0, peak[1]])


def test_starts_fill_each_slice_of_their_box_once():
    p, box = dict(a=1, b=[1, 1], c=7), dict(a=(1e-8, 1), b=(0, [8, 16]))
    starts = pomp.starts_in_box(KEY, p, box, 8, log="a")
    slices = np.column_stack([-np.log10(starts["a"]), starts["b"] / [1, 2]]).astype(int)
    np.testing.assert_array_equal(np.sort(slices, axis=0).T, [range(8)] * 3)
    assert starts["c"].tolist() == [7] * 8
    for wrong, message in [(dict(d=(0, 1)), "names 'd'"), (dict(a=(2, 1)), "from low to high")]:
        with pytest.raises(InputError, match=message):
            pomp.starts_in_box(KEY, p, wrong, 8)
