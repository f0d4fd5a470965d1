"""`maunder kp loglik`, `fit` and `years`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._outputs import Folder
from maunder.cli._shared import Json, Seed, announce, note, print_captioned, start_jax
from maunder.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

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
    guide: bool = True,
    tolerance: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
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
    guide
        Steer the filters by a learned guide.
    tolerance
        Add particles and filters until the standard error is under this.
    """
    params = _parse_params(param)
    start_jax()
    from maunder import kp
    from maunder._text import with_error

    frame = window(data.daily(kp.compartment.NEEDS), start, end)
    loglik_by = partial(kp.loglik, frame, params, model=model, exact=exact, seed=seed)
    result = loglik_by(particles=particles, replicates=replicates, guide=guide, tolerance=tolerance)
    announce(result, frame.attrs["notes"], json)
    if json:
        return
    filters = f"{replicates} filters" if replicates > 1 else "one filter"
    how = "" if tolerance else f" by {filters} of {particles:,} particles"
    print(kp.describe_model(result))
    estimate = with_error(result["loglik"], result["se"], 3)
    print(f"Log-likelihood {estimate}{' (exact)' if exact else how}")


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

    analysis = kp.compare if model == "all" else partial(kp.fit, model=model, bayes=bayes)
    _run(partial(analysis, effort=effort, seed=seed), data, start, end, out, json)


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

    _run(partial(kp.fit_years, seed=seed), data, start, end, out, json)


def window(frame: "pd.DataFrame", start: str | None, end: str | None) -> "pd.DataFrame":
    from maunder import data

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


def _run(
    analysis: Callable, data: DataOptions, start: str | None, end: str | None, out: Out, json: bool
) -> None:
    from maunder import kp, report

    frame = window(data.daily(kp.compartment.NEEDS), start, end)
    if out:
        out.mkdir(parents=True, exist_ok=True)  # fails before the work, not after
    result = analysis(frame, progress=True)
    announce(kp.summary(result), frame.attrs["notes"], json)
    if not json:
        print_captioned(report.digest_kp_fit(result))
    if out:
        page = report.save_kp_fit(result, out)
        note(f"Saved {page.stem}.nc and {page.name} in {out}")
