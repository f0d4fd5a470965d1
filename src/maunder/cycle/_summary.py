"""Results as the objects that the commands print with `--json`."""

import xarray as xr

from maunder import notes
from maunder.cycle._forecasting import tables
from maunder.cycle._record import Facts, Group, frame_of


def summary(result: xr.DataTree) -> Facts:
    """The facts that a command's `--json` prints.

    Args:
        result: From `fit`, `compare`, `study`, `forecast` or `hindcast`.

    Returns:
        Those facts, by name.
    """
    # Without the time taken, so that the same seed prints the same bytes.
    facts = notes.with_records(result.attrs)
    facts.pop("seconds", None)
    if "months" in result:
        turns, months = tables.turning_points(result), tables.forecast_table(result)
        facts |= {f"next_{turn['kind']}": turn for turn in turns if turn["next"]}
        return facts | {"turning_points": turns, "months": months.to_dict("records")}
    if "scores" in result:
        table = tables.scores_table(result["scores"]).drop(columns=["first", "last"])
        scores = {m: table.loc[m].reset_index().to_dict("records") for m in table.index.unique(0)}
        maxima = frame_of(result["maxima"]).reset_index().to_dict("records")
        return facts | {"scores": scores, "maxima": maxima}
    if "evidence" in result:
        models = _rows(result["evidence"])
        return facts | {"best": next(iter(models)), "models": models}
    return facts | (
        _study(result) if "samplers" in result else {"params": _rows(result["summary"])}
    )


def _study(result: xr.DataTree) -> Facts:
    runs = result["samplers"].children
    first = runs[result.attrs["sampler"]].attrs
    return {
        **{name: first[name] for name in ("max_rhat", "divergences") if name in first},
        "first": _rows(result["summary"]),
        "samplers": {
            name: run.attrs | {"params": _rows(run["summary"])} for name, run in runs.items()
        },
        "models": {
            name: {
                "log_evidence": result[name].attrs["log_evidence"],
                "se": result[name].attrs["log_evidence_se"],
                "params": _rows(result[name]["summary"]),
            }
            for name in ("direct", "predictor")
        },
        "forecast": _rows(result["forecast/errors"]),
    }


def _rows(group: Group) -> Facts:
    return frame_of(group).rename(index=str).to_dict("index")
