"""Several sources as one table, value by value, whatever order they are given in."""

from functools import reduce

import numpy as np
import pandas as pd

from maunder.data._quantities import COLUMNS, FLAGS, QUANTITIES
from maunder.data._source import Source, Standing, tidy
from maunder.errors import InputError
from maunder.notes import Note

_DEFINITIVE = len(Standing)  # added to a standing, it outranks every provisional value
_ROUNDING = 0.051


def combine(sources: list[Source]) -> pd.DataFrame:
    """Sources of one kind as a table, whose `attrs` hold their scale, names and notes."""
    scales = {source.sunspot_scale: source.name for source in sources if source.sunspot_scale}
    if len(scales) > 1:
        raise InputError(
            f"{scales[1]} has version 1 sunspot numbers and {scales[2]} has version 2, "
            "and the two scales cannot be joined"
        )
    notes = [
        Note(note.kind, f"{source.name}: {note}", source=source.name, **note.facts)
        for source in sources
        for note in source.notes
    ]
    frame = _best(sources, notes) if sources[1:] else sources[0].frame.copy()
    names = list(dict.fromkeys(source.name for source in sources))
    frame.attrs = {"sunspot_scale": next(iter(scales), None), "sources": names, "notes": notes}
    return frame


def _best(sources: list[Source], notes: list[Note]) -> pd.DataFrame:
    """Definitive beats provisional; then the higher standing wins; then the later release."""
    ordered = sorted(sources, key=lambda s: (s.frame.index[-1], s.frame.count().sum(), s.name))
    index = reduce(pd.Index.union, (source.frame.index for source in ordered))
    values, ranks = {}, {}
    for name in COLUMNS:
        if holders := [source for source in ordered if name in source.frame]:
            values[name], ranks[name] = _choose(holders, name, index, notes)
    frame, rank = pd.DataFrame(values, index), pd.DataFrame(ranks, index)
    for quantity in QUANTITIES:
        whole, parts = quantity.columns[0], quantity.intervals
        if (how := quantity.by_day.get(whole, "mean")) != "mean" and {whole, *parts} <= set(frame):
            # Intervals of lower rank may not overrule a better source that has only the maximum.
            outranked = rank[whole] > rank[parts].max(axis=1)
            derived = getattr(frame[parts], how)(axis=1, skipna=False)
            dropped = (rank[whole] >= 0) & (derived.isna() | outranked & (derived != frame[whole]))
            frame.loc[dropped, parts], rank.loc[outranked | dropped, parts] = np.nan, -1
    for flag, quantity in FLAGS.items():
        deciding = rank.filter(items=[quantity.columns[0], *quantity.intervals])
        frame[flag] = ((deciding >= 0) & (deciding < _DEFINITIVE)).any(axis=1)
    return tidy(frame, sources[0].kind)


def _choose(
    holders: list[Source], name: str, index: pd.DatetimeIndex, notes: list[Note]
) -> tuple[np.ndarray, np.ndarray]:
    """The winning value and its rank on each date. Of equals, the last holder wins."""
    best, best_rank = np.full(len(index), np.nan), np.full(len(index), -1)
    winner = np.full(len(index), "", object)
    for source in holders:
        values = source.frame[name].reindex(index).to_numpy()
        flagged = source.frame.filter(items=[COLUMNS[name].flag]).reindex(index).eq(1).any(axis=1)
        rank = np.where(np.isnan(values), -2, source.standing + _DEFINITIVE * ~flagged)
        for row in np.flatnonzero((rank == best_rank) & (abs(values - best) > _ROUNDING))[:1]:
            rivals, day = [winner[row], source.name], index[row].date()
            both = f"{best[row]:.4g} and {values[row]:.4g}"
            dispute = f"{' and '.join(rivals)} conflict: {name} for {day} is both {both}"
            if source.standing == Standing.USER:
                raise InputError(f"{dispute}; correct one, or leave one file out")
            if all(note.facts.get("rivals") != rivals for note in notes):
                text = f"{dispute}. {source.name} is used."
                notes.append(Note("conflict", text, rivals=rivals, column=name, day=day))
        wins = rank >= best_rank
        best[wins], best_rank[wins], winner[wins] = values[wins], rank[wins], source.name
    return best, best_rank
