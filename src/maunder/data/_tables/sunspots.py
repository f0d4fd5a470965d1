"""Which scale sunspot numbers are on, and whether they are smoothed, by the bundled record."""

import numpy as np
import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._source import Kind
from maunder.data._tables.table import Table
from maunder.data.smoothing import thirteen_month_mean
from maunder.errors import InputError

# Version 1 is from 0.5 to 0.8 of version 2, by era; single days scatter a little more.
_LOW, _HIGH = 0.45, 0.85
_VERSION_1_ENDED = "2015-07"


def is_smoothed(table: Table, monthly: pd.Series) -> bool:
    """Whether monthly numbers are the 13-month mean: by name, the record, or their blank ends."""
    if table.roles["sunspots"] == table.roles.get("smoothed"):
        return True
    record = bundled("monthly").frame["sunspots"]
    both = pd.DataFrame({"raw": record, "smoothed": thirteen_month_mean(record)})
    misses = both.sub(monthly, axis=0).abs().dropna()
    raw, smoothed = misses.sum()
    if len(misses) >= 3 and min(raw, smoothed) < 0.3 * max(raw, smoothed):
        return bool(smoothed < raw)
    return len(monthly) > 12 and bool(monthly.iloc[np.r_[:6, -6:0]].isna().all())


def scale_of(table: Table, frame: pd.DataFrame, kind: Kind) -> int:
    """The version that the numbers follow in the record, or else their provider's."""
    sunspots = frame["sunspots"].loc[: table.options.judged_by]
    ratios, record = _ratios(sunspots, kind)
    shown = _scales_shown(ratios, record, kind)
    if len(shown) > 1:
        raise InputError(
            f"the sunspot numbers are version 1 around {shown[1].date()} but version 2 "
            f"around {shown[2].date()}, and the two scales cannot be joined"
        )
    scale = table.provider.sunspot_scale
    if ratios.between(_LOW, _HIGH).mean() >= 0.7:
        scale = 1
    elif 2 in shown or ratios.between(_HIGH, 1.2).mean() >= 0.7:
        scale = 2
    elif table.roles["sunspots"] == table.roles.get("value"):
        raise table.lacks("the names do not tell what the values are")
    # Numbers on neither scale may be simulated, but not if they move with the record's.
    follow = (ratios * record).diff().corr(record.diff(), min_periods=12) > 0.8
    if scale is None and follow and not _HIGH < ratios.median() < 1.2:
        raise InputError(
            f"the sunspot numbers follow SILSO's at {ratios.median():.2g} times their size, so "
            "they are on neither of its scales; use its total sunspot number, version 2"
        )
    if scale is None and (sunspots.index < _VERSION_1_ENDED).any():
        text = "the sunspot numbers are not the record's, and are used as they are."
        table.note("unknown_scale", text)
    elif scale == 1:
        table.note("old_scale", "the sunspot numbers are on the old version 1 scale.")
    other, judged_by = 2 if scale == 1 else 1, table.options.judged_by
    if judged_by and (day := _scales_shown(*_ratios(frame["sunspots"], kind), kind).get(other)):
        frame.loc[day:, "sunspots"] = np.nan
        text = f"the sunspot numbers have turned to version {other} by {day.date()}, and count as"
        table.note("scale_changes", f"{text} missing from then on.", scale=other, first=day.date())
    return scale or 2


def _scales_shown(ratios: pd.Series, record: pd.Series, kind: Kind) -> dict[int, pd.Timestamp]:
    """For each scale that a run of the numbers follows, the date that ends the first such run."""
    # Other numbers may stray into version 1's range, but do not rise and fall with the record.
    length, scatter = (30, 0.08) if kind == "daily" else (8, 0.04)
    run, swings = ratios.rolling(length), record.rolling(length)
    steady = run.std() / run.mean() < np.minimum(scatter, swings.std() / swings.mean() / 4)
    ends = {
        1: steady & run.mean().between(0.51, _HIGH),
        2: ((ratios - 1).abs() < 0.03).rolling(6).sum() == 6,
    }
    return {scale: end.idxmax() for scale, end in ends.items() if end.any()}


def _ratios(sunspots: pd.Series, kind: Kind) -> tuple[pd.Series, pd.Series]:
    """The numbers over the record's, and the record's, where the Sun was active enough to tell."""
    sunspots, record = sunspots.dropna(), bundled("monthly").frame["sunspots"]
    if kind == "daily":
        daily = bundled("daily").frame["sunspots"]
        early = sunspots[sunspots.index < daily.index[0]].resample("MS").agg(["mean", "count"])
        later = sunspots[sunspots.index >= daily.index[0]]
        sunspots = pd.concat([early.loc[early["count"] >= 15, "mean"], later])
        record = pd.concat([record[record.index < daily.index[0]], daily])
    elif kind == "smoothed":
        record = thirteen_month_mean(record)
    elif kind == "yearly":
        record = record.resample("YS").mean()
    record = record.reindex(sunspots.index)
    active = record >= 20 if np.count_nonzero(record >= 20) >= 3 else record >= 1
    return sunspots[active] / record[active], record[active]
