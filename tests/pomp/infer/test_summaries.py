"""Probes against NumPy, and the likelihoods of a summary against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import stats

from maunder import pomp, results
from maunder.errors import InputError
from maunder.plots import pomp as plots
from maunder.pomp import probes
from tests.pomp.models import KEY, within_error

# The mean of the eight that were seen is sufficient, and is Normal(level, 1 / 2).
MODEL = pomp.Model(
    lambda *_: 0.0,
    lambda draw, x, p, u, dt: draw(dist.Normal(p["level"])),
    lambda x, p, u: dist.Normal(x),
)
DATA = pomp.Data([2, 1, np.nan, 3, 0, 2, np.nan, 4, 1, 3], np.arange(1, 11), t0=0)


def test_probes_leave_out_gaps(x64):
    rng = np.random.default_rng(0)
    x, y = rng.gamma(2, size=(2, 60)) + 5 * np.sin(np.arange(60) * np.pi / 6)
    x[7] = y[7] = np.nan
    found = pomp.jit(
        lambda x, y: (
            probes.acf(y, [0, 2], correlation=True),
            probes.ccf(x, y, [3, -1]),
            probes.nlar(y, [1, 2], [1, 3]),
            probes.marginal(y, x, order=2),
            probes.period(y),
        )
    )(x, y)

    def regression(target, *columns):
        rows = np.stack([target, *columns], axis=1)
        rows = rows[~np.isnan(rows).any(axis=1)]
        return np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0]

    x, y = x - np.nanmean(x), y - np.nanmean(y)
    dx, dy = (np.sort(np.diff(z) - np.nanmean(np.diff(z))) for z in (x, y))
    expected = (
        [1, np.nanmean(y[2:] * y[:-2]) / np.nanvar(y)],
        [np.nanmean(x[:-3] * y[3:]), np.nanmean(x[1:] * y[:-1])],
        regression(y[2:], y[1:-1], y[:-2] ** 3),
        regression(dy, dx, dx**2 - np.nanmean(dx**2)),
        12,
    )
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_a_probe_has_the_exact_tail_and_density_and_a_figure():
    found = pomp.probe(KEY, MODEL, dict(level=1.25), DATA, jnp.nanmean, 20_000)
    assert found.p_values[0] == pytest.approx(2 * stats.norm.sf(1.5), abs=0.015)  # se 0.0035
    assert found.loglik == pytest.approx(stats.norm(1.25, 0.5).logpdf(2), abs=0.05)  # se 0.012
    (axes,) = (a for a in plots.probes(results.to_datatree(found)).axes if a.get_visible())
    assert axes.lines[0].get_xdata()[0] == 2
    assert sum(bar.get_height() for bar in axes.patches) == 20_000


def degenerate(y):
    """The last is NaN below 0, a sum of the others up to 100, and constant above 1,000."""
    a, b = y[0], y[1]
    last = jnp.select([a < 0, a < 100, a < 1000], [jnp.nan, (a + b) / 3, y[3]], 0.1)
    return jnp.stack([a, b, last])


def test_probes_that_have_no_density_give_no_likelihood():
    def at(level, seed=0):
        return pomp.probe(jax.random.key(seed), MODEL, dict(level=level), DATA, degenerate, 100)

    # Rounding alone would decide each of these between zero and a very high likelihood.
    assert {float(at(level, seed).loglik) for level in (50, 5000) for seed in range(10)} == {
        -np.inf
    }
    assert np.isnan(at(0).p_values).tolist() == [False, False, True]
    found = at(500)
    fitted = stats.multivariate_normal(found.simulated.mean(axis=0), np.cov(found.simulated.T))
    assert found.loglik == pytest.approx(fitted.logpdf(found.observed), rel=1e-9)


def test_probe_matching_finds_the_maximum():
    fit = pomp.match_probes(KEY, MODEL, dict(level=-3), DATA, jnp.nanmean, 400, 80)
    assert fit.params["level"] == pytest.approx(2, abs=0.1)  # four times one estimate's error


def test_abc_samples_the_posterior_given_a_summary_within_epsilon():
    settings = dict(prior=dict(level=dist.Normal()), scale=0.5, epsilon=1.5, paths=10, warmup=300)
    chain = pomp.abc(KEY, MODEL, dict(level=2), DATA, jnp.nanmean, 8000, **settings)
    grid = np.linspace(-3, 6, 1000)
    weights = stats.norm.pdf(grid) * np.subtract(*stats.norm(grid, 0.5).cdf([[2.75], [1.25]]))
    for power in (1, 2):
        batches = (chain.draws.params["level"] ** power).reshape(20, -1).mean(axis=1)
        within_error(batches, np.average(grid**power, weights=weights))


def synthetic(summary=jnp.nanmean, paths=50):
    likelihood = pomp.SyntheticLikelihood(MODEL, DATA, summary, paths)
    likelihood.checked(dict(level=0))
    return likelihood


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: synthetic(lambda y: dict(top=y.max())), "probe top of the data is not finite"),
        (lambda: synthetic(paths=2), "2 paths are too few for 1 probes"),
        (lambda: synthetic(lambda y: probes.acf(y, [10])), "below the length, 10"),
        (lambda: pomp.gradient_ascent(KEY, synthetic(), dict(level=0), iterations=1), "Evolution"),
        (
            lambda: pomp.AbcLikelihood(MODEL, DATA, degenerate, scale=[1, 0, 1], epsilon=1),
            r"scale must be positive, but that of the probe probe\[1\] is 0",
        ),
    ],
)
def test_mistakes_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
