"""Several sources as one table, value by value, whatever order they are given in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maunder.data._source import FLAG_OF, FLAGS, KP, VALUES, Kind, Source, Standing, tidy
from maunder.errors import InputError

_DEFINITIVE = len(Standing)  # added to a standing, it outranks every provisional value
_ROUNDING = 0.051


def combine(sources: Sequence[Source], kind: Kind) -> tuple[pd.DataFrame, list[str]]:
    """Definitive beats provisional; then the higher standing wins; then the later release."""
    if len(sources) == 1:
        return sources[0].frame.copy(), []
    ordered = sorted(sources, key=lambda s: (s.frame.index[-1], s.frame.count().sum(), s.name))
    index = ordered[0].frame.index
    for source in ordered[1:]:
        index = index.union(source.frame.index)
    frame = pd.DataFrame(False, index, FLAGS)
    ranks: dict[str, np.ndarray] = {}
    notes: dict[tuple[str, str], str] = {}
    for column in VALUES:
        if holders := [source for source in ordered if column in source.frame]:
            frame[column], ranks[column] = _choose(holders, column, index, notes)
    if KP[0] in ranks and "kp_max" in ranks:
        # Eight values of lower rank may not overrule a better source that has only the maximum.
        outranked = ranks["kp_max"] > np.max([ranks[name] for name in KP], axis=0)
        agree = frame[KP].max(axis=1, skipna=False) == frame["kp_max"]
        partial = frame[KP].isna().any(axis=1) & frame["kp_max"].notna()
        dropped = (outranked & ~agree) | partial
        frame.loc[dropped, KP] = np.nan
        for name in KP:
            ranks[name] = np.where(outranked | dropped, -1, ranks[name])
    for column in ("kp_max", *KP, "sunspots"):
        if column in ranks:
            frame[FLAG_OF[column]] |= (ranks[column] >= 0) & (ranks[column] < _DEFINITIVE)
    return tidy(frame, kind), list(notes.values())


def _choose(
    holders: list[Source], column: str, index: pd.DatetimeIndex, notes: dict[tuple[str, str], str]
) -> tuple[np.ndarray, np.ndarray]:
    """The winning value and its rank on each date. Of equals, the last holder wins."""
    best, best_rank = np.full(len(index), np.nan), np.full(len(index), -1)
    winner = np.zeros(len(index), int)
    for place, source in enumerate(holders):
        rows = index.get_indexer(source.frame.index)
        values = source.frame[column].to_numpy()
        provisional = np.asarray(source.frame.get(FLAG_OF.get(column), False))
        rank = np.where(np.isnan(values), -2, source.standing + _DEFINITIVE * ~provisional)
        disputed = (rank == best_rank[rows]) & (abs(values - best[rows]) > _ROUNDING)
        if disputed.any():
            first = disputed.argmax()
            row = rows[first]
            rival = holders[winner[row]]
            dispute = (
                f"{rival.name} and {source.name} conflict: {column} for {index[row].date()} "
                f"is both {best[row]:.4g} and {values[first]:.4g}"
            )
            if source.standing == Standing.OWN:
                raise InputError(f"{dispute}; correct one, or leave one file out")
            notes.setdefault((rival.name, source.name), f"{dispute}. {source.name} is used.")
        wins = rank >= best_rank[rows]
        best[rows[wins]], best_rank[rows[wins]], winner[rows[wins]] = (
            values[wins],
            rank[wins],
            place,
        )
    return best, best_rank
