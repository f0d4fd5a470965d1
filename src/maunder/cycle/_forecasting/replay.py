"""Forecasts from many past origins, with one fit for each run of finished cycles."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from maunder import data
from maunder.cycle._forecasting import history, paths
from maunder.cycle._forecasting.conditioning import BATCH
from maunder.cycle._forecasting.learning import Learned, finished_cycles, learn
from maunder.cycle._record import every_month


class Replay:
    """Paths from any month of a lengthened record, as `forecast` would have drawn them."""

    def __init__(self, monthly: pd.DataFrame, daily: pd.DataFrame | None, seed: int) -> None:
        self._evidence, self._seed = history.Evidence(monthly["sunspots"], daily), seed
        self.fits: dict[tuple[int, bool], Learned] = {}

    def simulate(
        self, origin: pd.Timestamp, ahead: int, *, turns: bool = False, draws: int = paths.DRAWS
    ) -> paths.Paths:
        known = self._evidence.up_to(origin)
        finished = finished_cycles(known["sunspots"])
        if (fit := (finished[-1].number, self._evidence.applies(origin))) not in self.fits:
            self.fits[fit] = learn(self._seed, known, finished)
        return paths.simulate(self._seed, self.fits[fit], known, ahead, turns=turns, draws=draws)


def past_paths(
    monthly: pd.DataFrame,
    origins: Iterable[pd.Timestamp],
    months: int,
    *,
    daily: pd.DataFrame | None = None,
    seed: int = 0,
) -> Iterator[np.ndarray]:
    """Paths from many past origins, for the hindcasts of whatever depends on the cycle.

    They follow the distribution of `forecast(as_of=origin)`, at a small part of its cost.

    Args:
        monthly: A table from `data.monthly`.
        origins: The last month known to each forecast.
        months: How many to forecast.
        daily: A table from `data.daily`, for the precursors Ap and flux; by default the record.
        seed: Of the random numbers.

    Returns:
        For each origin in turn, 4,000 paths of the monthly sunspot number, by [path, month].
    """
    monthly = history.lengthened(every_month(monthly))
    replay = Replay(monthly, daily, seed)
    for origin in origins:
        last = data.window(monthly, None, history.origin_month(origin)).index[-1]
        yield replay.simulate(last, months, draws=BATCH).monthly
