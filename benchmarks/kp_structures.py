"""What each part of the daily Kp forecast is worth.

    python benchmarks/kp_structures.py

Everything is fitted up to 1997 and scored on 1998 to 2008: no later day is loaded.
"""

from functools import partial

import numpy as np
import pandas as pd

from maunder import data, scores
from maunder.data import last_day
from maunder.kp._forecasting import baselines, paths, state_space
from maunder.kp._forecasting.baselines import Task
from maunder.kp._forecasting.daily_maximum import Distributions
from maunder.kp._forecasting.fitting.daily_maximum import fit as fit_maximum
from maunder.kp._forecasting.forecaster import fitted
from maunder.kp._forecasting.history import SLOTS, known_by
from maunder.kp._forecasting.predictors import Predictors
from maunder.kp._scale import KP_VALUES, thirds, to_kp

LEADS = np.array([1, 2, 3, 7, 14, 27])
history = known_by(data.daily(), last_day("2008-12-31"))
trained = len(history.loc[:"1997"])
targets = np.arange(trained + 27, len(history))
origins = targets - LEADS[:, None]
outcomes = thirds(history)
model = fitted(history[:trained])
trailing_year = baselines.climatology(Task(history, trained, np.arange(len(history)), LEADS))[1]


class Without(Predictors):
    """The predictors less some groups."""

    def __init__(self, groups, *arguments):
        super().__init__(*arguments)
        self.groups = groups

    def at(self, origins, leads):
        cases = super().at(origins, leads)
        centre, spread = (
            {name: columns for name, columns in part.items() if name not in self.groups}
            for part in (cases.centre, cases.spread)
        )
        return cases._replace(centre=centre, spread=spread)


def skill(pmf, origins):
    observed = outcomes[origins + LEADS[:, None]]
    ours, reference = (scores.rps(p, observed) for p in (pmf, trailing_year[origins]))
    return list(map(scores.skill, ours, reference))


def skill_of(daily, origins=origins):
    return skill(
        np.array(list(map(daily.pmf, *np.broadcast_arrays(origins, LEADS[:, None])))), origins
    )


def without(*groups):
    make = partial(Without, groups, model.state_space)
    return skill_of(Distributions(fit_maximum(make(history[:trained])), make(history)))


def daily_only():
    days = history.assign(**dict.fromkeys(SLOTS, np.nan))
    fit = fitted(days[:trained])
    return skill_of(Distributions(fit.daily_maximum, Predictors(fit.state_space, days)))


predictors = Predictors(model.state_space, history)
full = Distributions(model.daily_maximum, predictors)
table = {
    "the forecast": skill_of(full),
    "without the latest values": without("latest", "latest_squares"),
    "without regularity": without("regularity"),
    "without the last rotation": without("last_rotation"),
    "without polarity": without("polarity"),
    "without sunspots and flux": without("sunspots", "flux"),
    "state only": without(*set(predictors.at(origins[0], origins[0]).centre) - {"state"}),
    "from daily maxima only": daily_only(),
    "regression": skill(baselines.regression(Task(history, trained, origins, LEADS))[1], origins),
}

# Paths, from every fifth day.
starts = np.arange(trained, len(history) - 27, 5)
spots = state_space.sunspot_effect(model.state_space, history)
raw = []
for start in starts:
    state = predictors.state[start], predictors.cov(start)
    activity = paths.simulate(
        start, model.state_space, *state, history.index[start + 1 :][:27], 500
    )
    maxima = to_kp(activity + spots[start]).max(axis=-1)[:, LEADS - 1]
    raw.append(np.mean(maxima[..., None] == KP_VALUES, axis=0))
fifths = np.tile(starts, (len(LEADS), 1))
table["the forecast, every fifth day"] = skill_of(full, fifths)
table["state-space paths alone, the same days"] = skill(np.swapaxes(raw, 0, 1), fifths)
print("RPS skill against the trailing year, 1998 to 2008")
print(pd.DataFrame(table, LEADS).T.round(3).to_string())
