"""Forecasts of past days, scored beside the baselines."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data, scores
from maunder.errors import InputError, MaunderError
from maunder.kp._forecasting.baselines import BASELINES, Method
from maunder.kp._forecasting.forecaster import LEAST_DAYS, Distributions, fitted
from maunder.kp._forecasting.history import (
    DAY,
    KP,
    STORM_LEVELS,
    Array,
    Days,
    known_by,
    lengthened,
    thirds,
)
from maunder.kp._forecasting.predictors import MEMORY, Predictors
from maunder.progress import bar

LEADS = range(1, 28)
_BLOCK = 81  # days: errors come back with each rotation, and stay while the level is misjudged
_STORM = STORM_LEVELS["G1"]
_BINS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1)


def hindcast(
    frame: pd.DataFrame,
    *,
    train_end: str | date,
    start: str | date,
    end: str | date,
    leads: Sequence[int] = LEADS,
    baselines: Sequence[str] = tuple(BASELINES),
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Forecast each day from `start` to `end` at each lead, and score that and the baselines.

    Every method is fitted on the days up to `train_end`. The few forecasts whose origin comes
    before that day use a second fit, up to the first origin, so that none sees past its origin.

    The result's groups are `forecasts` (`pmf` and `observed`), `scores` by model and lead, and
    the `reliability` of the storm probabilities. Skill is against `climatology`, which is always
    scored; `rps_gain` is the skill of `maunder` against each model. Each of these has a 95%
    block-bootstrap interval, in `_low` and `_high`, which `seed` alone moves.
    """
    trained_to = data.window(frame, None, train_end).index[-1]
    targets = data.window(frame, start, end).index
    first = targets[0]
    if first <= trained_to:
        raise InputError(
            f"start must come after train-end, {trained_to.date()}, or fitted days are scored"
        )
    if unknown := set(baselines) - set(BASELINES):
        raise InputError(f"no baseline is named {min(unknown)}; choose from {', '.join(BASELINES)}")
    ahead = np.unique(leads)
    if not (len(ahead) and ahead[0] >= 1 and ahead[-1] <= MEMORY):
        raise InputError(f"leads must be from 1 to {MEMORY} days")
    frame = lengthened(frame, trained_to)
    history = known_by(frame, targets[-1])
    history = history.reindex(pd.date_range(history.index[0], targets[-1]))
    rows = history.index.get_indexer(targets)
    origins, trained = rows - ahead[:, None], history.index.get_loc(trained_to) + 1
    if history["kp_max"][: max(min(trained, origins.min() + 1), 0)].count() < LEAST_DAYS:
        raise InputError(
            f"a hindcast needs {LEAST_DAYS} days of Kp by train-end and by its first origin, "
            f"but the data start on {history.index[0].date()}"
        )
    observed = thirds(history)[rows]
    if np.isnan(observed).all():
        raise InputError(f"the data have no Kp from {first.date()} to {targets[-1].date()}")

    methods: dict[str, Method] = {"maunder": _own}
    methods |= {name: BASELINES[name] for name in ("climatology", *baselines)}
    errors, notes = {}, list(frame.attrs.get("notes", []))
    with bar("Hindcasts" if progress else None, len(methods)) as steps:
        for name, method in methods.items():
            try:
                mean, pmf = _causal(method, history, trained, origins, ahead)
            except MaunderError as error:
                if name == "maunder":
                    raise
                notes.append(f"The {name} baseline is left out: {error}.")
            else:
                errors[name] = _errors(mean, pmf, observed)
                if name == "maunder":
                    own = pmf
            steps.update(1)

    forecasts = xr.Dataset(
        dict(pmf=(("lead", "date", "kp"), own), observed=("date", observed / 3)),
        coords=dict(lead=ahead, date=targets.tz_localize(None).rename("date"), kp=KP),
    )
    result = xr.DataTree.from_dict(
        dict(
            forecasts=forecasts,
            scores=_score(errors, seed).assign_coords(lead=ahead),
            reliability=_reliability(own, observed).assign_coords(lead=ahead),
        )
    )
    result.attrs = dict(
        train_end=str(trained_to.date()),
        start=str(first.date()),
        end=str(targets[-1].date()),
        scored_days=int(np.sum(~np.isnan(observed))),
        seed=seed,
        notes=" ".join(notes),
    )
    return result


def first_origin(train_end: str | date, start: str | date) -> pd.Timestamp:
    """The last day that every fit and forecast of a hindcast at the usual leads may know."""
    return min(data.last_day(train_end), data.first_day(start) - max(LEADS) * DAY)


def verified_skill() -> pd.DataFrame:
    """The scores of the standard hindcast by lead, as benchmarks/kp_skill.py last wrote them."""
    return pd.read_csv(files(__package__) / "skill.csv", index_col="lead")


def _own(history: pd.DataFrame, trained: int, origins: Days, leads: Days) -> tuple[Array, Array]:
    model = fitted(known_by(history, history.index[trained - 1]))
    daily = Distributions(model.daily_maximum, Predictors(model.state_space, history))
    pmf = np.array(list(map(daily.pmf, *np.broadcast_arrays(origins, leads[:, None]))))
    return pmf @ KP, pmf


def _causal(
    method: Method, history: pd.DataFrame, trained: int, origins: Days, leads: Days
) -> tuple[Array, Array]:
    mean, pmf = map(np.array, method(history, trained, origins, leads))
    early = origins < trained - 1
    if early.any():
        head = np.s_[:, : early.sum(axis=1).max()]
        again = method(history, int(origins.min()) + 1, origins[head], leads)
        for whole, part in zip((mean, pmf), again, strict=True):
            whole[head][early[head]] = part[early[head]]
    return mean, pmf


def _errors(mean: Array, pmf: Array, observed: Array) -> Array:
    """RPS, storm Brier score and squared error, of shape (3, leads, days observed)."""
    seen = ~np.isnan(observed)
    mean, pmf, observed = mean[:, seen], pmf[:, seen], observed[seen]
    brier = scores.brier(pmf[..., _STORM:].sum(axis=-1), observed >= _STORM)
    return np.array([scores.rps(pmf, observed, step=1 / 3), brier, (mean - observed / 3) ** 2])


def _score(errors: dict[str, Array], seed: int) -> xr.Dataset:
    stacked = np.stack(list(errors.values()), axis=1)
    days = np.arange(stacked.shape[-1])
    own, reference = list(errors).index("maunder"), list(errors).index("climatology")
    names = ("rps", "brier", "rmse", "rps_skill", "brier_skill", "rps_gain")

    def statistics(picked: Days) -> Array:
        rps, brier, squared = stacked @ np.bincount(picked, minlength=len(days)) / len(days)
        with np.errstate(divide="ignore", invalid="ignore"):  # a year with no storm scores 0
            skills = 1 - rps / rps[reference], 1 - brier / brier[reference], 1 - rps[own] / rps
        return np.array([rps, brier, np.sqrt(squared), *skills])

    low, high = scores.block_bootstrap(statistics, days, block=_BLOCK, seed=seed)
    return xr.Dataset(
        {
            name + suffix: (("model", "lead"), values)
            for suffix, table in (("", statistics(days)), ("_low", low), ("_high", high))
            for name, values in zip(names, table, strict=True)
        },
        coords=dict(model=list(errors)),
    )


def _reliability(pmf: Array, observed: Array) -> xr.Dataset:
    seen = ~np.isnan(observed)
    tables = [
        scores.reliability(chance, observed[seen] >= _STORM, edges=_BINS, block=_BLOCK)
        for chance in pmf[:, seen, _STORM:].sum(axis=-1)
    ]
    return xr.concat([table.rename_axis("bin").to_xarray() for table in tables], "lead")
