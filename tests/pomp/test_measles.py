"""The measles example, against the equations of He, Ionides and King (2010) in NumPy."""

import jax
import numpy as np
import pandas as pd
from scipy import stats

from examples import measles
from maunder import pomp
from tests.pomp.models import KEY

DAY, WEEKS = 1 / 365.25, 60
POP = dict(York=1e5, Leeds=5e5)
HOLIDAYS = [(-1, 7), (100, 115), (199, 252), (300, 308), (356, 366)]


def mean_recoveries(p, pop):
    """By week, from half a day into 1950."""
    s, e, i, _ = np.round(p["start"] * pop)
    births, daily = 0.02 * pop, []
    for day in np.arange(0.5, 7 * WEEKS) % 365.25:
        holiday = any(start < day < end for start, end in HOLIDAYS)
        season = 1 - p["amplitude"] if holiday else 1 + p["amplitude"] * 0.2411 / 0.7589
        beta = p["R0"] * season * -np.expm1(-(p["gamma"] + p["mu"]) * DAY) / DAY
        rates = np.array([beta * (i + p["iota"]) ** p["alpha"] / pop, p["sigma"], p["gamma"]])
        leaving = [s, e, i] * -np.expm1(-(rates + p["mu"]) * DAY)
        onward = leaving * rates / (rates + p["mu"])
        entering = births * ((1 - p["cohort"]) * DAY + p["cohort"] * (day == 251.5))
        s, e, i = [s, e, i] - leaving + [entering, *onward[:2]]
        daily.append(onward[2])
    return np.reshape(daily, (WEEKS, 7)).sum(axis=1)


def test_tables_give_each_town_its_reporting_rate_and_its_mean_epidemic(tmp_path):
    sizes = pd.DataFrame(dict(town=list(POP), pop=list(POP.values())))
    sizes["birthrate"] = 0.02 * sizes["pop"]
    weeks = pd.DataFrame(dict(time=1950 + (0.5 + 7 * np.arange(1, WEEKS + 1)) * DAY, cases=21))
    years = pd.DataFrame(dict(time=[1949, 1952]))
    sizes[["town"]].merge(weeks, how="cross").to_csv(tmp_path / "cases.csv.gz", index=False)
    sizes.merge(years, how="cross").to_csv(tmp_path / "covariates.csv", index=False)

    tables = measles.read_tables(tmp_path)
    towns = measles.panel(*tables)
    p = measles.guess(towns, *tables) | dict(alpha=0.97, R0=np.array([40.0, 50]))
    np.testing.assert_allclose(p["rho"], 3 * 365.25 / np.array([2000, 10_000]))
    states = pomp.simulate(KEY, pomp.skeleton(measles.model), p, towns).states
    for town, pop in POP.items():
        expected = mean_recoveries(towns.parameters(p, town), pop)
        np.testing.assert_allclose(states[town]["recovered"], expected, rtol=1e-8)


def test_reports_are_a_rounded_normal_with_a_floor(x64):
    y, p = np.array([0.0, 1, 50, 70, 500]), dict(rho=0.5, psi=0.3)
    found = jax.jit(lambda y: measles.observe(dict(recovered=100), p, {}).log_density(y))(y)
    normal = stats.norm(50, np.sqrt(50 * 0.5 + 15**2))
    cells = normal.sf(np.where(y > 0, y - 0.5, -np.inf)) - normal.sf(y + 0.5)
    np.testing.assert_allclose(found, np.log(cells + 1e-18))
