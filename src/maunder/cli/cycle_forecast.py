"""`maunder cycle forecast` and `hindcast`."""

from textwrap import fill
from typing import Annotated

from cyclopts import Parameter

from maunder.cli._data_options import LIVE, RECORD, DataOptions, LiveOptions
from maunder.cli._outputs import CsvFile, PictureFile, check_outputs, write_csv, write_figure
from maunder.cli._shared import Json, Seed, announce, print_table, start_jax

_DECIMALS = "%.3f"


def forecast(
    *,
    as_of: str | None = None,
    months: int = 132,
    out: Annotated[CsvFile, Parameter(alias="--csv")] = None,
    plot: PictureFile = None,
    data: LiveOptions = LIVE,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Forecast the sunspot number, and the next minimum and maximum.

    Parameters
    ----------
    as_of
        The last month whose data may be used, as YYYY-MM. By default the last one known.
    months
        How many months to forecast, at most 240.
    out
        Write every month's mean and quantiles to this CSV file.
    plot
        Draw the forecast and its turning points to this .png, .svg or .pdf file.
    """
    check_outputs(data.files, out=out, plot=plot)
    start_jax()
    from maunder import cycle
    from maunder.cycle._forecasting import tables

    monthly = data.monthly(cycle.origin_month(as_of))
    result = cycle.forecast(monthly, as_of=as_of, months=months, seed=seed, progress=True)
    if out:
        write_csv(cycle.forecast_table(result), out, _DECIMALS)
    if plot:
        from maunder.plots.cycle_forecast import overview

        write_figure(overview(result), plot)
    announce(cycle.summary(result), monthly.attrs["notes"], json)
    if json:
        return
    title = "Sunspot number, from data to {as_of}".format_map(result.attrs)
    print_table(title, *tables.months_text(result, 24))
    print_table("Turning points of the smoothed number", *tables.turning_points_text(result))
    print(fill(f"{tables.describe_checks(result)} {tables.describe_skill(result)}", 88))


def hindcast(
    *,
    start: str = "1934-01",
    end: str = "2019-12",
    out: CsvFile = None,
    scores: CsvFile = None,
    plot: PictureFile = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Score the forecasts from each January and July against what followed.

    Parameters
    ----------
    start
        The first month that may be an origin, as YYYY-MM.
    end
        The last month that may be an origin.
    out
        Write the forecasts to this CSV file, one row for each origin and lead from 1 to 60.
    scores
        Write each model's scores at each lead to this CSV file.
    plot
        Draw the error and coverage by lead to this .png, .svg or .pdf file.
    """
    check_outputs(data.files, out=out, scores=scores, plot=plot)
    start_jax()
    from maunder import cycle
    from maunder.cycle._forecasting import tables

    monthly = data.monthly()
    result = cycle.hindcast(monthly, start=start, end=end, seed=seed, progress=True)
    if out:
        write_csv(cycle.hindcast_table(result), out, _DECIMALS)
    if scores:
        write_csv(tables.scores_table(result["scores"]).reset_index(), scores, _DECIMALS)
    if plot:
        from maunder.plots.cycle_forecast import skill

        write_figure(skill(result["scores"]), plot)
    announce(summary := cycle.summary(result), monthly.attrs["notes"], json)
    header, rows = tables.scores_text(result["scores"])
    if json or len(header) == 1:  # no lead has a score, as a note has said
        return
    title = "Smoothed sunspot number, from origins {start} to {end}".format_map(summary)
    print_table(title, header, rows)
    if summary["maxima"]:
        title = "Each maximum, as forecast at its cycle's minimum (* the highest so far)"
        print_table(title, *tables.maxima_text(result))
    print("The baselines were told the dates of the minima; maunder was not.")
