"""What a download must pass before it joins the record."""

import numpy as np
import pandas as pd

from maunder.data._quantities import COLUMNS, QUANTITIES, Quantity
from maunder.data._source import Source
from maunder.data._tables.unobserved import run_lengths
from maunder.errors import InputError


def refuse_stuck(new: Source) -> None:
    """Days that no definitive value covers yet can still show a stuck value."""
    for quantity in (q for q in QUANTITIES if q.stuck):
        values = _in_order(new, quantity)
        if len(stuck := values[run_lengths(values) > values.map(quantity.stuck)]):
            problem = f"{quantity.label} stays at {stuck.iloc[0]:g} from {stuck.index[0][0].date()}"
            raise InputError(f"{problem}, longer than it ever has")


def refuse_contradiction(new: Source, old: Source) -> None:
    """Providers revise single values. Most of ten in a row, and by much, is another series."""
    now, before = new.frame.align(old.frame, join="inner")
    for name, quantity in COLUMNS.items():
        if quantity.by_day.get(name) == "sum" or name not in now or now[name].equals(before[name]):
            continue
        settled, (amount, share) = before[name], quantity.revision
        settled = settled.mask(before[quantity.flag]) if quantity.flag else settled
        wrong = ((now[name] - settled).abs() - amount - share * settled.abs()).dropna() > 0
        window = int(np.clip(len(wrong), 3, 10))
        if (mostly := wrong.rolling(window).sum() > window / 2).any():
            day = wrong[: mostly.idxmax()].iloc[::-1].idxmax()
            raise InputError(
                f"it contradicts definitive values in {old.name}: {name} for {day.date()} "
                f"is {new.frame.loc[day, name]:.4g}, not {settled[day]:.4g}"
            )


def refuse_shorter(new: Source, old: Source, quantity: Quantity, *, rolling: bool) -> None:
    had, has = _in_order(old, quantity), _in_order(new, quantity)
    last_had, last_has = had.index[-1], has.index[-1]
    if last_has < last_had or (len(has) < len(had) and (not rolling or last_has == last_had)):
        raise InputError(
            f"it is shorter than the cached copy: {len(has):,} values to "
            f"{last_has[0].date()}, against {len(had):,} to {last_had[0].date()}"
        )


def refuse_older(new: Source, old: Source | None) -> None:
    if old and new.measured_to and old.measured_to and new.measured_to < old.measured_to:
        ends = f"{new.measured_to:%Y-%m-%d %H:%M}, against {old.measured_to:%Y-%m-%d %H:%M}"
        raise InputError(f"it is older than the cached copy: it runs to {ends}")


def _in_order(source: Source, quantity: Quantity) -> pd.Series:
    """Every known value at the quantity's own cadence, by day and column."""
    return source.frame.reindex(columns=quantity.intervals or quantity.columns).stack().dropna()
