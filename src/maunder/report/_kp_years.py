"""The section on a `kp.fit_years` result."""

import xarray as xr

from maunder._text import as_text
from maunder.kp._tables import frame_of
from maunder.notes import from_attrs
from maunder.plots import kp_fit as plots
from maunder.report._blocks import Figure, Section, Table


def section(result: xr.DataTree) -> Section:
    table = frame_of(result, "years")
    figure = Figure(
        "The rates against the solar cycle",
        plots.years(result),
        "The share of spots that become active, their life, rho and base, by year over the shape "
        "of the solar cycle, and against the year's mean sunspot number.",
        "A model that described the physics would keep the same rates through the cycle. Here the "
        f"share runs from {table['activated'].min():.1%} to {table['activated'].max():.1%}.",
    )
    title = f"The compartment model by year, {table.index[0]} to {table.index[-1]}"
    return Section(title, [figure, by_year(result), *from_attrs(result.attrs)], finding(result))


def by_year(result: xr.DataTree) -> Table:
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


def finding(result: xr.DataTree) -> str:
    table = frame_of(result, "years")
    ranks = table.corr("spearman")["sunspots"]
    text = (
        f"Over {table['loglik'].count()} years, the median share of spots that become active is "
        f"{table['activated'].median():.1%}, and their median life "
        f"{table['life'].median():.1f} days."
    )
    if table["loglik"].count() > 2:
        text += (
            f" Rank correlations with the year's sunspot number are {ranks['activated']:+.2f} for "
            f"that share, {ranks['life']:+.2f} for the life, {ranks['rho']:+.2f} for rho and "
            f"{ranks['base']:+.2f} for base."
        )
    return text
