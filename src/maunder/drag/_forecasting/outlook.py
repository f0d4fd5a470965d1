"""The forecast from one origin."""

from datetime import date
from importlib.resources import files
from numbers import Integral

import numpy as np
import pandas as pd
import xarray as xr

from maunder import cycle, data, kp, notes
from maunder.data.smoothing import HALF_WINDOW, thirteen_month_mean
from maunder.drag._forecasting import history, levels
from maunder.drag._forecasting.paths import KP_DAYS, QUANTILES, Paths, describe, simulate
from maunder.drag._indices import DAY, HALF_MEAN, SLOTS, Floats, nearness, running_means
from maunder.errors import InputError
from maunder.notes import Note

MAX_DAYS = 5479  # 15 years
MAX_PATHS = 2000
MAX_AGE_YEARS = 4  # with the 15, as far as the cycle forecast reaches
STATISTICS = ("mean", *QUANTILES)
QUANTITIES = ("flux", "ap")
_SIMULATED = 1000  # paths behind the quantiles, however few are kept
_CYCLE_MONTHS = 240
_INPUTS = (
    "The forecast rests on sunspot numbers (WDC-SILSO, CC BY-NC 4.0: not for commercial use), Kp "
    "and ap (GFZ Potsdam, CC BY 4.0) and the 10.7 cm flux (Natural Resources Canada)."
)


def forecast(
    frame: pd.DataFrame,
    *,
    as_of: str | date | None = None,
    days: int | None = None,
    paths: int = 200,
    kp_forecast: xr.DataTree | None = None,
    cycle_forecast: xr.DataTree | None = None,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast the 10.7 cm flux and Ap, as joint paths from days to years ahead.

    The result's groups, with times in UTC:

    - `days`: the mean and quantiles of each `quantity`, the observed `flux` and the daily `ap`
    - `months`: the same for their 13-month smoothed values, as far ahead as possible
    - `posterior_predictive`: paths of `flux` and `flux_adjusted`, each with its `_centred` and
      `_trailing` 81-day mean; of `ap` and `ap_3h`; and of the smoothed `sunspots`
    - `observed_data`: the days known, and `observed_months`, their smoothed values
    - `margins`: what files need around the forecast: the `paths` since the data's end and for 40
      more days, the `mean` throughout, and the earlier `months` that are not yet fully known

    Args:
        frame: A table from `data.daily`. The record supplies the days that it lacks.
        as_of: Nothing after it is used; by default now. A date means its end; with a time, the
            first day is that time's own.
        days: How many to forecast; by default 15 years of them.
        paths: How many to keep.
        kp_forecast: A result of `kp.forecast` to build on, from no later than `as_of`.
        cycle_forecast: One of `cycle.forecast`, likewise. It then limits how far this one reaches.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree of those groups.

    Examples:
        >>> result = drag.forecast(data.daily(), as_of="2025-06-30")
        >>> drag.write(result, "high.txt", percentile=95)
    """
    moment = data.moment(as_of)
    origin = moment.floor("D") - DAY
    for name, value, most in (("days", days, MAX_DAYS), ("paths", paths, MAX_PATHS)):
        if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
            raise InputError(f"{name} must be from 1 to {most}, and whole, not {value}")
    whole = history.completed(frame)
    known = history.days_up_to(whole, origin)
    origin = origin.tz_localize(None)
    last = min(known.index[-1], known["steady"].last_valid_index())
    _check_age("the flux or Ap ends on", str(last.date()), origin)
    if kp_forecast is None:
        # Old data are carried on from their own end, so that no day is left out.
        ending = moment if known.index[-1] == origin else known.index[-1].date()
        kp_forecast = kp.forecast(whole, as_of=ending, days=KP_DAYS, seed=seed, progress=progress)
    if cycle_forecast is None:
        monthly = history.sunspot_months(whole).loc[: f"{history.last_whole_month(origin):%Y-%m}"]
        cycle_forecast = cycle.forecast(
            monthly, months=_CYCLE_MONTHS, daily=whole, seed=seed, progress=progress
        )
    for name, given in (("Kp", kp_forecast), ("cycle", cycle_forecast)):
        _check_age(f"the {name} forecast is as of", given.attrs["as_of"], origin)
    # Its `as_of` is its last whole day, and it may know hours of the next.
    if (made := kp_forecast.attrs.get("origin")) and data.moment(made) > moment:
        raise InputError(f"the Kp forecast is as of {made}, later than {moment:%Y-%m-%dT%H:%MZ}")

    sunspots = cycle_forecast["observed_data"]["monthly"].to_series()
    futures = cycle_forecast["posterior_predictive"]["monthly"].to_numpy()[0].astype(float)
    months = history.months_of(known)
    sizes = levels.fit(months[: sunspots.index[-1]], sunspots)
    for_months, for_days = np.random.default_rng(seed).spawn(2)
    smoothed = levels.simulate(for_months, sizes, months, sunspots, futures)
    reach = min((smoothed.months[-1] - origin).days - HALF_MEAN, MAX_DAYS)
    if (days := days or max(reach, 1)) > reach:
        raise InputError(f"the cycle forecast reaches {max(reach, 0)} days ahead, not {days}")
    dates = pd.date_range(origin + DAY, periods=days)
    end = dates[-1] + HALF_MEAN * DAY
    drawn = simulate(for_days, known, smoothed, kp_forecast, end, max(paths, _SIMULATED), paths)

    observed = _observed(known, drawn)
    every_path = _by_path(observed, drawn)
    by_day = _table("date", drawn.dates, drawn.flux, drawn.ap)
    by_month = _table("month", smoothed.months, describe(smoothed.flux), describe(smoothed.ap))
    month = dates[0].replace(day=1)
    mean = by_day["mean"].to_dataset("quantity").assign(sunspots=("date", drawn.mean_sunspots))
    groups = {
        "days": by_day.sel(date=dates),
        "months": by_month.sel(month=slice(month, origin + MAX_DAYS * DAY)),
        "posterior_predictive": _by_time(every_path.sel(date=dates)),
        "observed_data": observed.rename_axis("date").to_xarray(),
        "observed_months": _smoothed(months),
        "margins/paths": _by_time(every_path.drop_sel(date=dates)),
        "margins/mean": mean.sel(date=every_path["date"]),
        "margins/months": by_month.sel(month=slice(smoothed.months[1], month - DAY)),
    }
    result = xr.DataTree.from_dict(groups)
    age = (origin - known.index[-1]).days
    said = [*whole.attrs["notes"], *_notes(observed, age, as_of is None), Note("inputs", _INPUTS)]
    result.attrs = dict(
        as_of=str(origin.date()),
        last_datum=str(known.index[-1].date()),
        data_age_days=age,
        cycle_as_of=cycle_forecast.attrs["as_of"],
        sources=", ".join(whole.attrs["sources"]),
        seed=seed,
        **notes.to_attrs(said),
    )
    return result


def verified_skill() -> pd.DataFrame:
    """The scores of the standard hindcasts, as benchmarks/drag_skill.py last wrote them.

    Returns:
        A row for each `cadence` (day or month), `cases` (all, or an issued product's), `model`,
        `quantity` and `lead`, with its `count`, `rmse`, `bias` and `coverage`.
    """
    with files(__package__).joinpath("skill.csv").open() as file:
        return pd.read_csv(file)


def _check_age(what: str, when: str, origin: pd.Timestamp) -> None:
    if (day := data.last_day(when).tz_localize(None)) > origin:
        raise InputError(f"{what} {when}, later than {origin.date()}")
    if day < origin - pd.DateOffset(years=MAX_AGE_YEARS):
        raise InputError(
            f"{what} {when}, over {MAX_AGE_YEARS} years before the forecast would start; it needs "
            "newer data, which `maunder data update` fetches, or an earlier --as-of"
        )


def _table(name: str, index: pd.DatetimeIndex, flux: Floats, ap: Floats) -> xr.Dataset:
    columns = zip(STATISTICS, np.stack([flux, ap], axis=1), strict=True)
    return xr.Dataset(
        {statistic: (("quantity", name), values) for statistic, values in columns},
        {"quantity": list(QUANTITIES), name: index},
    )


def _smoothed(months: pd.DataFrame) -> xr.Dataset:
    smoothed = months[list(QUANTITIES)].apply(thirteen_month_mean)
    return smoothed.iloc[HALF_WINDOW:-HALF_WINDOW].rename_axis("month").to_xarray()


def _observed(known: pd.DataFrame, drawn: Paths) -> pd.DataFrame:
    """The days known, with no gap, since orbit tools take none. `filled` marks what was missing."""
    table = known[["flux", "flux_adjusted", "ap", *SLOTS, "sunspots"]]
    filled = table[["flux", "ap"]].isna().any(axis=1)
    flux = pd.Series(drawn.flux[0], drawn.dates)
    table = table.fillna({"flux": flux, "flux_adjusted": flux / nearness(drawn.dates)})
    table = table.fillna(dict.fromkeys(SLOTS, table["ap"])).interpolate(limit_direction="both")
    return table.assign(filled=filled)


def _by_path(observed: pd.DataFrame, drawn: Paths) -> xr.Dataset:
    """The kept paths on the days after those `observed`."""
    new = drawn.dates > observed.index[-1]
    steady, slots = drawn.steady[:, new], drawn.slots[:, new]
    columns: dict[str, np.ndarray] = {}
    for name, flux in (("flux", steady * nearness(drawn.dates[new])), ("flux_adjusted", steady)):
        before = np.tile(observed[name].iloc[-2 * HALF_MEAN :], (len(flux), 1))
        centred, trailing = (
            m[:, 2 * HALF_MEAN :] for m in running_means(np.hstack([before, flux]))
        )
        columns |= {name: flux, f"{name}_centred": centred, f"{name}_trailing": trailing}
    columns = {name: values.astype(np.float32) for name, values in columns.items()}
    for name, values in (("ap", slots.mean(axis=-1)), ("sunspots", drawn.sunspots[:, new])):
        columns[name] = values.round().astype(np.int16)
    dims = ("chain", "draw", "date")
    return xr.Dataset(
        {name: (dims, values[None]) for name, values in columns.items()}
        | {"ap_3h": ((*dims, "interval"), slots[None])},
        dict(chain=[0], draw=np.arange(len(slots)), date=drawn.dates[new]),
    )


def _by_time(paths: xr.Dataset) -> xr.Dataset:
    """With `ap_3h` along the intervals' starting times, as the Kp forecast's paths are."""
    times = paths["date"].to_numpy()[:, None] + np.arange(0, 24, 3).astype("m8[h]")
    ap = paths["ap_3h"].to_numpy().reshape(1, paths.sizes["draw"], -1)
    return paths.assign(ap_3h=(("chain", "draw", "time"), ap)).assign_coords(time=times.ravel())


def _notes(observed: pd.DataFrame, age: int, live: bool) -> list[Note]:
    said = []
    if count := observed["filled"].sum():
        text = f"{count:,} past days lack their flux or Ap; in the files they are interpolated."
        said.append(Note("filled", text, count=count))
    if age:
        text = (
            f"The data end on {observed.index[-1].date()}, {age + 1:,} days before the forecast "
            "starts, so the days between are forecast too."
        )
        hint = " `maunder data update` fetches a newer record." if live else ""
        said.append(Note("data_age", text + hint, days=age))
    return said
