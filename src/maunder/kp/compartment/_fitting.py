"""The compartment model's analysis of one window: its likelihood, its fit, and the checks."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import notes, pomp, results
from maunder.errors import FitError, InputError
from maunder.kp import compartment
from maunder.kp.compartment import _checks
from maunder.kp.compartment._exact import exact_loglik
from maunder.kp.compartment._maximum import maximum_and_profiles
from maunder.kp.compartment._posterior import sample_posterior
from maunder.kp.compartment._search import effort_named, ends, exact_or_nan, search
from maunder.kp.compartment._simple_models import fit_simple_models
from maunder.kp.compartment._variants import VARIANTS, variant_named
from maunder.notes import Note, with_records

type Facts = dict[str, Any]  # by name: numbers, text, and what else JSON holds

FEWEST_DAYS = 10  # a spot born in the window cannot be active before its ninth day
CHECKED_FITS = 5


def loglik(
    frame: pd.DataFrame,
    params: Mapping[str, float] | None = None,
    *,
    model: str = "basic",
    exact: bool = False,
    particles: int = 2000,
    replicates: int = 10,
    guide: bool = True,
    tolerance: float | None = None,
    seed: int = 0,
) -> Facts:
    """The compartment model's log-likelihood, by filters or exactly.

    Args:
        frame: A window of `data.daily`.
        params: Values that replace those of the starting guess.
        model: `"basic"`, `"inert"`, `"returning"` or `"beta-binomial"`.
        exact: Whether to use the exact recursion, and no filter.
        particles: In each filter.
        replicates: How many filters to pool.
        guide: Whether to learn a guide for them.
        tolerance: If given, use as many as bring the error under this.
        seed: Of the random numbers.

    Returns:
        `loglik` and `se`, with the facts that they depend on.
    """
    variant = variant_named(model, exact=exact)
    p = variant.parameters(params or {})
    facts = dict(params=p, model=model, exact=exact) | with_records(window_facts(frame))
    if exact:
        return dict(loglik=exact_loglik(p, frame), se=0.0) | facts
    key, data = jax.random.key(seed), compartment.data(frame)
    sizes: Facts = dict(particles=particles, replicates=replicates)
    estimate = pomp.loglik(key, variant.model, p, data, **sizes, guide=guide, tolerance=tolerance)
    facts |= dict.fromkeys(sizes) if tolerance else sizes
    facts |= dict(guide=guide, tolerance=tolerance, seed=seed)
    return dict(loglik=float(estimate.loglik), se=float(estimate.se)) | facts


def fit(
    frame: pd.DataFrame,
    *,
    model: str = "basic",
    effort: str = "standard",
    bayes: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Fit the compartment model by IF2, beside simple models.

    Where the model has an exact likelihood, that is then maximised and profiled.

    Args:
        frame: A window of `data.daily`.
        model: `"basic"`, `"inert"`, `"returning"` or `"beta-binomial"`.
        effort: `"quick"`, `"standard"` or `"thorough"`.
        bayes: Whether to sample the exact likelihood by NUTS too.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree whose groups docs/kp-model.md lists. `attrs` has `loglik`, `se` and `exact_loglik` of
        IF2's best point, which is `estimates["if2"]`.
    """
    variant, settings = variant_named(model, exact=bayes), effort_named(effort)
    facts: Facts = window_facts(frame) | dict(model=model, effort=effort, seed=seed)
    if facts["days"] < FEWEST_DAYS:
        raise InputError(f"a fit needs Kp on {FEWEST_DAYS} days; the window has {facts['days']}")
    keys = jax.random.split(jax.random.key(seed), 5)
    data = compartment.data(frame)

    searches = search(keys[0], variant, frame, settings, progress=progress)
    best, *_ = leaders = ends(searches)[:CHECKED_FITS]
    filters = data, settings.particles, settings.filters
    again = pomp.loglik(keys[1], variant.model, best, *filters, guide=settings.guide)
    facts |= dict(loglik=float(again.loglik), se=float(again.se), **settings._asdict())
    facts["exact_loglik"] = exact_or_nan(variant, best, frame)
    one_filter = pomp.pfilter(keys[2], variant.model, best, data, settings.particles)
    simulations = [
        pomp.simulate(jax.random.fold_in(keys[3], i), variant.model, p, data, settings.simulations)
        for i, p in enumerate(leaders)
    ]
    estimates = pd.DataFrame({"if2": best}).reindex(pd.Index(variant.guess, name="parameter"))
    groups = {
        "record": _checks.record(frame),
        "correlations": _checks.correlations(frame),
        "searches": searches,
        "filter": results.to_datatree(one_filter, data),
        "simulation": results.to_datatree(simulations[0], data).drop_nodes("states"),
        "check": _checks.disturbed_and_calm_days(frame, np.stack([run.y for run in simulations])),
    }

    if variant.exact:
        try:
            top, profiles = maximum_and_profiles(leaders, frame, progress=progress)
        except FitError as error:
            lost = Note("no_maximum", f"There is no exact maximum, as {error}.", model=model)
            facts |= window_facts(frame, [lost])
        else:
            best, facts["maximum_loglik"] = top.params, exact_loglik(top.params, frame)
            estimates["maximum"] = pd.Series(top.params)
            for name, profile in profiles.items():
                interval, groups[f"profiles/{name}"] = profile["interval"].attrs, profile
                estimates.loc[name, ["lower", "upper"]] = interval["lower"], interval["upper"]
    if bayes:
        posterior = sample_posterior(keys[4], frame, best, progress=progress)
        groups |= posterior.children
        facts |= {name: posterior.attrs[name] for name in ("max_rhat", "min_ess", "divergences")}

    groups["estimates"] = estimates.to_xarray()
    groups["comparison"] = _comparison([facts], frame).to_xarray()
    result = xr.DataTree.from_dict(groups)
    result.attrs = facts
    return result


def compare(
    frame: pd.DataFrame, *, effort: str = "standard", seed: int = 0, progress: bool = False
) -> xr.DataTree:
    """`fit` every variant of the compartment model.

    Args:
        frame: A window of `data.daily`.
        effort: `"quick"`, `"standard"` or `"thorough"`.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        Each under `fits/NAME`, and one `comparison` of them and the baselines.
    """
    settings: Facts = dict(effort=effort, seed=seed)
    fits = {name: fit(frame, model=name, **settings, progress=progress) for name in VARIANTS}
    comparison = _comparison([one.attrs for one in fits.values()], frame)
    groups = {f"fits/{name}": one for name, one in fits.items()}
    result = xr.DataTree.from_dict(groups | {"comparison": comparison.to_xarray()})
    best = next(name for name in comparison.index if name in VARIANTS)
    shared = {name: fits[best].attrs[name] for name in window_facts(frame)}
    result.attrs = shared | dict(best=best) | settings
    return result


def fits_in(result: xr.DataTree) -> Mapping[str, xr.DataTree]:
    """By variant: each fit of a `compare` result, or the one of a `fit` result."""
    return result["fits"].children if "fits" in result else {result.attrs["model"]: result}


def describe_model(facts: Mapping) -> str:
    """Name the model and the days that it was given.

    Args:
        facts: The result of `loglik`, or the `attrs` of a fit.

    Returns:
        A heading.
    """
    heading = "The {model} model on {days:,} days, {start} to {end}".format_map(facts)
    return f"{heading}, with sunspot numbers of version {facts['sunspot_scale']}"


def window_facts(frame: pd.DataFrame, further: Iterable[Note] = ()) -> Facts:
    """What a result records of its data, with notes on how gaps were treated and any `further`."""
    treatments = dict(
        kp_max="Days without Kp add nothing to the likelihood",
        sunspots="Days without a sunspot number take the last known one",
    )
    gaps = [
        Note("missing_days", f"{how}; the window has {days}.", column=name, days=days)
        for name, how in treatments.items()
        if (days := frame[name].isna().sum())
    ]
    return {
        "start": frame.index[0].date().isoformat(),
        "end": frame.index[-1].date().isoformat(),
        "days": int(frame["kp_max"].count()),
        "sunspot_scale": frame.attrs.get("sunspot_scale") or "unknown",
        "sources": ", ".join(frame.attrs.get("sources", ())),
    } | notes.to_attrs([*gaps, *further])


def _comparison(fits: list[Mapping], frame: pd.DataFrame) -> pd.DataFrame:
    """The fits and the simple models by AIC. Initial values count as parameters: they are fitted.

    IF2's best point is short of the maximum by an unknown amount, so it gives no AIC.
    """
    table = fit_simple_models(frame).assign(se=0.0)
    for fit in fits:
        variant, exact = VARIANTS[fit["model"]], fit.get("maximum_loglik", fit["exact_loglik"])
        value = (fit["loglik"], fit["se"]) if np.isnan(exact) else (exact, 0.0)
        table.loc[fit["model"]] = (variant.description, len(variant.guess), *value)
    short = [fit["model"] for fit in fits if "maximum_loglik" not in fit]
    table["aic"] = 2 * (table["parameters"] - table["loglik"].drop(short))
    return table.rename_axis("model").sort_values(["aic", "loglik"], ascending=[True, False])
