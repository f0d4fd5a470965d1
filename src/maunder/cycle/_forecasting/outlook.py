"""The forecast from one origin."""

from datetime import date
from importlib.resources import files
from numbers import Integral

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data
from maunder.cycle._forecasting import history, paths
from maunder.cycle._forecasting.learning import finished_cycles, learn
from maunder.cycle._record import every_month, provenance
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError

MAX_MONTHS = 240
KEPT_PATHS = 4000
QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def forecast(
    monthly: pd.DataFrame,
    *,
    as_of: str | date | None = None,
    months: int = 132,
    daily: pd.DataFrame | None = None,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast the sunspot number, and the coming minima and maxima.

    The result's groups:

    - `months`: mean and quantiles of the smoothed number, and of the monthly one as `monthly_*`
    - `posterior_predictive`: 4,000 of the paths that those summarise
    - `turning_points`: draws of the `date` and `height` of the coming minima and maxima
    - `observed_data`: the record up to `as_of`
    - `posterior`, `sample_stats`: the NUTS fit to the finished cycles
    - `skill`: the scores of this method's hindcast, which ship with the package. It is left out
      if this forecast is unlike those scored, and the attribute `unscored` then says how

    Args:
        monthly: A table from `data.monthly`. Months before its first come from the record.
        as_of: The last month that may be read; by default the last of the data.
        months: How many to forecast.
        daily: A table from `data.daily`, for the precursors Ap and flux; by default the record.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree of those groups.

    Examples:
        >>> cycle.forecast_table(cycle.forecast(data.monthly(), as_of="2020-06"))
    """
    if not (isinstance(months, Integral) and 1 <= months <= MAX_MONTHS):
        raise InputError(f"months must be whole, and lie between 1 and {MAX_MONTHS}, not {months}")
    known = history.lengthened(data.window(every_month(monthly), None, history.origin_month(as_of)))
    sunspots = known["sunspots"]
    finished = finished_cycles(sunspots)
    label = f"Learning from {len(finished)} cycles" if progress else None
    origin = sunspots.index[-1]
    evidence = history.Evidence(sunspots, daily).up_to(origin)
    learned = learn(seed, evidence, finished, label)
    futures = paths.simulate(seed, learned, evidence, months, turns=True)

    month = {"month": paths.months_after(origin, 1 + np.arange(months))}
    draws = {"smoothed": futures.smoothed, "monthly": futures.monthly}
    columns = mean_and_quantiles(draws["smoothed"]) | {
        f"monthly_{name}": values for name, values in mean_and_quantiles(draws["monthly"]).items()
    }
    observed = pd.DataFrame({"monthly": sunspots, "smoothed": thirteen_month_mean(sunspots)})

    result = learned.fit.copy()
    result["months"] = xr.Dataset({name: ("month", row) for name, row in columns.items()}, month)
    result["posterior_predictive"] = xr.Dataset(
        {
            name: (("chain", "draw", "month"), values[None, :KEPT_PATHS].astype(np.float32))
            for name, values in draws.items()
        },
        month,
    )
    result["turning_points"] = _turning_points(futures, origin, finished[-1].number)
    result["observed_data"] = observed.tz_localize(None).rename_axis("month").to_xarray()
    if not (unscored := history.unscored(sunspots, finished)):
        result["skill"] = verified_skill()
    age = history.age_notes(monthly) if as_of is None else []
    result.attrs |= provenance(known, known, seed, history.cautions(origin), age) | {
        "as_of": f"{origin:%Y-%m}",
        "unscored": unscored,
        "precursors": ", ".join(
            name for name in ("sunspots", "flux", "ap") if evidence[name].count()
        ),
        "mean_maximum": np.mean([cycle.maximum_height for cycle in finished]),
        "importance_ess": futures.ess,
        "learned_ess": futures.learned_ess,
    }
    return result


def mean_and_quantiles(draws: np.ndarray) -> dict[str, np.ndarray]:
    """Over the first axis."""
    ordered = np.sort(np.ascontiguousarray(draws.T))  # which halves the time of np.quantile
    quantiles = np.quantile(ordered, list(QUANTILES.values()), axis=-1, overwrite_input=True)
    return {"mean": draws.mean(axis=0), **dict(zip(QUANTILES, quantiles, strict=True))}


def verified_skill() -> xr.Dataset:
    """The scores of the hindcast from 1934 to 2019, which ship with the package.

    Returns:
        The `scores` of `hindcast`, by model and lead.
    """
    with files(__package__).joinpath("skill.csv").open() as file:
        table = pd.read_csv(file, index_col=["model", "lead"], dtype={"first": str, "last": str})
    period = table[["first", "last"]].iloc[0].to_dict()
    return table.drop(columns=list(period)).to_xarray().assign_coords(period)


def _turning_points(futures: paths.Paths, origin: pd.Timestamp, last_finished: int) -> xr.Dataset:
    """One that is `next` is the first of its kind more likely than not to lie after the origin."""
    kinds, indices = map(np.array, zip(*paths.TURNS, strict=True))
    passed = np.mean(futures.turn_lead <= 0, axis=0)
    coming = [np.flatnonzero((kinds == kind) & (passed < 0.5))[:1] for kind in set(kinds)]
    return xr.Dataset(
        {
            "date": (("turn", "draw"), paths.months_after(origin, futures.turn_lead.T)),
            "height": (("turn", "draw"), futures.turn_height.T),
            "p_passed": ("turn", passed),
            "next": ("turn", np.isin(np.arange(len(kinds)), np.concatenate(coming))),
        },
        {"kind": ("turn", kinds), "cycle": ("turn", last_finished + indices)},
    )
