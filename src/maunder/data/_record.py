"""The tables that users and analyses take: from files, or from the record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from os import PathLike
from typing import Any, Literal

import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._combine import combine
from maunder.data._files import File, read_file
from maunder.data._names import BY_NAME, Columns
from maunder.data._source import (
    FLAG_OF,
    FLAGS,
    KP,
    VALUES,
    Cutoffs,
    Kind,
    Source,
    tidy,
    whole_months,
)
from maunder.data._update import downloaded
from maunder.data._window import last_day
from maunder.errors import InputError

Files = File | Sequence[File]

_WORDS = {"kp_max": "Kp", "sunspots": "sunspot numbers"}
_UNUSABLE = {
    "monthly": "holds monthly values",
    "yearly": "holds yearly means",
    "smoothed": "holds 13-month smoothed sunspot numbers",
    "forecast": "is a forecast, not observations",
}


def read(files: Files, *, columns: Columns = BY_NAME) -> pd.DataFrame:
    """What a file holds, or several of one kind together, and nothing from the record.

    The index has every UTC day, month or year from the first value to the last; gaps are NaN.
    docs/data.md lists the columns and the `attrs`.
    """
    sources = _read_all(files, columns)
    if not sources:
        raise InputError("no file is given; daily() and monthly() return the record")
    first = sources[0]
    for source in sources:
        if source.kind != first.kind:
            raise InputError(
                f"{first.name} is {first.kind} but {source.name} is {source.kind}; read them apart"
            )
    scale = _one_scale(sources)
    frame, notes = combine(sources, first.kind)
    frame = _labelled(frame, sources, scale, _notes(sources) + notes)
    formats = dict.fromkeys(source.format for source in sources)
    frame.attrs |= {"format": ", ".join(formats), "kind": first.kind}
    return frame


def summary(frame: pd.DataFrame) -> dict[str, Any]:
    """The span of a table from `read`, and the count, mean and range of each column."""
    columns = {
        name: {
            "count": int(frame[name].count()),
            **{how: float(getattr(frame[name], how)()) for how in ("mean", "min", "max")},
            "provisional": int((frame[name].notna() & frame.get(FLAG_OF.get(name), False)).sum()),
        }
        for name in VALUES
        if name in frame
    }
    first, last = (day.date().isoformat() for day in frame.index[[0, -1]])
    return {**frame.attrs, "first": first, "last": last, "rows": len(frame), "columns": columns}


def daily(
    files: Files = (),
    *,
    need: Sequence[str] = ("kp_max",),
    sunspot_scale: Literal[2] | None = None,
    as_of: str | date | None = None,
    judged_by: str | date | None = None,
    columns: Columns = BY_NAME,
) -> pd.DataFrame:
    """Every UTC day from the first known value of `need[0]` to the last, with NaN in the gaps.

    A needed column that the files lack comes from the record. With `sunspot_scale=2`, so do
    sunspot numbers that the files have only on the old scale. `attrs["notes"]` says so.
    With `as_of`, the files and the record are read as if they ended on that day. With `judged_by`,
    later rows are kept, but have no say in the sunspot scale or in what a column is.
    """
    if not need or not set(need) <= set(VALUES):
        raise InputError(f"need must name some of {', '.join(VALUES)}")
    sources = _read_all(files, columns, as_of, judged_by)
    if not sources:
        return _observed_span(_record("daily", as_of), need[0])
    notes = _notes(sources)
    scales = {source.sunspot_scale for source in sources}
    drop_old = 1 in scales and (sunspot_scale == 2 or (2 in scales and "sunspots" not in need))
    for source in sources:
        if source.kind != "daily" or not _gives(source, need):
            raise _unusable(source, "daily " + " or ".join(_WORDS.get(name, name) for name in need))
        if drop_old and source.sunspot_scale == 1 and not _gives(_without_sunspots(source), need):
            raise _old_scale(source)
    if drop_old:
        notes.append("The version 1 sunspot numbers are left out, as version 2 is used here.")
        sources = [_without_sunspots(s) if s.sunspot_scale == 1 else s for s in sources]
    scale = _one_scale(sources) or 2
    frame, disputes = combine(sources, "daily")
    frame = _labelled(_every_column(frame), sources, scale, notes + disputes)
    if not any(_gives(source, need[:1]) for source in sources):
        _borrow(frame, sources, need[0])
    frame = _observed_span(frame, need[0]).copy()
    for name in need[1:]:
        if name != "sunspots" or scale == 2:
            _borrow(frame, sources, name)
    if gaps := int(frame[need[0]].isna().sum()):
        frame.attrs["notes"].append(
            f"{gaps} of the {len(frame)} days lack all or part of their "
            f"{_WORDS.get(need[0], need[0])}, and count as missing."
        )
    return frame


def monthly(
    files: Files = (), *, as_of: str | date | None = None, columns: Columns = BY_NAME
) -> pd.DataFrame:
    """Every month's mean sunspot number, always on the version 2 scale, with NaN in the gaps.

    Daily numbers give the mean of each month that they cover wholly. `as_of` is as in `daily`.
    """
    sources = [_by_month(source) for source in _read_all(files, columns, as_of)]
    if sources:
        frame, disputes = combine(sources, "monthly")
        frame = _labelled(frame, sources, 2, _notes(sources) + disputes)
    else:
        frame = _record("monthly", as_of)
    months = frame.index
    middle = months.day_of_year - 1 + months.days_in_month / 2
    frame["decimal_year"] = (months.year + middle / (365 + months.is_leap_year)).round(3)
    return frame


def _read_all(
    files: Files,
    columns: Columns,
    as_of: str | date | None = None,
    judged_by: str | date | None = None,
) -> list[Source]:
    listed = [files] if isinstance(files, str | PathLike) else files
    if not listed and columns != BY_NAME:
        raise InputError("the column options describe a file, but no --data is given")
    last, judged = (None if day is None else last_day(day) for day in (as_of, judged_by))
    sources = [read_file(file, columns, Cutoffs(last, judged)) for file in listed]
    for role, name in columns.chosen().items():
        if not any(role in source.chosen for source in sources):
            where = " or ".join(source.name for source in sources)
            raise InputError(f"there is no column {name!r} to take {role} from in {where}")
    return _begun_by(sources, last) if sources and last else sources


def _begun_by(sources: list[Source], last: pd.Timestamp) -> list[Source]:
    start = min(source.frame.index[0] for source in sources)
    if last < start:
        raise InputError(f"{last.date()} is before the data, which start on {start.date()}")
    return [source for source in sources if source.frame.index[0] <= last]


def _record(kind: Kind, as_of: str | date | None = None) -> pd.DataFrame:
    """The bundled record, brought up to date by whatever has been downloaded."""
    sources, notes = downloaded(kind)
    if kind == "monthly":
        sources = [_by_month(source) for source in sources if _has_month(source)]
    sources = [bundled(kind), *sources]
    frame, _ = combine(sources, kind)
    if as_of is not None:
        sources, frame = _begun_by(sources, last_day(as_of)), frame.loc[: last_day(as_of)]
    return _labelled(_every_column(frame) if kind == "daily" else frame, sources, 2, notes)


def _borrow(frame: pd.DataFrame, sources: list[Source], name: str) -> None:
    """Take a column from the record on the days that no file with that column spans."""
    lacking = pd.Series(True, frame.index)
    for source in sources:
        if _gives(source, [name]):
            lacking[source.frame.index[0] : source.frame.index[-1]] = False
    if not lacking.any():
        return
    record = _record("daily")
    days = frame.index[lacking].intersection(record[name].dropna().index)
    related = [other for other in VALUES if FLAG_OF.get(other, other) == FLAG_OF.get(name, name)]
    for other in related:
        frame.loc[days, other] = record.loc[days, other]
    if name in FLAG_OF:
        frame.loc[days, FLAG_OF[name]] = record.loc[days, FLAG_OF[name]]
    what = _WORDS.get(name, name)
    if len(days):
        frame.attrs["sources"] += [
            s for s in record.attrs["sources"] if s not in frame.attrs["sources"]
        ]
        frame.attrs["notes"].append(
            f"The files give no {what} for {len(days)} days from {days[0].date()} to "
            f"{days[-1].date()}; those are taken from {' and '.join(record.attrs['sources'])}."
        )
    if name != "kp_max" and (left := int(lacking.sum()) - len(days)):
        frame.attrs["notes"].append(
            f"Neither the files nor the record give {what} for {left} days."
        )


def _gives(source: Source, need: Sequence[str]) -> bool:
    return any(
        name in source.frame or (name == "kp_max" and KP[0] in source.frame) for name in need
    )


def _unusable(source: Source, wanted: str) -> InputError:
    held = ", ".join(name for name in source.frame if name in VALUES and name[-1] not in "12345678")
    reason = _UNUSABLE.get(source.kind, f"holds only {held}")
    notes = [note.removeprefix(f"{source.name}: ") for note in source.notes]
    causes = [note for note in notes if "Kp" in note or source.kind == "forecast"]
    problem = f"{source.name} {reason}, but this analysis needs {wanted}"
    return InputError("; ".join([problem, *causes]).rstrip("."))


def _old_scale(source: Source) -> InputError:
    return InputError(
        f"{source.name} has version 1 sunspot numbers, but this analysis needs version 2, "
        "which is 1.4 to 1.7 times larger; use SILSO's current file, or leave out --data"
    )


def _has_month(source: Source) -> bool:
    if "sunspots" not in source.frame:
        return False
    return source.kind != "daily" or bool(_month_means(source).notna().any())


def _month_means(source: Source) -> pd.Series:
    means = whole_months(source.frame["sunspots"])
    return means if source.month_means is None else means.combine_first(source.month_means)


def _by_month(source: Source) -> Source:
    if source.kind not in ("daily", "monthly") or "sunspots" not in source.frame:
        raise _unusable(source, "monthly or daily sunspot numbers")
    if source.sunspot_scale == 1:
        raise _old_scale(source)
    if not _has_month(source):
        raise InputError(f"{source.name} has daily sunspot numbers, but not for any whole month")
    frame = source.frame[["sunspots", "sunspots_provisional"]]
    if source.kind == "monthly":
        return replace(source, frame=tidy(frame, "monthly"))
    means = _month_means(source)
    unsettled = frame["sunspots_provisional"] | frame["sunspots"].isna()
    flags = unsettled.resample("MS").max().reindex(means.index, fill_value=True)
    months = pd.DataFrame({"sunspots": means, "sunspots_provisional": flags})
    note = f"{source.name}: monthly means are made from the days of each whole month."
    return replace(source, frame=tidy(months, "monthly"), notes=(*source.notes, note))


def _without_sunspots(source: Source) -> Source:
    frame = source.frame.drop(columns=["sunspots", "sunspots_provisional"])
    return replace(source, frame=frame, sunspot_scale=None)


def _one_scale(sources: list[Source]) -> int | None:
    names = {source.sunspot_scale: source.name for source in sources if source.sunspot_scale}
    if len(names) > 1:
        raise InputError(
            f"{names[1]} has version 1 sunspot numbers and {names[2]} has version 2, "
            "and the two scales cannot be joined"
        )
    return next(iter(names), None)


def _every_column(frame: pd.DataFrame) -> pd.DataFrame:
    flags = frame.reindex(columns=FLAGS, fill_value=False)
    return pd.concat([frame.reindex(columns=VALUES), flags], axis=1)


def _observed_span(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    if frame[name].isna().all():
        raise InputError(
            f"no whole day of {_WORDS.get(name, name)} is known from {frame.index[0].date()} to "
            f"{frame.index[-1].date()}, the span of {' and '.join(frame.attrs['sources'])}"
        )
    first, last = frame[name].dropna().index[[0, -1]]
    begun = frame.loc[frame.index > last, KP].max(axis=1).dropna()
    if name == "kp_max" and len(begun):
        frame.attrs["notes"].append(
            f"Kp for {begun.index[-1].date()} is not complete, and is not used; "
            f"it had reached {begun.iloc[-1]:.1f}."
        )
    return frame.loc[first:last]


def _notes(sources: list[Source]) -> list[str]:
    return [note for source in sources for note in source.notes]


def _labelled(
    frame: pd.DataFrame, sources: list[Source], scale: int | None, notes: list[str]
) -> pd.DataFrame:
    names = list(dict.fromkeys(source.name for source in sources))
    frame.attrs = {"sunspot_scale": scale, "sources": names, "notes": notes}
    return frame
