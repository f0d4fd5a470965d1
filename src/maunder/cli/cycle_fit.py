"""`maunder cycle fit`, `compare` and `study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._outputs import Folder, write_figure
from maunder.cli._shared import Json, Seed, announce, note, print_captioned, print_table, start_jax

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from maunder.cycle._record import Facts

ShapeName = Literal["two-piece", "hathaway", "two-peaks"]
Likelihood = Literal["ar", "gaussian", "poisson"]
Sampler = Literal["nuts", "slice", "nested"]
Repeated = Parameter(negative="")
Cycle = Annotated[int | None, Parameter(help="The cycle's number, from 1 to the current one.")]
Start = Annotated[str | None, Parameter(help="First month, as YYYY-MM, in place of --cycle.")]
End = Annotated[str | None, Parameter(help="Last month, as YYYY-MM.")]
Out = Annotated[Folder, Parameter(help="A folder for the result, as netCDF, and its figures.")]

_COLUMNS = dict(mean="Mean", sd="SD", q05="5%", q95="95%", r_hat="R-hat", ess_bulk="ESS")


def fit(
    *,
    cycle: Cycle = None,
    start: Start = None,
    end: End = None,
    shape: ShapeName = "two-piece",
    likelihood: Likelihood = "ar",
    prior: Annotated[tuple[str, ...], Repeated] = (),
    sampler: Sampler = "nuts",
    out: Out = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Fit a curve to one sunspot cycle.

    Parameters
    ----------
    shape
        The family of curves.
    likelihood
        Noise about the curve's square root: autoregressive, independent Gaussian, or Poisson.
    prior
        Replaces a default, as 'c=normal(13,1)', 'rise=uniform(3,6)' or 'b=lognormal(4,0.2)'.
        May be repeated.
    sampler
        NUTS, ensemble slice sampling, or nested sampling, which also gives the evidence.
    """
    start_jax()
    from maunder import cycle as cycles

    monthly = data.monthly()
    result = cycles.fit(
        monthly,
        cycle,
        start=start,
        end=end,
        shape=shape,
        likelihood=likelihood,
        priors=prior,
        sampler=sampler,
        seed=seed,
        progress=True,
    )
    if out:
        from maunder.plots import cycle_fit as plots

        _save(out, "fit", result, curve=plots.fitted_cycle(result), corner=plots.corner(result))
    announce(summary := cycles.summary(result), monthly.attrs["notes"], json)
    if json:
        return
    from maunder.plots.cycle_fit import label

    shown = [column for column in _COLUMNS if column in result["summary"]]
    print_table(
        f"{_months(summary)}: {shape} shape, {likelihood} likelihood",
        ["Parameter", *(_COLUMNS[column] for column in shown)],
        [
            [label(name), *(f"{row[c]:.{0 if c == 'ess_bulk' else 3}f}" for c in shown)]
            for name, row in summary["params"].items()
        ],
    )
    if "observed_smoothed_peak" in summary:
        print(
            "Highest smoothed number observed: {observed_smoothed_peak:.1f}, at "
            "{observed_smoothed_tmax:.3f}.".format_map(summary)
        )
    print(_checks(summary))


def compare(
    *,
    cycle: Cycle = None,
    start: Start = None,
    end: End = None,
    shape: Annotated[tuple[ShapeName, ...], Repeated] = ("two-piece", "hathaway", "two-peaks"),
    likelihood: Annotated[tuple[Likelihood, ...], Repeated] = ("ar",),
    live: int = 1024,
    out: Out = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Compare models of one cycle by their evidence.

    Parameters
    ----------
    shape
        A shape to compare. May be repeated.
    likelihood
        A likelihood to pair with each shape. May be repeated.
    live
        Live points of nested sampling. Four times as many halve the error.
    """
    start_jax()
    from maunder import bayes
    from maunder import cycle as cycles

    monthly = data.monthly()
    result = cycles.compare(
        monthly,
        cycle,
        start=start,
        end=end,
        shapes=shape,
        likelihoods=likelihood,
        live=live,
        seed=seed,
        progress=True,
    )
    if out:
        from maunder.plots import cycle_fit as plots

        _save(out, "compare", result, evidence=plots.evidence(result))
    announce(summary := cycles.summary(result), monthly.attrs["notes"], json)
    if json:
        return
    best, second, *_ = models = summary["models"]
    titles = {"": f"{_months(summary)}, default priors", "wide_": "Priors twice as wide"}
    for wide, title in titles.items():
        rows = [
            [
                name,
                f"{row[f'{wide}log_evidence']:.3f} ± {row[f'{wide}se']:.3f}",
                f"{row[f'{wide}log_bayes_factor']:.3f} ± {row[f'{wide}log_bayes_factor_se']:.3f}",
                f"{row[f'{wide}bayes_factor']:.3g}",
            ]
            for name, row in models.items()
        ]
        print_table(title, ["Model", "Log evidence", f"Less {best}'s", "Bayes factor"], rows)
    for wide, priors in (("", "default"), ("wide_", "wider")):
        factor, error = (models[second][f"{wide}log_bayes_factor{part}"] for part in ("", "_se"))
        reading = bayes.describe_bayes_factor(-factor, error, best, second)
        print(f"The best two, under the {priors} priors: {reading}.")


def study(
    *,
    sampler: Annotated[tuple[Sampler, ...], Repeated] = ("nuts", "slice", "nested"),
    effort: Literal["quick", "standard", "thorough"] = "standard",
    out: Out = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Test whether one cycle's shape predicts the next, on 1924 to 1964.

    Parameters
    ----------
    sampler
        A sampler for the first cycle. May be repeated. Evidence always comes from nested sampling.
    effort
        How many draws and live points to use.
    """
    start_jax()
    from maunder import cycle

    monthly = data.monthly()
    result = cycle.study(monthly, samplers=sampler, effort=effort, seed=seed, progress=True)
    if out:
        from maunder.plots import cycle_fit as plots

        figures = {"samplers": plots.samplers(result), "forecast": plots.chained_forecast(result)}
        _save(out, "study", result, **figures)
    announce(cycle.summary(result), monthly.attrs["notes"], json)
    if not json:
        from maunder.report._cycle_study import digest

        print_captioned(digest(result))


def _months(facts: "Facts") -> str:
    months = f"{facts['start']} to {facts['end']}"
    return f"Cycle {facts['cycle']}, {months}" if "cycle" in facts else months


def _checks(facts: "Facts") -> str:
    if "log_evidence" in facts:
        return f"Log evidence {facts['log_evidence']:.3f} ± {facts['log_evidence_se']:.3f}."
    return (
        f"Checks passed on run {facts['attempts']}: R-hat at most {facts['max_rhat']:.3f}, "
        f"at least {facts['min_ess']:.0f} effective draws, {facts['divergences']} divergences."
    )


def _save(folder: Path, name: str, result: "xr.DataTree", **figures: "Figure") -> None:
    from maunder import results

    results.save(result, folder / f"cycle_{name}.nc")
    for suffix, figure in figures.items():
        write_figure(figure, folder / f"cycle_{name}_{suffix}.png")
    note(f"Saved cycle_{name}.nc and its figures in {folder}")
