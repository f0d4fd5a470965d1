"""Draws as an ArviZ DataTree, their summary, and the check that every MCMC run must pass."""

import time
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from maunder.bayes._groups import Draws, by_draw
from maunder.bayes._target import Target, site_values
from maunder.errors import FitError

MAX_RHAT = 1.01
MIN_ESS = 400
ATTEMPTS = 3

type Run = tuple[np.ndarray, Draws]  # positions and sample statistics


def checked(
    sampler: str, target: Target, run: Callable[[int], Run]
) -> tuple[xr.DataTree, np.ndarray]:
    """Call `run(0)`, `run(1)`, ..., each stronger than the last, until one passes the checks.

    Returns its result and its positions.
    """
    started = time.perf_counter()
    for attempt in range(ATTEMPTS):
        positions, statistics = run(attempt)
        result = as_tree(target, positions, statistics)
        table = _diagnostics(_listed(target, result["posterior"].data_vars))
        rhat, ess = table["r_hat"], table[["ess_bulk", "ess_tail"]].min(axis=1)
        divergences = int(np.sum(statistics.get("diverging", 0)))
        if rhat.max() < MAX_RHAT and ess.min() >= MIN_ESS and not divergences:
            result["summary"] = result["summary"].to_dataset().merge(table.to_xarray())
            result.attrs |= {
                "sampler": sampler,
                "max_rhat": float(rhat.max()),
                "min_ess": float(ess.min()),
                "divergences": divergences,
                "attempts": attempt + 1,
                "seconds": time.perf_counter() - started,
            }
            return result, positions
    raise FitError(
        f"the {sampler} sampler failed its checks {ATTEMPTS} times, each with stronger settings: "
        f"R-hat {rhat.max():.3f} for {rhat.idxmax()} (limit {MAX_RHAT}), {ess.min():.0f} effective "
        f"draws of {ess.idxmin()} (at least {MIN_ESS}), {divergences} divergences (none allowed)"
    )


def as_tree(target: Target, positions: np.ndarray, statistics: Draws) -> xr.DataTree:
    """The groups `posterior`, `sample_stats` and `summary`, from unconstrained positions."""
    values = site_values(target, positions)
    groups = {"posterior": values, "sample_stats": statistics}
    result = xr.DataTree.from_dict(
        {name: by_draw(group) for name, group in groups.items() if group}
    )
    result["summary"] = summarise(_listed(target, values))
    result.attrs = {"parameters": " ".join(name for name in values if name in dict(target.shapes))}
    return result


def summarise(draws: Draws, *, diagnostics: bool = False) -> xr.Dataset:
    """Summarise draws, as a result's group `summary` does.

    Args:
        draws: Arrays by name, whose first two axes are chain and draw.
        diagnostics: Whether to add `r_hat`, `ess_bulk` and `ess_tail`, which need several chains.

    Returns:
        `mean`, `sd`, `q05`, `q50` and `q95` along `parameter`, which names each scalar, as in
            "beta[0]". Nothing is rounded.
    """
    columns = _scalars(draws)
    table = np.stack(list(columns.values())).reshape(len(columns), -1).astype(float)
    low, median, high = np.quantile(table, [0.05, 0.5, 0.95], axis=1)
    rows = {
        "mean": table.mean(1),
        "sd": table.std(1, ddof=1),
        "q05": low,
        "q50": median,
        "q95": high,
    }
    if diagnostics:
        rows |= {str(name): row.to_numpy() for name, row in _diagnostics(draws).items()}
    return xr.Dataset(
        {name: ("parameter", row) for name, row in rows.items()}, {"parameter": list(columns)}
    )


def _listed(target: Target, draws: Mapping) -> Draws:
    """All but deterministic arrays: a fitted curve, say, would swamp the table."""
    sampled = dict(target.shapes)
    return {name: value for name, value in draws.items() if name in sampled or value.ndim == 2}


def _diagnostics(draws: Draws) -> pd.DataFrame:
    """NaN marks a constant, such as the corner of a Cholesky factor, and is not checked."""
    columns = _scalars(draws)
    table = np.stack(list(columns.values())).astype(float)
    varies = np.ptp(table, axis=(1, 2)) > 1e-12 * np.abs(table).max(axis=(1, 2))
    labels = pd.Index(list(columns), name="parameter", dtype=object)
    diagnostics = {
        "r_hat": array_stats.rhat(table[varies]),
        "ess_bulk": array_stats.ess(table[varies]),
        "ess_tail": array_stats.ess(table[varies], method="tail", prob=(0.05, 0.95)),
    }
    return pd.DataFrame(diagnostics, labels[varies]).reindex(labels)


def _scalars(draws: Draws) -> dict[str, np.ndarray]:
    return {
        name + (str(list(index)) if index else ""): np.asarray(value)[:, :, *index]
        for name, value in draws.items()
        for index in np.ndindex(value.shape[2:])
    }
