"""`maunder kp loglik`, `fit` and `years`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._outputs import Folder
from maunder.cli._shared import Json, Seed, note, print_captioned, print_json, start_jax
from maunder.errors import InputError
from maunder.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from maunder.report._blocks import Section

START, END = "2004-07-01", "2004-12-30"

Model = Literal["basic", "inert", "returning", "beta-binomial"]
Effort = Annotated[
    Literal["quick", "standard", "thorough"],
    Parameter(help="How many particles, searches and draws to use."),
]
Start = Annotated[str, Parameter(help="First day of the compartment model's window.")]
End = Annotated[str, Parameter(help="Its last day.")]
Out = Annotated[Folder, Parameter(help="A folder for the result, as netCDF and as a page.")]
Flag = Annotated[bool, Parameter(negative="")]


def loglik(
    *,
    start: Start = START,
    end: End = END,
    param: Annotated[tuple[str, ...], Parameter(negative="", consume_multiple=True)] = (),
    model: Model = "basic",
    exact: Flag = False,
    particles: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10**6))] = 2000,
    replicates: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10**4))] = 10,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Give the log-likelihood of the compartment model.

    Parameters
    ----------
    param
        NAME=VALUE, in place of the starting guess. May be repeated.
    model
        The variant of the model.
    exact
        Use the exact recursion, not particle filters.
    particles
        Particles in each filter.
    replicates
        Independent filters. A standard error needs two or more.
    """
    params = _parse_params(param)
    start_jax()
    from maunder import kp

    settings = dict(particles=particles, replicates=replicates, seed=seed)
    result = kp.loglik(read_window(data, start, end), params, model=model, exact=exact, **settings)
    if result["notes"]:
        note(result["notes"])
    if json:
        print_json(result)
        return
    filters = f"± {result['se']:.3f} by {replicates} filters" if replicates > 1 else "by one filter"
    how = "(exact)" if exact else f"{filters} of {particles:,} particles"
    print(_heading(result))
    print(f"Log-likelihood {result['loglik']:.3f} {how}")


def fit(
    *,
    start: Start = START,
    end: End = END,
    model: Literal[Model, "all"] = "basic",
    effort: Effort = "standard",
    bayes: Flag = False,
    out: Out = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Fit the compartment model by IF2, and compare it with simple models.

    Parameters
    ----------
    model
        A variant of the model, or all of them to compare by AIC.
    bayes
        Also sample the rates' posterior, by NUTS on the exact likelihood.
    """
    if bayes and model == "all":
        raise InputError("--bayes takes one --model, not all")
    start_jax()
    from maunder import kp
    from maunder.report import kp_section, kp_tables

    frame = read_window(data, start, end)
    _prepare(out)
    if model == "all":
        result = kp.compare(frame, effort=effort, seed=seed, progress=True)
        fits = dict(result["fits"].children)
        best = fits[result.attrs["best"]]
    else:
        result = best = kp.fit(
            frame, model=model, effort=effort, bayes=bayes, seed=seed, progress=True
        )
        fits = {model: result}
    if best.attrs["notes"]:
        note(best.attrs["notes"])
    if json:
        rows = kp_tables.frame_of(result, "comparison").to_dict("index")
        models = {name: rows.pop(name) | {"fit": _summary(one)} for name, one in fits.items()}
        if model != "all":
            del models[model]["fit"]
        print_json(_summary(best) | {"models": models, "baselines": rows})
    else:
        for one in fits.values():
            print(f"{_heading(one.attrs)}\n")
            print_captioned(
                table(one) for table in (kp_tables.searches, kp_tables.estimates, kp_tables.check)
            )
        print_captioned(
            [*([kp_tables.posterior(result)] if bayes else []), kp_tables.comparison(result)]
        )
    if out:
        _save(out / "kp_fit", result, kp_section.sections(result))


def years(
    *,
    start: Annotated[str | None, Parameter(help="First day; by default the data's.")] = None,
    end: Annotated[str | None, Parameter(help="Last day; by default the data's.")] = None,
    out: Out = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Fit the compartment model to every year, to see its rates over the solar cycle."""
    start_jax()
    from maunder import kp
    from maunder.report import kp_section, kp_tables

    frame = read_window(data, start, end)
    _prepare(out)
    result = kp.fit_years(frame, seed=seed, progress=True)
    section = kp_section.years_section(result)
    if json:
        rows = kp_tables.frame_of(result, "years").reset_index().to_dict("records")
        print_json(result.attrs | {"years": rows})
    else:
        print_captioned([kp_tables.years(result)])
        print(section.summary)
    if out:
        _save(out / "kp_years", result, [section])


def read_window(options: DataOptions, start: str | None, end: str | None) -> "pd.DataFrame":
    from maunder import data

    frame = options.daily(need=("kp_max", "sunspots"))
    try:
        return data.window(frame, start, end)
    except InputError as error:
        if start != START and end != END:
            raise
        # The date at fault may be one that the user never typed.
        raise InputError(f"{error}; --start and --end are {START} and {END} unless given") from None


def _parse_params(pairs: Iterable[str]) -> dict[str, float]:
    params: dict[str, float] = {}
    for pair in pairs:
        name, _, value = map(str.strip, pair.partition("="))
        if name in params:
            raise InputError(f"--param gives {name} twice")
        try:
            params[name] = float(value)
        except ValueError:
            raise InputError(f"--param {pair!r} is not NAME=NUMBER, such as gamma=0.3") from None
    return params


def _summary(fit: "xr.DataTree") -> dict[Any, Any]:
    """`loglik`, `se`, `exact_loglik` and `params` are IF2's own; the exact `maximum` is apart."""
    from maunder.report.kp_tables import frame_of

    estimates, summary = frame_of(fit, "estimates"), dict(fit.attrs)
    observed, simulated = fit["check/observed"].to_series(), fit["check/simulated"].mean("path")
    summary |= {
        "params": estimates["if2"].to_dict(),
        "active_life": 1 / estimates.loc["gamma", "if2"],
        "searches": frame_of(fit, "searches/likelihood").to_dict("records"),
        "check": {
            f"{days}_days": dict(observed=count, simulated=simulated.sel(days=days).to_numpy())
            for days, count in observed.items()
        },
    }
    if "profiles" in fit:
        summary["maximum"] = {
            "loglik": summary.pop("maximum_loglik"),
            "params": estimates["maximum"].to_dict(),
            "intervals": estimates.loc[list(fit["profiles"]), ["lower", "upper"]].to_dict("index"),
        }
    if "posterior" in fit:
        summary["posterior"] = frame_of(fit, "summary").to_dict("index")
    return summary


def _heading(facts: dict[Any, Any]) -> str:
    return (
        "The {model} model on {days:,} days, {start} to {end}, with sunspot numbers of version "
        "{sunspot_scale}".format_map(facts)
    )


def _prepare(folder: Path | None) -> None:
    """Find out that a folder cannot be made before the work, not after."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)


def _save(stem: Path, result: "xr.DataTree", sections: list["Section"]) -> None:
    from maunder import results
    from maunder.report._page import render

    facts = result.attrs
    lead = f"Data from {facts['sources']}; seed {facts['seed']}."
    page = render("The compartment model of Kp", lead, sections)
    with replacing(stem.with_suffix(".html")) as scratch:
        scratch.write_text(page, encoding="utf-8")
        results.save(result, stem.with_suffix(".nc"))
    note(f"Saved {stem.name}.nc and {stem.name}.html in {stem.parent}")
