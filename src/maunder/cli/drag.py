"""`maunder drag forecast` and `hindcast`."""

from pathlib import Path
from textwrap import fill
from typing import Annotated, Literal

from cyclopts import Parameter

from maunder.cli._data_options import LIVE, RECORD, DataOptions, LiveOptions, announced
from maunder.cli._outputs import CsvFile, PictureFile, check_outputs, write_csv, write_figure
from maunder.cli._shared import Json, Seed, announce, note, print_table, start_jax
from maunder.errors import InputError

Files = Annotated[tuple[Path, ...], Parameter(negative="", show_default=False, consume_multiple=1)]
Flag = Annotated[bool, Parameter(negative="")]

_DECIMALS = "%.3f"


def forecast(
    *,
    as_of: str | None = None,
    days: int | None = None,
    paths: int = 200,
    out: CsvFile = None,
    format: Literal["celestrak-csv", "celestrak-txt", "msafe", "netcdf"] | None = None,
    percentile: float | None = None,
    each_path: Flag = False,
    table: CsvFile = None,
    plot: PictureFile = None,
    compare: Files = (),
    data: LiveOptions = LIVE,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Forecast the 10.7 cm flux and Ap, from the next day to 15 years ahead.

    Parameters
    ----------
    as_of
        The last day, or UTC time, whose data may be used. By default now.
    days
        How many days to forecast. By default 5479, which is 15 years and the most.
    paths
        How many joint paths to keep, at most 2000.
    out
        Write the forecast to this file, for an orbit tool.
    format
        The layout of that file. By default .csv and .txt are CelesTrak's, and .nc is netCDF.
    percentile
        In a CelesTrak file, this percentile of lasting activity in place of the mean.
    each_path
        Write a numbered CelesTrak file for each path.
    table
        Write each day's mean and quantiles to this CSV file.
    plot
        Draw the forecast to this .png, .svg or .pdf file.
    compare
        Others' forecasts to set beside it, in CelesTrak's, MSAFE's or NOAA's layouts.
    """
    check_outputs([*data.files, *compare], out=out, table=table, plot=plot)
    start_jax()
    from maunder import drag
    from maunder.drag import _tables

    if out:
        drag.file_format(out, format, percentile=percentile, each_path=each_path, paths=paths)
    elif format or each_path or percentile is not None:
        raise InputError(
            "--format, --percentile and --each-path describe a file; name it with --out"
        )
    others = [announced(drag.read(file)) for file in compare]
    frame = data.daily(**drag.FORECAST_DATA, as_of=as_of)
    result = drag.forecast(frame, as_of=as_of, days=days, paths=paths, seed=seed, progress=True)
    if out:
        files = drag.write(result, out, format, percentile=percentile, each_path=each_path)
        note(f"Wrote {files[0]}" + (f" to {files[-1]}" if each_path else ""))
    if table:
        write_csv(drag.forecast_table(result), table, _DECIMALS)
    if plot:
        from maunder.plots.drag import overview

        write_figure(overview(result, others), plot)
    announce(drag.summary(result, others), frame.attrs["notes"], json)
    if json:
        return
    title = "Observed flux and daily Ap, as of {as_of}".format_map(result.attrs)
    print_table(title, *_tables.forecast_text(result, "day"))
    print_table("Smoothed over 13 months", *_tables.forecast_text(result, "month"))
    if others:
        print_table("Beside other forecasts", *_tables.agreement_text(result, others))
    print(fill(_tables.describe_skill(), 88))


def hindcast(
    *,
    train_end: str,
    start: str,
    end: str,
    monthly: Flag = False,
    issued: Files = (),
    out: CsvFile = None,
    scores: CsvFile = None,
    plot: PictureFile = None,
    data: DataOptions = RECORD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Score the forecasts from past origins, beside baselines and those that others issued.

    Parameters
    ----------
    train_end
        The last day that parameters are fitted to.
    start
        The first origin: a day, or a month with --monthly.
    end
        The last origin.
    monthly
        Forecast 66 smoothed months from each month, in place of 45 days from each day.
    issued
        Others' past forecasts, each to be scored on its own dates.
    out
        Write the forecasts to this CSV file, one row for each origin, lead and quantity.
    scores
        Write each model's scores at each lead to this CSV file.
    plot
        Draw the error and coverage by lead to this .png, .svg or .pdf file.
    """
    check_outputs([*data.files, *issued], out=out, scores=scores, plot=plot)
    start_jax()
    from maunder import drag
    from maunder.drag import _tables

    others = [announced(drag.read(file)) for file in issued]
    frame = data.daily(**drag.FORECAST_DATA, judged_by=start)
    span = dict(train_end=train_end, start=start, end=end)
    result = drag.hindcast(frame, **span, monthly=monthly, issued=others, seed=seed, progress=True)
    scored = drag.scores_table(result)
    if out:
        write_csv(drag.hindcast_table(result), out, _DECIMALS)
    if scores:
        write_csv(scored, scores, _DECIMALS)
    if plot:
        from maunder.plots.drag import skill

        write_figure(skill(scored), plot)
    announce(drag.summary(result), frame.attrs["notes"], json)
    if not json:
        for title, text in _tables.scores_texts(scored):
            print_table(title, *text)
