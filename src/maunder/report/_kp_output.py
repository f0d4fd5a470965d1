"""What `kp fit` and `kp years` give: a page to save, and tables to print."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import xarray as xr

from maunder import results
from maunder.files import replacing
from maunder.kp import describe_model
from maunder.kp.compartment._fitting import fits_in
from maunder.kp.compartment._variants import VARIANTS
from maunder.report import _kp_fit, _kp_years
from maunder.report import _kp_fit_tables as tables
from maunder.report._blocks import Section, Table
from maunder.report._page import render


def save_kp_fit(result: xr.DataTree, folder: str | PathLike[str]) -> Path:
    """Save a fit of the compartment model as a page, with its netCDF file beside it.

    Args:
        result: From `kp.fit`, `kp.compare` or `kp.fit_years`.
        folder: Where to write `kp_fit.html` and `kp_fit.nc`, or `kp_years.html` and `kp_years.nc`.

    Returns:
        The path of the page.
    """
    if "years" in result:
        sections = [_kp_years.section(result)]
    elif "fits" in result:
        table = tables.comparison(result)
        sections = [Section("The variants compared", [table], tables.verdict(result))]
        for name, fit in fits_in(result).items():
            title = VARIANTS[name].description
            sections.append(replace(_kp_fit.section(fit), title=title, answers={}))
    else:
        sections = [replace(_kp_fit.section(result), answers={})]  # its summary comes first anyway
    path = Path(folder, "kp_years.html" if "years" in result else "kp_fit.html")
    lead = "Data from {sources}; seed {seed}.".format_map(result.attrs)
    with replacing(path) as scratch:
        scratch.write_text(render("The compartment model of Kp", lead, sections), encoding="utf-8")
        results.save(result, path.with_suffix(".nc"))
    return path


def digest_kp_fit(result: xr.DataTree) -> list[str | Table]:
    """Give what `maunder kp fit` and `maunder kp years` print.

    Args:
        result: From `kp.fit`, `kp.compare` or `kp.fit_years`.

    Returns:
        Its main tables, with the sentences that go between them.
    """
    if "years" in result:
        return [_kp_years.by_year(result), _kp_years.finding(result)]
    blocks: list[str | Table] = []
    for fit in fits_in(result).values():
        shown = tables.searches(fit), tables.estimates(fit), tables.check(fit)
        blocks += [describe_model(fit.attrs), *shown]
    posterior = [tables.posterior(result)] if "posterior" in result else []
    return [*blocks, *posterior, tables.comparison(result)]
