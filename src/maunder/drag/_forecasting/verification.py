"""Forecasts from past origins, scored beside baselines and the forecasts that were issued."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from maunder import cycle, data, kp, notes
from maunder.data.smoothing import HALF_WINDOW, thirteen_month_mean
from maunder.drag._forecasting import baselines, history, levels, rotation, storms
from maunder.drag._forecasting.outlook import QUANTITIES, STATISTICS
from maunder.drag._forecasting.paths import EXACT_DAYS, QUANTILES, describe, describe_flux
from maunder.drag._indices import DAY, Floats, nearness
from maunder.errors import InputError
from maunder.notes import Note
from maunder.progress import bar

OURS, ALL = "maunder", "all"
MONTHS = 66
_BURST = 1.4  # times the centred five-day median: a reading that no drag model should be given


class _Made(NamedTuple):
    """The last axes of each array are the quantity, the origin and the lead."""

    ours: Floats  # by statistic
    baselines: Mapping[str, Sequence[Floats]]
    observed: Sequence[Floats]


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
    make = _by_month if monthly else _by_day
    made = make(whole, days, training, origins, seed, progress)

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


def _by_day(
    whole: pd.DataFrame,
    days: pd.DataFrame,
    training: pd.DataFrame,
    origins: pd.DatetimeIndex,
    seed: int,
    progress: bool,
) -> _Made:
    rows, leads = days.index.get_indexer(origins), 1 + np.arange(EXACT_DAYS)
    targets = pd.date_range(origins[0], origins[-1] + EXACT_DAYS * DAY)
    places = np.arange(len(origins))[:, None] + leads
    near = nearness(targets)[places]
    flux = near * describe_flux(rotation.fit(training), rotation.cases_of(days).at(rows))

    # From the first origin itself, so that there is a day to score even if no later one is known.
    padded = whole.reindex(whole.index.union(targets.tz_localize("UTC")))
    fitted = min(training.index[-1], origins[0] - DAY).date()
    span = dict(train_end=fitted, start=targets[0].date(), end=targets[-1].date())
    past = kp.hindcast(padded, **span, leads=leads, baselines=(), seed=seed, progress=progress)
    table, pmf = storms.ap_by_maximum(training), past["forecasts"]["pmf"].to_numpy()
    ap = [storms.describe(pmf[at, places[:, at]], table, QUANTILES.values()) for at in leads - 1]

    fit = len(training), rows, EXACT_DAYS
    points = {
        "ridge": [
            near * np.exp(baselines.ridge_regression(np.log(days["steady"]), *fit)),
            baselines.ridge_regression(days["ap"], *fit),
        ],
        "persistence": [
            near * baselines.persistence(days["steady"], *fit[1:]),
            baselines.persistence(days["ap"], *fit[1:]),
        ],
    }
    usual = days["flux"].rolling(5, center=True, min_periods=1).median()
    outcomes = days["flux"].mask(days["flux"] > _BURST * usual), days["ap"]
    observed = [rotation.following(values, EXACT_DAYS)[rows] for values in outcomes]
    return _Made(np.stack([flux, np.stack(ap, axis=-1)], axis=1), points, observed)


def _by_month(
    whole: pd.DataFrame,
    days: pd.DataFrame,
    training: pd.DataFrame,
    origins: pd.DatetimeIndex,
    seed: int,
    progress: bool,
) -> _Made:
    monthly, months = history.sunspot_months(whole), history.months_of(days)
    sunspots = monthly["sunspots"].tz_localize(None)
    trained = history.months_of(training)
    sizes = levels.fit(trained, sunspots[: trained.index[-1]])
    futures = cycle.past_paths(monthly, origins, MONTHS + HALF_WINDOW, daily=whole, seed=seed)
    ours = []
    with bar("Forecasts" if progress else None, len(origins)) as shown:
        for origin, paths in zip(origins, futures, strict=True):
            rng = np.random.default_rng([seed, origin.year, origin.month])
            drawn = levels.simulate(rng, sizes, months[:origin], sunspots[:origin], paths)
            ours.append([describe(values[:, -MONTHS:]) for values in (drawn.flux, drawn.ap)])
            shown.update()
    rows = months.index.get_indexer(origins)
    # Longer, so that the last cycle can speak of months after the data.
    months = months.reindex(pd.date_range(months.index[0], periods=len(months) + MONTHS, freq="MS"))
    methods = {"persistence": baselines.smoothed_persistence, "last cycle": baselines.last_cycle}
    points = {
        name: [method(months[quantity], rows, MONTHS) for quantity in QUANTITIES]
        for name, method in methods.items()
    }
    observed = [
        rotation.following(thirteen_month_mean(months[q]), MONTHS)[rows] for q in QUANTITIES
    ]
    return _Made(np.transpose(ours, (2, 1, 0, 3)), points, observed)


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
