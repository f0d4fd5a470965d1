"""Local and global IF2 searches of the compartment model, judged afresh."""

import warnings
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import pomp, results
from maunder.errors import FitError, InputError
from maunder.kp import compartment
from maunder.kp.compartment._drivers import Point
from maunder.kp.compartment._exact import exact_loglik
from maunder.kp.compartment._model import INITIAL
from maunder.kp.compartment._variants import Variant
from maunder.progress import bar


class Effort(NamedTuple):
    particles: int
    passes: int
    filters: int  # to evaluate one point
    local_searches: int
    global_searches: int
    simulations: int

    @property
    def guide(self) -> bool:
        """Learning one takes nine filters of 1,000 particles, which would dwarf a quick fit's."""
        return self.particles >= 1000


EFFORTS = {
    "quick": Effort(100, 20, 2, 10, 10, 50),
    "standard": Effort(2000, 60, 6, 20, 20, 100),
    "thorough": Effort(5000, 200, 20, 40, 100, 500),
}


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise InputError(f"there is no effort {name!r}; choose from {', '.join(EFFORTS)}")
    return EFFORTS[name]


def if2_method(variant: Variant, data: pomp.Data, particles: int) -> pomp.If2:
    rw_sd = dict.fromkeys(variant.rates, 0.02) | dict.fromkeys(INITIAL, 0.2)
    return pomp.If2(variant.model, data, particles, rw_sd=rw_sd, cooling=0.5, initial=INITIAL)


def global_starts(key: jax.Array, variant: Variant, count: int) -> list[Point]:
    low, high = np.transpose(list(variant.box.values()))
    # Never exactly zero, where a search could not move.
    shares = np.asarray(jax.random.uniform(key, (count, len(low)), minval=1e-6))
    return pd.DataFrame(low + shares * (high - low), columns=list(variant.box)).to_dict("records")


def search(
    key: jax.Array, variant: Variant, frame: pd.DataFrame, effort: Effort, *, progress: bool
) -> xr.DataTree:
    """Every search as `results.to_datatree` gives it, and a `likelihood` group that judges them.

    That holds each end's `loglik` and `se` by fresh filters, its `exact` value, the `kind` of its
    start, and its `rank` from 1. The exact value ranks where there is one, since the best of many
    noisy values is often just the luckiest.
    """
    start_key, search_key, filter_key = jax.random.split(key, 3)
    data = compartment.data(frame)
    starts = [variant.guess] * effort.local_searches
    starts += global_starts(start_key, variant, effort.global_searches)
    method = if2_method(variant, data, effort.particles)
    label = f"{len(starts)} IF2 searches of the Kp model" if progress else None
    with warnings.catch_warnings():  # of so many searches, one that keeps its start does no harm
        warnings.filterwarnings("ignore", ".*the start is kept")
        fits = pomp.run(search_key, method, starts, effort.passes, progress=label)
    tree = results.to_datatree(fits, data)
    with bar("Evaluating the searches" if progress else None, 2) as shown:
        filters = data, effort.particles, effort.filters
        fresh = pomp.evaluate(filter_key, variant.model, fits.params, *filters, guide=effort.guide)
        shown.update(1)
        exact = np.array([exact_or_nan(variant, end, frame) for end in ends(tree)])
        shown.update(1)
    score = pd.Series(np.where(np.isnan(exact), fresh.loglik, exact))
    kinds = np.repeat(["local", "global"], [effort.local_searches, effort.global_searches])
    rank = score.rank(method="first", ascending=False, na_option="bottom")
    judged = dict(exact=("search", exact), kind=("search", kinds), rank=("search", rank))
    tree["likelihood"] = results.to_datatree(fresh)["likelihood"].to_dataset().assign(judged)
    return tree


def ends(searches: xr.DataTree) -> list[Point]:
    """Where each search ended; in order of rank, once they have been judged."""
    table = searches["params"].to_dataset().to_dataframe().astype(float)
    if "likelihood" in searches:
        table = table.iloc[np.argsort(searches["likelihood"]["rank"].to_numpy())].dropna()
    return table.to_dict("records")


def exact_or_nan(variant: Variant, params: Point, frame: pd.DataFrame) -> float:
    """NaN for a model without an exact likelihood, a failed search, or a point out of reach."""
    if not variant.exact or np.isnan(list(params.values())).any():
        return np.nan
    try:
        return exact_loglik(params, frame)
    except FitError:
        return np.nan
