"""`maunder cycle forecast` and `hindcast`."""

from pathlib import Path
from typing import TYPE_CHECKING

from maunder.cli._data_options import RECORD, DataOptions
from maunder.cli._shared import Json, Seed, note, print_json, print_table, start_jax
from maunder.errors import InputError
from maunder.files import replacing

if TYPE_CHECKING:
    import pandas as pd


def forecast(
    *,
    as_of: str | None = None,
    months: int = 132,
    out: Path | None = None,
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
        A folder for the chart, every month as CSV, and the draws as netCDF.
    """
    start_jax()
    from maunder import cycle, results
    from maunder.cycle.forecasting import tables

    result = cycle.forecast(data.monthly(), as_of=as_of, months=months, seed=seed, progress=True)
    if out:
        from maunder.plots import cycle_forecast as plots

        results.save(result, out / "cycle_forecast.nc")
        _write_csv(tables.months(result), out / "cycle_forecast.csv")
        for name, draw in (("forecast", plots.outlook), ("turning_points", plots.turning_points)):
            with replacing(out / f"cycle_{name}.png") as scratch:
                draw(result).savefig(scratch, dpi=150)
        note(f"Saved cycle_forecast.csv, cycle_forecast.nc and two charts in {out}")
    if json:
        turns = tables.turning_points(result)
        print_json(
            result.attrs
            | {f"next_{turn['kind']}": turn for turn in turns if turn["next"]}
            | {"turning_points": turns, "months": tables.months(result).to_dict("records")}
        )
        return
    facts = result.attrs
    print_table(f"Sunspot number, from data to {facts['as_of']}", *tables.months_text(result, 24))
    print_table("Turning points of the smoothed number", *tables.turning_points_text(result))
    print(
        f"Checks passed: R-hat at most {facts['max_rhat']:.3f}, {facts['divergences']} "
        f"divergences, {facts['importance_ess']:.0f} effective importance draws."
    )


def hindcast(
    *,
    start: str = "1934-01",
    end: str = "2019-12",
    out: Path | None = None,
    scores: Path | None = None,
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
        A CSV file for the forecasts, one row for each origin and lead from 1 to 60.
    scores
        A CSV file for the scores of each model at each lead.
    """
    for path in (out, scores):
        if path and path.is_dir():
            raise InputError(f"{path} is a folder; name a CSV file to write")
    start_jax()
    from maunder import cycle
    from maunder.cycle.forecasting import tables

    result = cycle.hindcast(data.monthly(), start=start, end=end, seed=seed, progress=True)
    table = tables.scores(result["scores"])
    if out:
        _write_csv(tables.forecasts(result), out)
    if scores:
        _write_csv(table.reset_index(), scores)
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
    print_table(title, *tables.scores_text(result["scores"]))
    if len(maxima):
        print_table("Each maximum, as forecast at its cycle's minimum", *tables.maxima_text(result))
    print("The baselines were told the dates of the minima; maunder was not.")


def _write_csv(frame: "pd.DataFrame", path: Path) -> None:
    with replacing(path) as scratch:
        frame.to_csv(scratch, index=False, float_format="%.3f")
