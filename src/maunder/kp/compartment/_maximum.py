"""The maximum of the exact likelihood, and profile intervals around it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jax import Array
from scipy import interpolate, optimize, stats

from maunder.errors import FitError
from maunder.kp.compartment._drivers import Point, initial_count
from maunder.kp.compartment._exact import (
    SEARCH_TOLERANCE,
    ExactLikelihood,
    OutOfReach,
    exact_loglik,
)
from maunder.kp.compartment._model import INITIAL, TYPICAL, rates_of
from maunder.progress import bar

LEVEL = 0.95
DROP = stats.chi2.ppf(LEVEL, 1) / 2  # of the log-likelihood at an interval's ends
LOWEST, HIGHEST = 1e-6, 10.0  # rates that stand for never and at once

# The optimiser works on SCALE * sqrt(rate). A rate of zero is then an ordinary point, and one
# unit, the length of its first step, is near a standard error.
_SCALE = 30.0
_WIDEST = 128  # beyond this cut a gradient takes seconds, and a search hours


class Maximum(NamedTuple):
    params: Point
    loglik: float


def maximise(start: Point, frame: pd.DataFrame, *, initial_values: bool = True) -> Maximum:
    """Climb from `start` to a local maximum of the exact likelihood.

    The rates follow its gradient. The initial values act only through whole numbers of spots, so
    they are searched one at a time, or held where `initial_values` is false.
    """
    with jax.enable_x64(True):
        likelihood = ExactLikelihood.of(frame)
        params = {name: float(value) for name, value in start.items()}
        best = _climb(likelihood, params, rates_of(params))
        return _with_initial_values(likelihood, best, rates_of(params)) if initial_values else best


def highest_maximum(starts: Sequence[Point], frame: pd.DataFrame) -> Maximum:
    """The best of the maxima from `starts` and from a typical point.

    There are often several, since one long-lived spot can stand in for a part of `base`. If a
    climb was higher still when it went out of reach, the maximum is not known.
    """
    found, lost = [], []
    for start in (*starts, {**starts[0], **TYPICAL}):
        try:
            found.append(maximise(start, frame))
        except OutOfReach as error:
            lost.append(error)
    if not found:
        raise lost[0]
    top = max(found, key=lambda top: top.loglik)
    for climb in lost:
        height = -np.inf
        with suppress(FitError):
            height = exact_loglik(climb.params, frame)
        if height > top.loglik + SEARCH_TOLERANCE:
            raise climb
    return top


def maximum_and_profiles(
    starts: Sequence[Point], frame: pd.DataFrame, *, progress: bool = False
) -> tuple[Maximum, dict[str, xr.DataTree]]:
    """Profile every rate at the highest maximum. A profile that finds a higher starts it over."""
    names, profiles = rates_of(starts[0]), dict[str, xr.DataTree]()
    label = "Exact maximum and profiles" if progress else None
    with jax.enable_x64(True), bar(label, len(names)) as shown:
        top, likelihood = highest_maximum(starts, frame), ExactLikelihood.of(frame)
        while name := next((name for name in names if name not in profiles), None):
            (below, lower), (above, upper) = (_walk(likelihood, name, top, way) for way in (-1, 1))
            points = [*reversed(below), top, *above]
            profiles[name] = _profile_tree(name, points, lower, upper)
            shown.update(1)
            highest = max(points, key=lambda point: point.loglik)
            if highest.loglik > top.loglik + 2 * SEARCH_TOLERANCE:
                top, profiles = maximise(highest.params, frame), {}
                shown.reset()
    return top, profiles


def _profile_tree(name: str, points: list[Maximum], lower: float, upper: float) -> xr.DataTree:
    """In the layout of the engine's profiles, so that the same plot draws it."""
    values, logliks = np.transpose([(point.params[name], point.loglik) for point in points])
    exact = dict(loglik=("value", logliks), se=("value", np.zeros_like(logliks)))
    ends = dict(lower=lower, upper=upper, drop=DROP, level=LEVEL)
    profile = xr.Dataset(exact, {"value": values}, {"parameter": name})
    interval = xr.Dataset({"smooth": ("grid", logliks)}, {"grid": values}, ends)
    return xr.DataTree.from_dict({"profile": profile, "interval": interval})


def _ceiling(name: str) -> float:
    return 1.0 if name == "capable" else HIGHEST


def _covering(likelihood: ExactLikelihood, params: Point) -> ExactLikelihood:
    return likelihood.covering(params, SEARCH_TOLERANCE, _WIDEST)


@jax.jit
def _value_and_score(likelihood: ExactLikelihood, params: Point) -> tuple[Array, dict[str, Array]]:
    return jax.value_and_grad(lambda params: likelihood(params))(params)


def _climb(likelihood: ExactLikelihood, params: Point, free: Sequence[str]) -> Maximum:
    """Maximise over the rates named in `free`, widening the cut if the climb runs into it."""
    likelihood = _covering(likelihood, params)

    def at(roots: np.ndarray) -> Point:
        return params | dict(zip(free, ((roots / _SCALE) ** 2).tolist(), strict=True))

    def loss(roots: np.ndarray) -> tuple[float, np.ndarray]:
        value, score = jax.device_get(_value_and_score(likelihood, at(roots)))
        if not np.isfinite(value):  # underflow; the line search backs away from a finite wall
            return 1e10, np.zeros_like(roots)
        return -value, -np.array([score[name] for name in free]) * 2 * roots / _SCALE**2

    found = optimize.minimize(
        loss,
        _SCALE * np.sqrt([params[name] for name in free]),
        jac=True,
        method="L-BFGS-B",
        bounds=_SCALE * np.sqrt([(LOWEST, _ceiling(name)) for name in free]),
        options=dict(ftol=1e-10, gtol=2e-3, maxcor=20),
    )
    if _covering(likelihood, at(found.x)).size > likelihood.size:
        return _climb(likelihood, at(found.x), free)
    return Maximum(at(found.x), -float(found.fun))


def _with_initial_values(
    likelihood: ExactLikelihood, best: Maximum, free: Sequence[str]
) -> Maximum:
    """From a maximum over the rates in `free`, move the initial counts and those by turns."""
    while (moved := _move_initial_counts(likelihood, best)).loglik >= best.loglik + 1e-3:
        best = _climb(likelihood, moved.params, free)
    return moved


def _move_initial_counts(likelihood: ExactLikelihood, best: Maximum) -> Maximum:
    """Try each initial count at none, and some spots higher and lower."""
    likelihood = _covering(likelihood, best.params)
    spots = float(likelihood.first_sunspots)
    for name in INITIAL if spots > 0 else ():
        count = float(initial_count(best.params[name], spots))
        best = Maximum(best.params | {name: min(count / spots, 1.0)}, best.loglik)
        moves = np.array([-spots, -16, -4, -1, 1, 4, 16])
        for other in np.unique(np.clip(count + moves, 0, spots)):
            params = best.params | {name: float(other / spots)}
            if (loglik := float(likelihood(params))) > best.loglik + 1e-6:
                best = Maximum(params, loglik)
    return best


def _walk(
    likelihood: ExactLikelihood, name: str, top: Maximum, way: int
) -> tuple[list[Maximum], float]:
    """Follow the profile away from its top until it leaves the interval; return points and end.

    Steps aim at equal rises of sqrt(drop), which is nearly linear and so interpolates well. The
    initial values are slow to search, so that is done only where it can move the end. An end that
    the data leave open is the limit of the rate's range, and one out of reach is NaN.
    """
    others = [other for other in rates_of(top.params) if other != name]
    edge = _ceiling(name) if way > 0 else LOWEST

    def depth(point: Maximum) -> float:
        return np.sqrt(max(top.loglik - point.loglik, 0))

    points, step = [top], 0.5 / _SCALE
    while depth(points[-1]) < np.sqrt(DROP):
        last = points[-1]
        if np.isclose(last.params[name], edge):
            return points[1:], {LOWEST: 0.0, HIGHEST: np.inf}.get(edge, edge)
        root = np.sqrt(last.params[name]) + way * step
        root = np.clip(root, np.sqrt(LOWEST), np.sqrt(_ceiling(name)))
        try:
            point = held = _climb(likelihood, last.params | {name: float(root**2)}, others)
            if depth(held) >= np.sqrt(DROP):
                point = _with_initial_values(likelihood, held, others)
            if depth(point) >= np.sqrt(DROP) and point.loglik > held.loglik + SEARCH_TOLERANCE:
                points[-1] = _with_initial_values(likelihood, last, others)
        except FitError:
            return points[1:], np.nan
        step *= np.clip(0.4 / max(depth(held) - depth(last), 1e-9), 0.5, 2.5)
        points.append(point)
    roots = np.sqrt([point.params[name] for point in points])
    curve = interpolate.PchipInterpolator(way * roots, list(map(depth, points)))
    return points[1:], float(curve.solve(np.sqrt(DROP), extrapolate=False)[-1] ** 2)
