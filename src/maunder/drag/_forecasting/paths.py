"""Joint paths of daily flux and 3-hourly ap, in which the first weeks give way to the years."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data
from maunder.drag._forecasting import rotation, storms, weather
from maunder.drag._forecasting.levels import Levels
from maunder.drag._indices import DAY, LEAST_FLUX, Floats, ap_of, nearness

EXACT_DAYS = 45  # the flux's regressions and the Kp forecast stand alone for this long
KP_DAYS = 60  # after its data; later, the Kp forecast does not follow the cycle as the levels do
QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


class Paths(NamedTuple):
    """On every day after the last flux known. `flux` and `ap` are a mean, then the QUANTILES."""

    dates: pd.DatetimeIndex
    flux: Floats
    ap: Floats
    mean_sunspots: Floats
    # By path, for those that are kept.
    steady: Floats
    slots: np.ndarray  # (path, day, interval)
    sunspots: Floats


def describe(draws: Floats) -> Floats:
    """The mean and QUANTILES over the first axis."""
    ordered = np.sort(np.ascontiguousarray(draws.T))  # several times faster than np.quantile
    places = (np.array(list(QUANTILES.values())) * len(draws)).astype(int)
    return np.vstack([draws.mean(axis=0), ordered[:, places].T])


def describe_flux(model: rotation.Rotation, cases: rotation.Cases) -> Floats:
    """The adjusted flux's mean and QUANTILES, by case and lead up to EXACT_DAYS."""
    mean, spread = (part[:, :EXACT_DAYS] for part in model.predict(cases))
    errors = describe(model.errors[:, :EXACT_DAYS])
    return np.maximum(mean + spread * errors[:, None], LEAST_FLUX)


def simulate(
    rng: np.random.Generator,
    days: pd.DataFrame,
    levels: Levels,
    kp_forecast: xr.DataTree,
    end: pd.Timestamp,
    count: int,
    kept: int,
) -> Paths:
    """Paths up to the day `end`: `count` for the quantiles, of which the first are `kept`."""
    with_flux = days.loc[: days["steady"].last_valid_index()]
    dates = pd.date_range(with_flux.index[-1] + DAY, end)
    flux_level, ap_level = (
        weather.by_day(values[:count], levels.months, dates)
        for values in (levels.steady, levels.ap)
    )
    archive, (for_years, for_flux, for_hours) = weather.Archive(days), rng.spawn(3)
    steady, ap, source = archive.draw(for_years, dates, flux_level, ap_level)
    slots = np.empty((kept, len(dates), 8), np.int16)
    for path, stream in enumerate(for_hours.spawn(kept)):
        slots[path] = archive.three_hourly(stream, ap[path], source[path])

    model, case = rotation.fit(with_flux), rotation.cases_of(with_flux).at(np.array([-1]))
    _start_flux(for_flux, steady, model, case)
    steady = np.maximum(steady, LEAST_FLUX)
    flux = describe(steady)
    flux[:, :EXACT_DAYS] = describe_flux(model, case)[:, 0, : len(dates)]

    spots = weather.by_day(levels.sunspots.mean(axis=0), levels.months, dates)
    return Paths(
        dates,
        flux * nearness(dates),
        _start_ap(ap, slots, dates, kp_forecast, days),
        spots,
        steady[:kept],
        slots,
        weather.by_day(levels.sunspots[:kept], levels.months, dates),
    )


def _start_flux(
    rng: np.random.Generator, steady: Floats, model: rotation.Rotation, case: rotation.Cases
) -> None:
    """Put the regressions' paths in place of the first days, and fade them into the later ones."""
    first = steady[:, : rotation.LEADS]
    mean, spread = (part[0, : first.shape[1]] for part in model.predict(case))
    errors = spread * rng.choice(model.errors, len(steady))[:, : first.shape[1]]
    share = np.interp(1 + np.arange(len(mean)), [EXACT_DAYS, rotation.LEADS], [0, 1])
    later = first.mean(axis=0)
    departures = weather.fade(errors - errors.mean(axis=0), first - later, share)
    first[:] = mean + share * (later - mean) + departures


def _start_ap(
    ap: Floats,
    slots: np.ndarray,
    dates: pd.DatetimeIndex,
    forecast: xr.DataTree,
    days: pd.DataFrame,
) -> Floats:
    """Put the Kp forecast's paths in place of the days that it covers, and `describe` the result.

    The paths leave it one by one over its last quarter, since blending two would flatten storms.
    """
    covered = forecast["days"].dataset.indexes["date"]
    kp = forecast["posterior_predictive"]["kp"].to_numpy().reshape(-1, len(covered), 8)
    covered = covered[covered <= days.index[-1] + KP_DAYS * DAY]
    hours = ap_of(kp[np.arange(len(ap)) % len(kp)])
    whole = min(3 * len(covered) // 4, EXACT_DAYS)
    leaving = whole + np.arange(len(ap)) % (len(covered) - whole + 1)
    rows = dates.get_indexer(covered)
    for lead in np.flatnonzero(rows >= 0):
        staying = lead < leaving
        ap[staying, rows[lead]] = hours[staying, lead].mean(axis=-1)
        kept = np.flatnonzero(staying[: len(slots)])
        slots[kept, rows[lead]] = hours[kept, lead]
    described = describe(ap)
    # Once a day has begun, its paths know more than its maximum tells.
    begun = "origin" in forecast.attrs and data.moment(forecast.attrs["origin"]).hour >= 3
    exact = begun + np.flatnonzero(rows[begun:whole] >= 0)
    pmf = forecast["days"]["pmf"].to_numpy()[exact]
    described[:, rows[exact]] = storms.describe(pmf, storms.ap_by_maximum(days), QUANTILES.values())
    return described
