import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.errors import InputError
from tests.pomp.models import KEY

clock = pomp.Model(
    lambda draw, p, u: dict(steps=0, elapsed=0, last=u["t"], integral=0, first=u["z"]),
    lambda draw, x, p, u, dt: (
        x
        | dict(
            steps=x["steps"] + 1,
            elapsed=x["elapsed"] + dt,
            last=u["t"],
            integral=x["integral"] + u["z"] * dt,
        )
    ),
    lambda x, p, u: dist.Delta(u["z"]),
    reset=("steps", "integral"),
)


def run_clock(times, dt, covariates, t0=0):
    return pomp.simulate(
        KEY, clock, {}, pomp.Data(None, times, t0=t0, dt=dt, covariates=covariates)
    )


def test_each_interval_has_its_own_steps():
    ramp = pomp.Covariates([0, 200], dict(z=[5, 205]))
    run = run_clock([0, 0.01, 0.31, 1, 120], 0.1, ramp)
    assert run.states["steps"].tolist() == [0, 1, 3, 7, 1190]
    np.testing.assert_allclose(run.states["elapsed"], [0, 0.01, 0.31, 1, 120], rtol=1e-4)
    np.testing.assert_allclose(run.states["last"], [0, 0, 0.21, 1 - 0.69 / 7, 119.9], rtol=1e-6)
    # Covariates are read at the start of a step, at t0 by init, and at the datum by observe.
    assert run.states["integral"][2] == pytest.approx(0.1 * (5.01 + 5.11 + 5.21))
    assert run.states["first"][0] == 5
    np.testing.assert_allclose(run.y, [5, 5.01, 5.31, 6, 125], rtol=1e-6)


def test_a_step_on_a_row_of_a_constant_covariate_reads_that_row():
    rows = np.arange(11)
    table = pomp.Covariates(1891 + rows / 10, dict(z=rows), "constant")
    run = run_clock([1891.3, 1892], 0.1, table, t0=1891)
    np.testing.assert_allclose(run.states["integral"], [0.3, 4.2], rtol=1e-6)


def test_step_counts_of_random_grids():
    rng = np.random.default_rng(0)
    for _ in range(50):
        dt, counts = rng.uniform(0.01, 2), rng.integers(1, 30, size=20)
        start = rng.uniform(-2000, 2000)
        data = pomp.Data(None, start + np.cumsum(counts) * dt, t0=start, dt=dt)
        assert data.grid.step_count.tolist() == counts.tolist()


def test_dated_frames():
    days = pd.date_range("2021-03-27 01:00", periods=4, freq="24h", tz="Europe/Paris")
    frame = pd.DataFrame(dict(a=pd.array([1, None, 3, 4], "Int64"), z=[0.0, 1, 2, 3]), days)
    data = pomp.Data(frame[["a"]], t0=days[0], dt=pd.Timedelta("6h"), covariates=frame[["z"]])
    assert data.grid.step_count.tolist() == [0, 4, 4, 4]
    assert data.index[0] == np.datetime64("2021-03-27T00:00")
    np.testing.assert_array_equal(data.y["a"], [1, np.nan, 3, 4])
    np.testing.assert_allclose(data.grid.at_steps["z"][:3], [0, 0.25, 0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(times=[1, 3, 2]), "must increase, but 2 follows 3"),
        (dict(times=[1, 1, 2]), "must increase"),
        (dict(times=[1, np.nan, 2]), "must not be missing"),
        (dict(times=["1", "2", "3"]), "numbers or ISO dates"),
        (dict(times=["01-02-20", "02-02-20", "03-02-20"]), "numbers or ISO dates"),
        (dict(covariates=np.ones(3)), "covariates need names"),
        (dict(times=None), "needs the times"),
        (dict(y=[1, 2]), "but there are 3 times"),
        (dict(y=["a", "b", "c"]), "must be numbers"),
        (dict(y=[1, np.inf, 2]), "infinite"),
        (dict(t0=1.5), "comes after the first observation"),
        (dict(t0="2020-01-01"), "t0 must be one number"),
        (dict(dt=0), "dt must be positive"),
        (dict(dt=1e-9), "the limit is"),
        (dict(covariates=dict(z=jnp.ones(3))), "run from 1 to 3, and miss time 0"),
        (dict(covariates=pomp.Covariates([0, 2.9], dict(z=[1, 1]))), "miss time 3"),
        (dict(t0=1, covariates=dict(z=[1, np.nan, 1])), "'z' is missing at time 2"),
    ],
)
def test_bad_data_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        pomp.Data(**dict(y=[1, 2, 3], times=[1, 2, 3], t0=0, dt=0.5) | change)


def test_rounded_times_add_no_step():
    tenths = jnp.arange(1, 21) * 0.1
    assert set(pomp.Data(None, tenths, t0=0, dt=0.1).grid.step_count) == {1}
    assert set(
        pomp.Data(None, 1891 + jnp.arange(1, 601) / 12, t0=1891, dt=1 / 240).grid.step_count
    ) == {20}
    seconds = pd.date_range("2024-05-10", periods=50, freq="s")
    assert set(
        pomp.Data(None, seconds[1:], t0=seconds[0], dt=pd.Timedelta("1s")).grid.step_count
    ) == {1}
    table = pomp.Covariates(np.arange(21) / 10, dict(z=np.arange(21)), "constant")
    assert pomp.Data(None, tenths, t0=0, covariates=table).grid.at_times["z"].tolist() == [
        *range(1, 21)
    ]


def test_row_numbers_are_never_taken_for_times():
    frame = pd.DataFrame(dict(time=[0.25, 0.5, 1], y=1.0, z=[10, 20, 30]))
    data = pomp.Data(frame["y"], frame["time"], t0=0.25, covariates=frame[["z"]])
    assert data.grid.at_times["z"].tolist() == [10, 20, 30]
    with pytest.raises(InputError, match="row numbers"):
        pomp.Data([1, 1], [0.5, 1], t0=0, covariates=frame[["z"]])


def test_masks_and_time_differences():
    data = pomp.Data(np.ma.masked_equal([1, -999], -999), pd.to_timedelta(["12h", "2D"]), t0=0)
    np.testing.assert_array_equal([data.y, data.times], [[1, np.nan], [0.5, 2]])


def test_uneven_grids_stack_and_each_takes_its_own_steps():
    flat = pomp.Covariates([0, 9], dict(z=[1, 1]))
    grids = [pomp.Data(None, t, t0=0, dt=1, covariates=flat) for t in ([1, 4, 5], [4, 5, 6])]
    runs = jax.vmap(lambda data: pomp.simulate(KEY, clock, {}, data))(pomp.stack(grids))
    assert runs.states["steps"].tolist() == [[1, 3, 1], [4, 1, 1]]
