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
    import pandas as pd
    import xarray as xr

AsOf = Annotated[
    str | None,
    Parameter(
        help="The moment to forecast from, like 2024-05-10T19:00: UTC unless it has an offset. "
        "A date alone means the end of that day. By default, now."
    ),
]
Official = Annotated[
    Path | None,
    Parameter(help="NOAA's 3-day text forecast. By default the downloaded one, if it is current."),
]
_SHOWN_LEADS = (1, 2, 3, 7, 14, 27)
_SHOWN_HOURS = (3, 6, 12, 24, 48, 72)
_SHOWN_SLOTS = 8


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
    """Forecast Kp in the next 3-hour intervals, each day's maximum, and the chances of storms.

    Parameters
    ----------
    days
        How many UTC days to forecast, up to 60.
    out
        Write the table of days, with each one's whole distribution, to this CSV file.
    plot
        Draw a fan chart to this .png, .svg or .pdf file.
    """
    check_outputs([*data.files, official], out=out, plot=plot)
    from maunder import kp
    from maunder._text import DAY_COLUMNS, as_text

    frame, noaa = evidence(data, official, as_of)
    result = kp.forecast(frame, as_of=as_of, days=days, official=noaa, seed=seed, progress=True)
    if out:
        write_csv(kp.forecast_table(result), out)
    if plot:
        from maunder.plots.kp_forecast import fan_chart

        write_figure(fan_chart(result), plot)
    announce(kp.summary(result), frame.attrs["notes"], json)
    if not json:
        storms = {f"G{level}": f"{{p_g{level}:chance}}" for level in range(1, 6)}
        columns = {"From (UTC)": "{start:%a %d %H:%M}"} | dict(list(DAY_COLUMNS.items())[1:])
        slots = kp.forecast_table(result, slots=True).assign(start=result["slots"]["start"])
        print_table(
            "Kp in the next 3-hour intervals", *as_text(slots[:_SHOWN_SLOTS], columns | storms)
        )
        title = "Daily maximum Kp, and the chance of a storm of each level or more (G1: Kp 5-)"
        columns = DAY_COLUMNS | storms | {"G1 by then": "{p_storm_by:chance}"}
        print_table(title, *as_text(kp.forecast_table(result), columns))


def evidence(
    data: LiveOptions, official: Path | None, as_of: str | None
) -> "tuple[pd.DataFrame, pd.Series | None]":
    """The table that a forecast starts from, and NOAA's forecast."""
    from maunder import kp
    from maunder.data import current_official, read_official

    frame = data.daily(**kp.FORECAST_DATA, as_of=as_of)
    return frame, read_official(official) if official else current_official(as_of)


def hindcast(
    *,
    train_end: str,
    start: str,
    end: str,
    slots: Annotated[bool, Parameter(negative="")] = False,
    out: CsvFile = None,
    plots: Folder = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Forecast past days 1 to 27 days ahead, or past intervals, beside the baselines' scores.

    Parameters
    ----------
    train_end
        The last day that parameters are fitted on.
    start
        The first day to forecast.
    end
        The last day to forecast.
    slots
        Instead, forecast the next 24 intervals from every 3-hour boundary of those days.
    out
        Write every forecast to this CSV file: origin, lead, date, and p0 to p27; or with --slots,
        origin, lead_hours, start, and p0 to p27.
    plots
        Draw skill.png and reliability.png in this folder.
    """
    check_outputs(data.files, out=out)
    start_jax()
    from maunder import kp

    frame = data.daily(**kp.FORECAST_DATA, judged_by=kp.first_origin(train_end, start))
    make = kp.hindcast_slots if slots else kp.hindcast
    result = make(frame, train_end=train_end, start=start, end=end, seed=seed, progress=True)
    if out:
        write_csv(kp.hindcast_table(result), out)
    if plots:
        from maunder.plots.kp_forecast import reliability_diagram, skill_by_lead

        for name, draw in (("skill", skill_by_lead), ("reliability", reliability_diagram)):
            write_figure(draw(result), plots / f"{name}.png")
    announce(kp.summary(result), frame.attrs["notes"], json)
    if not json:
        _print_scores(result, slots)
        print(kp.describe_reliability(result))


def _print_scores(result: "xr.DataTree", slots: bool) -> None:
    from maunder._text import grid_text

    scores = result["scores"].dataset.sel(lead=list(_SHOWN_HOURS if slots else _SHOWN_LEADS))
    corner, cases = ("Lead, hours", "origins") if slots else ("Lead, days", "days")
    period = f"{result.attrs[f'scored_{cases}']:,} {cases}" + " from {start} to {end}".format_map(
        result.attrs
    )
    for name, title in (
        ("rps", f"Ranked probability score (RPS), {period}"),
        ("brier", "Brier score of a storm (G1 or more)"),
        ("rmse", "RMSE, in Kp"),
    ):
        print_table(
            title, *grid_text(corner, scores[name].dropna("model", how="all").to_pandas(), "{:.3f}")
        )
    for name, model, title in (
        ("rps_skill", "maunder", "RPS skill against climatology (the trailing year)"),
        ("brier_skill", "maunder", "Brier skill against climatology"),
        ("rps_gain", "regression", "RPS skill against the regression"),
    ):
        rows = {name: "maunder", f"{name}_low": "95% from", f"{name}_high": "to"}
        table = scores[list(rows)].sel(model=model, drop=True).to_dataframe().T.rename(rows)
        if table.notna().any(axis=None) or not slots:
            print_table(title, *grid_text(corner, table, "{:.3f}"))
