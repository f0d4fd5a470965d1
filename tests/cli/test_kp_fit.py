import contextlib
import html
import io
import json
import os
import re
import shutil
import subprocess

import arviz_base
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from maunder import data, kp, notes, report, results
from maunder.cli import main
from maunder.kp.compartment._model import GUESS, RATES, TYPICAL

START, END = "2006-11-10", "2006-12-25"  # short and quiet, but for one great storm
WINDOW = "--start", START, "--end", END
FIT = "kp", "fit", *WINDOW, "--effort", "quick"

# Lays the page out at each width, and reports what a reader would meet.
HARNESS = """<iframe srcdoc="{page}" style="width: {width}px; border: 0" onload="
  const page = this.contentDocument, images = [...page.images];
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    cut: [...page.querySelectorAll('.scroll')].filter(
      table => table.scrollWidth > table.clientWidth).length,
    widths: images.map(image => image.naturalWidth),
    alts: images.map(image => image.alt.length),
    captions: [...page.querySelectorAll('figure')].map(
      figure => figure.querySelector('figcaption').textContent),
    marked: page.querySelectorAll('b').length,
  }})"></iframe>"""


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The JSON and the folder of a quick fit with its posterior, to a file whose name is markup."""
    folder = tmp_path_factory.mktemp("fit")
    data.daily().loc["2006", ["kp_max", "sunspots"]].to_csv(file := folder / "<b>kp.csv")
    arguments = [*FIT, "--bayes", "--data", file, "--out", folder, "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*map(str, arguments)]) == 0
    return json.loads(output.getvalue()), folder


@pytest.fixture(scope="module")
def days():
    return data.window(data.daily(need=("kp_max", "sunspots")), START, END)


def highest(days, start, free):
    """The exact log-likelihood maximised from `start` over `free`, by finite differences."""
    likelihood = kp.ExactLikelihood.of(days).covering(start)

    def loss(roots):
        return -float(likelihood(start | dict(zip(free, roots**2 + 1e-9, strict=True))))

    return -optimize.minimize(loss, np.sqrt([start[name] + 1e-3 for name in free]), tol=1e-2).fun


def test_if2_and_the_exact_maximum_are_reported_apart(fitted, days, maunder_json, x64):
    fit, _ = fitted
    params = [f"{name}={value}" for name, value in fit["params"].items()]
    again = maunder_json("kp", "loglik", *WINDOW, "--exact", "--param", *params)
    assert kp.describe_model(again).startswith(f"The basic model on 46 days, {START} to {END}")
    assert fit["exact_loglik"] == pytest.approx(again["loglik"])
    assert fit["exact_loglik"] == max(search["exact"] for search in fit["searches"])
    assert fit["loglik"] not in [search["loglik"] for search in fit["searches"]]
    top = fit["maximum"]
    assert kp.exact_loglik(GUESS, days) + 10 < fit["exact_loglik"] < top["loglik"]
    assert top["loglik"] == pytest.approx(highest(days, top["params"], RATES), abs=0.02)
    assert set(top["intervals"]) == set(RATES)


def test_an_interval_ends_where_the_best_fit_has_fallen_by_the_cutoff(fitted, days, x64):
    top = fitted[0]["maximum"]
    interval = top["intervals"]["Beta_7"]
    assert interval["lower"] == 0  # the data allow no activation on day 7
    end, others = top["params"] | dict(Beta_7=interval["upper"]), set(RATES) - {"Beta_7"}
    # Activation a day sooner is made up for by first spots that are a day younger.
    best = max(
        highest(days, end | dict(init4=n / 15, init5=0.0), sorted(others)) for n in (9, 10, 11)
    )
    assert top["loglik"] - best == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.1)


def test_baselines_and_checks_stand_beside_the_fit(fitted, days):
    fit, folder = fitted
    thirds = np.rint(3 * days["kp_max"])
    binomial = stats.binom.logpmf(thirds, 27, thirds.mean() / 27).sum()
    assert fit["baselines"]["binomial"]["aic"] == pytest.approx(2 * (1 - binomial))
    assert fit["models"]["basic"]["aic"] == pytest.approx(2 * (15 - fit["maximum"]["loglik"]))
    counts = [fit["check"][kind]["observed"] for kind in ("storm_days", "calm_days")]
    assert counts == [sum(thirds > 15), sum(thirds < 6)]
    cross = results.load(folder / "kp_fit.nc")["correlations/cross"].sel(lag=8)
    assert cross == pytest.approx(np.corrcoef(days["sunspots"][:-8], thirds[8:])[0, 1])
    assert arviz_base.convert_to_datatree(str(folder / "kp_fit.nc")).attrs["seed"] == 0


def test_a_saved_fit_gives_the_commands_json_also_without_the_records_of_its_notes(fitted):
    saved = results.load(fitted[1] / "kp_fit.nc")
    del saved.attrs["note_records"]  # as the first release saved it
    summary = kp.summary(saved)
    for key in ("params", "check", "models", "baselines", "posterior", "note_records"):
        assert summary[key] == fitted[0][key]


def test_the_posterior_agrees_with_importance_sampling(fitted, days, x64):
    fit, folder = fitted
    draws = results.load(folder / "kp_fit.nc")["posterior"].to_dataset().to_dataframe()[list(RATES)]
    assert [fit["posterior"][name]["mean"] for name in RATES] == pytest.approx(list(draws.mean()))
    logs = np.log(draws.to_numpy())
    # Wide, or one trial in the long tail towards a rate of zero can outweigh a hundred others.
    proposal = stats.multivariate_t(logs.mean(axis=0), 2 * np.cov(logs.T), df=5, seed=0)
    trials, top = proposal.rvs(2500), fit["maximum"]["params"]
    likelihood = kp.ExactLikelihood.of(days).covering(top)
    logliks = [likelihood(top | dict(zip(RATES, row, strict=True))) for row in np.exp(trials)]
    prior = stats.norm.logpdf(trials, np.log(0.1), 2).sum(axis=1)
    weights = special.softmax(np.array(logliks) + prior - proposal.logpdf(trials))
    error = logs.std(axis=0) * np.sqrt(weights @ weights + 1 / fit["min_ess"])
    assert weights @ weights < 1 / 200
    np.testing.assert_array_less(abs(weights @ trials - logs.mean(axis=0)), 4 * error)


def test_the_page_reads_in_a_browser(fitted, tmp_path):
    browser = shutil.which("chromium")
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    page = (fitted[1] / "kp_fit.html").read_text(encoding="utf-8")
    assert not re.search(r'<script|(src|srcset|href)="(?!data:|#)', page)
    assert "&lt;b&gt;kp.csv" in page
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    seen = {}
    for width in (360, 1280):
        harness = tmp_path / f"{width}.html"
        text = '<meta charset="utf-8">' + HARNESS.format(page=html.escape(page), width=width)
        harness.write_text(text, encoding="utf-8")
        command = [browser, *(f"--{flag}" for flag in flags.split()), harness.as_uri()]
        command.append(f"--user-data-dir={tmp_path / str(width)}")
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        seen[width] = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.stdout)[1]))
    for view in seen.values():
        assert (view["overflow"], view["cut"], view["marked"]) == (0, 0, 0)
        assert len(view["widths"]) == 9
        assert min(view["widths"]) > 500
        assert min(view["alts"]) > 40
        assert all(re.search(r"\d", text) and "nan" not in text for text in view["captions"])
    assert np.median(seen[360]["widths"]) < 0.8 * np.median(seen[1280]["widths"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("loglik --param gama=0.3", "did you mean gamma"),
        ("loglik --param rho=-1", "rho must be positive"),
        ("loglik --param rho=nan", "rho must be positive"),
        ("loglik --param init3=1.5", "init3 must lie between 0 and 1"),
        ("loglik --param rho", "not NAME=NUMBER"),
        ("loglik --param rho=1 --param rho=2", "rho twice"),
        ("loglik --particles 0", "particles"),
        ("loglik --model returning --exact", "no exact likelihood"),
        ("loglik --start 1850-01-01", "1957-10-01"),
        ("fit --start 2004-07-01 --end 2004-07-05", "window has 5"),
        ("fit --model returning --bayes", "no exact likelihood"),
        ("years --start 2004-07-01 --end 2004-12-30", "no calendar year"),
    ],
)
def test_mistakes_name_their_cause(maunder_error, arguments, cause):
    assert cause in maunder_error("kp", *arguments.split())


def test_each_year_is_fitted_on_its_own_days_and_one_with_a_gap_is_left_out(maunder_json, tmp_path):
    record = data.daily().loc["2017-11":"2020", ["kp_max", "sunspots"]]
    record.loc["2018-03-01":"2018-03-08", "sunspots"] = np.nan
    record.to_csv(tmp_path / "gap.csv")
    result = maunder_json("kp", "years", "--data", tmp_path / "gap.csv", "--out", tmp_path)
    assert "Over 2 years" in (tmp_path / "kp_years.html").read_text(encoding="utf-8")
    table, finding = report.digest_kp_fit(results.load(tmp_path / "kp_years.nc"))
    assert (len(table.rows), finding[:12]) == (2, "Over 2 years")
    rows, (short, gapped) = result["years"], result["note_records"]
    assert [row["year"] for row in rows] == [2019, 2020]
    assert (short["facts"], gapped["facts"]) == (dict(year=2017), dict(year=2018))
    assert "8 days, 2018-03-01 to 2018-03-08" in gapped["text"]
    for row in rows:
        # An empty 366th day adds nothing, and spares compiling for another length.
        days = record.loc[str(row["year"])]
        days = days.reindex(pd.date_range(days.index[0], periods=366))
        exact = kp.exact_loglik({name: row[name] for name in GUESS}, days)
        assert row["loglik"] == pytest.approx(exact, abs=0.01)
        assert exact > kp.exact_loglik(TYPICAL, days)


def test_a_fit_short_of_its_maximum_has_no_aic(fitted, days, monkeypatch, maunder_json, capsys):
    monkeypatch.setattr("maunder.kp.compartment._maximum._WIDEST", 0)
    short, whole = kp.fit(days, effort="quick"), results.load(fitted[1] / "kp_fit.nc")
    assert "There is no exact maximum" in short.attrs["notes"]
    assert [note.kind for note in notes.from_attrs(short.attrs)] == ["no_maximum"]
    gains = {"basic": 0, "inert": -1, "returning": 50, "beta-binomial": 2}

    def fit(frame, *, model, **settings):
        """Each variant as one of those two fits, with a gain in log-likelihood."""
        result = (short if model == "returning" else whole).copy()
        for name in {"maximum_loglik", "exact_loglik"} & set(result.attrs):
            result.attrs[name] += gains[model]
        result.attrs["model"] = model
        return result

    monkeypatch.setattr("maunder.kp.compartment._fitting.fit", fit)
    compared = maunder_json(*FIT, "--model", "all")
    assert compared["model"] == "beta-binomial"
    assert {name for name in gains if compared["models"][name]["aic"] is None} == {"returning"}
    assert set(compared["baselines"]) == {"autoregression", "beta_binomial", "binomial"}
    monkeypatch.setattr("maunder.kp.compartment._fitting.fit", lambda *args, **settings: short)
    assert main(FIT) == 0
    assert "AIC cannot rank it" in " ".join(capsys.readouterr().out.split())
