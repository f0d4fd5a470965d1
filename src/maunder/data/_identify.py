"""What a column is, where its name does not say, established against the bundled record."""

import numpy as np
import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._source import KP, Kind
from maunder.data.smoothing import smooth
from maunder.errors import InputError

# Version 1 is from 0.5 to 0.8 of version 2, by era; single days scatter a little more.
_VERSION_1_RATIOS = (0.45, 0.85)


def closest[T](values: pd.Series, candidates: dict[T, pd.Series], tolerance: float) -> T | None:
    """The candidate that most of the values equal, if it knows five of them, or all there are."""
    shares, least = {}, np.clip(values.count(), 1, 5)
    for name, candidate in candidates.items():
        misses = (values - candidate.reindex(values.index)).abs().dropna()
        shares[name] = (misses <= tolerance).mean() if len(misses) >= least else 0.0
    best = max(shares, key=shares.__getitem__)  # a tie goes to the first
    return best if shares[best] >= 0.8 else None


def daily_kp_meaning(values: pd.Series) -> str | None:
    """Whether a daily column that is only called Kp is the record's maximum, sum or mean."""
    record = bundled("daily").frame
    sums = record["kp_sum"]
    candidates = {"max": record["kp_max"], "sum": sums, "mean": sums / 8}
    if (values % 1 == 0).all():  # a spreadsheet saves only the decimals that it shows
        candidates = {name: candidate.round() for name, candidate in candidates.items()}
    return closest(values, candidates, 0.2)


def kp_divisor(values: np.ndarray, days: pd.DatetimeIndex, names: np.ndarray) -> int | None:
    """1 or 10, if whole numbers are the record's Kp or ten times it. `names` are its columns."""
    record = bundled("daily").frame.reindex(days)
    rows, columns = np.arange(len(days))[:, None], record.columns.get_indexer(names.ravel())
    known = pd.Series(record.to_numpy(float)[rows, columns.reshape(names.shape)].ravel())
    return closest(pd.Series(values.ravel()), {1: known, 10: 10 * known}, 0.5)


def flux_column(values: pd.Series) -> str | None:
    """Whether flux is the record's as observed, or adjusted to 1 AU."""
    record = bundled("daily").frame
    return closest(values, {name: record[name] for name in ("flux", "flux_adjusted")}, 0.3)


def is_smoothed(monthly: pd.Series) -> bool:
    """Whether monthly numbers are the 13-month mean: by the record, or else by their blank ends."""
    record = bundled("monthly").frame["sunspots"]
    table = pd.DataFrame({"file": monthly, "raw": record, "smooth": smooth(record)}).dropna()
    raw, smoothed = ((table["file"] - table[name]).abs().sum() for name in ("raw", "smooth"))
    if len(table) >= 3 and min(raw, smoothed) < 0.3 * max(raw, smoothed):
        return bool(smoothed < raw)
    return len(monthly) > 12 and bool(monthly.iloc[np.r_[:6, -6:0]].isna().all())


def refuse_shifted(frame: pd.DataFrame, kind: Kind) -> None:
    """Values that are the record's but for a shift in time are dated by another convention."""
    if kind not in ("daily", "monthly"):
        return
    record = bundled(kind).frame.reindex(frame.index)
    step = "day" if kind == "daily" else "month"
    series = (
        ("Kp", KP, "interval", 4),
        ("Kp", ["kp_max"], step, 1),
        ("sunspots", ["sunspots"], step, 1),
    )
    for name, columns, unit, reach in series:
        if columns[0] not in frame:
            continue
        values, known = (pd.Series(table[columns].to_numpy().ravel()) for table in (frame, record))
        shifts = sorted(range(-reach, reach + 1), key=abs)
        shift = closest(values, {n: known.shift(n) for n in shifts}, 0.051)
        if shift and values.nunique() >= 6:
            raise InputError(
                f"the values of {name} are the record's, but dated {abs(shift)} {unit}(s) "
                f"{'late' if shift > 0 else 'early'}; date each row by its start in UT"
            )


def sunspot_scale(sunspots: pd.Series, kind: Kind) -> int | None:
    """1 or 2 if the numbers follow the record on that scale, and None if they do not show."""
    shown = scales_shown(sunspots, kind)
    if len(shown) > 1:
        raise InputError(
            f"the sunspot numbers are version 1 around {shown[1].date()} but version 2 "
            f"around {shown[2].date()}, and the two scales cannot be joined"
        )
    ratios, _ = _ratios(sunspots.dropna(), kind)
    low, high = _VERSION_1_RATIOS
    if ratios.between(low, high).mean() >= 0.7:
        return 1
    return 2 if 2 in shown or ratios.between(high, 1.2).mean() >= 0.7 else None


def refuse_rescaled(sunspots: pd.Series, kind: Kind) -> None:
    """Numbers on neither scale may be simulated, but not if they move with the record's."""
    ratios, record = _ratios(sunspots.dropna(), kind)
    steps = pd.DataFrame({"file": ratios * record, "record": record}).diff()
    if steps.corr(min_periods=12).iloc[0, 1] > 0.8 and not 0.85 < ratios.median() < 1.2:
        raise InputError(
            f"the sunspot numbers follow SILSO's at {ratios.median():.2g} times their size, so "
            "they are on neither of its scales; use its total sunspot number, version 2"
        )


def scales_shown(sunspots: pd.Series, kind: Kind) -> dict[int, pd.Timestamp]:
    """For each scale that a run of the numbers follows, the date that ends the first such run."""
    ratios, record = _ratios(sunspots.dropna(), kind)
    # Other numbers may stray into version 1's range, but do not rise and fall with the record.
    length, scatter = (30, 0.08) if kind == "daily" else (8, 0.04)
    run, swings = ratios.rolling(length), record.rolling(length)
    steady = run.std() / run.mean() < np.minimum(scatter, swings.std() / swings.mean() / 4)
    ends = {
        1: steady & run.mean().between(0.51, _VERSION_1_RATIOS[1]),
        2: ((ratios - 1).abs() < 0.03).rolling(6).sum() == 6,
    }
    return {scale: end.idxmax() for scale, end in ends.items() if end.any()}


def _ratios(sunspots: pd.Series, kind: Kind) -> tuple[pd.Series, pd.Series]:
    """The numbers over the record's, and the record's, where the Sun was active enough to tell."""
    record = bundled("monthly").frame["sunspots"]
    if kind == "daily":
        daily = bundled("daily").frame["sunspots"]
        early = sunspots[sunspots.index < daily.index[0]].resample("MS").agg(["mean", "count"])
        later = sunspots[sunspots.index >= daily.index[0]]
        sunspots = pd.concat([early.loc[early["count"] >= 15, "mean"], later])
        record = pd.concat([record[record.index < daily.index[0]], daily])
    elif kind == "smoothed":
        record = smooth(record)
    elif kind == "yearly":
        record = record.resample("YS").mean()
    record = record.reindex(sunspots.index)
    active = record >= 20 if np.count_nonzero(record >= 20) >= 3 else record >= 1
    return sunspots[active] / record[active], record[active]
