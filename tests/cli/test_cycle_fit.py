import pytest

from maunder import results
from maunder.report import cycle_section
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


def test_the_study_matches_brute_force_and_is_redrawn_from_its_file(maunder_json, tmp_path):
    study = maunder_json("cycle", "study", "--effort", "quick", "--out", tmp_path)
    assert list(study["samplers"]) == ["nuts", "slice", "nested"]
    for params in (study["first"], *(run["params"] for run in study["samplers"].values())):
        for name, (mean, sd) in FIRST.items():
            assert params[name]["mean"] == pytest.approx(mean, abs=0.15 * sd)
            assert params[name]["sd"] == pytest.approx(sd, rel=0.15)
    assert study["max_rhat"] < 1.01
    assert study["models"]["direct"]["log_evidence"] == pytest.approx(-266.88, abs=0.1)
    assert study["models"]["predictor"]["log_evidence"] == pytest.approx(-266.90, abs=0.1)
    assert study["bayes_factor"] == pytest.approx(0.98, abs=0.1)
    # Alone, the predictor knows the second maximum to a third of a year.
    assert (
        study["forecast"]["2"]["tmax_sd"] > 2 * study["models"]["predictor"]["params"]["tmax"]["sd"]
    )

    section = cycle_section.section(results.load(tmp_path / "cycle_study.nc"))
    assert f"{study['bayes_factor']:.2f}" in section.summary
    shown = [block for block in blocks(section) if not isinstance(block, str)]
    assert [sum(isinstance(block, kind) for block in shown) for kind in (Figure, Table)] == [9, 6]
    assert not any("nan" in block.caption for block in shown)


def test_a_fit_prints_what_it_saves(maunder_json, tmp_path):
    fit = maunder_json(
        "cycle", "fit", "--cycle", 24, "--prior", "t0 = Normal(2009, 0.001)", "--out", tmp_path
    )
    assert (fit["start"], fit["end"], fit["divergences"]) == ("2008-12", "2019-11", 0)
    assert fit["params"]["t0"]["mean"] == pytest.approx(2009, abs=0.002)
    saved = results.load(tmp_path / "cycle_fit.nc")
    assert saved["posterior"]["c"].mean() == pytest.approx(fit["params"]["c"]["mean"])
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "cycle_fit_curve.png",
        "cycle_fit_corner.png",
    }


@pytest.mark.parametrize(
    "prior", ["c", "c=13", "c=cauchy(1,2)", "c=normal(13,0)", "c=uniform(3,1)", "c=normal(nan,1)"]
)
def test_a_malformed_prior_is_named(maunder_error, prior):
    assert repr(prior) in maunder_error("cycle", "fit", "--cycle", 24, "--prior", prior)


def test_a_second_prior_for_one_parameter_is_refused(maunder_error):
    twice = "--prior", "c=normal(13,1)", "--prior", "c=normal(3,1)"
    assert "second prior for c" in maunder_error("cycle", "fit", "--cycle", 24, *twice)
