"""Fit the aurora curve to sightings, and score it by cross-validation over nights.

    python scripts/fit_aurora.py SIGHTINGS.csv

The file has a report a row: start (UTC), lat, lon, seen (1 or 0), sky ("clea" if clear) and height
("over" or "whol" if overhead). The curve printed is FITTED in src/maunder/kp/aurora/_oval.py.

Some sightings come from places where no aurora can have been, so a share of all reports is taken to
say "seen" whatever the sky held. That share is fitted too, and the product leaves it out.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from maunder import data, scores
from maunder.kp import aurora
from maunder.kp._forecasting.history import SLOTS
from maunder.kp.aurora._oval import DEGREES_PER_KP, Curve, Sky

FOLDS = 10
type Rule = Callable[[pd.DataFrame], np.ndarray]


def reports(path: str) -> pd.DataFrame:
    """Those made after dusk, with a miss counted only under a clear sky."""
    table = pd.read_csv(path, parse_dates=["start"])
    starts = pd.DatetimeIndex(table["start"], tz="UTC")
    kp = data.daily().loc[starts.floor("D"), SLOTS].to_numpy()[table.index, starts.hour // 3]
    sky = Sky.at(table["start"].to_numpy(), table["lat"].to_numpy(), table["lon"].to_numpy())
    # A night is one turn of the Earth under one storm, from dusk in Europe to dawn in Alaska.
    table = table.assign(kp=kp, **sky._asdict(), night=(starts - pd.Timedelta(hours=16)).date)
    table["within_line"] = DEGREES_PER_KP * (kp - aurora.kp_needed(0, "horizon")) + sky.magnetic
    return table[(table["sun"] < -6) & ((table["seen"] == 1) | (table["sky"] == "clea"))]


def chance(table: pd.DataFrame, curve: Curve, view: str = "horizon") -> np.ndarray:
    sky = Sky(*(table[name].to_numpy() for name in Sky._fields))
    return sky.chance(table["kp"].to_numpy(), view, curve)


def surprise(p: np.ndarray, happened: pd.Series) -> float:
    return -np.log(np.where(happened, p, 1 - p) + 1e-12).sum()


def reported(table: pd.DataFrame, curve: Curve, false: float) -> np.ndarray:
    return false + (1 - false) * chance(table, curve)


def fit(table: pd.DataFrame) -> tuple[Curve, float]:
    """The curve, and the share of reports that say "seen" regardless."""
    high = table.dropna(subset="height")

    def loss(x: np.ndarray) -> float:
        curve, false = Curve(*x[:-1]), expit(x[-1])
        # A false report is as likely to say overhead as reports from far outside the oval are.
        overhead = false * stray + (1 - false) * chance(high, curve, "overhead")
        share = overhead / reported(high, curve, false)
        return surprise(reported(table, curve, false), table["seen"]) + surprise(
            share, high["height"].isin(["over", "whol"])
        )

    stray = high.query("within_line < -2")["height"].isin(["over", "whol"]).mean()
    found = minimize(loss, [0, 2, 2, 2, 8, 2, 4, -2]).x
    return Curve(*found[:-1]), expit(found[-1])


def logistic(table: pd.DataFrame) -> Rule:
    def rule(rows: pd.DataFrame, x: np.ndarray) -> np.ndarray:
        return expit(x[0] + x[1] * rows["within_line"].to_numpy())

    found = minimize(lambda x: surprise(rule(table, x), table["seen"]), [0, 0.3]).x
    return lambda rows: rule(rows, found)


def cross_validated(table: pd.DataFrame) -> pd.Series:
    """Each rule's Brier score, with every night scored by a fit to the other folds' nights."""
    nights, distinct = pd.factorize(table["night"])
    folds, parts = np.random.default_rng(0).permutation(len(distinct))[nights] % FOLDS, []
    for fold in range(FOLDS):
        known, held = table[folds != fold], table[folds == fold]
        curve, false = fit(known)
        forecasts = {
            "the curve, with false reports": reported(held, curve, false),
            "the curve alone, as the product gives it": chance(held, curve),
            "a logistic curve in distance from the line": logistic(known)(held),
            "a hard line": held["within_line"] >= 0,
            "a constant": known["seen"].mean(),
        }
        parts.append(pd.DataFrame({n: scores.brier(p, held["seen"]) for n, p in forecasts.items()}))
    return pd.concat(parts).mean()


if __name__ == "__main__":
    table = reports(sys.argv[1])
    curve, false = fit(table)
    print(f"{len(table)} reports on {table['night'].nunique()} nights; {false:.0%} false")
    print(Curve(*np.round(curve, 2).tolist()))
    print(cross_validated(table).round(4).to_string())
