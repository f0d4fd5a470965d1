"""The forecast from one origin."""

from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data
from maunder.cycle._record import every_month, provenance
from maunder.cycle.forecasting import paths
from maunder.cycle.forecasting.learning import finished_cycles, learn
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError

MAX_MONTHS = 240
# The model's form and priors were chosen on the months before this one.
FIRST_FAIR_ORIGIN = "1934-01"
QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
# Kind and cycle, counted from the last finished one, of the turning points that could come next.
_TURNS = (("maximum", 1), ("minimum", 2), ("maximum", 2), ("minimum", 3))


def forecast(
    monthly: pd.DataFrame,
    *,
    as_of: str | date | None = None,
    months: int = 132,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast the `months` after `as_of`, which by default is the last month of the data.

    `monthly` is what `data.monthly` returns; nothing in it after `as_of` is read. The groups:

    - `months`: mean and quantiles of the smoothed number, and of the monthly one as `monthly_*`
    - `posterior_predictive`: the draws of both
    - `turning_points`: draws of the `date` and `height` of the coming minima and maxima
    - `observed_data`: the record up to `as_of`
    - `posterior`, `sample_stats`: the NUTS fit to the finished cycles
    - `skill`: the scores of this method's hindcast, which ship with the package
    """
    if not 1 <= months <= MAX_MONTHS:
        raise InputError(f"months must lie between 1 and {MAX_MONTHS}, not {months}")
    known = _known_by(every_month(monthly), as_of)
    sunspots = known["sunspots"]
    finished = finished_cycles(sunspots)
    label = f"Learning from {len(finished)} cycles" if progress else None
    learned = learn(seed, sunspots, finished, label)
    futures = paths.simulate(seed, learned, sunspots)

    ahead = slice(paths.BACK, paths.BACK + months)
    month = {"month": futures.months[ahead].tz_localize(None)}
    draws = {"smoothed": futures.smoothed[:, ahead], "monthly": futures.monthly[:, ahead]}
    summary = describe(draws["smoothed"]) | {
        f"monthly_{name}": values for name, values in describe(draws["monthly"]).items()
    }
    observed = pd.DataFrame({"monthly": sunspots, "smoothed": thirteen_month_mean(sunspots)})

    result = learned.fit.copy()
    result["months"] = xr.Dataset({name: ("month", row) for name, row in summary.items()}, month)
    result["posterior_predictive"] = xr.Dataset(
        {
            name: (("chain", "draw", "month"), values[None].astype(np.float32))
            for name, values in draws.items()
        },
        month,
    )
    result["turning_points"] = _turning_points(futures, finished[-1].number)
    result["observed_data"] = observed.tz_localize(None).rename_axis("month").to_xarray()
    result["skill"] = verified_skill()
    result.attrs |= provenance(monthly, known, seed) | {
        "as_of": f"{sunspots.index[-1]:%Y-%m}",
        "caution": caution(sunspots.index[-1]),
        "mean_maximum": np.mean([cycle.maximum_height for cycle in finished]),
        "importance_ess": futures.ess,
        "learned_ess": futures.learned_ess,
    }
    return result


def caution(origin: pd.Timestamp) -> str:
    if f"{origin:%Y-%m}" >= FIRST_FAIR_ORIGIN:
        return ""
    return (
        f"The model's form and priors were chosen on the months before {FIRST_FAIR_ORIGIN}, "
        "so a forecast from an earlier origin is not out of sample."
    )


def describe(draws: np.ndarray) -> dict[str, np.ndarray]:
    """The mean and quantiles over the first axis."""
    quantiles = np.quantile(draws, list(QUANTILES.values()), axis=0)
    return {"mean": draws.mean(axis=0), **dict(zip(QUANTILES, quantiles, strict=True))}


def verified_skill() -> xr.Dataset:
    """The `scores` of the hindcast from 1934 to 2019, which ship with the package."""
    with files(__package__).joinpath("skill.csv").open() as file:
        table = pd.read_csv(file, index_col=["model", "lead"], dtype={"first": str, "last": str})
    period = table[["first", "last"]].iloc[0].to_dict()
    return table.drop(columns=list(period)).to_xarray().assign_coords(period)


def _known_by(monthly: pd.DataFrame, as_of: str | date | None) -> pd.DataFrame:
    """The months up to `as_of`. A month may be named by its first or its last day."""
    known = data.window(monthly, None, as_of)
    if as_of is not None and 1 < (day := data.last_day(as_of)).day < day.days_in_month:
        raise InputError(
            f"the mean of {day:%Y-%m} was not yet known on {day.date()}; give the last month that "
            f"may be used, such as {day - pd.DateOffset(months=1):%Y-%m}"
        )
    return known


def _turning_points(futures: paths.Paths, last_finished: int) -> xr.Dataset:
    """One that is `next` is the first of its kind more likely than not to lie after the origin."""
    found = [getattr(paths, kind)(futures, index) for kind, index in _TURNS]
    position, height = np.moveaxis(np.array(found), 1, 0)
    kinds, indices = map(np.array, zip(*_TURNS, strict=True))
    passed = np.mean(position < paths.BACK, axis=1)
    coming = [np.flatnonzero((kinds == kind) & (passed < 0.5))[:1] for kind in set(kinds)]
    months = futures.months.tz_localize(None).to_numpy()
    return xr.Dataset(
        {
            "date": (("turn", "draw"), months[position.astype(int)]),
            "height": (("turn", "draw"), height),
            "p_passed": ("turn", passed),
            "next": ("turn", np.isin(np.arange(len(kinds)), np.concatenate(coming))),
        },
        {"kind": ("turn", kinds), "cycle": ("turn", last_finished + indices)},
    )
