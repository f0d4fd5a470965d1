"""`maunder kp forecast` and `maunder kp hindcast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from maunder.cli._data_options import LIVE, RECORD, DataOptions, LiveOptions
from maunder.cli._outputs import (
    CsvFile,
    Folder,
    PictureFile,
    check_outputs,
    write_csv,
    write_figure,
)
from maunder.cli._shared import Json, Seed, announce, print_table, start_jax

if TYPE_CHECKING:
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
    data: LiveOptions = LIVE,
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
    from maunder import kp
    from maunder._text import DAY_COLUMNS, as_text
    from maunder.data import read_official

    frame, noaa = data.daily(**kp.FORECAST_DATA, as_of=as_of), official and read_official(official)
    result = kp.forecast(frame, as_of=as_of, days=days, official=noaa, seed=seed, progress=True)
    if out:
        write_csv(kp.forecast_table(result), out)
    if plot:
        from maunder.plots.kp_forecast import fan_chart

        write_figure(fan_chart(result), plot)
    announce(kp.summary(result), frame.attrs["notes"], json)
    if not json:
        title = "Daily maximum Kp, and the chance of a storm of each level or more (G1: Kp 5-)"
        columns = DAY_COLUMNS | {f"G{level}": f"{{p_g{level}:chance}}" for level in range(1, 6)}
        columns["G1 by then"] = "{p_storm_by:chance}"
        print_table(title, *as_text(kp.forecast_table(result), columns))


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

    frame = data.daily(**kp.FORECAST_DATA, judged_by=kp.first_origin(train_end, start))
    result = kp.hindcast(frame, train_end=train_end, start=start, end=end, seed=seed, progress=True)
    if out:
        write_csv(kp.hindcast_table(result), out)
    if plots:
        from maunder.plots.kp_forecast import reliability_diagram, skill_by_lead

        for name, draw in (("skill", skill_by_lead), ("reliability", reliability_diagram)):
            write_figure(draw(result), plots / f"{name}.png")
    announce(kp.summary(result), frame.attrs["notes"], json)
    if not json:
        _print_scores(result)
        print(kp.describe_reliability(result))


def _print_scores(result: "xr.DataTree") -> None:
    from maunder._text import grid_text

    scores = result["scores"].dataset.sel(lead=list(_SHOWN_LEADS))
    period = "{scored_days:,} days from {start} to {end}".format_map(result.attrs)
    for name, title in (
        ("rps", f"Ranked probability score (RPS), {period}"),
        ("brier", "Brier score of a storm (G1 or more)"),
        ("rmse", "RMSE, in Kp"),
    ):
        print_table(title, *grid_text("Lead, days", scores[name].to_pandas(), "{:.3f}"))
    for name, model, title in (
        ("rps_skill", "maunder", "RPS skill against climatology (the trailing year)"),
        ("brier_skill", "maunder", "Brier skill against climatology"),
        ("rps_gain", "regression", "RPS skill against the regression"),
    ):
        rows = {name: "maunder", f"{name}_low": "95% from", f"{name}_high": "to"}
        table = scores[list(rows)].sel(model=model, drop=True).to_dataframe().T.rename(rows)
        print_table(title, *grid_text("Lead, days", table, "{:.3f}"))
