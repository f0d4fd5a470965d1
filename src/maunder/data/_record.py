"""The tables that users and analyses take: from files, or from the record."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from os import PathLike
from typing import Any, Literal

import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._combine import combine
from maunder.data._files import File, is_legend, read_file
from maunder.data._hours import WIND_COLUMNS, has_wind, known_at, wind
from maunder.data._quantities import COLUMNS, FLAGS, QUANTITIES
from maunder.data._source import Kind, Source, Standing, tidy
from maunder.data._tables.table import BY_NAME, Columns, Options
from maunder.data._updates import downloaded
from maunder.data._window import When, last_day, moment
from maunder.errors import InputError
from maunder.notes import Note, to_json

type Files = File | Sequence[File]

_UNUSABLE = {
    "monthly": "holds monthly values",
    "yearly": "holds yearly means",
    "smoothed": "holds 13-month smoothed sunspot numbers",
    "forecast": "is a forecast, not observations",
}
_OLD_SCALE = (
    "has version 1 sunspot numbers, but this analysis needs version 2, which is 1.4 to 1.7 times "
    "larger; use SILSO's current file, or leave out --data"
)
_SUNSPOT_COLUMNS = ["sunspots", "sunspots_provisional"]


def read(files: Files, *, columns: Columns = BY_NAME) -> pd.DataFrame:
    """What a file holds, or several of one kind together, and nothing from the record.

    Args:
        files: A path, or several. The format is known from the content.
        columns: Which columns to read, where a table's own names do not tell.

    Returns:
        A row for every UTC day, month or year from the first value to the last, with NaN in the
            gaps. `attrs` holds `format`, `kind`, `sunspot_scale`, `sources` and `notes`.

    Raises:
        InputError: If a file cannot be read or is ambiguous, or the files differ in kind.
    """
    if not (sources := _read_all(files, Options(columns))):
        raise InputError("no file is given; daily() and monthly() return the record")
    if len(kinds := {source.kind: f"{source.name} is {source.kind}" for source in sources}) > 1:
        raise InputError(f"{' but '.join(kinds.values())}; read them apart")
    frame, formats = combine(sources), dict.fromkeys(source.format for source in sources)
    frame.attrs |= {"format": ", ".join(formats), "kind": sources[0].kind}
    return frame


def summary(frame: pd.DataFrame) -> dict[str, Any]:
    """Describe a table, as `maunder data show --json` does.

    Args:
        frame: A table from `read`, `daily` or `monthly`.

    Returns:
        Its `attrs`, its span, and each column's count, mean, range, unit and gaps. The wind's
            quantities count by the hour.
    """
    series = dict(frame.filter(items=COLUMNS).drop(columns=WIND_COLUMNS, errors="ignore").items())
    series |= wind(frame).dropna(axis=1, how="all").items()
    columns = {
        name: {
            "count": int(values.count()),
            **values.agg(["mean", "min", "max"]).to_dict(),
            "provisional": int((values.notna() & frame.get(COLUMNS[name].flag, False)).sum()),
        }
        for name, values in series.items()
    }
    first, last = (day.date().isoformat() for day in frame.index[[0, -1]])
    span: dict[str, Any] = {"first": first, "last": last, "rows": len(frame), "columns": columns}
    units, notes = {name: COLUMNS[name].unit for name in columns}, frame.attrs.get("notes", ())
    span["missing"] = {name: int(values.isna().sum()) for name, values in series.items()}
    return {**frame.attrs, **span, "units": units, "note_records": to_json(notes)}


def daily(
    files: Files = (),
    *,
    need: Sequence[str] = ("kp_max",),
    sunspot_scale: Literal[2] | None = None,
    as_of: When | None = None,
    judged_by: When | None = None,
    nowcast: bool = False,
    columns: Columns = BY_NAME,
) -> pd.DataFrame:
    """The daily table that analyses take, from files or from the record.

    Args:
        files: Paths that replace the record. With none, it is the bundled record and any downloads.
        need: The columns that must be there. One that the files lack comes from the record.
        sunspot_scale: With 2, sunspot numbers that the files have only on the old scale come from
            the record too.
        as_of: Read the files and the record as if they ended on this day, or at this time.
        judged_by: Keep rows after this day, but give them no say in the sunspot scale or in what a
            column is.
        nowcast: Go on into the unfinished day, and hold the solar wind of the files and the
            downloads. Files of wind then add to the record, and do not replace it.
        columns: Which columns to read, where a table's own names do not tell.

    Returns:
        Every UTC day from the first known value of `need[0]` to the last, with NaN in the gaps.
            `attrs["notes"]` says what was borrowed or left out.

    Raises:
        InputError: If a file cannot be read, or gives nothing that is needed.
    """
    if not need or not set(need) <= set(COLUMNS):
        raise InputError(f"need must name some of {', '.join(COLUMNS)}")
    until = None if as_of is None else moment(as_of)
    last = until and (until - pd.Timedelta(1, "us")).floor("D")
    options = Options(columns, last, until, None if judged_by is None else last_day(judged_by))
    sources = _read_all(files, options)
    if nowcast:
        return _nowcast(sources, need, sunspot_scale, options)
    if sources := _begun_by(sources, options):
        return _from_files(sources, need, sunspot_scale, until, nowcast=False)
    return _observed_span(_widened(_record("daily", options), need), need[0])


def _nowcast(
    sources: list[Source], need: Sequence[str], sunspot_scale: int | None, options: Options
) -> pd.DataFrame:
    windy = _known(list(filter(has_wind, sources)), options)
    # Of files with wind, only the user's own whole days of Kp are meant to replace the record's.
    own = [_less_wind(s) for s in windy if s.standing == Standing.USER and "kp_max" in s.frame]
    if replacing := _begun_by([*filterfalse(has_wind, sources), *own], options):
        frame = _from_files(replacing, need, sunspot_scale, options.until, nowcast=True)
    else:
        frame = _widened(_record("daily", options, map(_less_wind, windy)), need)
    return _with_wind(frame.loc[frame[need[0]].first_valid_index() :], windy, options)


def _from_files(
    sources: list[Source],
    need: Sequence[str],
    sunspot_scale: int | None,
    until: pd.Timestamp | None,
    *,
    nowcast: bool,
) -> pd.DataFrame:
    scales = {source.sunspot_scale for source in sources}
    drop_old = 1 in scales and (sunspot_scale == 2 or (2 in scales and "sunspots" not in need))
    for place, source in enumerate(sources):
        if source.kind != "daily" or not source.gives(*need):
            raise _unusable(source, "daily " + " or ".join(map(_words, need)))
        if drop_old and source.sunspot_scale == 1:
            rest = source.frame.drop(columns=_SUNSPOT_COLUMNS)
            sources[place] = replace(source, frame=rest, sunspot_scale=None)
            if not sources[place].gives(*need):
                raise InputError(f"{source.name} {_OLD_SCALE}")
    frame = _widened(combine(sources), need)
    if drop_old:
        text = "The version 1 sunspot numbers are left out, as version 2 is used here."
        _note(frame, "old_scale_left_out", text)
    if not any(source.gives(need[0]) for source in sources):
        _borrow(frame, sources, need[0], until)
    whole, frame = frame, _observed_span(frame, need[0], noted=not nowcast).copy()
    for name in need[1:]:
        if name != "sunspots" or frame.attrs["sunspot_scale"] == 2:
            _borrow(frame, sources, name, until)
    if gaps := frame[need[0]].isna().sum():
        text = f"{gaps} of the {len(frame)} days lack all or part of their {_words(need[0])}"
        _note(frame, "gaps", f"{text}, and count as missing.", column=need[0], count=gaps)
    if nowcast:
        frame, attrs = pd.concat([frame, whole[whole.index > frame.index[-1]]]), frame.attrs
        frame.attrs = attrs
    return frame


def _less_wind(source: Source) -> Source:
    rest = source.frame.drop(columns=WIND_COLUMNS, errors="ignore")
    return replace(source, frame=tidy(rest, source.kind), notes=[])


def _with_wind(frame: pd.DataFrame, given: list[Source], options: Options) -> pd.DataFrame:
    """`attrs["measured_to"]` is the last minute of any wind that tells of an hour not yet over."""
    downloads, notes = downloaded("wind", options)
    attrs = frame.attrs | {"notes": [*frame.attrs["notes"], *notes]}
    only = [
        replace(s, frame=s.frame.filter(items=WIND_COLUMNS), sunspot_scale=None)
        for s in (*given, *downloads)
    ]
    if sources := _known(only, options):
        hours = combine(sources)
        days = pd.date_range(frame.index[0], max(frame.index[-1], hours.index[-1]), name="date")
        frame = pd.concat([frame.reindex(days), hours.reindex(days)], axis=1)
        frame[list(FLAGS)] = frame[list(FLAGS)].eq(1)
        attrs["sources"] = list(dict.fromkeys(attrs["sources"] + hours.attrs["sources"]))
        attrs["notes"] += hours.attrs["notes"]
    if minutes := [source.measured_to for source in sources if source.measured_to]:
        attrs["measured_to"] = max(minutes).isoformat()
    frame.attrs = attrs
    return frame


def monthly(
    files: Files = (), *, as_of: When | None = None, columns: Columns = BY_NAME
) -> pd.DataFrame:
    """Every month's mean sunspot number, always on the version 2 scale.

    Args:
        files: Paths that replace the record. Daily numbers give the mean of each month that they
            cover wholly.
        as_of: Keep only the months that are over by the end of this day, or by this time.
        columns: Which columns to read, where a table's own names do not tell.

    Returns:
        `sunspots`, with NaN in the gaps, `sunspots_provisional`, and `decimal_year` at mid-month,
            indexed by the UTC start of each month.

    Raises:
        InputError: If a file cannot be read, or has no monthly or daily numbers of version 2.
    """
    unfinished = None if as_of is None else moment(as_of).normalize().replace(day=1)
    options = Options(columns, unfinished and unfinished - pd.Timedelta(days=1))
    sources = [_by_month(source) for source in _begun_by(_read_all(files, options), options)]
    frame = combine(sources) if sources else _record("monthly", options)
    months = frame.index
    middle = months.day_of_year - 1 + months.days_in_month / 2
    frame["decimal_year"] = (months.year + middle / (365 + months.is_leap_year)).round(3)
    return frame


def _read_all(files: Files, options: Options) -> list[Source]:
    listed, columns = [files] if isinstance(files, str | PathLike) else files, options.columns
    if not listed and columns != BY_NAME:
        raise InputError("the column options describe a file, but no --data is given")
    # A shell's pattern gives a listing's .fmt file too.
    sources = [read_file(f, options) for f in listed if len(listed) == 1 or not is_legend(f)]
    for role, name in columns.chosen().items():
        if not any(role in source.chosen for source in sources):
            where = " or ".join(source.name for source in sources)
            raise InputError(f"there is no column {name!r} to take {role} from in {where}")
    return sources


def _begun_by(sources: list[Source], options: Options) -> list[Source]:
    last = options.as_of
    begun = _known([s for s in sources if not last or s.frame.index[0] <= last], options)
    if sources and last and not begun:
        start = min(source.frame.index[0] for source in sources)
        raise InputError(f"{last.date()} is before the data, which start on {start.date()}")
    return begun


def _known(sources: list[Source], options: Options) -> list[Source]:
    if until := options.until:
        sources = [known_at(s, until) if s.kind == "daily" else s for s in sources]
    return [source for source in sources if not source.frame.empty]


def _record(kind: Kind, options: Options, added: Iterable[Source] = ()) -> pd.DataFrame:
    """The bundled record, brought up to date by whatever has been downloaded."""
    sources = [bundled(kind), *(source for source in added if not source.frame.empty)]
    downloads, notes = downloaded(kind)
    for source in downloads:
        with suppress(InputError):  # a download need not hold a whole month
            sources.append(_by_month(source) if kind == "monthly" else source)
    frame = combine(_begun_by(sources, options)).loc[: options.as_of]
    frame.attrs["notes"] = notes
    return frame


def _borrow(
    frame: pd.DataFrame, sources: list[Source], name: str, until: pd.Timestamp | None
) -> None:
    """Take a column from the record on the days over by `until` that no file with it spans."""
    lacking, what = pd.Series(True, frame.index), _words(name)
    family = COLUMNS[name].flag or COLUMNS[name].name  # what shares a flag is taken together
    for days in (source.frame.index for source in sources if source.gives(name)):
        lacking[days[0] : days[-1]] = False
    if until:
        lacking[until.floor("D") :] = False
    if not lacking.any():
        return
    record = _widened(_record("daily", Options()), list(frame))
    if len(days := frame.index[lacking].intersection(record[name].dropna().index)):
        related = [other for other, q in COLUMNS.items() if (q.flag or q.name) == family]
        for other in frame.columns.intersection([*related, family]):
            frame.loc[days, other] = record.loc[days, other]
        lenders, (first, last) = record.attrs["sources"], days[[0, -1]].date
        frame.attrs["sources"] = list(dict.fromkeys(frame.attrs["sources"] + lenders))
        text = f"The files give no {what} for {len(days)} days from {first} to {last}; those are"
        facts = {"column": name, "count": len(days), "first": first, "last": last}
        _note(frame, "borrowed", f"{text} taken from {' and '.join(lenders)}.", **facts)
    if name != "kp_max" and (left := lacking.sum() - len(days)):
        text = f"Neither the files nor the record give {what} for {left} days."
        _note(frame, "not_in_record", text, column=name, count=left)


def _by_month(source: Source) -> Source:
    if source.kind not in ("daily", "monthly") or "sunspots" not in source.frame:
        raise _unusable(source, "monthly or daily sunspot numbers")
    if source.sunspot_scale == 1:
        raise InputError(f"{source.name} {_OLD_SCALE}")
    frame, notes = source.frame[_SUNSPOT_COLUMNS], source.notes
    if source.kind == "daily":
        months = frame["sunspots"].resample("MS")
        means = months.mean().where(lambda mean: months.count() == mean.index.days_in_month)
        means = means if source.month_means is None else means.combine_first(source.month_means)
        unsettled = (frame["sunspots_provisional"] | frame["sunspots"].isna()).resample("MS").max()
        flags = unsettled.reindex(means.index, fill_value=True)
        frame = pd.DataFrame({"sunspots": means, "sunspots_provisional": flags})
        text = "monthly means are made from the days of each whole month."
        notes = [*notes, Note("monthly_means", text)]
    if (frame := tidy(frame, "monthly")).empty:
        raise InputError(f"{source.name} has daily sunspot numbers, but not for any whole month")
    return replace(source, kind="monthly", frame=frame, notes=notes)


def _widened(frame: pd.DataFrame, need: Sequence[str]) -> pd.DataFrame:
    """With all of the bundled record's columns, and of every quantity that is needed or held."""
    names = {*bundled("daily").frame, *frame, *need} & COLUMNS.keys()
    held = {COLUMNS[name].name for name in names}
    wide = frame.reindex(columns=[name for name, q in COLUMNS.items() if q.name in held])
    wide.attrs["sunspot_scale"] = frame.attrs["sunspot_scale"] or 2
    return wide.assign(**{flag: frame.get(flag, False) for flag in FLAGS})


def _observed_span(frame: pd.DataFrame, name: str, *, noted: bool = True) -> pd.DataFrame:
    if (known := frame[name].dropna().index).empty:
        raise InputError(
            f"no whole day of {_words(name)} is known from {frame.index[0].date()} to "
            f"{frame.index[-1].date()}, the span of {' and '.join(frame.attrs['sources'])}"
        )
    begun = frame.loc[frame.index > known[-1], COLUMNS[name].intervals].max(axis=1).dropna()
    if noted and COLUMNS[name].by_day.get(name) == "max" and len(begun):
        day, reached = begun.index[-1].date(), begun.iloc[-1]
        text = f"{_words(name)} for {day} is not complete, and is not used; it had reached"
        _note(frame, "incomplete_day", f"{text} {reached:.1f}.", day=day, reached=reached)
    return frame.loc[known[0] : known[-1]]


def _unusable(source: Source, wanted: str) -> InputError:
    held = [q.label for q in QUANTITIES if not set(q.columns).isdisjoint(source.frame)]
    reason = _UNUSABLE.get(source.kind, f"holds only {', '.join(held)}")
    causes = [note for note in source.notes if note.kind in ("quantity_left_out", "forecast")]
    problem = f"{source.name} {reason}, but this analysis needs {wanted}"
    return InputError("; ".join(text.rstrip(".") for text in (problem, *causes)))


def _words(name: str) -> str:
    return COLUMNS[name].label if name == COLUMNS[name].columns[0] else name


def _note(frame: pd.DataFrame, kind: str, text: str, /, **facts: object) -> None:
    frame.attrs["notes"].append(Note(kind, text, **facts))
