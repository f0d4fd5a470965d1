"""What a download must pass before it joins the record."""

import numpy as np

from maunder.data._observed import run_lengths
from maunder.data._source import FLAG_OF, KP, VALUES, Source
from maunder.errors import InputError

# Wider than revisions go: a nowcast of Kp moves by a third or two, a sunspot number by a tenth.
_KP_SLACK, _SLACK, _RELATIVE_SLACK = 0.7, 10, 0.1
_WINDOW = 10
# Kp has stayed at 0 for 21 intervals, and at 9 for two.
_LONGEST_AT = {0: 39, 9: 7}


def refuse_impossible(new: Source) -> None:
    """Days that no definitive value covers yet can still show a stuck value."""
    if KP[0] not in new.frame:
        return
    kp = new.frame[KP].stack().dropna()
    stuck = run_lengths(kp) > kp.map(_LONGEST_AT)
    if stuck.any():
        day = stuck.idxmax()[0].date()
        raise InputError(f"Kp stays at {kp[stuck].iloc[0]:g} from {day}, longer than it ever has")


def refuse_contradiction(new: Source, old: Source) -> None:
    """Providers revise single values. Most of ten in a row, and by much, is another series."""
    for name in VALUES:
        if name == "kp_sum" or name not in new.frame or name not in old.frame:
            continue
        settled = old.frame[name]
        settled = settled[~old.frame[FLAG_OF[name]]] if name in FLAG_OF else settled
        slack = _KP_SLACK if name.startswith("kp") else _SLACK + _RELATIVE_SLACK * settled
        wrong = ((new.frame[name] - settled).abs() - slack).dropna() > 0
        window = int(np.clip(len(wrong), 3, _WINDOW))
        if (mostly := wrong.rolling(window).sum() > window / 2).any():
            day = wrong[: mostly.idxmax()].iloc[::-1].idxmax()
            raise InputError(
                f"it contradicts definitive values in {old.name}: {name} for {day.date()} "
                f"is {new.frame.loc[day, name]:.4g}, not {settled[day]:.4g}"
            )


def refuse_shorter(new: Source, old: Source, column: str, *, rolling: bool) -> None:
    columns = KP if column in KP else [column]
    had, has = (source.frame[columns].stack().dropna() for source in (old, new))
    last_had, last_has = had.index[-1], has.index[-1]
    if last_has < last_had or (len(has) < len(had) and (not rolling or last_has == last_had)):
        raise InputError(
            f"it is shorter than the cached copy: {len(has):,} values to "
            f"{last_has[0].date()}, against {len(had):,} to {last_had[0].date()}"
        )
