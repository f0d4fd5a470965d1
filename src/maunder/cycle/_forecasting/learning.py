"""What the finished cycles teach: a posterior that stands until another cycle ends."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import bayes, cache
from maunder.cycle._forecasting import hierarchy, precursors, scatter
from maunder.cycle._forecasting.hierarchy import Shared
from maunder.cycle._forecasting.scatter import years
from maunder.cycle.dates import Cycle, find_cycles
from maunder.errors import InputError
from maunder.files import cache_folder

FEWEST_CYCLES = 5
# The fit starts this many months after the first minimum and stops as many before the last,
# where the cycles on either side add nothing that can be measured.
MARGIN = 12
# Arrays are padded to multiples of these.
_CYCLES_STEP, _YEARS_STEP = 8, 90
_CHECKS = ("max_rhat", "min_ess", "divergences", "attempts")


class Learned(NamedTuple):
    """The checked NUTS fit, and the first month that it did not use."""

    fit: xr.DataTree
    until: pd.Timestamp

    def draws(self) -> tuple[Shared, np.ndarray]:
        """The shared parameters and the last finished cycle, with all chains on one axis."""
        posterior = self.fit["posterior"].to_dataset()
        *shared, cycles = (
            np.concatenate(posterior[name].values) for name in (*Shared._fields, "cycles")
        )
        return Shared(*shared), cycles[:, -1]


def finished_cycles(sunspots: pd.Series) -> list[Cycle]:
    """The latest unbroken run of cycles known to have ended, if it is enough to learn from."""
    cycles = find_cycles(sunspots)
    # A minimum lost in a gap in the data breaks the run.
    run = [
        cycle
        for back, cycle in enumerate(reversed(cycles[:-1]), start=1)
        if cycle.number == cycles[-1].number - back
    ]
    if len(run) < FEWEST_CYCLES:
        raise InputError(
            f"a forecast needs {FEWEST_CYCLES} finished cycles in a row to learn from; the months "
            f"from {sunspots.index[0]:%Y-%m} to {sunspots.index[-1]:%Y-%m} end with {len(run)}"
            + (", after a gap that hides a minimum" if len(run) < len(cycles) - 1 else "")
        )
    return run[::-1]


def learn(
    seed: int, evidence: pd.DataFrame, finished: Sequence[Cycle], progress: str | None = None
) -> Learned:
    """Fit the hierarchy to the months of the `finished` cycles, unless that fit is in the cache."""
    margin = pd.DateOffset(months=MARGIN)
    until = finished[-1].end - margin
    used = evidence[finished[0].minimum + margin : until].iloc[:-1]
    key = cache.key(used, finished=list(finished), seed=seed)
    path = cache_folder() / "cycle-forecast" / f"{key}.nc"
    if (fit := cache.find(path, key)) is None:
        fit = _fit(seed, used, finished, progress)
        with suppress(OSError):  # a cache that cannot be written costs only time
            cache.keep(path, key, fit)
    fit.attrs = {name: np.asarray(fit.attrs[name]).item() for name in _CHECKS}
    return Learned(fit, until)


def _fit(
    seed: int, used: pd.DataFrame, finished: Sequence[Cycle], progress: str | None
) -> xr.DataTree:
    months = scatter.pack(used["sunspots"], _YEARS_STEP)
    minima, maxima = (
        years(pd.DatetimeIndex(dates))
        for dates in zip(*((cycle.minimum, cycle.maximum) for cycle in finished), strict=True)
    )

    # Five years after a minimum the old cycle is gone and the next has not begun.
    later = np.searchsorted(minima + 5, months.time[::12]).clip(1, len(finished) - 1)
    nearest = np.array([later - 1, later])

    # Rough values, which decide only where the chains start.
    onset = minima - 0.4
    width = np.diff(minima, append=years(pd.DatetimeIndex([finished[-1].end]))) - 0.6
    rise = np.clip(maxima - onset, 0.25 * width, 0.65 * width)
    amplitude = 0.96 * np.sqrt([cycle.maximum_height for cycle in finished])
    centre = np.column_stack([onset, amplitude, np.log(rise), np.log(width - rise)])
    slots = np.arange(-(-len(finished) // _CYCLES_STEP) * _CYCLES_STEP)
    centre, real = centre[slots.clip(max=len(finished) - 1)], slots < len(finished)
    signs = precursors.pack(used, used.index[0], len(months.time), finished[0].number + slots[1:])

    key = jax.random.fold_in(jax.random.key(seed), finished[-1].number)
    fit = bayes.nuts(
        key,
        hierarchy.model,
        months,
        signs,
        nearest,
        centre,
        real,
        warmup=200,
        draws=1000,
        extra_groups=(),
        progress=progress,
    )
    posterior = _labelled(fit["posterior"].to_dataset(), finished)
    groups = {"posterior": posterior, "sample_stats": fit["sample_stats"].to_dataset()}
    checks = {name: fit.attrs[name] for name in _CHECKS}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=checks), **groups})


def _labelled(posterior: xr.Dataset, finished: Sequence[Cycle]) -> xr.Dataset:
    """The draws under named dimensions, without the padding."""
    chains = ("chain", "draw")
    dimensions = {
        "intercept": ["parameter"],
        "slope": ["link"],
        "spread": ["parameter"],
        "persistence": ["span"],
        "noise": [],
    }
    draws = {name: ((*chains, *dims), posterior[name].values) for name, dims in dimensions.items()}
    cycles = posterior["cycles"].values[:, :, : len(finished)]
    return xr.Dataset(
        draws | {"cycles": ((*chains, "cycle", "parameter"), cycles)},
        coords={
            **{name: posterior[name] for name in chains},
            "cycle": [cycle.number for cycle in finished],
            "parameter": list(hierarchy.PARAMETERS),
            "link": list(hierarchy.SLOPES),
            "span": list(scatter.SPANS),
        },
    )
