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
import pytest

from maunder import data, kp, results
from maunder.cli import main
from maunder.kp.compartment import GUESS, TYPICAL

# Lays the page out at each width, and reports what a reader would meet.
HARNESS = """<iframe srcdoc="{page}" style="width: {width}px; border: 0" onload="
  const page = this.contentDocument, images = [...page.images];
  document.body.textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    widths: images.map(image => image.naturalWidth),
    alts: images.map(image => image.alt.length),
    captions: [...page.querySelectorAll('figure')].map(
      figure => figure.querySelector('figcaption').textContent),
    marked: page.querySelectorAll('b').length,
  }})"></iframe>"""


@pytest.fixture(scope="module")
def fitted(samples, tmp_path_factory):
    """The JSON and the folder of a quick fit to a file whose name is markup."""
    folder = tmp_path_factory.mktemp("fit")
    file = shutil.copy(samples / "kp_2004.csv", folder / "<b>kp.csv")
    arguments = ["kp", "fit", "--data", file, "--effort", "quick", "--out", folder, "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([*map(str, arguments)]) == 0
    return json.loads(output.getvalue()), folder


def test_if2_and_the_exact_maximum_are_reported_apart(fitted, samples, maunder_json):
    fit, _ = fitted
    params = [f"{name}={value}" for name, value in fit["params"].items()]
    again = maunder_json(
        "kp", "loglik", "--data", samples / "kp_2004.csv", "--exact", "--param", *params
    )
    assert fit["exact_loglik"] == pytest.approx(again["loglik"])
    assert fit["exact_loglik"] == max(search["exact"] for search in fit["searches"])
    assert -560 < fit["exact_loglik"] < fit["maximum"]["loglik"]
    assert fit["maximum"]["loglik"] == pytest.approx(-523.105, abs=0.005)
    assert fit["loglik"] not in [search["loglik"] for search in fit["searches"]]
    assert len(fit["maximum"]["intervals"]) == 6
    for name, interval in fit["maximum"]["intervals"].items():
        assert interval["lower"] < fit["maximum"]["params"][name] < interval["upper"]


def test_baselines_and_checks_stand_beside_the_fit(fitted):
    fit, folder = fitted
    assert fit["sunspot_scale"] == 1
    assert fit["baselines"]["autoregression"]["aic"] == pytest.approx(2 * (514.59 + 3), abs=0.02)
    assert fit["models"]["basic"]["aic"] == pytest.approx(2 * (523.105 + 15), abs=0.02)
    assert [fit["check"][days]["observed"] for days in ("storm_days", "calm_days")] == [15, 36]
    cross = results.load(folder / "kp_fit.nc")["correlations/cross"].to_series()
    assert (cross.idxmax(), cross.max()) == (8, pytest.approx(0.304, abs=5e-4))
    assert arviz_base.convert_to_datatree(str(folder / "kp_fit.nc")).attrs["seed"] == 0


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
        assert (view["overflow"], view["marked"]) == (0, 0)
        assert len(view["widths"]) == 8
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


def test_each_year_is_fitted_on_its_own_days(maunder_json):
    rows = maunder_json("kp", "years", "--start", "2018-11-01", "--end", "2020-12-31")["years"]
    assert [row["year"] for row in rows] == [2019, 2020]
    record = data.daily(need=("kp_max", "sunspots"))
    for row in rows:
        days = record.loc[str(row["year"])]
        exact = kp.exact_loglik({name: row[name] for name in GUESS}, days)
        assert row["loglik"] == pytest.approx(exact, abs=0.01)
        assert exact > kp.exact_loglik(TYPICAL, days)


def test_all_variants_are_ranked_by_aic_with_the_baselines(fitted, monkeypatch, maunder_json):
    gains = {"basic": 0, "inert": -2, "returning": 50, "beta-binomial": 5}

    def fit(frame, *, model, **settings):
        result = results.load(fitted[1] / "kp_fit.nc")
        table = result["comparison"].to_dataset().to_dataframe()
        table.loc["basic", "aic"] -= gains[model]
        result["comparison"] = table.rename({"basic": model}).to_xarray()
        result.attrs["model"] = model
        return result

    monkeypatch.setattr("maunder.kp.fitting.fit", fit)
    compared = maunder_json("kp", "fit", "--model", "all")
    assert compared["model"] == "returning"
    assert set(compared["models"]) == set(gains)
    assert list(compared["baselines"]) == ["autoregression", "beta_binomial", "binomial"]
