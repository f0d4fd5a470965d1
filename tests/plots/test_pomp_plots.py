"""The figures for any model, on results with array-valued parameters and two observed series."""

import numpy as np
import pytest
import xarray as xr

from maunder import pomp, results
from maunder.errors import InputError
from maunder.plots import pomp as plots

RNG = np.random.default_rng(0)
TIMES = np.arange(1.0, 9.0)
DATA = pomp.Data(dict(cases=RNG.poisson(5, 8), deaths=[np.nan, *range(7)]), TIMES, t0=0.0)


def no_failure(*shape):
    return pomp.Failure(
        np.zeros((*shape, 1)), np.zeros(shape), np.full(shape, np.nan), {}, {}, False
    )


def params(*shape):
    return dict(
        beta=RNG.lognormal(0, 3, (*shape, 2)), held=np.ones(shape), mu=RNG.normal(size=shape)
    )


@pytest.fixture(scope="module")
def fit():
    trace = pomp.Trace(params(4, 20), RNG.normal(size=(4, 20)))
    series = -RNG.random((4, 8)), RNG.uniform(1, 100, (4, 8))
    return results.to_datatree(
        pomp.Fit(params(4), params(4), np.zeros(4, bool), trace, no_failure(4), *series), DATA
    )


def visible(figure):
    figure.draw_without_rendering()
    return [axes for axes in figure.axes if axes.get_visible()]


def test_trace_has_a_line_for_each_search_and_a_panel_for_what_moves(fit):
    panels = visible(plots.trace(fit, by=["local", "local", "global", "global"]))
    assert [axes.get_ylabel() for axes in panels] == ["log-likelihood", "beta[0]", "beta[1]", "mu"]
    assert [axes.get_yscale() for axes in panels] == ["linear", "log", "log", "linear"]
    drawn = [line.get_ydata() for line in panels[2].lines]
    np.testing.assert_array_equal(drawn, fit["trace/beta"][..., 1])


def test_ess_is_drawn_by_time(fit):
    top, _ = visible(plots.ess(fit))
    np.testing.assert_array_equal(top.lines[3].get_xydata().T, [TIMES, fit["filter/ess"][3]])


def test_pairs_put_each_variable_against_each_other(fit):
    panels = visible(plots.pairs(fit, ["mu", "beta[1]"], loglik=[-4, -3, -2, -1]))
    assert len(panels) == 3
    points = panels[1].collections[0].get_offsets()
    np.testing.assert_array_equal(points.T, [fit["params/mu"], [-4, -3, -2, -1]])


def test_chains_have_traces_and_pairs_too():
    draws = {name: (("chain", "draw"), RNG.normal(size=(2, 50))) for name in ("a", "b", "loglik")}
    stats = xr.Dataset({"loglik": draws.pop("loglik")})
    chains = xr.DataTree.from_dict({"posterior": xr.Dataset(draws), "sample_stats": stats})
    assert [len(axes.lines) for axes in visible(plots.trace(chains))] == [2, 2, 2]
    assert len(visible(plots.pairs(chains))[0].collections[0].get_offsets()) == 100


def test_a_profile_shades_its_interval():
    values = np.linspace(-4, 4, 21)
    profile = pomp.Profile("mu", values, dict(mu=values), -(values**2) / 2, np.full(21, 0.1))
    (axes,) = visible(plots.profile(results.to_datatree(profile)))
    assert axes.patches[0].get_bbox().intervalx == pytest.approx([-1.96, 1.96], abs=0.02)


def test_simulation_draws_each_series_under_its_data_and_states_on_request():
    y = {name: RNG.poisson(5.0, (30, 8)) for name in DATA.y}
    run = pomp.Simulation(dict(I=RNG.random((30, 8))), y, no_failure(), 30)
    tree = results.to_datatree(run, DATA)
    cases, deaths = visible(plots.simulation(tree))
    np.testing.assert_array_equal(cases.lines[-2].get_ydata(), np.median(y["cases"], 0))
    np.testing.assert_array_equal(deaths.lines[-1].get_ydata(), DATA.y["deaths"])
    assert visible(plots.simulation(tree, {"I": "infected"}))[0].get_ylabel() == "infected"


def test_mistakes_name_their_cause(fit):
    with pytest.raises(InputError, match=r"no 'beta', only beta\[0\]"):
        plots.trace(fit, "beta")
    with pytest.raises(InputError, match="2 labels"):
        plots.pairs(fit, by=["a", "b"])
    with pytest.raises(InputError, match="no group 'simulated'"):
        plots.simulation(fit)


PANEL = pomp.Panel(
    dict(
        Leeds=pomp.Data([1, 2, 3], ["2020-01-02", "2020-01-03", "2020-01-05"], t0="2020-01-01"),
        Hull=pomp.Data([7, 8], ["2020-02-01", "2020-02-02"], t0="2020-01-01"),
    ),
    specific="beta",
)


def test_a_panels_fit_keeps_its_units_through_a_file_a_table_and_figures(tmp_path):
    trace = pomp.Trace(params(4, 20), RNG.normal(size=(4, 20)))
    series = -RNG.random((4, 2, 3)), RNG.uniform(1, 100, (4, 2, 3))
    fits = pomp.Fit(params(4), params(4), np.zeros(4, bool), trace, no_failure(4), *series)
    results.save(results.to_datatree(fits, PANEL), tmp_path / "fit.nc")
    tree = results.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(
        results.to_dataframe(tree)["beta[Hull]"], fits.params["beta"][:, 1]
    )
    observed = results.to_dataframe(tree, "observed_data")
    assert observed["y"].tolist() == [1, 2, 3, 7, 8]
    assert observed["time"].dt.day.tolist() == [2, 3, 5, 1, 2]

    lines = {axes.get_ylabel(): len(axes.lines) for axes in visible(plots.trace(tree))}
    assert lines == {"log-likelihood": 4, "mu": 4, "beta": 8}
    assert [len(line.get_xdata()) for line in visible(plots.ess(tree))[0].lines] == [2, 3] * 4
    (axes,) = visible(plots.units(tree))
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Leeds", "Hull"]
    np.testing.assert_array_equal(axes.lines[2].get_xdata(), fits.params["beta"][2])


def test_a_panels_simulations_and_likelihoods_go_by_unit():
    y = dict(Leeds=RNG.poisson(5, (30, 3)), Hull=RNG.poisson(5, (30, 2)))
    tree = results.to_datatree(pomp.Simulation(y, y, no_failure(), 30, PANEL.names), PANEL)
    (hull,) = visible(plots.simulation(tree, units="Hull"))
    np.testing.assert_array_equal(hull.lines[-2].get_ydata(), np.median(y["Hull"], 0))
    np.testing.assert_array_equal(hull.lines[-1].get_ydata(), [7, 8])

    by_unit = pomp.Estimate(np.array([-3.0, -2]), np.ones(2))
    estimate = pomp.PanelEstimate(np.array(-5.0), np.array(1.4), by_unit, PANEL.names)
    table = results.to_dataframe(estimate, "by_unit")
    assert dict(zip(table["unit"], table["loglik"], strict=True)) == dict(Leeds=-3, Hull=-2)
    assert list(visible(plots.units(results.to_datatree(estimate)))[0].lines[0].get_xdata()) == [
        -3,
        -2,
    ]
