from dataclasses import replace

import arviz_stats
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats

from maunder import cycle, data
from maunder.cycle._fitting.shapes import two_piece
from maunder.cycle._fitting.span import choose_span
from maunder.cycle.dates import find_cycles
from maunder.errors import InputError
from maunder.plots import cycle_fit as plots


@pytest.fixture(scope="module")
def monthly():
    return data.monthly()


def test_cycles_of_any_length_fit_near_their_smoothed_maxima(monthly):
    found = find_cycles(monthly["sunspots"])
    for known in (found[3], found[18], found[-1]):
        result = cycle.fit(monthly, known.number)
        mean, bands = result["summary"]["mean"].to_series(), result["bands"]
        assert result.attrs["start"] == f"{known.minimum:%Y-%m}"
        # Cycle 4, the longest, has one divergence and so a rerun at about one seed in eight.
        assert result.attrs["attempts"] <= (2 if known.number == 4 else 1)
        assert mean["tmax"] == pytest.approx(monthly["decimal_year"][known.maximum], abs=0.75)
        assert mean["peak"] == pytest.approx(known.maximum_height, rel=0.12)
        assert result.attrs["observed_smoothed_peak"] == known.maximum_height
        smoothed = result["summary"].sel(parameter="smoothed_peak")
        assert smoothed["q05"] < known.maximum_height < smoothed["q95"]
        observed = bands["observed"]
        assert (
            0.8
            < np.mean((bands["predictive_q05"] <= observed) & (observed <= bands["predictive_q95"]))
            < 0.98
        )


def test_a_window_with_gaps_takes_its_priors_from_its_own_cycle(monthly):
    gappy = monthly.copy()
    gappy.loc["1959-01":"1959-08", "sunspots"] = np.nan
    result = cycle.fit(gappy, start="1955-01", end="1963-12")
    assert result.attrs["cycle"] == 19
    assert result["bands"].sizes["month"] == 108
    assert result["summary"]["mean"].sel(parameter="tmax") == pytest.approx(1958.2, abs=0.75)


def test_arviz_predicts_a_month_as_a_fit_without_it_does(monthly):
    months = {"start": "2012-01", "end": "2015-12"}
    whole, month = cycle.fit(monthly, **months), pd.Timestamp("2014-02-01")
    without = cycle.fit(monthly.drop(month.tz_localize("UTC")), **months)
    assert month not in without["observed_data"].indexes["month"]
    assert without["log_likelihood"]["y"].shape == without["posterior_predictive"]["y"].shape

    # Under each draw of the fit without it, the month is normal given its two neighbours.
    p = {name: draws.to_numpy().reshape(-1, 1) for name, draws in without["posterior"].items()}
    near = whole["observed_data"]["y"].sel(month=slice("2014-01", "2014-03"))
    with jax.enable_x64(True):
        curves = np.asarray(jax.jit(two_piece)(near["decimal_year"].to_numpy(), p))
    (before, residual, after), phi = (near.to_numpy() - curves).T, p["phi"][:, 0]
    sd = p["sigma"][:, 0] * np.sqrt((1 - phi**2) / (1 + phi**2))
    density = stats.norm.pdf(residual, phi * (before + after) / (1 + phi**2), sd)
    error = density.std() / density.mean() / np.sqrt(without.attrs["min_ess"])
    loo = arviz_stats.loo(
        whole, pointwise=True, log_lik_fn=lambda _, fit: fit["log_likelihood_given_rest/y"]
    )
    assert abs(loo.elpd_i.sel(month=month) - np.log(density.mean())) < 4 * np.sqrt(2) * error < 0.3

    # With the priors and their Jacobians, the terms in order add up to the sampler's own density.
    draws = whole["posterior"].to_dataset()
    jacobian = np.log(draws[["c", "rise", "fall", "sigma", "phi"]]).to_dataarray().sum("variable")
    jacobian += np.log((draws["a1"] - 1) * (draws["a2"] - 1) * (1 - draws["phi"]))
    log_prior = whole["log_prior"].to_dataset().to_dataarray().sum("variable")
    total = whole["log_likelihood"]["y"].sum("month") + log_prior + jacobian
    np.testing.assert_allclose(total, whole["sample_stats"]["lp"])


def test_a_cycle_keeps_its_dates_in_data_that_lack_its_minimum(monthly):
    whole = cycle.fit(monthly, 24)
    cropped = cycle.fit(monthly["2008-12":"2019-11"], 24)
    assert cropped["summary"].equals(whole["summary"])
    assert not cropped.attrs["caution"]

    gappy = cycle.fit(monthly.drop(monthly["2007-07":"2010-05"].index), 24)
    assert (gappy.attrs["start"], gappy.attrs["end"]) == ("2008-12", "2019-11")
    assert "114 of the 132 months" in gappy.attrs["caution"]
    (note,) = cycle.summary(gappy)["note_records"]
    assert (note["kind"], note["facts"]) == ("part_of_cycle", {"months": 114})
    t0 = gappy["summary"].sel(parameter="t0")
    assert t0["q05"] < whole["summary"]["mean"].sel(parameter="t0") < t0["q95"]


@pytest.mark.parametrize(
    ("start", "end", "minimum", "caution"),
    [
        ("2012-01", "2018-12", 2008.96, "The fit has 84 of the 132 months of cycle 24."),
        ("2000-01", "2013-12", 1996.62, "61 of these months lie outside cycle 23"),
        ("2019-12", "2023-12", 2019.96, "Cycle 25 is unfinished"),
        ("1749-01", "1754-12", 1744.1, "No known cycle holds these months"),
    ],
)
def test_a_window_that_is_not_one_whole_cycle_says_so(monthly, start, end, minimum, caution):
    span = choose_span(monthly[start:end], None, start, end)
    assert span.minimum == pytest.approx(minimum, abs=0.01)
    assert [note.startswith(caution) for note in span.cautions] == [True]


@pytest.mark.parametrize("analysis", [cycle.fit, cycle.compare, cycle.study, cycle.forecast])
def test_only_the_monthly_table_is_analysed(monthly, analysis):
    number = [24] if analysis in (cycle.fit, cycle.compare) else []
    for wrong in (monthly["sunspots"], monthly[["sunspots"]], "SN_m_tot_V2.0.csv"):
        with pytest.raises(InputError, match=r"data\.monthly"):
            analysis(wrong, *number)


def test_own_shapes_and_models_are_compared_by_their_exact_evidence(monthly):
    def level(t, y):
        numpyro.sample("y", dist.Normal(numpyro.sample("level", dist.Normal(10, 1)), 3), obs=y)

    def priors(minimum):
        return {"height": dist.LogNormal(2.5, 0.3), "middle": dist.Normal(minimum + 5, 1)}

    arch = cycle.Shape(
        "arch", lambda t, p: p["height"] * (1 - ((t - p["middle"]) / 6) ** 2), priors
    )
    result = cycle.compare(monthly, 24, shapes=[arch], models={"level": level})
    table = result["evidence"].to_dataset().to_dataframe()
    assert list(table.index) == ["arch", "level"]
    y = np.sqrt(monthly.loc["2008-12":"2019-11", "sunspots"])
    for wide, sd in (("", 1), ("wide_", 2)):
        exact = stats.multivariate_normal(np.full(len(y), 10), 9 * np.eye(len(y)) + sd**2).logpdf(y)
        assert table.loc["level", f"{wide}log_evidence"] == pytest.approx(exact, abs=0.06)
    assert table["log_bayes_factor"].tolist() == [0, np.diff(table["log_evidence"]).item()]
    assert [label.get_text() for label in plots.evidence(result).axes[0].get_yticklabels()] == [
        "arch",
        "level",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either a cycle's number"),
        ({"cycle": 3, "start": "1900-01"}, "either a cycle's number"),
        ({"cycle": 0}, "cycle 0 is not in the data"),
        ({"start": "1900-01", "end": "1900-06"}, "needs 12 known months"),
        ({"start": "1900-01", "end": "1950-12"}, "240 at most"),
        ({"cycle": 3, "shape": "bell"}, "no shape is called 'bell'"),
        ({"cycle": 3, "likelihood": "t"}, "no likelihood is called 't'"),
        ({"cycle": 3, "sampler": "gibbs"}, "no sampler is called 'gibbs'"),
        ({"cycle": 3, "priors": {"height": dist.Normal()}}, "'height' has no prior"),
        ({"cycle": 3, "priors": {"c": 13}}, "must be a NumPyro distribution"),
        ({"cycle": 3, "priors": {"phi": dist.Uniform(-1, 1)}}, "between 0 and 1"),
        ({"cycle": 3, "priors": "phi=uniform(-1,1)"}, "between 0 and 1"),
    ],
)
def test_a_fit_that_cannot_be_made_names_the_cause(monthly, options, cause):
    with pytest.raises(InputError, match=cause):
        cycle.fit(monthly, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"likelihoods": ["ar", "poisson"]}, "not a normalised density"),
        ({"shapes": ["hathaway"]}, "at least two"),
        ({"shapes": "hathaway", "likelihoods": "ar"}, "at least two"),
        ({"shapes": ["hathaway", "hathaway"]}, "at least two"),
        (
            {"shapes": [*cycle.SHAPES, replace(cycle.SHAPES["hathaway"], curve=two_piece)]},
            "two models are called 'hathaway'",
        ),
        ({"models": {"rise/fall": print}}, "without a slash"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(monthly, options, cause):
    with pytest.raises(InputError, match=cause):
        cycle.compare(monthly, 24, **options)
