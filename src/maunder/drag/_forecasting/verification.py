"""A hindcast: forecasts from past origins, scored beside baselines and issued forecasts."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data, notes
from maunder.drag._forecasting import history
from maunder.drag._forecasting.outlook import QUANTITIES, STATISTICS
from maunder.drag._forecasting.replay import Replay
from maunder.errors import InputError
from maunder.notes import Note

OURS, ALL = "maunder", "all"


def hindcast(
    frame: pd.DataFrame,
    *,
    train_end: str | date,
    start: str | date,
    end: str | date,
    monthly: bool = False,
    issued: Sequence[pd.DataFrame] = (),
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast 45 days from each of some past days, as `forecast` would have, and score that.

    The result's groups:

    - `forecasts`: by quantity, origin and lead, our mean and quantiles, each baseline's `point`
      forecast, and what was `observed`. Radio bursts are not scored, and are NaN there
    - `scores`: `count`, `rmse`, `bias` and the 90% band's `coverage`, by model, quantity and lead,
      on all the `cases`, and again on just those of each issued product

    Args:
        frame: A table from `data.daily`. The record supplies the days that it lacks.
        train_end: The last day that is fitted, or the first origin if that is earlier.
        start: The first origin.
        end: The last.
        monthly: Whether instead to forecast 66 smoothed months from the end of each month.
        issued: Others' forecasts, from `read`.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree of those groups.
    """
    whole = history.completed(frame)
    span = data.window(whole, start, end).index.tz_localize(None).rename("origin")
    days = history.days_up_to(whole, whole.index[-1])
    span = span[span <= days.index[-1]]
    origins = span.to_period("M").unique().to_timestamp() if monthly else span
    if monthly:
        origins = origins[origins <= history.last_whole_month(days.index[-1])]
    if origins.empty:
        raise InputError(f"the data hold no whole {_unit(monthly)} from {start} to {end}")
    first = data.last_day(f"{origins[0]:%Y-%m}" if monthly else origins[0])
    said = list(whole.attrs["notes"])
    if (trained := data.last_day(train_end)) > first:
        text = f"The first origin, {first.date()}, is before train-end, so the fits stop there."
        trained, said = first, [*said, Note("train_end_moved", text, train_end=first.date())]
    training = history.days_up_to(whole, trained)
    replay = Replay(whole=whole, days=days, training=training, seed=seed, progress=progress)
    made = replay.by_month(origins) if monthly else replay.by_day(origins)

    dims, leads = ("quantity", "origin", "lead"), 1 + np.arange(made.ours.shape[-1])
    step = "M" if monthly else "D"
    dates = origins.to_numpy().astype(f"M8[{step}]")[:, None] + leads.astype(f"m8[{step}]")
    forecasts = xr.Dataset(
        {name: (dims, values) for name, values in zip(STATISTICS, made.ours, strict=True)}
        | {
            "point": (("baseline", *dims), np.array(list(made.baselines.values()))),
            "observed": (dims, np.array(made.observed)),
            "date": (dims[1:], dates.astype("M8[us]")),
        },
        dict(quantity=list(QUANTITIES), origin=origins, lead=leads, baseline=list(made.baselines)),
    )
    if not forecasts["observed"].count():
        said.append(Note("too_recent", "The data end too soon after these origins to score them."))
    scored = {ALL: _scores(forecasts, {})}
    for product in dict.fromkeys(name for table in issued for name in table["product"]):
        theirs = _aligned(pd.concat(issued).query("product == @product"), forecasts, monthly)
        if theirs["mean"].count():
            scored[product] = _scores(forecasts.where(theirs["mean"].notnull()), {product: theirs})
        else:
            text = f"{product} has no {_unit(monthly)}s forecast from these origins."
            said.append(Note("issued_left_out", text, product=product))
    models = list(dict.fromkeys(name for each in scored.values() for name in each["model"].values))
    padded = [each.reindex(model=models) for each in scored.values()]
    scores = xr.concat(padded, pd.Index(list(scored), name="cases", dtype=object))
    result = xr.DataTree.from_dict({"forecasts": forecasts, "scores": scores})
    result.attrs = dict(
        cadence=_unit(monthly),
        train_end=str(training.index[-1].date()),
        start=f"{origins[0]:%Y-%m}" if monthly else str(origins[0].date()),
        end=f"{origins[-1]:%Y-%m}" if monthly else str(origins[-1].date()),
        seed=seed,
        **notes.to_attrs(said),
    )
    return result


def _unit(monthly: bool) -> str:
    return "month" if monthly else "day"


def _aligned(table: pd.DataFrame, forecasts: xr.Dataset, monthly: bool) -> xr.Dataset:
    """A product's values on our grid. Of two from one origin, the later in the table counts."""
    dims = list(forecasts["mean"].dims)
    table = table[table["cadence"] == _unit(monthly)].drop_duplicates(dims, keep="last")
    grid = pd.MultiIndex.from_product([forecasts.indexes[dim] for dim in dims], names=dims)
    values = table.set_index(dims)[["mean", "q05", "q95"]].reindex(grid)
    shape = forecasts["mean"].shape
    return xr.Dataset(
        {name: (dims, values[name].to_numpy(float).reshape(shape)) for name in values},
        forecasts["mean"].coords,
    )


def _scores(forecasts: xr.Dataset, others: Mapping[str, xr.Dataset]) -> xr.Dataset:
    observed = forecasts["observed"]
    points = forecasts["point"].to_dataset("baseline")
    models: dict[str, Mapping] = {
        OURS: forecasts,
        **others,
        **{str(name): {"mean": points[name]} for name in points},
    }

    def score(model: Mapping) -> xr.Dataset:
        error = model["mean"] - observed
        low, high = (model.get(name, np.nan) for name in ("q05", "q95"))
        inside = ((low <= observed) & (observed <= high)).where((observed + low + high).notnull())
        count = error.count("origin")
        return xr.Dataset(
            dict(
                count=count,
                rmse=np.sqrt((error**2).sum("origin") / count.where(count > 0)),
                bias=error.sum("origin") / count.where(count > 0),
                coverage=inside.mean("origin"),
            )
        )

    names = pd.Index(list(models), name="model", dtype=object)
    return xr.concat([score(model) for model in models.values()], names)
