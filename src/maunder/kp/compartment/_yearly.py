"""The compartment model fitted to every calendar year, to see its rates over the solar cycle."""

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import pomp
from maunder.errors import FitError, InputError
from maunder.kp import compartment
from maunder.kp.compartment._drivers import NEEDS, Point, drivers
from maunder.kp.compartment._fitting import window_facts
from maunder.kp.compartment._maximum import highest_maximum
from maunder.kp.compartment._model import activated_share
from maunder.kp.compartment._search import exact_or_nan, global_starts, if2_method
from maunder.kp.compartment._simple_models import fit_simple_models
from maunder.kp.compartment._variants import VARIANTS
from maunder.notes import Note
from maunder.progress import bar

FEWEST_DAYS = 300
# IF2 has only to find the right hill; the exact gradient then climbs it.
SEARCHES, PARTICLES, PASSES = 3, 300, 20

_BASIC = VARIANTS["basic"]


def fit_years(frame: pd.DataFrame, *, seed: int = 0, progress: bool = False) -> xr.DataTree:
    """Fit each year with Kp and sunspots on 300 days and no long gap. Notes name the others.

    All years' IF2 searches run as one batch over the devices, and each year's best is taken to the
    exact maximum.

    Args:
        frame: A table from `data.daily`.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree whose group `years` has the parameters, the share of spots `activated`, their `life`,
        the mean `sunspots`, `loglik`, and the autoregression's `baseline_loglik`.
    """
    years, left_out = {}, []
    for year, days in frame.groupby(frame.index.year):
        try:
            years[year] = _whole_year(days)
        except InputError as error:
            left_out.append(Note("year_left_out", f"{year} is left out, as {error}.", year=year))
    if not years:
        raise InputError(f"no calendar year can be fitted. {' '.join(left_out[:3])}")
    start_key, search_key = jax.random.split(jax.random.key(seed))
    starts = pomp.stack(global_starts(start_key, _BASIC, SEARCHES * len(years)))
    series = pomp.stack([compartment.data(days) for days in years.values()])
    which = np.repeat(np.arange(len(years)), SEARCHES)
    with bar(f"IF2 on {len(years)} years at once" if progress else None, 1) as shown:
        found = pomp.replicate(eqx.Partial(_search, series), search_key, (which, starts))
        shown.update(1)
    ends, rows = pd.DataFrame(jax.device_get(found), dtype=float), {}
    with bar("Exact maxima" if progress else None, len(years)) as shown:
        for index, (year, days) in enumerate(years.items()):
            rows[year] = _finish(ends[which == index].to_dict("records"), days)
            shown.update(1)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("year")
    table["activated"], table["life"] = activated_share(table), 1 / table["gamma"]
    result = xr.DataTree.from_dict({"years": table.to_xarray()})
    result.attrs = window_facts(frame[frame.index.year.isin(years)], left_out) | {"seed": seed}
    return result


def _whole_year(days: pd.DataFrame) -> pd.DataFrame:
    """The year's days, and missing ones up to 366, so that all years compile as one."""
    drivers(days)  # refuses a long gap
    if (known := len(days.dropna(subset=NEEDS))) < FEWEST_DAYS:
        raise InputError(f"it has Kp and sunspots on {known} days, and a fit needs {FEWEST_DAYS}")
    return days.reindex(pd.date_range(days.index[0], periods=366))


def _search(series: pomp.Data, key: jax.Array, task: tuple[jax.Array, dict]) -> dict:
    which, start = task
    method = if2_method(_BASIC, pomp.pick(series, which), PARTICLES)
    return pomp.iterate(key, method, start, PASSES).params


def _finish(ends: list[Point], days: pd.DataFrame) -> dict[str, float]:
    """A year's row. Its parameters are NaN if the exact maximum is out of reach."""
    row = {
        "sunspots": days["sunspots"].mean(),
        "baseline_loglik": fit_simple_models(days).loc["autoregression", "loglik"],
    }
    logliks = np.nan_to_num([exact_or_nan(_BASIC, end, days) for end in ends], nan=-np.inf)
    try:
        params, loglik = highest_maximum([ends[logliks.argmax()]], days)
    except FitError:
        params, loglik = dict.fromkeys(_BASIC.guess, np.nan), np.nan
    return {name: params[name] for name in _BASIC.guess} | row | {"loglik": loglik}
