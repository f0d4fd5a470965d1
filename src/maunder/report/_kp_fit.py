"""The compartment model's results as sections of a page, and as tables for the command line."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from maunder import results
from maunder.files import replacing
from maunder.kp._tables import as_text, cell, frame_of, grid_text
from maunder.kp.compartment._checks import CALM, DISTURBED
from maunder.kp.compartment._fitting import CHECKED_FITS, HEADING, fits_in
from maunder.kp.compartment._model import INITIAL, activated_share
from maunder.kp.compartment._variants import VARIANTS
from maunder.notes import from_attrs
from maunder.plots import kp_fit as plots
from maunder.plots.posterior import corner
from maunder.report._blocks import Block, Figure, Section, Table
from maunder.report._page import render


def save_kp_fit(result: xr.DataTree, folder: str | PathLike[str]) -> Path:
    """Save a result of `kp.fit`, `kp.compare` or `kp.fit_years`, and return its page's path."""
    if "years" in result:
        sections = [_years_section(result)]
    elif "fits" in result:
        sections = [Section("The variants compared", [_comparison_table(result)], _verdict(result))]
        for name, fit in fits_in(result).items():
            sections.append(replace(section(fit), title=VARIANTS[name].description))
    else:
        sections = [section(result)]
    path = Path(folder, "kp_years.html" if "years" in result else "kp_fit.html")
    lead = "Data from {sources}; seed {seed}.".format_map(result.attrs)
    with replacing(path) as scratch:
        scratch.write_text(render("The compartment model of Kp", lead, sections), encoding="utf-8")
        results.save(result, path.with_suffix(".nc"))
    return path


def digest(result: xr.DataTree) -> list[str | Table]:
    """The main tables of such a result, with the sentences that go between them."""
    if "years" in result:
        return [_years_table(result), _years_section(result).summary]
    blocks: list[str | Table] = []
    for fit in fits_in(result).values():
        heading = HEADING.format_map(fit.attrs)
        blocks += [heading, _searches_table(fit), _estimates_table(fit), _check_table(fit)]
    posterior = [_posterior_table(result)] if "posterior" in result else []
    return [*blocks, *posterior, _comparison_table(result)]


def section(fit: xr.DataTree) -> Section:
    facts = fit.attrs
    checks: list[Block] = [_simulation(fit), _check(fit), _check_table(fit), _ess(fit)]
    return Section(
        f"Sunspots and Kp, {facts['start']} to {facts['end']}",
        [
            "Do new sunspots explain geomagnetic storms? In the compartment model, each rise in "
            "the sunspot number is a birth of spots. On the sixth, seventh and eighth days a spot "
            "may become active, at the rates Beta_6, Beta_7 and Beta_8, and an active spot decays "
            "at the rate gamma. With I spots active, three times the day's maximum Kp is binomial, "
            "with 27 trials and a chance of 1 - exp(-base - rho I).",
            f"{VARIANTS[facts['model']].change} The rates hold for sunspot numbers of "
            f"version {facts['sunspot_scale']}. {facts['notes']}",
            Section("The data", [_record(fit), _correlations(fit)]),
            Section("Iterated filtering (IF2)", [_searches_table(fit), _traces(fit), _pairs(fit)]),
            Section("Estimates", _estimates(fit)),
            Section("How well it fits", [_comparison_table(fit), *checks]),
        ],
        f"In the fitted model, {_life_of_a_spot(fit)}. {_verdict(fit)}",
    )


def _years_section(result: xr.DataTree) -> Section:
    table = frame_of(result, "years")
    ranks = table.corr("spearman")["sunspots"]
    finding = (
        f"Over {table['loglik'].count()} years, the median share of spots that become active is "
        f"{table['activated'].median():.1%}, and their median life "
        f"{table['life'].median():.1f} days."
    )
    if table["loglik"].count() > 2:
        finding += (
            f" Rank correlations with the year's sunspot number are {ranks['activated']:+.2f} for "
            f"that share, {ranks['life']:+.2f} for the life, {ranks['rho']:+.2f} for rho and "
            f"{ranks['base']:+.2f} for base."
        )
    figure = Figure(
        "The rates against the solar cycle",
        plots.years(result),
        "The share of spots that become active, their life, rho and base, by year over the shape "
        "of the solar cycle, and against the year's mean sunspot number.",
        "A model that described the physics would keep the same rates through the cycle. Here the "
        f"share runs from {table['activated'].min():.1%} to {table['activated'].max():.1%}.",
    )
    title = f"The compartment model by year, {table.index[0]} to {table.index[-1]}"
    return Section(title, [figure, _years_table(result), *from_attrs(result.attrs)], finding)


def _record(fit: xr.DataTree) -> Figure:
    days, (disturbed, calm) = frame_of(fit, "record"), fit["check/observed"].to_numpy()
    return Figure(
        "Kp, sunspots and their daily change",
        plots.record(fit),
        "Three series by date: the day's maximum Kp, the sunspot number, and its daily change.",
        f"Of {fit.attrs['days']:,} days, {disturbed} are disturbed, with Kp above {DISTURBED}, and "
        f"{calm} are calm, below {CALM}. Kp first reaches its highest, "
        f"{days['kp_max'].max():.1f}, on {days['kp_max'].idxmax():%Y-%m-%d}. On average "
        f"{days['births'].mean():.1f} spots are born a day.",
    )


def _correlations(fit: xr.DataTree) -> Figure:
    table = frame_of(fit, "correlations")
    later = table.loc[0:, "cross"].dropna()
    caption = "One of the series never changes, so they have no correlation."
    if len(later):
        caption = (
            f"Sunspots correlate most with Kp {later.idxmax()} days later, at {later.max():.2f}. "
            f"From one day to the next, Kp's autocorrelation is {table.loc[1, 'kp']:.2f} and the "
            f"sunspot number's {table.loc[1, 'sunspots']:.2f}. Series with memory leave the band "
            "by chance more often than white noise does."
        )
    return Figure(
        "Autocorrelations and cross-correlation",
        plots.correlations(fit),
        "Bars by lag: the autocorrelation of Kp, that of the sunspot number, and their "
        "cross-correlation.",
        caption,
    )


def _traces(fit: xr.DataTree) -> Figure:
    passes = fit["searches/trace_stats/loglik"].median("search").to_numpy()
    spread = frame_of(fit, "searches/params")[list(plots.rate_labels(fit))].quantile([0.25, 0.75])
    ratio = spread.iloc[1] / spread.iloc[0]
    return Figure(
        "The searches, pass by pass",
        plots.traces(fit),
        "One line for each search: its log-likelihood, each rate and one initial value, by pass.",
        f"The median log-likelihood of the perturbed model goes from {passes[0]:.0f} to "
        f"{passes[-1]:.0f}. The searches agree best on {ratio.idxmin()} and least on "
        f"{ratio.idxmax()}, whose quartiles end a factor of {ratio.min():.2f} and "
        f"{ratio.max():.2f} apart.",
    )


def _pairs(fit: xr.DataTree) -> Figure:
    ends = frame_of(fit, "searches/params")[list(plots.rate_labels(fit))]
    ranks = ends.corr("spearman").where(np.tri(ends.shape[1], k=-1, dtype=bool)).stack().dropna()
    pair = ranks.abs().idxmax()
    return Figure(
        "Where the searches ended",
        plots.pairs(fit),
        "Scatter plots of each rate against each other and the log-likelihood, a point a search.",
        f"The most closely tied rates are {pair[0]} and {pair[1]}, with rank correlation "
        f"{ranks[pair]:+.2f}.",
    )


def _estimates(fit: xr.DataTree) -> list[Block]:
    blocks: list[Block] = [_estimates_table(fit)]
    if "profiles" in fit:
        rates = frame_of(fit, "estimates").loc[list(plots.rate_labels(fit))]
        at_zero = rates.index[rates["lower"] == 0]
        zero = f"The data allow zero for {', '.join(at_zero)}." if len(at_zero) else ""
        bounded = ((rates["lower"] > 0) & np.isfinite(rates["upper"])).sum()
        alt = "The highest exact log-likelihood at each value of each rate, and its 95% interval."
        caption = f"Of the {len(rates)} rates, {bounded} are bounded on both sides. {zero}"
        blocks.append(Figure("Profile likelihoods", plots.profiles(fit), alt, caption))
    if "posterior" in fit:
        summary = _posterior_table(fit)
        alt = "The posterior density of each rate, and each pair's 50% and 90% regions."
        plot = corner(fit, plots.rate_labels(fit))
        blocks += [summary, Figure("Joint posterior of the rates", plot, alt, summary.caption)]
    return [*blocks, _initial_values_table(fit)]


def _simulation(fit: xr.DataTree) -> Figure:
    simulated, data = fit["simulation/simulated/y"], fit["simulation/observed_data/y"]
    low, high = simulated.quantile([0.05, 0.95], "path")
    inside = int(((data >= low) & (data <= high)).sum()) / fit.attrs["days"]
    return Figure(
        "Simulations over the data",
        plots.simulation(fit),
        "The daily maximum Kp by date, over the median and 90% band of simulations from the fit.",
        f"The band of {simulated.sizes['path']} simulations from IF2's best point, which see the "
        f"sunspots but no Kp, holds {inside:.0%} of the days. Mean Kp is "
        f"{float(simulated.mean()) / 3:.1f} in them and {float(data.mean()) / 3:.1f} in the data.",
    )


def _check(fit: xr.DataTree) -> Figure:
    disturbed, calm = fit["check/simulated"].mean(["rank", "path"]).to_numpy()
    observed = fit["check/observed"].to_numpy()
    return Figure(
        "Disturbed and calm days from the best fits",
        plots.check(fit),
        "For each of the best fits, the mean and 90% range of simulated disturbed and calm days, "
        "with the data's counts as dashed lines.",
        f"The fits simulate {disturbed:.1f} disturbed days against the data's {observed[0]}, and "
        f"{calm:.1f} calm days against {observed[1]}.",
    )


def _ess(fit: xr.DataTree) -> Figure:
    days = fit["filter/filter"].to_dataset()[["ess", "cond_loglik"]].to_dataframe()
    day, worst = days["ess"].idxmin(), days["cond_loglik"].idxmin()
    return Figure(
        "The filter, day by day",
        plots.ess(fit),
        "The effective sample size and the conditional log-likelihood of one filter, by date.",
        f"At IF2's best point, the {fit.attrs['particles']:,} particles fall to "
        f"{days['ess'].min():.1f} effective ones on {day:%Y-%m-%d}, when Kp is "
        f"{frame_of(fit, 'record').loc[day, 'kp_max']:.1f}. The least expected day is "
        f"{worst:%Y-%m-%d}, with log-likelihood {days['cond_loglik'].min():.1f}.",
    )


def _searches_table(fit: xr.DataTree) -> Table:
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
        f"{facts['loglik']:.2f} ± {facts['se']:.2f}"
    )
    if np.isfinite(facts["exact_loglik"]):
        caption += f", and its exact log-likelihood is {facts['exact_loglik']:.2f}"
    header = ["Searches", "Lowest", "Median", "Highest"]
    return Table("Log-likelihoods where IF2 ended", header, rows, caption + ".")


def _estimates_table(fit: xr.DataTree) -> Table:
    table, facts = frame_of(fit, "estimates"), fit.attrs
    rates = table.drop(index=list(INITIAL))
    columns = {"Parameter": "{parameter}", "IF2": "{if2:.4f}"}
    caption = f"At IF2's best point, {_life_of_a_spot(fit)}."
    if "maximum" in rates:
        columns["Exact maximum"] = "{maximum:.4f}"
        columns["95% profile interval"] = "{lower:.3g} to {upper:.3g}"
        caption = (
            f"Climbing the exact likelihood from the best IF2 points and a typical one reaches "
            f"{facts['maximum_loglik']:.2f}. There, {_life_of_a_spot(fit)}."
        )
        if rates[["lower", "upper"]].isna().any(axis=None):
            caption += " An end marked ? lies where the exact likelihood is too costly to follow."
    return Table("Rates", *as_text(rates, columns), caption)


def _initial_values_table(fit: xr.DataTree) -> Table:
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


def _posterior_table(fit: xr.DataTree) -> Table:
    rates = frame_of(fit, "summary").loc[VARIANTS[fit.attrs["model"]].rates]
    columns = dict(mean="Mean", sd="SD", q05="5%", q95="95%")
    return Table(
        "Posterior of the rates, by NUTS on the exact likelihood",
        *grid_text("Parameter", rates[list(columns)].rename(columns=columns), "{:.4f}"),
        "R-hat is at most {max_rhat:.3f}, with at least {min_ess:.0f} effective draws and "
        "{divergences} divergences. The initial values are held.".format_map(fit.attrs),
    )


def _comparison_table(result: xr.DataTree) -> Table:
    """Of a `kp.fit` or `kp.compare` result."""
    table = frame_of(result, "comparison")
    table["error"] = [f" ± {se:.2f}" if se else "" for se in table["se"]]
    table["gap"] = table["aic"] - table["aic"].min()
    columns = {"Model": "{description}", "Parameters": "{parameters}"}
    columns["Log-likelihood"] = "{loglik:.2f}{error}"
    columns |= {"AIC": "{aic:.1f}", "Above best": "{gap:.1f}"}
    caption = f"{_verdict(result)} The nine initial values count as parameters."
    if table["aic"].hasnans:
        caption += " Where the AIC is ?, the log-likelihood is IF2's best, short of the maximum."
    return Table("Against simple models that ignore the Sun", *as_text(table, columns), caption)


def _check_table(fit: xr.DataTree) -> Table:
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


def _years_table(result: xr.DataTree) -> Table:
    table = frame_of(result, "years")
    table["gain"] = table["loglik"] - table["baseline_loglik"]
    columns = {"Year": "{year}", "Sunspots": "{sunspots:.0f}", "Activated": "{activated:.1%}"}
    columns |= {"Life (days)": "{life:.1f}", "rho": "{rho:.3f}", "base": "{base:.3f}"}
    return Table(
        "The fit to each year",
        *as_text(table, columns | {"Gain": "{gain:+.1f}"}),
        "Gain is the log-likelihood less that of the beta-binomial autoregression, which has 12 "
        f"parameters fewer. It is positive in {(table['gain'] > 0).sum()} of "
        f"{table['gain'].count()} years.",
    )


def _verdict(result: xr.DataTree) -> str:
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


def _life_of_a_spot(fit: xr.DataTree) -> str:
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
