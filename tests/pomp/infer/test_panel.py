"""Panels of noisy autoregressions, against the Kalman filter."""

import numpy as np
import pandas as pd
import pytest
from numpyro import distributions as dist

from maunder import pomp
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, Units, within_error

pytestmark = pytest.mark.all_devices

UNITS = Units(20)
MODEL, PANEL, P = Units.model, UNITS.panel, UNITS.p
START = dict(a=0.0, q=2.0, level=np.zeros(20))


def test_each_units_likelihood_is_kalmans():
    estimate, exact = pomp.loglik(KEY, MODEL, P, PANEL, 500, 20), UNITS.logliks(P)
    assert estimate.units == PANEL.names
    np.testing.assert_array_less(abs(estimate.by_unit.loglik - exact), 4 * estimate.by_unit.se)
    total, se = estimate
    assert total == pytest.approx(estimate.by_unit.loglik.sum())
    assert abs(total - exact.sum()) < 4 * se < 1.5


def test_the_search_ends_within_two_of_the_exact_maximum():
    fit = pomp.if2(KEY, MODEL, START, PANEL, 500, 60, **Units.SEARCH)
    assert UNITS.logliks(fit.params).sum() > UNITS.maximum() - 2
    assert np.isfinite(fit.ess).sum(axis=1).tolist() == list(PANEL.lengths)
    assert fit.trace.loglik[-1] == pytest.approx(fit.cond_loglik.sum())


def test_the_gradient_is_kalmans_and_a_fixed_unit_stays():
    few = Units(3)
    likelihood = pomp.ParticleFilter(MODEL, few.panel, 300)
    start = dict(a=0.3, q=1.2, level=np.zeros(3))
    ascent = pomp.GradientAscent(
        likelihood, optimizer=pomp.CosineAdam(0.15, 150), alpha=1, fixed="level[unit 1]"
    )
    fit = pomp.iterate(KEY, ascent, start, 150)
    assert fit.params["level"][1] == 0
    assert few.logliks(fit.params).sum() > few.maximum(held={1: 0}) - 0.3


def test_simulations_have_each_units_own_length_and_parameters():
    paths = pomp.simulate(KEY, MODEL, P, PANEL, 400)
    assert [paths.y[name].shape for name in PANEL] == [(400, n) for n in PANEL.lengths]
    within_error(np.stack([paths.y[name][:, -1] for name in PANEL], axis=1), P["level"])
    again = PANEL.with_observations(pomp.pick(paths.y, 0))
    np.testing.assert_array_equal(again["unit 7"].y, paths.y["unit 7"][0])
    np.testing.assert_array_equal(again["unit 7"].times, PANEL["unit 7"].times)


def test_a_failure_names_its_unit():
    rooted = pomp.Model(lambda *_: 0.0, lambda draw, x, *_: x, lambda x, p, u: dist.Normal(0, p))
    panel = pomp.Panel(dict(Hull=PANEL["unit 0"], Lees=PANEL["unit 1"]), specific="")
    with pytest.raises(FitError, match="in unit Lees, observe's Normal has scale = -1"):
        pomp.loglik(KEY, rooted, np.array([1.0, -1]), panel, 2, 2)


TABLE = pd.DataFrame(
    dict(pond=list("bbaaa"), day=[5, 2, 1, 2, 4], fish=[50, 20, 1, None, 4], heat=[5, 2, 1, 2, 4.0])
)
COLUMNS = dict(unit="pond", time="day", y="fish", t0=lambda days: days[0], covariates="heat")


def test_a_long_table_gives_units_with_their_own_times_steps_and_covariates():
    weather = pd.DataFrame(dict(day=[9, 0], heat=[9.0, 0]))
    for table, change in [
        (TABLE, {}),
        (TABLE.set_index(["pond", "day"]), dict(covariates=weather, t0=dict(a=1, b=2))),
    ]:
        panel = pomp.Panel.from_frame(table, dt=1, specific="x", **COLUMNS | change)
        assert (panel.names, panel.lengths) == (("b", "a"), (2, 3))
        np.testing.assert_array_equal(panel["a"].y, [1, np.nan, 4])
        assert panel["b"].grid.step_count.tolist() == [0, 3]
        np.testing.assert_allclose(panel["b"].grid.at_steps["heat"][:3], [2, 3, 4])
    p = panel.by_unit(pd.DataFrame(dict(x=[1, 2, 3]), list("abc"))) | dict(shared=7)
    assert panel.parameters(p, "a") == dict(x=1, shared=7)


NUMBERED = TABLE.assign(pond=[2, 2, 1, 1, 1]).convert_dtypes()


@pytest.mark.filterwarnings("error")
def test_units_may_have_numpys_numbers_as_names():
    panel = from_table(NUMBERED, t0=NUMBERED.groupby("pond")["day"].min())
    assert [(name, type(name)) for name in panel] == [(2, int), (1, int)]
    assert panel.by_unit(pd.Series({1: 10, 2: 20})).tolist() == [20, 10]


def from_table(table=TABLE, **change):
    return pomp.Panel.from_frame(table, **COLUMNS | change)


def search(**settings):
    return pomp.If2(MODEL, PANEL, 10, rw_sd=0.1, **settings)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PANEL["unit 20"], "there is no unit 'unit 20'"),
        (lambda: PANEL.by_unit({"unit 0": 1}), "no value for the unit unit 1, unit 2"),
        (lambda: pomp.Panel({}), "a panel needs a dict"),
        (lambda: pomp.Panel(dict(a=[1, 2])), "unit 'a' must be the Data of one series"),
        (lambda: pomp.Panel(dict(a=PANEL["unit 0"], b=from_table()["a"])), "'b' has heat, y"),
        (lambda: from_table(unit="ponds"), "column 'ponds'.*did you mean 'pond'"),
        (lambda: from_table(t0=dict(b=2)), "in unit a, t0 has no value"),
        (lambda: from_table(TABLE[:0]), "the table has no rows"),
        (lambda: from_table(NUMBERED, t0=NUMBERED["day"] - 9), "t0 looks like row numbers"),
        (lambda: from_table(NUMBERED).by_unit(NUMBERED["heat"]), "looks like row numbers"),
        (lambda: from_table().by_unit(TABLE.set_index("pond")), "repeats a unit"),
        (lambda: from_table(TABLE.assign(day=[5, 2, 1, 1, 4])), "in unit a, .*must increase"),
        (lambda: from_table(TABLE.assign(pond=[*"bbaa", None])), "row 4 has no pond"),
        (lambda: from_table(covariates=TABLE[:2]), "in unit a, the covariates have no rows"),
        (
            lambda: pomp.loglik(KEY, MODEL, P | dict(level=np.zeros(19)), PANEL, 10),
            r"level is specific, so it needs a first axis of 20 units, but has shape \(19,\)",
        ),
        (lambda: pomp.simulate(KEY, MODEL, P | dict(level=0), PANEL), "first axis of 20 units"),
        (lambda: pomp.simulate(KEY, MODEL, P, from_table(specific="lev")), "specific names 'lev'"),
        (lambda: pomp.pfilter(KEY, MODEL, P, PANEL, 10), "pfilter takes one series"),
        (lambda: pomp.iterate(KEY, search(fixed="level[Hull]"), P, 1), "there is no unit 'Hull'"),
        (lambda: pomp.iterate(KEY, search(fixed="a[unit 0]"), P, 1), "a is not specific"),
        (lambda: pomp.profile(KEY, search(), P, "level", [0, 1], 1), r"as in level\[unit 0\]"),
    ],
)
def test_mistakes_are_refused_before_anything_compiles(call, message, compilations):
    with pytest.raises(InputError, match=message):
        call()
    assert not compilations
