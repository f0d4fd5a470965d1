"""From a Grid with names to dated values. Providers' files and users' own all pass through here."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maunder.data._grid import Grid
from maunder.data._quantities import FLAGS
from maunder.data._source import Kind, Source, Standing, tidy
from maunder.data._tables import counts, marks, sunspots, unobserved
from maunder.data._tables.dates import time_columns, with_times
from maunder.data._tables.rows import REMARKS
from maunder.data._tables.table import HOURS, Options, Table
from maunder.data._tables.values import read_values
from maunder.errors import InputError


def interpret(name: str, grid: Grid, options: Options) -> Source:
    table = Table.named(grid, options)
    if "hp" in table.roles and not table.has_kp:
        raise InputError(
            "this is the Hp30 or Hp60 index, which is open-ended and is not Kp; "
            "GFZ's Kp files are called Kp_ap_*"
        )
    if len(table.lines) == 0:
        raise InputError("there are no rows of data below the header")
    table = counts.spelt_out(table)
    timed = set((places := time_columns(table)).values())
    blank = (table.cells[:, list(timed.union(*table.roles.values()))] == "").all(axis=1)
    forecast = marks.forecast_rows(table)
    if (blank | forecast).all():
        raise InputError("there are no observations, only forecasts or empty rows")
    claim = marks.forecast_claim(table, sorted(timed), forecast.any())
    _note_rows(table, forecast & table.by_user, "forecast_rows", "marked as forecasts")
    table = with_times(table.rows(~blank & ~forecast), places)
    # Before any value is read, so that later rows have no say in a column's scale or meaning.
    if not (kept := (table.starts <= options.written) | bool(claim)).any():
        doubt = ", if that is a spreadsheet's count of days; write dates like 2004-12-31"
        problem = "there are no observations: every row is dated in the future"
        raise InputError(problem + doubt * table.counts_days)
    _note_rows(table, ~kept, "future_rows", "dated in the future")
    known = kept & (table.days <= options.as_of) if options.as_of else kept
    if options.until and table.step in HOURS:
        known = known & (
            table.starts + pd.Timedelta(hours=HOURS[table.step]).round("s") <= options.until
        )
    kept = known if known.any() else kept
    table = replace(table.rows(kept), starts=table.starts[kept], days=table.days[kept])
    source = _source(name, table, claim)
    used = timed.union(*(group for role, group in table.roles.items() if role != "value"))
    unknown = {p: n for p, n in enumerate(table.names) if p not in used and REMARKS.sub("", n)}
    if unknown and (table.by_user or table.provider.chosen_columns):
        text = f"unrecognised columns are left out: {', '.join(map(table.title, unknown))}."
        table.note("unrecognised_columns", text, columns=list(unknown.values()))
    last = table.starts.max() if table.step == "sub-hourly" and known.any() else None
    return replace(source, notes=table.notes, chosen=table.chosen, measured_to=last)


def _note_rows(table: Table, rows: np.ndarray, kind: str, why: str) -> None:
    if rows.any():
        text = f"{rows.sum()} row(s) {why} are left out, from {table.where(rows.argmax())}."
        table.note(kind, text, count=rows.sum(), line=table.lines[rows.argmax()])


def _source(name: str, table: Table, claim: str | None) -> Source:
    """`claim` is what says that the table is a forecast."""
    earlier, columns = len(table.notes), read_values(table)
    flags = pd.DataFrame(marks.provisional_rows(table), table.days)
    rows = pd.concat([flags.groupby(level=0).any(), *columns], axis=1, sort=True)
    kind: Kind = table.step if table.step in ("monthly", "yearly") else "daily"
    if claim:
        text = f"this is a forecast, not observations, as {claim} says"
        frame = tidy(rows.assign(**dict.fromkeys(FLAGS, True)), "forecast")
        if kind != "daily" or frame.empty:
            raise InputError(text)
        table.note("forecast", f"{text}.")
        return Source(name, "forecast table", "forecast", Standing.ESTIMATE, frame)
    means = unobserved.blank(table, rows, kind) if columns else None
    if (frame := tidy(rows, kind)).empty:
        if (why := " ".join(table.notes[earlier:])) or columns:
            raise InputError(why.rstrip(".") or "every value is missing")
        if forecasts := list(filter(marks.says_forecast, table.names)):
            raise InputError(f"column {forecasts[0]!r} is a forecast, and none is of observations")
        raise table.lacks("no column is known as Kp or sunspots, or as solar wind")
    if kind == "monthly" and "sunspots" in frame and sunspots.is_smoothed(table, rows["sunspots"]):
        kind = "smoothed"
        table.note("smoothed", "these are 13-month smoothed sunspot numbers, not monthly means.")
    if table.counts_days:
        counts.check_origin(table, frame, kind)
    if table.by_user and kind in ("daily", "monthly"):
        unobserved.refuse_shifted(frame, kind)
    scale = sunspots.scale_of(table, frame, kind) if "sunspots" in frame else None
    cadence = "smoothed monthly" if kind == "smoothed" else table.step
    label = f"{cadence} table" if table.by_user else f"{table.provider.name} {cadence}"
    return Source(name, label, kind, table.provider.standing, frame, scale, month_means=means)
