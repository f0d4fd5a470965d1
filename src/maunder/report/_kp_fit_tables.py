"""The tables of a `kp.fit` result, and the sentences that sum it up."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder._text import as_text, cell, grid_text, with_error
from maunder.kp._tables import frame_of
from maunder.kp.compartment._checks import CALM, DISTURBED
from maunder.kp.compartment._fitting import CHECKED_FITS
from maunder.kp.compartment._model import INITIAL, activated_share
from maunder.kp.compartment._variants import VARIANTS
from maunder.report._blocks import Table

_CLEAR_GAP = 4  # in AIC; within it, both models keep real support


def searches(fit: xr.DataTree) -> Table:
    judged, facts = frame_of(fit, "searches/likelihood"), fit.attrs
    rows = [
        [f"{kind}, {how}", *(cell("{:.1f}", v) for v in ends[column].quantile([0, 0.5, 1]))]
        for kind, ends in judged.groupby("kind", sort=False)
        for column, how in (("loglik", "by filter"), ("exact", "exact"))
        if ends[column].notna().any()
    ]
    winner = judged.loc[judged["rank"].idxmin(), "kind"]
    caption = (
        f"{facts['local_searches']} local searches started at the guess and "
        f"{facts['global_searches']} global ones at random, each with {facts['passes']} passes of "
        f"{facts['particles']:,} particles. The best is a {winner} one. Fresh filters give it "
        f"{with_error(facts['loglik'], facts['se'])}"
    )
    if np.isfinite(facts["exact_loglik"]):
        caption += f", and its exact log-likelihood is {facts['exact_loglik']:.2f}"
    header = ["Searches", "Lowest", "Median", "Highest"]
    return Table("Log-likelihoods where IF2 ended", header, rows, caption + ".")


def estimates(fit: xr.DataTree) -> Table:
    table, facts = frame_of(fit, "estimates"), fit.attrs
    rates = table.drop(index=list(INITIAL))
    columns = {"Parameter": "{parameter}", "IF2": "{if2:.4f}"}
    caption = f"At IF2's best point, {life_of_a_spot(fit)}."
    if "maximum" in rates:
        columns["Exact maximum"] = "{maximum:.4f}"
        columns["95% profile interval"] = "{lower:.3g} to {upper:.3g}"
        caption = (
            f"Climbing the exact likelihood from the best IF2 points and a typical one reaches "
            f"{facts['maximum_loglik']:.2f}. There, {life_of_a_spot(fit)}."
        )
        if rates[["lower", "upper"]].isna().any(axis=None):
            caption += " An end marked ? lies where the exact likelihood is too costly to follow."
    return Table("Rates", *as_text(rates, columns), caption)


def initial_values(fit: xr.DataTree) -> Table:
    table, ends = frame_of(fit, "estimates").loc[list(INITIAL)], frame_of(fit, "searches/params")
    leaders = ends[frame_of(fit, "searches/likelihood")["rank"] <= CHECKED_FITS][list(INITIAL)]
    columns = {"IF2": table["if2"], "Exact maximum": table.get("maximum")}
    columns |= {"Lowest of best five": leaders.min(), "Highest": leaders.max()}
    spread = leaders.max() - leaders.min()
    return Table(
        "Initial values, as shares of the first day's spots",
        *grid_text("Parameter", pd.DataFrame(columns).dropna(axis=1, how="all"), "{:.3f}"),
        f"Among the five best searches an initial value differs by up to {spread.max():.2f} "
        f"({spread.idxmax()}). Each bears only on the window's first days, so little pins it down.",
    )


def posterior(fit: xr.DataTree) -> Table:
    rates = frame_of(fit, "summary").loc[VARIANTS[fit.attrs["model"]].rates]
    columns = dict(mean="Mean", sd="SD", q05="5%", q95="95%")
    return Table(
        "Posterior of the rates, by NUTS on the exact likelihood",
        *grid_text("Parameter", rates[list(columns)].rename(columns=columns), "{:.4f}"),
        "R-hat is at most {max_rhat:.3f}, with at least {min_ess:.0f} effective draws and "
        "{divergences} divergences. The initial values are held.".format_map(fit.attrs),
    )


def comparison(result: xr.DataTree) -> Table:
    """Of a `kp.fit` or `kp.compare` result."""
    table = frame_of(result, "comparison")
    table["estimate"] = list(map(with_error, table["loglik"], table["se"]))
    table["gap"] = table["aic"] - table["aic"].min()
    columns = {"Model": "{description}", "Parameters": "{parameters}"}
    columns |= {"Log-likelihood": "{estimate}", "AIC": "{aic:.1f}", "Above best": "{gap:.1f}"}
    caption = (
        f"{verdict(result)} AIC weighs a model's fit against its parameters, among them the nine "
        "initial values; lower is better, and a gap over 10 is decisive."
    )
    if table["aic"].hasnans:
        caption += " Where the AIC is ?, the log-likelihood is IF2's best, short of the maximum."
    return Table("Against simple models that ignore the Sun", *as_text(table, columns), caption)


def check(fit: xr.DataTree) -> Table:
    counts = fit["check"].to_dataset()
    means, observed = counts["simulated"].mean("path").to_pandas(), counts["observed"].to_series()
    rows = [["Data", *map(str, observed)]]
    rows += [[f"Fit {rank}", *(f"{mean:.1f}" for mean in means[rank])] for rank in means]
    best = counts["simulated"].isel(rank=0)
    disturbed, calm = (best > counts["observed"]).mean("path").to_numpy()
    return Table(
        "Disturbed and calm days, in the data and simulated",
        ["Days", f"Disturbed (Kp > {DISTURBED})", f"Calm (Kp < {CALM})"],
        rows,
        f"These are means of {best.sizes['path']} simulations from each of the best IF2 fits. Of "
        f"the first fit's simulations, {disturbed:.0%} have more disturbed days than the data and "
        f"{calm:.0%} have more calm days.",
    )


def _rivals(result: xr.DataTree) -> tuple[pd.Series, pd.Series]:
    """The best compartment model and the best simple one."""
    table = frame_of(result, "comparison").sort_values("aic")
    ours, simple = (table[table.index.isin(VARIANTS) == kind].iloc[0] for kind in (True, False))
    return ours, simple


def answer(result: xr.DataTree) -> str:
    """Whether new sunspots explain storms, in plain words."""
    ours, simple = _rivals(result)
    gap, years = simple["aic"] - ours["aic"], {result.attrs[end][:4] for end in ("start", "end")}
    model = f"the days tested, in {' to '.join(sorted(years))}, the sunspot model"
    rule = "going by the day before" if simple.name == "autoregression" else "the usual odds"
    if np.isnan(gap):
        return f"Undecided. On {model} found no best fit to compare."
    if abs(gap) < _CLEAR_GAP:
        return f"Not clearly. On {model} does about as well as {rule}."
    if gap < 0:
        return f"Not in this model. On {model} does worse than {rule}."
    return f"In part. On {model} does better than {rule}."


def verdict(result: xr.DataTree) -> str:
    """The best compartment model against the best simple one, in figures."""
    ours, simple = _rivals(result)
    winner, loser = (ours, simple) if ours["aic"] < simple["aic"] else (simple, ours)

    def named(row: pd.Series) -> str:
        name = row["description"][0].lower() + row["description"][1:]
        return f"the {name} (log-likelihood {row['loglik']:.1f}, {row['parameters']} parameters)"

    if np.isnan(ours["aic"]):
        return (
            f"No maximum is known for {named(ours)}, so AIC cannot rank it against {named(simple)}."
        )
    return f"By {loser['aic'] - winner['aic']:.1f} in AIC, {named(winner)} beats {named(loser)}."


def life_of_a_spot(fit: xr.DataTree) -> str:
    """At the exact maximum, or else at IF2's best point."""
    table = frame_of(fit, "estimates")
    best, gamma = table.get("maximum", table["if2"]), table.loc["gamma"]
    if gamma.get("lower") == 0 and gamma.get("upper") == np.inf:
        return "the data do not say how many spots become active, or for how long"
    text = (
        f"{activated_share(best):.1%} of new spots become active, and their mean active life, "
        f"1 / gamma, is {1 / best['gamma']:.1f} days"
    )
    if "maximum" not in gamma:
        return text
    with np.errstate(divide="ignore"):
        return text + cell(" (95% interval {:.1f} to {:.1f})", *1 / gamma[["upper", "lower"]])
