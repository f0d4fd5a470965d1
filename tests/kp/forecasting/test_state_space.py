import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import solve_discrete_lyapunov, solve_toeplitz

from maunder.data import last_day
from maunder.kp._forecasting import paths, state_space
from maunder.kp._forecasting.fitting import state_space as fitting
from maunder.kp._forecasting.history import SLOTS, known_by
from maunder.kp._forecasting.state_space import STATES, StateSpace

TRUTH = state_space.named(fitting._CENTRE) | dict(
    partial_1=0.8, partial_2=0.1, partial_3=-0.05, log_shock=-0.6, period=27.0
)
MODEL = StateSpace(np.array(list(TRUTH.values())), np.zeros((5, 8)), np.array(2.0))
DATES = pd.date_range("2000-01-01", periods=27, tz="UTC")


def test_the_daily_step_is_a_three_hourly_autoregression_plus_a_turning_pattern():
    s = state_space.system(MODEL.params)
    noise = np.diag(np.append(np.zeros(8), s.slow_shock**2))
    noise[:8, :8] = s.shock_effect @ s.shock_effect.T
    cov = solve_discrete_lyapunov(s.transition, noise)
    found = (state_space.loadings(MODEL, 29) @ cov @ s.observation[0]).ravel()

    days, whole = np.arange(240) / 8, np.arange(240) // 8
    found -= np.exp(2 * TRUTH["log_level"] - np.exp(TRUTH["log_level_rate"]) * whole)
    for n in range(6):
        size = 2 * TRUTH["log_recurrence"] - TRUTH["recurrence_taper"] * n
        fade = np.exp(TRUTH["log_recurrence_rate"]) * whole
        found -= np.exp(size - fade) * np.cos(2 * np.pi * (n + 1) * days / 27)
    # What is left must solve the Yule-Walker equations.
    fits = [solve_toeplitz(found[:order], found[1 : order + 1]) for order in (1, 2, 3, 4, 200)]
    partials = [*np.tanh(MODEL.params[:3]), 0, 0]
    np.testing.assert_allclose([fit[-1] for fit in fits], partials, atol=1e-9)
    assert found[0] - fits[2] @ found[1:4] == pytest.approx(np.exp(2 * TRUTH["log_shock"]))


def test_paths_jump_but_keep_the_moments_that_the_filter_assumes():
    mean = np.linspace(-1, 1, STATES)
    activity = paths.simulate(0, MODEL, mean, 1e-12 * np.eye(STATES), DATES, 2000)
    errors = activity - (state_space.loadings(MODEL, 27) @ mean)[1:]
    assert np.abs(errors.mean(axis=0) / errors.std(axis=0)).max() < 4.5 / np.sqrt(2000)

    s = state_space.system(MODEL.params)
    slow = s.observation[:, 8:] ** 2 @ s.slow_shock**2
    variance = np.sum(s.shock_effect**2, axis=1) + slow + s.noise**2
    assert errors[:, 0].var(axis=0).mean() == pytest.approx(variance.mean(), rel=0.08)
    assert stats.skew(errors[:, 0], axis=None) > 0.25


def test_the_filter_that_reuses_its_gain_is_the_engines(record):
    days = known_by(record, last_day("1959-12-31"))
    days.iloc[30:33] = np.nan
    days.loc[days.index[[10, 11, -1]], SLOTS] = np.nan
    days.loc[days.index[-2], SLOTS[5:]] = np.nan
    found = state_space.filtered(MODEL, days)
    with jax.enable_x64(True):
        y, spots = fitting._padded(*state_space.inputs(MODEL.season, days))
        exact = jax.device_get(fitting._filter(MODEL.params, y, spots))
    assert len(found.covs) < len(days) - 100
    np.testing.assert_allclose(found.mean, exact.mean[: len(days)], atol=1e-8)
    np.testing.assert_allclose(found.covs[found.cov_of], exact.cov[: len(days)], atol=1e-10)


def test_the_fit_recovers_the_parameters_of_simulated_days(record):
    days = known_by(record, last_day("1959-12-31"))
    s = state_space.system(MODEL.params)
    rng, state, rows = np.random.default_rng(0), np.zeros(STATES), []
    for _ in range(len(days)):
        change = s.shock_effect @ rng.normal(size=8), s.slow_shock * rng.normal(size=STATES - 8)
        state = s.transition @ state + np.concatenate(change)
        rows.append(1 + s.observation @ state + s.noise * rng.normal(size=8))
    days[SLOTS] = ((np.array(rows) + 4.3) / 2.5) ** 2 - 1
    days["sunspots"] = np.nan
    model = fitting.fit(days)
    with jax.enable_x64(True):
        found, truth, guess = (
            fitting._filter(
                params, *fitting._padded(*state_space.inputs(model.season, days))
            ).loglik.item()
            for params in (model.params, MODEL.params, fitting._CENTRE)
        )
    # Noise and shocks trade off, so the likelihood ratio is the test, and not each parameter.
    assert 0 < 2 * (found - truth) < stats.chi2.ppf(0.999, len(TRUTH)) < 2 * (found - guess)
