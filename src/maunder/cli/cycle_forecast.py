"""`maunder cycle forecast` and `hindcast`."""

from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._outputs import CsvFile, PictureFile, check_outputs, write_csv, write_figure
from maunder.cli._shared import Json, Seed, note, print_json, print_table, start_jax

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_DECIMALS = "%.3f"


def forecast(
    *,
    as_of: str | None = None,
    months: int = 132,
    out: Annotated[CsvFile, Parameter(alias="--csv")] = None,
    plot: PictureFile = None,
    data: DataOptions = RECORD,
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
    from maunder.cycle.forecasting import tables
    from maunder.data import last_day

    # The readers judge a file's scale by its rows, so they too must stop at the origin's month.
    monthly = data.monthly(as_of and f"{last_day(as_of):%Y-%m}")
    result = cycle.forecast(monthly, as_of=as_of, months=months, seed=seed, progress=True)
    _announce(result, monthly)
    if as_of is None and not data.files:
        note(f"The data end in {result.attrs['as_of']}; `maunder data update` fetches more.")
    if out:
        write_csv(tables.forecast_table(result), out, _DECIMALS)
    if plot:
        from maunder.plots.cycle_forecast import overview

        write_figure(overview(result), plot)
    facts = result.attrs
    if json:
        turns = tables.turning_points(result)
        print_json(
            facts
            | {f"next_{turn['kind']}": turn for turn in turns if turn["next"]}
            | {"turning_points": turns, "months": tables.forecast_table(result).to_dict("records")}
        )
        return
    print_table(f"Sunspot number, from data to {facts['as_of']}", *tables.months_text(result, 24))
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
    from maunder.cycle.forecasting import tables

    monthly = data.monthly()
    result = cycle.hindcast(monthly, start=start, end=end, seed=seed, progress=True)
    _announce(result, monthly)
    table = tables.scores(result["scores"])
    if out:
        write_csv(tables.hindcast_table(result), out, _DECIMALS)
    if scores:
        write_csv(table.reset_index(), scores, _DECIMALS)
    if plot:
        from maunder.plots.cycle_forecast import skill

        write_figure(skill(result["scores"]), plot)
    maxima = result["maxima"].to_dataset().to_dataframe().reset_index()
    if json:
        by_model = {
            model: rows.drop(columns=["first", "last"])
            .droplevel("model")
            .reset_index()
            .to_dict("records")
            for model, rows in table.groupby("model", sort=False)
        }
        print_json(result.attrs | {"scores": by_model, "maxima": maxima.to_dict("records")})
        return
    title = "Smoothed sunspot number, from origins {start} to {end}".format_map(result.attrs)
    text = tables.scores_text(result["scores"])
    if len(text.header) == 1:
        print("The data end too soon after these origins to score six months ahead.")
        return
    print_table(title, *text)
    if len(maxima):
        print_table(
            "Each maximum, as forecast at its cycle's minimum (* the highest so far)",
            *tables.maxima_text(result),
        )
    print("The baselines were told the dates of the minima; maunder was not.")


def _announce(result: "xr.DataTree", monthly: "pd.DataFrame") -> None:
    """Print what the result notes beyond what the readers have already said."""
    further = result.attrs["notes"].removeprefix(" ".join(monthly.attrs["notes"])).strip()
    for sentence in filter(None, (further, result.attrs["caution"])):
        note(sentence)
