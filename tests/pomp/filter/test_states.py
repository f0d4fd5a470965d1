import jax
import numpy as np
import pytest
from scipy import stats

from maunder import pomp, results
from maunder.errors import InputError
from tests.pomp.models import KEY, Linear, within_error

EXACT = Linear.exact(Linear.p)


def sd(covariances):
    return np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))


@pytest.fixture(scope="module")
def runs():
    save = pomp.Summaries(quantiles=[0.1, 0.5])
    return pomp.replicate(
        lambda key: pomp.pfilter(key, Linear.model, Linear.p, Linear.data, 4000, save=save), KEY, 40
    )


def test_filtered_and_predicted_states_agree_with_kalman(runs):
    exact = pomp.kalman_filter(EXACT, Linear.y)
    for summary, mean, cov in (
        (runs.saved.filtered, exact.mean, exact.cov),
        (runs.saved.predicted, exact.predicted_mean, exact.predicted_cov),
    ):
        within_error(summary.mean["x"], mean)
        within_error(summary.quantiles["x"][:, :, 0], mean + stats.norm.ppf(0.1) * sd(cov))


def test_filters_become_tidy_tables(runs):
    table = results.to_dataframe(results.to_datatree(runs, Linear.data), "filtered_quantiles")
    assert list(table) == ["replicate", "time", "quantile", "x[0]", "x[1]"]
    row = table.query("replicate == 3 and time == 8 and quantile == 0.5")
    assert row["x[1]"].item() == runs.saved.filtered.quantiles["x"][3, 7, 1, 1]


def test_smoothed_paths_agree_with_kalman():
    paths = pomp.smooth(KEY, Linear.model, Linear.p, Linear.data, 300, paths=2000)
    exact = pomp.kalman_smoother(EXACT, Linear.y)
    weights = 2000 * paths.weights[:, None, None]
    within_error(weights * (paths.states["x"] - exact.mean), 0)
    within_error(weights * ((paths.states["x"] - exact.mean) ** 2 - sd(exact.cov) ** 2), 0)
    np.testing.assert_allclose(
        results.to_datatree(paths)["smoothed_mean"]["x"], exact.mean, atol=0.1
    )


def test_a_forecast_agrees_with_kalman(runs):
    future = pomp.Data(None, [31, 32, 33], t0=30)
    paths = jax.vmap(lambda key, run: pomp.forecast(key, Linear.model, Linear.p, run, future))(
        jax.random.split(KEY, 40), runs
    )
    exact = pomp.kalman_filter(EXACT, np.vstack([Linear.y, np.full((3, 2), np.nan)]))
    within_error(paths.y.mean(axis=1), exact.mean[-3:])
    within_error(paths.y.var(axis=1), sd(exact.cov[-3:]) ** 2 + Linear.p["r"] ** 2)


def test_a_forecast_must_start_where_the_filter_ended(runs):
    with pytest.raises(InputError, match="t0 = 0, but the filter ends at 30"):
        pomp.forecast(KEY, Linear.model, Linear.p, pomp.pick(runs, 0), Linear.data)
