"""Forecasts of past days, scored beside the baselines."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data, scores
from maunder.errors import InputError, MaunderError
from maunder.kp._forecasting.baselines import BASELINES, Forecasts, Method, Task
from maunder.kp._forecasting.forecaster import LEAST_DAYS, Distributions, fitted
from maunder.kp._forecasting.history import DAY, Days, Floats, known_by, lengthened
from maunder.kp._forecasting.predictors import MEMORY, Predictors
from maunder.kp._scale import KP_VALUES, STORM, thirds
from maunder.kp._tables import frame_of
from maunder.notes import Note, to_attrs
from maunder.progress import bar

LEADS = range(1, 28)
_BLOCK = 81  # days: errors come back with each rotation, and stay while the level is misjudged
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
    if not (seen := ~np.isnan(observed)).any():
        raise InputError(f"the data have no Kp from {first.date()} to {targets[-1].date()}")

    task, notes = Task(history, trained, origins, ahead), list(frame.attrs.get("notes", []))
    rivals = dict.fromkeys(["climatology", *baselines])
    with bar("Hindcasts" if progress else None, 1 + len(rivals)) as steps:
        mean, pmf = _causal(_maunder, task)
        errors = {"maunder": _errors(mean, pmf, observed)}
        for name in rivals:
            steps.update(1)
            try:
                errors[name] = _errors(*_causal(BASELINES[name], task), observed)
            except MaunderError as error:
                text = f"The {name} baseline is left out: {error}."
                notes.append(Note("baseline_left_out", text, baseline=name))
        steps.update(1)

    forecasts = xr.Dataset(
        dict(pmf=(("lead", "date", "kp"), pmf), observed=("date", observed / 3)),
        coords=dict(lead=ahead, date=targets.tz_localize(None).rename("date"), kp=KP_VALUES),
    )
    reliability = _reliability(pmf[:, seen], observed[seen])
    tables = dict(scores=_score(errors, seed), reliability=reliability)
    groups = {name: table.assign_coords(lead=ahead) for name, table in tables.items()}
    result = xr.DataTree.from_dict({"forecasts": forecasts} | groups)
    result.attrs = dict(
        train_end=str(trained_to.date()),
        start=str(first.date()),
        end=str(targets[-1].date()),
        scored_days=int(seen.sum()),
        seed=seed,
        **to_attrs(notes),
    )
    return result


def first_origin(train_end: str | date, start: str | date) -> pd.Timestamp:
    """The last day that every fit and forecast of a hindcast at the usual leads may know."""
    return min(data.last_day(train_end), data.first_day(start) - max(LEADS) * DAY)


def verified_skill() -> pd.DataFrame:
    """The scores of the standard hindcast by lead, as benchmarks/kp_skill.py last wrote them."""
    return pd.read_csv(files(__package__) / "skill.csv", index_col="lead")


def describe_reliability(result: xr.DataTree) -> str:
    """A sentence on a hindcast's storm chances; empty if no bin holds enough days to judge."""
    if (bins := frame_of(result, "reliability").query("count >= 100")).empty:
        return ""
    return (
        "Storm frequency is within the 95% sampling range of the forecast in "
        f"{bins.eval('low <= observed <= high').sum()} of the {len(bins)} probability bins, over "
        "all leads, that hold 100 days or more."
    )


def _maunder(task: Task) -> Forecasts:
    history, trained, origins, leads = task
    model = fitted(known_by(history, history.index[trained - 1]))
    daily = Distributions(model.daily_maximum, Predictors(model.state_space, history))
    pmf = np.array(list(map(daily.pmf, *np.broadcast_arrays(origins, leads[:, None]))))
    return pmf @ KP_VALUES, pmf


def _causal(method: Method, task: Task) -> Forecasts:
    """Where an origin comes before the end of training, by a second fit up to the first origin."""
    mean, pmf = map(np.array, method(task))
    early = task.origins < task.trained - 1
    if early.any():
        head = np.s_[:, : early.sum(axis=1).max()]
        again = method(task._replace(trained=task.origins.min() + 1, origins=task.origins[head]))
        for whole, part in zip((mean, pmf), again, strict=True):
            whole[head][early[head]] = part[early[head]]
    return mean, pmf


def _errors(mean: Floats, pmf: Floats, observed: Floats) -> Floats:
    """RPS, storm Brier score and squared error, of shape (3, leads, days observed)."""
    seen = ~np.isnan(observed)
    mean, pmf, observed = mean[:, seen], pmf[:, seen], observed[seen]
    brier = scores.brier(pmf[..., STORM:].sum(axis=-1), observed >= STORM)
    return np.array([scores.rps(pmf, observed, step=1 / 3), brier, (mean - observed / 3) ** 2])


def _score(errors: dict[str, Floats], seed: int) -> xr.Dataset:
    stacked = np.stack(list(errors.values()), axis=1)
    days = np.arange(stacked.shape[-1])
    ours, reference = list(errors).index("maunder"), list(errors).index("climatology")
    names = ("rps", "brier", "rmse", "rps_skill", "brier_skill", "rps_gain")

    def statistics(picked: Days) -> Floats:
        rps, brier, squared = stacked @ np.bincount(picked, minlength=len(days)) / len(days)
        with np.errstate(divide="ignore", invalid="ignore"):  # a year with no storm scores 0
            skills = 1 - rps / rps[reference], 1 - brier / brier[reference], 1 - rps[ours] / rps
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


def _reliability(pmf: Floats, observed: Floats) -> xr.Dataset:
    chances, storms = pmf[..., STORM:].sum(axis=-1), observed >= STORM
    tables = (scores.reliability(chance, storms, edges=_BINS, block=_BLOCK) for chance in chances)
    return xr.concat([table.rename_axis("bin").to_xarray() for table in tables], "lead")
