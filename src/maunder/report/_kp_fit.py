"""The section on a `kp.fit` result, with its figures."""

import numpy as np
import xarray as xr

from maunder.kp._tables import frame_of
from maunder.kp.compartment._checks import CALM, DISTURBED
from maunder.kp.compartment._variants import VARIANTS
from maunder.plots import kp_fit as plots
from maunder.plots.posterior import corner
from maunder.report import _kp_fit_tables as tables
from maunder.report._blocks import Block, Figure, Section

_QUESTION = "Do new sunspots explain storms?"


def section(fit: xr.DataTree) -> Section:
    facts = fit.attrs
    checks: list[Block] = [_simulation(fit), _check(fit), tables.check(fit), _ess(fit)]
    return Section(
        f"Sunspots and Kp, {facts['start']} to {facts['end']}",
        [
            "In the compartment model, each rise in "
            "the sunspot number is a birth of spots. On the sixth, seventh and eighth days a spot "
            "may become active, at the rates Beta_6, Beta_7 and Beta_8, and an active spot decays "
            "at the rate gamma. With I spots active, three times the day's maximum Kp is binomial, "
            "with 27 trials and a chance of 1 - exp(-base - rho I).",
            f"{VARIANTS[facts['model']].change} The rates hold for sunspot numbers of "
            f"version {facts['sunspot_scale']}. {facts['notes']}",
            tables.comparison(fit),
            Section("The data", [_record(fit), _correlations(fit)]),
            Section("Iterated filtering (IF2)", [tables.searches(fit), _traces(fit), _pairs(fit)]),
            Section("Estimates", _estimates(fit)),
            Section("How well it fits", checks),
        ],
        f"{_QUESTION} {tables.answer(fit)} As fitted, {tables.life_of_a_spot(fit)}.",
        {_QUESTION: tables.answer(fit)},
    )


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
        "Scatter plots of the rates against each other and the log-likelihood, a point a search.",
        f"The most closely tied rates are {pair[0]} and {pair[1]}, with rank correlation "
        f"{ranks[pair]:+.2f}.",
        plots.pairs(fit, names=pair),
    )


def _estimates(fit: xr.DataTree) -> list[Block]:
    blocks: list[Block] = [tables.estimates(fit)]
    if "profiles" in fit:
        rates = frame_of(fit, "estimates").loc[list(plots.rate_labels(fit))]
        at_zero = rates.index[rates["lower"] == 0]
        zero = f"The data allow zero for {', '.join(at_zero)}." if len(at_zero) else ""
        bounded = ((rates["lower"] > 0) & np.isfinite(rates["upper"])).sum()
        alt = "The highest exact log-likelihood at each value of each rate, and its 95% interval."
        caption = f"Of the {len(rates)} rates, {bounded} are bounded on both sides. {zero}"
        blocks.append(Figure("Profile likelihoods", plots.profiles(fit), alt, caption))
    if "posterior" in fit:
        summary = tables.posterior(fit)
        alt = "The posterior density of the rates, and each pair's 50% and 90% regions."
        plot = corner(fit, plots.rate_labels(fit))
        narrow = corner(fit, {name: plots.LABELS[name] for name in ("gamma", "rho")})
        title = "Joint posterior of the rates"
        blocks += [summary, Figure(title, plot, alt, summary.caption, narrow)]
    return [*blocks, tables.initial_values(fit)]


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
