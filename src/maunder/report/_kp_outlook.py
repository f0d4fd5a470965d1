"""The report's outlook for Kp and aurora: a `kp.forecast` result of a week or more."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from maunder import kp
from maunder._text import as_text, percent
from maunder.errors import InputError
from maunder.kp._forecasting.history import DAY, SLOTS
from maunder.kp._scale import ROTATION, STORM_LEVELS
from maunder.notes import from_attrs
from maunder.plots import kp_forecast as plots
from maunder.plots.kp_forecast import WEEK
from maunder.report import _aurora
from maunder.report._blocks import Block, Figure, Section, Table

WHAT_KP_IS = (
    "Kp rates the disturbance of Earth's magnetic field every three hours, from 0 (quiet) to 9. "
    "A storm is Kp 4.7 or more (level G1), and a strong storm 6.7 or more (G3). The higher the "
    "Kp, the further from the poles aurora is seen."
)
_SHOWN_DAYS = (1, 2, 3, 7, 14, 27)
_UNSCORED = "No skill is quoted: it was verified with 3-hourly Kp, and these data are daily."
_OWN_NOTES = ("official", "wind_not_used", "lengthened")  # the data's are in the last section
_REFRESH = "For a current forecast, first run maunder data update."


def forecast(frame: pd.DataFrame, **options: Any) -> xr.DataTree:
    """`kp.forecast`. If the data are too old to tell anything, a past one is added as `example`."""
    result = kp.forecast(frame, **options)
    if _only_usual_odds(result):
        with suppress(InputError):
            result["example"] = _example(frame.loc[: result.attrs["last_datum"]], options)
    return result


def _example(frame: pd.DataFrame, options: dict[str, Any]) -> xr.DataTree:
    """From just before the highest Kp of the data's last year, with the `outcome` of its week."""
    year = frame.iloc[-365 - WEEK : -WEEK]
    if not year["kp_max"].count():
        raise InputError("the data hold no day with a week after it")
    day = pd.Timestamp(year["kp_max"].idxmax())
    hours = 3 * year.reindex(columns=SLOTS).loc[day].fillna(0).to_numpy().argmax()
    then: dict = dict(as_of=day + pd.Timedelta(hours=hours), days=WEEK, official=None)
    example = kp.forecast(frame, **options | then)
    seen = frame["kp_max"][day : day + (WEEK - 1) * DAY]
    example["outcome"] = xr.Dataset(dict(kp_max=seen.tz_localize(None).rename_axis("date")))
    return example


def section(result: xr.DataTree) -> Section:
    skill = _verified(result)
    scored = result.attrs.get("cadence") != "daily"
    trust = _skill_in_words(skill.iloc[0], _helped(result)) if scored else _UNSCORED
    notes = [note for note in from_attrs(result.attrs) if note.kind in _OWN_NOTES]
    basis = " ".join([kp.describe_age(result), *notes])
    tested = [Section("How good the Kp forecast is", [_skill_table(skill)])] if scored else []
    tonight = _aurora.tonight(result)
    if _only_usual_odds(result):
        example = [_example_section(result.children["example"])] if "example" in result else []
        usual = f"{percent(_storms_ahead(result, 'G1').any(axis=1).mean())} chance of a storm"
        answers = {
            "Tonight": f"No forecast: the data end on {_day(result.attrs['last_datum'])}. "
            f"Usual odds of aurora: {tonight}.",
            "This week": f"The usual {usual}. {_REFRESH}",
        }
        summary = f"{basis} Those are a {usual} in a week. {trust}"
        return Section("Kp and aurora", [_REFRESH, *example, *tested], summary, answers)

    week = _week_in_words(result)
    stale = result.attrs["data_age_days"] and not result.attrs.get("wind_to")
    since = f" The data end on {_day(result.attrs['last_datum'])}." if stale else ""
    blocks: list[Block] = [_REFRESH] if result.attrs["data_age_days"] else []
    blocks += [_fan(result), _week_table(result), _aurora.section(result), *tested]
    return Section(
        f"Kp and aurora, from {_moment(result)}",
        blocks,
        f"{week} {basis} {trust}",
        {"Tonight": f"Chance of aurora under a clear sky: {tonight}.{since}", "This week": week},
        _week_figure(result, "The week ahead", "The storm chances count each whole UTC day."),
    )


def _helped(result: xr.DataTree) -> bool:
    """By the solar wind or NOAA's forecast."""
    return bool(result.attrs.get("wind_to") or result["days"]["official"].notnull().any())


def _only_usual_odds(result: xr.DataTree) -> bool:
    return result.attrs["data_age_days"] >= ROTATION and not _helped(result)


def _storms_ahead(result: xr.DataTree, level: str) -> pd.DataFrame:
    """By path and day, whether the week's hours that have not yet passed reach the level."""
    paths, times = kp.aurora.paths_of(result, WEEK)
    ahead = times >= pd.Timestamp(result.attrs["origin"]).floor("3h").tz_localize(None)
    reached = (3 * paths > STORM_LEVELS[level] - 0.5) & ahead
    return pd.DataFrame(reached.reshape(len(paths), -1, 8).any(axis=-1), columns=times[::8])


def _week_in_words(result: xr.DataTree) -> str:
    storms, strong = (_storms_ahead(result, level) for level in ("G1", "G3"))
    text = (
        f"The chance of a magnetic storm by {storms.columns[-1]:%A} is "
        f"{percent(storms.any(axis=1).mean())}, and of a strong one "
        f"{percent(strong.any(axis=1).mean())}."
    )
    by_day = storms.mean()
    if by_day.max() >= by_day.median() + 0.05:  # a narrow lead means nothing
        text += f" A storm is likeliest on {by_day.idxmax():%A} (UTC)."
    return text


def _example_section(example: xr.DataTree) -> Section:
    seen = example["outcome"]["kp_max"].to_series()
    days = kp.forecast_table(example).set_index(example["days"].dataset.indexes["date"])
    inside = seen.between(days["q05"] - 0.01, days["q95"] + 0.01).sum()
    caption = f"The 90% range held the outcome on {inside} of these {seen.count()} days."
    return Section(
        f"An example: the forecast of {_moment(example)}",
        [
            "This is not today's forecast. It starts just before the highest Kp in the data's "
            f"last year, {seen.iloc[0]:.1f}, and uses only what was known by then. "
            f"{_week_in_words(example)}",
            _week_figure(example, "That week, forecast and observed", caption),
            *_aurora.section(example).blocks,
        ],
    )


def _week_figure(result: xr.DataTree, title: str, caption: str) -> Figure:
    alt = "The mean and ranges of each day's highest Kp for a week, under its chance of a storm."
    outcome = result["outcome"]["kp_max"].to_series() if "outcome" in result else None
    return Figure(title, plots.week(result, outcome), alt, caption)


def _fan(result: xr.DataTree) -> Figure:
    days = kp.forecast_table(result)
    return Figure(
        f"Kp by the interval, and over {len(days)} days",
        plots.fan_chart(result),
        "The mean and the 50% and 90% ranges of Kp in the first 3-hour intervals and of each day's "
        "maximum, and bars for the storm chances.",
        f"Up to {_day(days['date'].iloc[-1])}, a day's expected maximum runs from "
        f"{days['mean'].min():.1f} to {days['mean'].max():.1f}.",
    )


def _week_table(result: xr.DataTree) -> Table:
    week = kp.forecast_table(result).assign(day=result["days"]["date"])[:WEEK]
    columns = {"Day (UTC)": "{day:%a} {day.day} {day:%b}", "Mean": "{mean:.1f}"}
    columns |= {"90% range": "{q05:.1f} to {q95:.1f}"}
    columns |= {"Storm": "{p_g1:chance}", "Strong": "{p_g3:chance}"}
    return Table(
        "Each day's highest Kp, and its chance of a storm",
        *as_text(week, columns),
        f"On average {week['p_storm'].sum():.1f} of these {len(week)} days will have a storm. The "
        "first day counts its hours so far.",
    )


def _verified(result: xr.DataTree) -> pd.DataFrame:
    """The stored scores: first at the lead nearest this forecast's, counted from its last datum."""
    table = kp.verified_skill()
    leads = pd.Index([result.attrs["data_age_days"] + 1, *_SHOWN_DAYS])
    return table.iloc[pd.unique(np.asarray(table.index.get_indexer(leads, method="nearest")))]


def _skill_in_words(row: pd.Series, helped: bool) -> str:
    ahead = "1 day ahead" if row.name == 1 else f"{row.name:,} days ahead"
    ahead += " without solar wind or NOAA's forecast" * helped
    tested = f"From {row['start'][:4]} to {row['end'][:4]}, forecasts made {ahead} scored"
    if row["low"] <= 0 <= row["high"]:
        return f"{tested} no differently from the usual odds, within sampling error."
    side = "better" if row["rps_skill"] > 0 else "worse"
    return f"{tested} {abs(row['rps_skill']):.0%} {side} than the usual odds."


def _skill_table(skill: pd.DataFrame) -> Table:
    first = skill.iloc[0]
    columns = {
        "Days ahead": "{lead:,}",
        "Skill": "{rps_skill:.1%}",
        "95% interval": "{low:.1%} to {high:.1%}",
        "Ridge's skill": "{regression_skill:.1%}",
        "RMSE, Kp": "{rmse:.2f}",
    }
    return Table(
        f"Verified skill for a day's highest Kp, {first['start'][:4]} to {first['end'][:4]}",
        *as_text(skill.sort_index(), columns),
        f"Stored scores of this method fitted up to {first['train_end'][:4]}, without solar wind "
        "or NOAA's forecast, beside a ridge regression. Skill is how much lower the ranked "
        "probability score is than that of the usual odds: the better of the trailing year's and "
        "the training years'. Days count from the last datum, so the row for "
        f"{first.name:,} is the nearest to today.",
    )


def _day(text: str) -> str:
    day = pd.Timestamp(text)
    return f"{day.day} {day:%B %Y}"


def _moment(result: xr.DataTree) -> str:
    origin = result.attrs["origin"]
    return f"{_day(origin)}, {pd.Timestamp(origin):%H:%M} UTC"
