"""The report's outlook for Kp and aurora, from a `kp.forecast` result of four days or more."""

import numpy as np
import pandas as pd
import xarray as xr

from maunder import kp
from maunder._text import DAY_COLUMNS, as_text, percent
from maunder.plots.kp_forecast import fan_chart
from maunder.report import _aurora
from maunder.report._blocks import Figure, Section, Table

_WEEK = 7
_SHOWN_DAYS = (1, 2, 3, 7, 14, 27)
_UNSCORED = "No skill is quoted: it was verified with 3-hourly Kp, and these data are daily."


def section(result: xr.DataTree) -> Section:
    days = kp.forecast_table(result)
    week, skill = days[:_WEEK], _verified(result, len(days))
    first, stormiest = days.iloc[0], days.loc[days["p_storm"].idxmax()]
    age = kp.describe_age(result)
    scored = result.attrs.get("cadence") != "daily"
    summary = (
        f"The chance of a geomagnetic storm is {percent(first['p_storm'])} on {first['date']}, "
        f"and {percent(week['p_storm_by'].iloc[-1])} by {week['date'].iloc[-1]}. {age} "
        f"{_skill_in_words(skill.iloc[0]) if scored else _UNSCORED}"
    )
    refresh = "For a forecast from current data, run maunder data update and then the report again."
    return Section(
        f"Kp and aurora outlook, from {first['date']}",
        [
            *([refresh] if result.attrs["data_age_days"] else []),
            Figure(
                "The coming days' Kp",
                fan_chart(result),
                f"The mean and the 50% and 90% ranges of Kp in the first 3-hour intervals and of "
                "each day's maximum from "
                f"{first['date']} to {days['date'].iloc[-1]}, and bars for the storm chances.",
                f"The expected maximum runs from {days['mean'].min():.1f} to "
                f"{days['mean'].max():.1f}. A storm is likeliest on {stormiest['date']}, at "
                f"{percent(stormiest['p_storm'])}.",
            ),
            _week(week),
            _aurora.section(result),
            *([_skill_table(skill)] if scored else []),
        ],
        summary,
    )


def _week(week: pd.DataFrame) -> Table:
    columns = DAY_COLUMNS | {"G1 or more": "{p_g1:chance}", "G3 or more": "{p_g3:chance}"}
    return Table(
        "Daily maximum Kp, and storm chances",
        *as_text(week, columns),
        f"A G1 storm starts at Kp 5-, and a G3 at 7-. On average {week['p_storm'].sum():.1f} of "
        f"these {len(week)} days will have a storm.",
    )


def _verified(result: xr.DataTree, days: int) -> pd.DataFrame:
    """The stored scores at the leads nearest to this forecast's, counted from its last datum."""
    table = kp.verified_skill()
    leads = result.attrs["data_age_days"] + np.array([day for day in _SHOWN_DAYS if day <= days])
    nearest = table.index.get_indexer(pd.Index(leads), method="nearest")
    # Stale data's own row comes first, then what fresh data would give.
    return table.iloc[pd.unique(np.append(nearest, table.index.get_indexer(_SHOWN_DAYS)))]


def _skill_in_words(row: pd.Series) -> str:
    ahead = "1 day" if row.name == 1 else f"{row.name:,} days"
    tested = f"From {row['start'][:4]} to {row['end'][:4]}, forecasts made {ahead} ahead scored"
    if row["low"] <= 0 <= row["high"]:
        return f"{tested} no differently from climatology, within sampling error."
    side = "better" if row["rps_skill"] > 0 else "worse"
    return f"{tested} {abs(row['rps_skill']):.0%} {side} than climatology."


def _skill_table(skill: pd.DataFrame) -> Table:
    first = skill.iloc[0]
    columns = {
        "Days ahead": "{lead:,}",
        "Skill": "{rps_skill:.1%}",
        "95% interval": "{low:.1%} to {high:.1%}",
        "Regression's skill": "{regression_skill:.1%}",
        "RMSE, Kp": "{rmse:.2f}",
    }
    return Table(
        f"Verified skill, {first['start']} to {first['end']}",
        *as_text(skill.sort_index(), columns),
        f"Stored scores of this method fitted up to {first['train_end']}. Skill is how much lower "
        "the ranked probability score is than that of the better climatology: the trailing "
        f"year's or the training years'. Days count from the last datum, so the row for "
        f"{first.name:,} is the nearest to this outlook's first day.",
    )
