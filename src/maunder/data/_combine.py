"""Several sources as one table, value by value, whatever order they are given in."""

from functools import reduce

import numpy as np
import pandas as pd

from maunder.data._quantities import FLAGS, QUANTITIES, WIND, Quantity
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
    holders = {q: [s for s in ordered if set(q.columns) & set(s.frame)] for q in QUANTITIES}
    chosen = [_choose(some, q, index, notes) for q, some in holders.items() if some]
    frame, rank = (pd.concat(parts, axis=1) for parts in zip(*chosen, strict=True))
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
    holders: list[Source], quantity: Quantity, index: pd.DatetimeIndex, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The winning values of a quantity and their ranks. Of equals, the last holder wins."""
    names = [name for name in quantity.columns if any(name in s.frame for s in holders)]
    shape = len(index), len(names)
    best, best_rank, winner = np.full(shape, np.nan), np.full(shape, -1), np.zeros(shape, int)
    for place, source in enumerate(holders):
        values = source.frame.reindex(columns=names).reindex(index).to_numpy(float)
        flagged = source.frame.filter(items=[quantity.flag]).reindex(index).eq(1).any(axis=1)
        rank = np.where(np.isnan(values), -2, np.c_[source.standing + _DEFINITIVE * ~flagged])
        # Real-time files of different spans have different minutes of the same hour.
        partial = quantity in WIND and source.standing <= Standing.ESTIMATE
        disputed = (rank == best_rank) & (abs(values - best) > _ROUNDING) & (not partial)
        for column, row in np.argwhere(disputed.T)[:1]:
            name, day = names[column], index[row].date()
            rivals = [holders[winner[row, column]].name, source.name]
            both = f"{best[row, column]:.4g} and {values[row, column]:.4g}"
            dispute = f"{' and '.join(rivals)} conflict: {name} for {day} is both {both}"
            if source.standing == Standing.USER:
                raise InputError(f"{dispute}; correct one, or leave one file out")
            if all(note.facts.get("rivals") != rivals for note in notes):
                text = f"{dispute}. {source.name} is used."
                notes.append(Note("conflict", text, rivals=rivals, column=name, day=day))
        wins = rank >= best_rank
        best[wins], best_rank[wins], winner[wins] = values[wins], rank[wins], place
    return pd.DataFrame(best, index, names), pd.DataFrame(best_rank, index, names)
