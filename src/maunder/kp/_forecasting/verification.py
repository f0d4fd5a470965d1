"""Forecasts of past days, scored beside the baselines."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from maunder import data, scores
from maunder.errors import InputError, MaunderError
from maunder.kp._forecasting import wind
from maunder.kp._forecasting.baselines import BASELINES, Forecasts, Method, Task
from maunder.kp._forecasting.cues import DAYS, Origins
from maunder.kp._forecasting.forecaster import LEAST_DAYS, fitted, fitted_intervals
from maunder.kp._forecasting.history import DAY, Days, Floats, known_by, lengthened, on_days
from maunder.kp._forecasting.intervals import Intervals
from maunder.kp._forecasting.near_days import near_days
from maunder.kp._forecasting.predictors import MEMORY
from maunder.kp._scale import KP_VALUES, STORM, thirds
from maunder.kp._tables import frame_of
from maunder.notes import Note, to_attrs
from maunder.progress import bar

type When = str | date

LEADS = range(1, 28)
BLOCK = 81  # days: errors come back with each rotation, and stay while the level is misjudged
_BINS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1)


class Period(NamedTuple):
    """What a hindcast works on."""

    history: pd.DataFrame
    wind: pd.DataFrame
    trained: int  # days of the history
    rows: Days  # of the days from start to end
    notes: list[Note]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, train_end: When, start: When, end: When, reach: int = 0
    ) -> "Period":
        """The history runs on for `reach` days after `end`."""
        trained_to, days = data.last_day(train_end), data.window(frame, start, end).index
        if days[0] <= trained_to:
            raise InputError(
                f"start must come after train-end, {trained_to.date()}, or fitted days are scored"
            )
        hours, frame = data.wind(frame), lengthened(frame, trained_to)
        first = known_by(frame, trained_to).index[0]
        history = on_days(frame, pd.date_range(first, days[-1] + reach * DAY))
        trained, rows = history.index.get_loc(trained_to) + 1, history.index.get_indexer(days)
        return cls(history, hours, trained, rows, list(frame.attrs.get("notes", [])))

    def training(self) -> pd.DataFrame:
        return known_by(self.history, self.history.index[self.trained - 1])

    def has_wind(self) -> bool:
        first, last = self.history.index[self.rows[[0, -1]]]
        return not self.wind.loc[first - DAY : last + DAY].dropna(how="all").empty

    def wind_notes(self, model: Intervals) -> list[Note]:
        return wind.unlearnt(self.wind, model.wind_days)

    def attrs(self) -> dict[str, str]:
        days = self.history.index[[self.trained - 1, *self.rows[[0, -1]]]].strftime("%Y-%m-%d")
        return dict(zip(("train_end", "start", "end"), days, strict=True))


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
    """Forecast each of some past days at each lead, and score that and the baselines.

    The few forecasts whose origin comes before `train_end` use a second fit, up to the first
    origin, so that none sees past its origin.

    Args:
        frame: A table from `data.daily`. Its solar wind is used up to the end of each origin's day;
            the baselines have none.
        train_end: The last day on which every method is fitted.
        start: The first day to forecast.
        end: The last.
        leads: In days.
        baselines: Their names. `climatology` is always scored.
        seed: Of the scores' bootstrap intervals, which alone it moves.
        progress: Whether to show progress bars.

    Returns:
        A tree of the `forecasts` (`pmf` and `observed`), the `scores` by model and lead, and the
        `reliability` of the storm probabilities. Skill is against `climatology`; `rps_gain` is the
        skill of `maunder` against each model. Each of these has a 95% block-bootstrap interval, in
        `_low` and `_high`.
    """
    period = Period.of(frame, train_end, start, end)
    if unknown := set(baselines) - set(BASELINES):
        raise InputError(f"no baseline is named {min(unknown)}; choose from {', '.join(BASELINES)}")
    ahead = np.unique(leads)
    if not (len(ahead) and ahead[0] >= 1 and ahead[-1] <= MEMORY):
        raise InputError(f"leads must be from 1 to {MEMORY} days")
    history, rows, trained = period.history, period.rows, period.trained
    origins, targets = rows - ahead[:, None], history.index[rows]
    if history["kp_max"][: max(min(trained, origins.min() + 1), 0)].count() < LEAST_DAYS:
        raise InputError(
            f"a hindcast needs {LEAST_DAYS} days of Kp by train-end and by its first origin, "
            f"but the data start on {history.index[0].date()}"
        )
    observed = thirds(history)[rows]
    if not (seen := ~np.isnan(observed)).any():
        raise InputError(f"the data have no Kp from {targets[0].date()} to {targets[-1].date()}")

    task, notes = Task(history, trained, origins, ahead), list(period.notes)
    rivals = dict.fromkeys(["climatology", *baselines])
    with bar("Hindcasts" if progress else None, 1 + len(rivals)) as steps:
        pmf = _causal(_maunder, task)[1]
        notes += _add_wind(pmf, task, period)
        errors = {"maunder": errors_of((pmf @ KP_VALUES)[:, seen], pmf[:, seen], observed[seen])}
        for name in rivals:
            steps.update(1)
            try:
                mean, theirs = _causal(BASELINES[name], task)
                errors[name] = errors_of(mean[:, seen], theirs[:, seen], observed[seen])
            except MaunderError as error:
                text = f"The {name} baseline is left out: {error}."
                notes.append(Note("baseline_left_out", text, baseline=name))
        steps.update(1)

    forecasts = xr.Dataset(
        dict(pmf=(("lead", "date", "kp"), pmf), observed=("date", observed / 3)),
        coords=dict(lead=ahead, date=targets.tz_localize(None).rename("date"), kp=KP_VALUES),
    )
    reliability = reliability_of(pmf[:, seen], observed[seen], STORM, BLOCK)
    tables = dict(scores=score_table(errors, seed), reliability=reliability)
    groups = {name: table.assign_coords(lead=ahead) for name, table in tables.items()}
    result = xr.DataTree.from_dict({"forecasts": forecasts} | groups)
    result.attrs = period.attrs() | dict(scored_days=int(seen.sum()), seed=seed, **to_attrs(notes))
    return result


def first_origin(train_end: str | date, start: str | date) -> pd.Timestamp:
    """The last day that every fit and forecast of a hindcast at the usual leads may know.

    Args:
        train_end: The last day that may be fitted.
        start: The first day to forecast.

    Returns:
        That day, to give to `data.daily` as `judged_by`.
    """
    return min(data.last_day(train_end), data.first_day(start) - max(LEADS) * DAY)


def verified_skill() -> pd.DataFrame:
    """The scores of the standard hindcast, which ship with the package.

    Returns:
        A row for each lead, as benchmarks/kp_skill.py last wrote them.
    """
    return pd.read_csv(files(__package__) / "skill.csv", index_col="lead")


def describe_reliability(result: xr.DataTree) -> str:
    """Say how well a hindcast's storm chances came true.

    Args:
        result: From `hindcast` or `hindcast_slots`.

    Returns:
        A sentence; empty if no bin holds enough cases to judge.
    """
    if (bins := frame_of(result, "reliability").query("count >= 100")).empty:
        return ""
    cases = "intervals" if "lead_unit" in result.attrs else "days"
    return (
        "Storm frequency is within the 95% sampling range of the forecast in "
        f"{bins.eval('low <= observed <= high').sum()} of the {len(bins)} probability bins, over "
        f"all leads, that hold 100 {cases} or more."
    )


def _maunder(task: Task) -> Forecasts:
    history, trained, origins, leads = task
    daily = fitted(known_by(history, history.index[trained - 1])).following(history)
    pmf = np.array(list(map(daily.pmf, *np.broadcast_arrays(origins, leads[:, None]))))
    return pmf @ KP_VALUES, pmf


def _add_wind(pmf: Floats, task: Task, period: Period) -> list[Note]:
    """Put in the first days' forecasts from the origins that have wind, and follow the training."""
    soon = (task.leads[:, None] <= DAYS) & (task.origins >= task.trained - 1)
    if not (soon.any() and period.has_wind()):
        return []
    daily = fitted(period.training()).following(task.history)
    model = fitted_intervals(period.training(), period.wind)
    origins, place = np.unique(task.origins[soon], return_inverse=True)
    at = Origins.on_boundaries(8 * (origins + 1))
    days = near_days(daily, model, task.history, period.wind, at).agreed()[1]
    pmf[soon] = days[place, np.broadcast_to(task.leads[:, None], soon.shape)[soon] - 1]
    return period.wind_notes(model)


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


def errors_of(mean: Floats, pmf: Floats, observed: Floats) -> Floats:
    """RPS, storm Brier score and squared error, of shape (3, leads, cases)."""
    observed = np.broadcast_to(observed, mean.shape)
    rps = [scores.rps(*lead, step=1 / 3) for lead in zip(pmf, observed, strict=True)]
    brier = scores.brier(pmf[..., STORM:].sum(axis=-1), observed >= STORM)
    return np.array([rps, brier, (mean - observed / 3) ** 2])


def score_table(errors: dict[str, Floats], seed: int) -> xr.Dataset:
    """From each model's `errors_of`, by day."""
    stacked = np.stack(list(errors.values()), axis=1)
    days = np.arange(stacked.shape[-1])
    ours, reference = list(errors).index("maunder"), list(errors).index("climatology")
    names = ("rps", "brier", "rmse", "rps_skill", "brier_skill", "rps_gain")

    def statistics(picked: Days) -> Floats:
        rps, brier, squared = stacked @ np.bincount(picked, minlength=len(days)) / len(days)
        with np.errstate(divide="ignore", invalid="ignore"):  # a year with no storm scores 0
            skills = 1 - rps / rps[reference], 1 - brier / brier[reference], 1 - rps[ours] / rps
        return np.array([rps, brier, np.sqrt(squared), *skills])

    low, high = scores.block_bootstrap(statistics, days, block=BLOCK, seed=seed)
    return xr.Dataset(
        {
            name + suffix: (("model", "lead"), values)
            for suffix, table in (("", statistics(days)), ("_low", low), ("_high", high))
            for name, values in zip(names, table, strict=True)
        },
        coords=dict(model=list(errors)),
    )


def reliability_of(pmf: Floats, observed: Floats, level: int, block: int) -> xr.Dataset:
    """By lead, of the chance that Kp reaches `level`, in thirds."""
    leads = zip(*np.broadcast_arrays(pmf[..., level:].sum(axis=-1), observed >= level), strict=True)
    tables = (scores.reliability(*lead, edges=_BINS, block=block) for lead in leads)
    return xr.concat([table.rename_axis("bin").to_xarray() for table in tables], "lead")
