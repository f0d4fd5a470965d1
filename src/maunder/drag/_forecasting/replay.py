"""Our forecasts and the baselines' from many past origins at once, and what followed them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from maunder import cycle, kp
from maunder.data.smoothing import HALF_WINDOW, thirteen_month_mean
from maunder.drag._forecasting import baselines, history, levels, rotation, storms
from maunder.drag._forecasting.outlook import QUANTITIES
from maunder.drag._forecasting.paths import EXACT_DAYS, QUANTILES, describe, describe_flux
from maunder.drag._indices import DAY, Floats, nearness
from maunder.progress import bar

MONTHS = 66
_BURST = 1.4  # times the centred five-day median: a reading that no drag model should be given


class Made(NamedTuple):
    """The last axes of each array are the quantity, the origin and the lead."""

    ours: Floats  # by statistic
    baselines: Mapping[str, Sequence[Floats]]
    observed: Sequence[Floats]


@dataclass(frozen=True, kw_only=True)
class Replay:
    """The data of a hindcast. Only `training` is fitted, and no forecast reads past its origin."""

    whole: pd.DataFrame  # from `history.completed`, for the Kp and cycle forecasts
    days: pd.DataFrame  # all of it, from `history.days_up_to`
    training: pd.DataFrame  # the first of those days
    seed: int
    progress: bool

    def by_day(self, origins: pd.DatetimeIndex) -> Made:
        days, training = self.days, self.training
        rows, leads = days.index.get_indexer(origins), 1 + np.arange(EXACT_DAYS)
        targets = pd.date_range(origins[0], origins[-1] + EXACT_DAYS * DAY)
        places = np.arange(len(origins))[:, None] + leads
        near = nearness(targets)[places]
        flux = near * describe_flux(rotation.fit(training), rotation.cases_of(days).at(rows))

        # From the first origin itself, so that a day is scored even if no later one is known.
        padded = self.whole.reindex(self.whole.index.union(targets.tz_localize("UTC")))
        fitted = min(training.index[-1], origins[0] - DAY).date()
        span = dict(train_end=fitted, start=targets[0].date(), end=targets[-1].date())
        past = kp.hindcast(
            padded, **span, leads=leads, baselines=(), seed=self.seed, progress=self.progress
        )
        table, pmf = storms.ap_by_maximum(training), past["forecasts"]["pmf"].to_numpy()
        ap = [
            storms.describe(pmf[at, places[:, at]], table, QUANTILES.values()) for at in leads - 1
        ]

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
        return Made(np.stack([flux, np.stack(ap, axis=-1)], axis=1), points, observed)

    def by_month(self, origins: pd.DatetimeIndex) -> Made:
        monthly, months = history.sunspot_months(self.whole), history.months_of(self.days)
        sunspots = monthly["sunspots"].tz_localize(None)
        trained = history.months_of(self.training)
        sizes = levels.fit(trained, sunspots[: trained.index[-1]])
        futures = cycle.past_paths(
            monthly, origins, MONTHS + HALF_WINDOW, daily=self.whole, seed=self.seed
        )
        ours = []
        with bar("Forecasts" if self.progress else None, len(origins)) as shown:
            for origin, paths in zip(origins, futures, strict=True):
                rng = np.random.default_rng([self.seed, origin.year, origin.month])
                drawn = levels.simulate(rng, sizes, months[:origin], sunspots[:origin], paths)
                ours.append([describe(values[:, -MONTHS:]) for values in (drawn.flux, drawn.ap)])
                shown.update()
        rows = months.index.get_indexer(origins)
        # Longer, so that the last cycle can speak of months after the data.
        months = months.reindex(
            pd.date_range(months.index[0], periods=len(months) + MONTHS, freq="MS")
        )
        methods = {
            "persistence": baselines.smoothed_persistence,
            "last cycle": baselines.last_cycle,
        }
        points = {
            name: [method(months[quantity], rows, MONTHS) for quantity in QUANTITIES]
            for name, method in methods.items()
        }
        observed = [
            rotation.following(thirteen_month_mean(months[q]), MONTHS)[rows] for q in QUANTITIES
        ]
        return Made(np.transpose(ours, (2, 1, 0, 3)), points, observed)
