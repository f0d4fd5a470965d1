"""Forecasts from past origins, scored against what followed and against the baselines."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data, scores
from maunder.cycle._forecasting import baselines, history, paths
from maunder.cycle._forecasting.baselines import Prediction
from maunder.cycle._forecasting.learning import finished_cycles
from maunder.cycle._forecasting.outlook import mean_and_quantiles
from maunder.cycle._forecasting.replay import Replay
from maunder.cycle._record import completed, every_month, provenance
from maunder.cycle.dates import Cycle, find_cycles
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError
from maunder.notes import Note
from maunder.progress import bar

LEADS = 60
SHOWN_LEADS = (6, 12, 24, 36, 60)
OURS, OPERATIONAL, _ = MODELS = ("maunder", "McNish-Lincoln", "mean cycle")
# Maxima forecast by NOAA and NASA's panel, on the version 2 scale.
PANEL = {25: 115.0}
# Errors persist through a cycle, so the bootstrap resamples eleven years of origins at a time.
_BLOCK = 22


def hindcast(
    monthly: pd.DataFrame,
    *,
    start: str | date = history.FIRST_FAIR_ORIGIN,
    end: str | date = "2019-12",
    daily: pd.DataFrame | None = None,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast 60 months from each January and July in a range, as `forecast` would have.

    The result's groups:

    - `forecasts`: by origin, model and lead, the mean, quantiles and CRPS; and what was `observed`
    - `scores`: by model and lead, over the origins whose outcome is known
    - `maxima`: the maximum of each cycle that began within the origins' half-years, as forecast
      from its minimum

    Args:
        monthly: A table from `data.monthly`.
        start: The first month of the range.
        end: The last.
        daily: A table from `data.daily`, for the precursors Ap and flux; by default the record.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree of those groups.
    """
    monthly = every_month(monthly)
    span = data.window(monthly, start, end)
    origins = span.index[span.index.month.isin([1, 7])]
    if origins.empty:
        raise InputError(f"there is no January or July from {start} to {end} to forecast from")
    monthly = history.lengthened(monthly)
    sunspots = monthly["sunspots"]
    # Hindsight, for the baselines and the outcomes alone.
    cycles = find_cycles(completed(monthly)["sunspots"].reindex(monthly.index))
    began = [c for c in cycles if origins[0] <= c.minimum < origins[-1] + pd.DateOffset(months=6)]
    replay = Replay(monthly, daily, seed)

    def simulate(origin: pd.Timestamp, turns: bool) -> paths.Paths:
        futures = replay.simulate(origin, LEADS, turns=turns)
        sizes.append(futures.ess)
        shown.update()
        return futures

    sizes: list[float] = []
    smoothed = thirteen_month_mean(sunspots)
    cases = []
    with bar("Forecasts" if progress else None, len(origins) + len(began)) as shown:
        for origin in origins:
            draws = simulate(origin, turns=False).smoothed
            predictions = [
                Prediction(draws.mean(axis=0), draws),
                baselines.mcnish_lincoln(sunspots[:origin], cycles, LEADS),
                baselines.mean_cycle(sunspots[:origin], cycles, LEADS),
            ]
            cases.append(_verified(origin, predictions, smoothed))
        maxima = [_maximum(cycle, simulate(cycle.minimum, turns=True), sunspots) for cycle in began]

    forecasts = xr.concat(cases, "origin")
    result = xr.DataTree.from_dict(
        {"forecasts": forecasts, "scores": _scores(forecasts), "maxima": _by_cycle(maxima)}
    )
    fits = replay.fits
    cautions = history.cautions(origins[0])
    if not forecasts["observed"].sel(lead=list(SHOWN_LEADS)).count():
        text = "The data end too soon after these origins to score six months ahead."
        cautions.append(Note("too_recent", text))
    result.attrs = provenance(monthly, span.loc[origins], seed, cautions) | {
        "max_rhat": max(learned.fit.attrs["max_rhat"] for learned in fits.values()),
        "divergences": sum(learned.fit.attrs["divergences"] for learned in fits.values()),
        "reruns": sum(learned.fit.attrs["attempts"] - 1 for learned in fits.values()),
        "importance_ess": min(sizes),
    }
    return result


def _verified(
    origin: pd.Timestamp, predictions: Sequence[Prediction], smoothed: pd.Series
) -> xr.Dataset:
    months = pd.date_range(origin, periods=LEADS + 1, freq="MS")[1:]
    observed = smoothed.reindex(months).to_numpy()
    rows = [
        mean_and_quantiles(draws) | {"mean": mean, "crps": scores.crps(draws, observed)}
        for mean, draws in predictions
    ]
    return xr.Dataset(
        {name: (("model", "lead"), [row[name] for row in rows]) for name in rows[0]}
        | {"observed": ("lead", observed), "month": ("lead", months.tz_localize(None))},
        {"origin": origin.tz_localize(None), "model": list(MODELS), "lead": 1 + np.arange(LEADS)},
    )


def _scores(forecasts: xr.Dataset) -> xr.Dataset:
    """`gain` is the share by which the RMSE is under McNish-Lincoln's, with its 95% interval."""
    observed = forecasts["observed"]
    squares = (forecasts["mean"] - observed) ** 2
    inside = (forecasts["q05"] <= observed) & (observed <= forecasts["q95"])
    rmse = squares.mean("origin") ** 0.5

    def gain(squares: np.ndarray) -> np.ndarray:
        total = squares.sum(axis=0)
        with np.errstate(invalid="ignore"):
            return 1 - np.sqrt(total / total[MODELS.index(OPERATIONAL)])

    low, high = scores.block_bootstrap(gain, squares.fillna(0).values, block=_BLOCK)
    first, last = forecasts["origin"].dt.strftime("%Y-%m").values[[0, -1]]
    return xr.Dataset(
        {
            "count": squares.count("origin"),
            "rmse": rmse,
            "crps": forecasts["crps"].mean("origin"),
            "coverage": inside.where(observed.notnull()).mean("origin"),
            "gain": rmse.copy(data=gain(squares.fillna(0).values)),
            "gain_low": rmse.copy(data=low),
            "gain_high": rmse.copy(data=high),
        },
        {"first": first, "last": last},
    )


def _maximum(cycle: Cycle, futures: paths.Paths, sunspots: pd.Series) -> dict[str, object]:
    finished = finished_cycles(sunspots[: cycle.minimum])
    turn = paths.TURNS.index(("maximum", cycle.number - finished[-1].number))
    lead = int(np.median(futures.turn_lead[:, turn]))
    return mean_and_quantiles(futures.turn_height[:, turn]) | {
        "cycle": cycle.number,
        "minimum": f"{cycle.minimum:%Y-%m}",
        "date": f"{cycle.minimum + pd.DateOffset(months=lead):%Y-%m}",
        "observed": cycle.maximum_height,
        "observed_date": f"{cycle.maximum:%Y-%m}",
        "finished": cycle.end is not None,
        "past_mean": np.mean([past.maximum_height for past in finished]),
        "panel": PANEL.get(cycle.number, np.nan),
    }


def _by_cycle(rows: list[dict[str, object]]) -> xr.Dataset:
    return pd.DataFrame(rows, columns=None if rows else ["cycle"]).set_index("cycle").to_xarray()
