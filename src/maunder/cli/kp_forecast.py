"""`maunder kp forecast` and `maunder kp hindcast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._outputs import (
    CsvFile,
    Folder,
    PictureFile,
    check_outputs,
    write_csv,
    write_figure,
)
from maunder.cli._shared import Json, Seed, note, print_json, print_table, start_jax

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

AsOf = Annotated[
    str | None,
    Parameter(help="The last day whose data may be used. By default the forecast starts today."),
]
Official = Annotated[
    Path | None, Parameter(help="NOAA's 3-day text forecast, to take in as further evidence.")
]
_SHOWN_LEADS = (1, 2, 3, 7, 14, 27)


def forecast(
    *,
    as_of: AsOf = None,
    days: int = 7,
    official: Official = None,
    out: Annotated[CsvFile, Parameter(alias="--csv")] = None,
    plot: PictureFile = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Forecast each coming day's maximum Kp, and the chances of storms.

    Parameters
    ----------
    days
        How many UTC days to forecast, up to 60.
    out
        Write the table, with each day's whole distribution, to this CSV file.
    plot
        Draw a fan chart to this .png, .svg or .pdf file.
    """
    check_outputs([*data.files, official], out=out, plot=plot)
    start_jax()
    from maunder.kp._forecasting.tables import forecast_table, percent

    result = forecast_from(data, as_of, days, official, seed)
    table = forecast_table(result)
    if out:
        write_csv(table, out)
    if plot:
        from maunder.plots.kp_forecast import fan_chart

        write_figure(fan_chart(result), plot)
    if json:
        summary = table.drop(columns=table.filter(regex=r"^p\d").columns).to_dict("records")
        pmfs = result["days"]["pmf"].to_numpy()
        rows = [row | {"pmf": pmf} for row, pmf in zip(summary, pmfs, strict=True)]
        print_json(result.attrs | {"days": rows})
        return
    chances = ["p_storm", "p_g2", "p_g3", "p_g4", "p_g5", "p_storm_by"]
    print_table(
        "Daily maximum Kp, and the chance of a storm of each level or more (G1: Kp 5-)",
        ["Day (UTC)", "Mean", "90% range", "G1", "G2", "G3", "G4", "G5", "G1 by then"],
        (
            [day["date"], f"{day['mean']:.1f}", f"{day['q05']:.1f}-{day['q95']:.1f}"]
            + [percent(day[name]) for name in chances]
            for day in table.to_dict("records")
        ),
    )


def hindcast(
    *,
    train_end: str,
    start: str,
    end: str,
    out: CsvFile = None,
    plots: Folder = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Forecast past days 1 to 27 days ahead, and score that beside the baselines.

    Parameters
    ----------
    train_end
        The last day that parameters are fitted on.
    start
        The first day to forecast.
    end
        The last day to forecast.
    out
        Write every forecast to this CSV file: origin, lead, date, and p0 to p27.
    plots
        Draw skill.png and reliability.png in this folder.
    """
    check_outputs(data.files, out=out)
    start_jax()
    from maunder import kp
    from maunder.kp._forecasting.tables import hindcast_table
    from maunder.kp._forecasting.verification import first_origin

    frame = _daily(data, judged_by=first_origin(train_end, start))
    result = kp.hindcast(frame, train_end=train_end, start=start, end=end, seed=seed, progress=True)
    _further_notes(result, frame)
    if out:
        write_csv(hindcast_table(result), out)
    if plots:
        from maunder.plots.kp_forecast import reliability_diagram, skill_by_lead

        for name, draw in (("skill", skill_by_lead), ("reliability", reliability_diagram)):
            write_figure(draw(result), plots / f"{name}.png")
    if json:
        tables = {
            group: result[group].dataset.to_dataframe().reset_index().to_dict("records")
            for group in ("scores", "reliability")
        }
        print_json(result.attrs | tables)
    else:
        _print_scores(result)


def forecast_from(
    data: DataOptions, as_of: str | None, days: int, official: Path | None, seed: int
) -> "xr.DataTree":
    """The forecast for a command's options, with what the user should know of its data."""
    from maunder import kp
    from maunder.data import read_official

    frame, noaa = _daily(data, as_of=as_of), official and read_official(official)
    result = kp.forecast(frame, as_of=as_of, days=days, official=noaa, seed=seed, progress=True)
    _further_notes(result, frame)
    stale = result.attrs["data_age_days"] and not data.files and as_of is None
    note(kp.describe_age(result) + (" `maunder data update` fetches newer ones." if stale else ""))
    return result


def _daily(data: DataOptions, **until: Any) -> "pd.DataFrame":
    return data.daily(need=("kp_max", "sunspots", "flux"), sunspot_scale=2, **until)


def _further_notes(result: "xr.DataTree", frame: "pd.DataFrame") -> None:
    if further := result.attrs["notes"].removeprefix(" ".join(frame.attrs["notes"])).strip():
        note(further)


def _print_scores(result: "xr.DataTree") -> None:
    scores = result["scores"].dataset.sel(lead=list(_SHOWN_LEADS))
    header = ["Lead, days", *map(str, _SHOWN_LEADS)]

    def row(label: str, name: str, model: str) -> list[str]:
        values = scores[name].sel(model=model).to_numpy()
        return [label, *(f"{value:.3f}".replace("nan", "-") for value in values)]

    models = list(scores.indexes["model"])
    period = "{scored_days:,} days from {start} to {end}".format_map(result.attrs)
    for name, title in (
        ("rps", f"Ranked probability score (RPS), {period}"),
        ("brier", "Brier score of a storm (G1 or more)"),
        ("rmse", "RMSE, in Kp"),
    ):
        print_table(title, header, (row(model, name, model) for model in models))
    for name, model, title in (
        ("rps_skill", "maunder", "RPS skill against climatology (the trailing year)"),
        ("brier_skill", "maunder", "Brier skill against climatology"),
        ("rps_gain", "regression", "RPS skill against the regression"),
    ):
        parts = {"maunder": "", "95% from": "_low", "to": "_high"}
        print_table(title, header, (row(label, name + s, model) for label, s in parts.items()))
    bins = result["reliability"].dataset.to_dataframe().query("count >= 100")
    if len(bins):
        within = bins.eval("low <= observed <= high").sum()
        print(
            f"Storm frequency is within the 95% sampling range of the forecast in {within} of the "
            f"{len(bins)} probability bins, over all leads, that hold 100 days or more."
        )
