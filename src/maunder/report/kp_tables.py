"""The tables of a compartment fit, which the report shows and the command line prints."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder.kp.compartment._checks import CALM, DISTURBED
from maunder.kp.compartment._fitting import CHECKED_FITS
from maunder.kp.compartment._model import INITIAL, activated_share
from maunder.kp.compartment._variants import VARIANTS
from maunder.report._blocks import Table


def frame_of(result: xr.DataTree, group: str) -> pd.DataFrame:
    return result[group].to_dataset().to_dataframe()


def searches(fit: xr.DataTree) -> Table:
    judged, facts = frame_of(fit, "searches/likelihood"), fit.attrs
    rows = [
        [f"{kind}, {how}", *(_number(v, ".1f") for v in ends[column].quantile([0, 0.5, 1]))]
        for kind, ends in judged.groupby("kind", sort=False)
        for column, how in (("loglik", "by filter"), ("exact", "exact"))
        if ends[column].notna().any()
    ]
    winner = judged.loc[judged["rank"].idxmin(), "kind"]
    caption = (
        f"{facts['local_searches']} local searches started at the guess and "
        f"{facts['global_searches']} global ones at random, each with {facts['passes']} passes of "
        f"{facts['particles']:,} particles. The best is a {winner} one. Fresh filters give it "
        f"{facts['loglik']:.2f} ± {facts['se']:.2f}"
    )
    if np.isfinite(facts["exact_loglik"]):
        caption += f", and its exact log-likelihood is {facts['exact_loglik']:.2f}"
    header = ["Searches", "Lowest", "Median", "Highest"]
    return Table("Log-likelihoods where IF2 ended", header, rows, caption + ".")


def estimates(fit: xr.DataTree) -> Table:
    table, facts = frame_of(fit, "estimates"), fit.attrs
    rates = table.drop(index=list(INITIAL))
    header = ["Parameter", "IF2"]
    rows = [[name, f"{value:.4f}"] for name, value in rates["if2"].items()]
    caption = f"At IF2's best point, {life_of_a_spot(fit)}."
    if "maximum" in rates:
        header += ["Exact maximum", "95% profile interval"]
        for row, (_, rate) in zip(rows, rates.iterrows(), strict=True):
            row += [f"{rate['maximum']:.4f}", _interval(rate["lower"], rate["upper"], ".3g")]
        caption = (
            f"Climbing the exact likelihood from the best IF2 points and a typical one reaches "
            f"{facts['maximum_loglik']:.2f}. There, {life_of_a_spot(fit)}."
        )
        if rates[["lower", "upper"]].isna().any(axis=None):
            caption += " An end marked ? lies where the exact likelihood is too costly to follow."
    return Table("Rates", header, rows, caption)


def initial_values(fit: xr.DataTree) -> Table:
    table, ends = frame_of(fit, "estimates").loc[list(INITIAL)], frame_of(fit, "searches/params")
    leaders = ends[frame_of(fit, "searches/likelihood")["rank"] <= CHECKED_FITS][list(INITIAL)]
    columns = {"IF2": table["if2"], "Exact maximum": table.get("maximum")}
    columns |= {"Lowest of best five": leaders.min(), "Highest": leaders.max()}
    shown = pd.DataFrame(columns).dropna(axis=1, how="all")
    spread = leaders.max() - leaders.min()
    return Table(
        "Initial values, as shares of the first day's spots",
        ["Parameter", *shown],
        [[name, *(f"{value:.3f}" for value in row)] for name, row in shown.iterrows()],
        f"Among the five best searches an initial value differs by up to {spread.max():.2f} "
        f"({spread.idxmax()}). Each bears only on the window's first days, so little pins it down.",
    )


def posterior(fit: xr.DataTree) -> Table:
    summary = frame_of(fit, "summary").loc[VARIANTS[fit.attrs["model"]].rates]
    rows = [
        [name, *(f"{value:.4f}" for value in row)]
        for name, row in summary[["mean", "sd", "q05", "q95"]].iterrows()
    ]
    return Table(
        "Posterior of the rates, by NUTS on the exact likelihood",
        ["Parameter", "Mean", "SD", "5%", "95%"],
        rows,
        "R-hat is at most {max_rhat:.3f}, with at least {min_ess:.0f} effective draws and "
        "{divergences} divergences. The initial values are held.".format_map(fit.attrs),
    )


def comparison(result: xr.DataTree) -> Table:
    """Of a `kp.fit` or `kp.compare` result."""
    table = frame_of(result, "comparison")
    rows = [
        [
            row["description"],
            str(row["parameters"]),
            f"{row['loglik']:.2f}" + (f" ± {row['se']:.2f}" if row["se"] else ""),
            _number(row["aic"], ".1f"),
            _number(row["aic"] - table["aic"].min(), ".1f"),
        ]
        for _, row in table.iterrows()
    ]
    caption = f"{verdict(result)} The nine initial values count as parameters."
    if table["aic"].hasnans:
        caption += " Where the AIC is ?, the log-likelihood is IF2's best, short of the maximum."
    header = ["Model", "Parameters", "Log-likelihood", "AIC", "Above best"]
    return Table("Against simple models that ignore the Sun", header, rows, caption)


def check(fit: xr.DataTree) -> Table:
    counts = fit["check"].to_dataset()
    means, observed = counts["simulated"].mean("path").to_pandas(), counts["observed"].to_series()
    rows = [["Data", *map(str, observed)]]
    rows += [[f"Fit {rank}", *(f"{mean:.1f}" for mean in means[rank])] for rank in means]
    best = counts["simulated"].isel(rank=0)
    above = (best > counts["observed"]).mean("path").to_series()
    return Table(
        "Storm and calm days, in the data and simulated",
        ["Days", f"Storm (Kp > {DISTURBED})", f"Calm (Kp < {CALM})"],
        rows,
        f"These are means of {best.sizes['path']} simulations from each of the best IF2 fits. Of "
        f"the first fit's simulations, {above['storm']:.0%} have more storm days than the data and "
        f"{above['calm']:.0%} have more calm days.",
    )


def years(result: xr.DataTree) -> Table:
    table = frame_of(result, "years")
    table["gain"] = table["loglik"] - table["baseline_loglik"]
    forms = dict(sunspots=".0f", activated=".1%", life=".1f", rho=".3f", base=".3f", gain="+.1f")
    rows = [
        [str(year), *(_number(row[name], form) for name, form in forms.items())]
        for year, row in table.iterrows()
    ]
    return Table(
        "The fit to each year",
        ["Year", "Sunspots", "Activated", "Life (days)", "rho", "base", "Gain"],
        rows,
        "Gain is the log-likelihood less that of the beta-binomial autoregression, which has 12 "
        f"parameters fewer. It is positive in {(table['gain'] > 0).sum()} of "
        f"{table['gain'].count()} years.",
    )


def verdict(result: xr.DataTree) -> str:
    """The best compartment model against the best simple one."""
    table = frame_of(result, "comparison").sort_values("aic")
    ours, simple = (table[table.index.isin(VARIANTS) == kind].iloc[0] for kind in (True, False))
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
        return f"{text} (95% interval {_interval(1 / gamma['upper'], 1 / gamma['lower'], '.1f')})"


def _interval(lower: float, upper: float, form: str) -> str:
    return f"{_number(lower, form)} to {_number(upper, form)}"


def _number(value: float, form: str) -> str:
    return "?" if np.isnan(value) else format(value, form)
