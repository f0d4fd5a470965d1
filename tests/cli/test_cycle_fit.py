import numpy as np
import pytest
from scipy import special, stats

from maunder import data, results
from maunder.report import _cycle_study
from maunder.report._blocks import Figure, Section, Table

# Means and standard deviations from four million quasi-random draws of the prior.
FIRST = {
    "c": (11.228, 0.514),
    "a1": (2.065, 0.544),
    "a2": (1.318, 0.256),
    "t0": (1923.460, 0.343),
    "tmax": (1927.576, 0.650),
    "t1": (1935.051, 0.305),
}


def blocks(section):
    for block in section.blocks:
        yield from blocks(block) if isinstance(block, Section) else [block]


def chained_maxima(study, count=20_000):
    """The date of window 4's maximum, by the equations in the docs."""
    first, link = (
        fit["posterior"]
        .to_dataset()
        .to_dataframe()
        .sample(count, replace=True, random_state=seed)
        .reset_index()
        for seed, fit in enumerate((study, study["predictor"]))
    )
    c, tmax, t1 = first.c, first.tmax, first.t1
    for _ in range(3):
        t0 = t1 + link.d0
        c = link.y1 * c / (t0 - tmax) + link.d1
        tmax = t0 + np.maximum(link.y2 * c + link.d2 * (t0 - first.tmax) ** 0.9, 1)
        t1 = tmax + link.y3 * c + link.d3 * (t0 - first.tmax) ** 0.3
    return tmax


def test_the_study_matches_brute_force_and_is_redrawn_from_its_file(maunder_json, tmp_path):
    study = maunder_json("cycle", "study", "--effort", "quick", "--out", tmp_path)
    assert list(study["samplers"]) == ["nuts", "slice", "nested"]
    for params in (study["first"], *(run["params"] for run in study["samplers"].values())):
        for name, (mean, sd) in FIRST.items():
            assert params[name]["mean"] == pytest.approx(mean, abs=0.15 * sd)
            assert params[name]["sd"] == pytest.approx(sd, rel=0.15)
    assert study["models"]["direct"]["log_evidence"] == pytest.approx(-266.88, abs=0.1)
    assert study["models"]["predictor"]["log_evidence"] == pytest.approx(-266.90, abs=0.1)
    assert study["bayes_factor"] == pytest.approx(0.98, abs=0.1)
    # Alone, the predictor knows the second maximum to a third of a year.
    assert (
        study["forecast"]["2"]["tmax_sd"] > 2 * study["models"]["predictor"]["params"]["tmax"]["sd"]
    )

    saved = results.load(tmp_path / "cycle_study.nc")
    # Every draw is carried to the last window. Leaving out those whose drift outruns their rise
    # would put its maximum 2.6 years later.
    dates = chained_maxima(saved)
    error = 4 * dates.std() * np.sqrt(1 / 2000 + 1 / len(dates))
    assert study["forecast"]["4"]["tmax_mean"] == pytest.approx(dates.mean(), abs=error)

    section = _cycle_study.section(saved)
    assert f"{study['bayes_factor']:.2f}" in section.summary
    shown = [block for block in blocks(section) if not isinstance(block, str)]
    assert [sum(isinstance(block, kind) for block in shown) for kind in (Figure, Table)] == [9, 6]
    assert not any("nan" in block.caption for block in shown)


def test_a_fit_prints_what_it_saves(maunder_json, tmp_path):
    fit = maunder_json(
        "cycle", "fit", "--cycle", 24, "--prior", "t0 = Normal(2009, 0.001)", "--out", tmp_path
    )
    assert (fit["start"], fit["end"]) == ("2008-12", "2019-11")
    assert fit["params"]["t0"]["mean"] == pytest.approx(2009, abs=0.002)
    saved = results.load(tmp_path / "cycle_fit.nc")
    assert saved["posterior"]["c"].mean() == pytest.approx(fit["params"]["c"]["mean"])
    assert round(fit["observed_smoothed_peak"], 1) == 116.4  # SILSO's, for April 2014
    assert fit["observed_smoothed_tmax"] == pytest.approx(2014.29, abs=0.01)
    assert saved["posterior_predictive"]["y"].sizes["month"] == 132
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "cycle_fit_curve.png",
        "cycle_fit_corner.png",
    }


def hathaway_evidence(t, y, phis):
    """The log evidence of cycle 24 by quadrature, given the prior mass of each of `phis`."""
    # Grids that hold the posterior with room to spare: log peak, log b, t0, then log sigma.
    axes = np.linspace(4.2, 5.1, 25), np.linspace(3.6, 4.15, 31), np.linspace(2008.2, 2010, 31)
    log_peak, log_b, t0 = (grid.reshape(-1, 1) for grid in np.meshgrid(*axes))
    log_sigma = np.linspace(-0.3, 0.8, 23)
    cell = np.prod([axis[1] - axis[0] for axis in (*axes, log_sigma)])
    log_prior = (
        stats.norm.logpdf(log_peak, np.log(169), 0.6)
        + stats.norm.logpdf(log_b, np.log(52), 0.2)
        + stats.norm.logpdf(t0, t[0] - 0.5, 0.75)
        + stats.norm.logpdf(log_sigma, np.log(1.4), 0.4)
    )
    x = np.maximum(12 * (t - t0) / np.exp(log_b), 0)
    number = np.exp(log_peak) * x**3 / (np.exp(x**2) - 0.7) / 0.50181
    residual = y - np.sqrt(np.maximum(number, 0.01))
    now, before = residual[:, 1:], residual[:, :-1]
    sums = np.column_stack([np.vecdot(a, b) for a, b in ((now, now), (now, before), (before,) * 2)])
    by_phi = []
    for phi in phis:
        later = sums @ [1, -2 * phi, phi**2] / (1 - phi**2)  # the sum of (now - phi before)²
        squares = (residual[:, 0] ** 2 + later)[:, None] / np.exp(2 * log_sigma)
        spread = len(y) * (2 * log_sigma + np.log(2 * np.pi)) + (len(y) - 1) * np.log(1 - phi**2)
        by_phi.append(special.logsumexp(log_prior - (squares + spread) / 2))
    return special.logsumexp(by_phi, b=list(phis.values())) + np.log(cell)


def test_a_comparison_ranks_models_by_their_evidence(maunder_json, tmp_path):
    rivals = "--shape", "hathaway", "--likelihood", "gaussian", "--likelihood", "ar"
    printed = maunder_json("cycle", "compare", "--cycle", 24, *rivals, "--out", tmp_path)
    months = data.monthly()["2008-12":"2019-11"]
    t, y = months["decimal_year"].to_numpy(), np.sqrt(months["sunspots"].to_numpy())
    kumaraswamy = {phi: 0.05 * 6 * phi * (1 - phi**2) ** 2 for phi in np.arange(0.025, 1, 0.05)}
    exact = {
        "hathaway+ar": hathaway_evidence(t, y, kumaraswamy),
        "hathaway+gaussian": hathaway_evidence(t, y, {0.0: 1}),
    }
    assert [printed["best"], *printed["models"]] == ["hathaway+ar", *exact]
    for name, row in printed["models"].items():
        assert abs(row["log_evidence"] - exact[name]) < 4 * row["se"] < 0.1
        against_best = exact[name] - exact["hathaway+ar"]
        assert np.log(row["bayes_factor"]) == pytest.approx(against_best, abs=0.1)
    saved = results.load(tmp_path / "cycle_compare.nc")["evidence"]["log_evidence"]
    assert saved.values.tolist() == [row["log_evidence"] for row in printed["models"].values()]
    assert (tmp_path / "cycle_compare_evidence.png").stat().st_size > 5000


@pytest.mark.parametrize(
    "prior", ["c", "c=13", "c=cauchy(1,2)", "c=normal(13,0)", "c=uniform(3,1)", "c=normal(nan,1)"]
)
def test_a_malformed_prior_is_named(maunder_error, prior):
    assert repr(prior) in maunder_error("cycle", "fit", "--cycle", 24, "--prior", prior)


def test_a_second_prior_for_one_parameter_is_refused(maunder_error):
    twice = "--prior", "c=normal(13,1)", "--prior", "c=normal(3,1)"
    assert "second prior for c" in maunder_error("cycle", "fit", "--cycle", 24, *twice)
