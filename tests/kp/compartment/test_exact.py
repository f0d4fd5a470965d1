from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpyro.infer.util import log_density
from scipy import stats

from maunder import data, kp, notes
from maunder.errors import FitError, InputError
from maunder.kp.compartment import _maximum as maximum
from maunder.kp.compartment._drivers import drivers
from maunder.kp.compartment._exact import ExactLikelihood, OutOfReach, exact_loglik
from maunder.kp.compartment._fitting import describe_window
from maunder.kp.compartment._forecast import forecast_pmf
from maunder.kp.compartment._posterior import sample_posterior
from maunder.kp.compartment._simple_models import fit_simple_models

RATES = ["Beta_6", "Beta_7", "Beta_8", "gamma", "rho", "base"]


def point(rates, init):
    return dict(zip(RATES, rates, strict=True)) | {f"init{s}": init for s in "12345678I"}


GUESS = point([0.14, 0.14, 0.4, 0.16, 0.02, 0.2], 0.1)
BEST = point([0.01149, 0.0429, 0.02465, 0.36246, 0.30767, 0.26847], 0.001)
BUSY = point([0.3, 0.5, 0.9, 0.7, 0.15, 0.2], 0.2)
THIRDS = [8, 12, np.nan, 20, 9, 3, np.nan, 14, 27, 0, 11, 7]
SUNSPOTS = [5, 8, 6, 8, 8, 9, 3, 5, 5, 4, 7, 7]


def record(thirds=THIRDS, sunspots=SUNSPOTS):
    days = pd.date_range("2001-01-01", periods=len(thirds), tz="UTC")
    return pd.DataFrame({"kp_max": np.divide(thirds, 3), "sunspots": sunspots}, days, dtype=float)


@pytest.fixture(scope="module")
def window(samples):
    frame = data.daily([samples / "kp_2004.csv"], need=("kp_max", "sunspots"))
    return data.window(frame, "2004-07-01", "2004-12-30")


def enumerated(params, frame):
    """The model's equations as written, summed over every path."""

    def outcomes(n, rate):
        return list(enumerate(stats.binom.pmf(range(n + 1), n, -np.expm1(-rate))))

    spots = frame["sunspots"].to_numpy()
    *line, s7, s8, active = (int(params[f"init{s}"] * spots[0] + 0.5) for s in "12345678I")
    states = {(s7, s8, active): 1.0}
    births = np.diff(spots, prepend=spots[0]).clip(min=0).astype(int)
    for k, born in zip(np.rint(3 * frame["kp_max"]), births, strict=True):
        after = defaultdict(float)
        counts = {n for state in states for n in (*state, line[5])}
        draws = {(n, rate): outcomes(n, params[rate]) for n in counts for rate in RATES[:4]}
        p = -np.expm1(-params["base"] - params["rho"] * np.arange(max(counts) + 1))
        density = np.ones_like(p) if np.isnan(k) else stats.binom.pmf(k, 27, p)
        for (s7, s8, active), mass in states.items():
            sizes = zip((line[5], s7, s8, active), RATES[:4], strict=True)
            for (d6, a), (d7, b), (d8, c), (r, d) in product(*(draws[key] for key in sizes)):
                state = (line[5] - d6, s7 - d7, active + d6 + d7 + d8 - r)
                after[state] += mass * density[active] * a * b * c * d
        states, line = after, [born, *line[:5]]
    return np.log(sum(states.values()))


@pytest.mark.parametrize("seed", range(3))
def test_equals_the_sum_over_every_path(seed):
    rng = np.random.default_rng(seed)
    params = {name: value * rng.uniform(0.1, 2) for name, value in BUSY.items()}
    assert exact_loglik(params, record()) == pytest.approx(enumerated(params, record()), abs=1e-5)


def test_reference_values(window):
    assert exact_loglik(GUESS, window) == pytest.approx(-638.736, abs=5e-4)
    assert exact_loglik(BEST, window) == pytest.approx(-523.105, abs=5e-4)
    simple = fit_simple_models(window)["loglik"].tolist()
    assert simple == pytest.approx([-689.59, -546.86, -514.59], abs=0.005)


def test_the_cut_suffices_at_the_highest_solar_maximum(x64):
    frame = data.window(data.daily(need=("kp_max", "sunspots")), "1957-12-10", "1957-12-31")
    likelihood = ExactLikelihood.of(frame).covering(GUESS)
    wider = replace(likelihood, size=2 * likelihood.size)
    assert likelihood.size > 64
    assert abs(likelihood(GUESS) - wider(GUESS)) < 1e-4


def test_parameters_out_of_reach_are_refused(x64):
    crowded = ExactLikelihood.of(record(sunspots=np.multiply(SUNSPOTS, 40)))
    with pytest.raises(FitError, match="out of reach"):
        crowded.covering(BUSY, widest=16)


def test_a_missing_sunspot_number_is_the_last_known_one():
    gaps = [np.nan, 8, np.nan, np.nan, 9, 9, 3, 5, 5, 4, 7, np.nan]
    filled = [8, 8, 8, 8, 9, 9, 3, 5, 5, 4, 7, 7]
    assert exact_loglik(BUSY, record(sunspots=gaps)) == exact_loglik(BUSY, record(sunspots=filled))


def test_a_window_without_data_is_refused():
    with pytest.raises(InputError, match="no Kp from 2001-01-01"):
        exact_loglik(BUSY, record(thirds=[np.nan] * 12))
    with pytest.raises(InputError, match="sunspot number is missing"):
        exact_loglik(BUSY, record(sunspots=[np.nan] * 7 + [5] * 5))


@pytest.mark.parametrize("analysis", [kp.loglik, kp.fit, partial(exact_loglik, BUSY)])
@pytest.mark.parametrize("first", [0, 11, 22])
def test_a_gap_of_over_a_week_in_the_sunspots_is_refused_by_its_dates(analysis, first):
    frame = record([8] * 30, [5] * 30)
    frame.loc[frame.index[first : first + 8], "sunspots"] = np.nan
    dates = f"2001-01-{first + 1:02} to 2001-01-{first + 8:02}"
    with pytest.raises(InputError, match=f"8 days, {dates}"):
        analysis(frame)


def test_a_week_without_sunspots_is_bridged_with_a_note_and_so_is_more_after_the_last_kp():
    frame = record([8] * 24 + [np.nan] * 6, [5] * 11 + [np.nan] * 7 + [9] * 4 + [np.nan] * 8)
    assert drivers(frame).births.tolist() == [0] * 18 + [4] + [0] * 11
    facts = [note.facts for note in notes.from_attrs(describe_window(frame))]
    assert facts == [dict(column="kp_max", days=6), dict(column="sunspots", days=15)]


def test_the_reference_maximum_is_reached_from_afar(window):
    top = maximum.maximise(point([0.03, 0.03, 0.03, 0.5, 0.25, 0.3], 0.06), window)
    assert top.loglik == pytest.approx(-523.105, abs=0.002)
    assert [top.params[name] for name in RATES] == pytest.approx(
        [BEST[name] for name in RATES], rel=0.01
    )


def test_a_maximum_counts_only_if_no_climb_was_higher_when_it_went_out_of_reach(monkeypatch):
    def maximise(start, frame):
        if start != BUSY:
            raise OutOfReach(GUESS, 128)
        return maximum.Maximum(BUSY, height)

    monkeypatch.setattr(maximum, "maximise", maximise)
    height = exact_loglik(GUESS, record()) + 1
    assert maximum.highest_maximum([BUSY], record()).params == BUSY
    height -= 2
    with pytest.raises(FitError, match="out of reach"):
        maximum.highest_maximum([BUSY], record())


def test_a_forecast_is_the_likelihood_of_a_later_day_over_the_births_to_come(x64):
    origin, lead = 2, 9  # births of 0, 3 and 0 so far; those of the next two days matter
    forecast = forecast_pmf(replace(ExactLikelihood.of(record()), size=32), BUSY, lead)[origin, -1]
    for k in (5, 13, 22):
        thirds = [*THIRDS[:3], *[np.nan] * (lead - 1), k]
        chances = []
        for first, second in product([0, 3, 0], repeat=2):
            sunspots = [*SUNSPOTS[:3], 6 + first, *[6 + first + second] * (lead - 1)]
            likelihood = replace(ExactLikelihood.of(record(thirds, sunspots)), size=32)
            chances.append(np.exp(likelihood.by_day(BUSY)[-1]))
        assert forecast[k] == pytest.approx(np.mean(chances), rel=1e-8)


def test_a_forecast_ignores_everything_after_its_origin(x64):
    changed = record()
    changed.iloc[6:] = [2.0, 12.0]
    before, after = (
        forecast_pmf(replace(ExactLikelihood.of(frame), size=32), BUSY, 9)
        for frame in (record(), changed)
    )
    np.testing.assert_array_equal(before[:6], after[:6])
    assert not np.allclose(before[6], after[6])


def test_the_posterior_is_prior_times_likelihood_at_a_cut_that_holds_its_draws(monkeypatch):
    window = data.window(data.daily(need=("kp_max", "sunspots")), "2004-07-01", "2004-12-30")
    seen = []

    def nuts(key, model, *arguments, **settings):
        rates = {name: GUESS[name] for name in RATES}
        seen.append(float(log_density(model, arguments, {}, rates)[0]))
        draws = {name: (("chain", "draw"), [[BEST[name], GUESS[name]]]) for name in RATES}
        return xr.DataTree.from_dict({"posterior": xr.Dataset(draws)})

    monkeypatch.setattr("maunder.bayes.nuts", nuts)
    near = BEST | {name: GUESS[name] for name in GUESS if name not in RATES}
    sample_posterior(jax.random.key(0), window, near)
    prior = stats.lognorm(2, scale=0.1).logpdf([GUESS[name] for name in RATES]).sum()
    too_narrow, wide_enough = np.subtract(seen, prior)
    assert too_narrow < wide_enough - 1
    assert wide_enough == pytest.approx(exact_loglik(GUESS, window), abs=0.3)
