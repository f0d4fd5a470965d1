"""What a shape's fit holds beside its posterior: ArviZ's groups by month, and the smoothed maximum.

The model scores a cycle as one factor, which is fastest to sample, so `bayes` cannot make these.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import convolve1d

from maunder import bayes
from maunder.cycle._fitting.bands import BATCH, by_month, curves_at
from maunder.cycle._fitting.models import (
    PADDED_MONTHS,
    given_the_rest,
    log_terms,
    pack,
    roots,
    simulate_months,
)
from maunder.cycle._fitting.shapes import Curve
from maunder.data.smoothing import HALF_WINDOW, SMOOTHING_WEIGHTS

Arrays = dict[str, np.ndarray]


def add_monthly_groups(
    generator: np.random.Generator,
    fitted: xr.DataTree,
    curve: Curve,
    likelihood: str,
    window: pd.DataFrame,
) -> None:
    """Add the groups that hold y, or its log likelihood, in each known month."""
    t, y = roots(window)
    known = ~np.isnan(y)
    months = pack(t, y, known.sum())
    observed = by_month(window[known], {"y": y[known]})
    fitted["observed_data"] = observed
    for group in _drawn(fitted):
        draws, arrays = fitted[group].to_dataset(), Arrays()
        shape = draws.sizes["chain"], draws.sizes["draw"], known.sum()
        for rows, curves, p in _curves_by_draw(draws, curve, t):
            new = np.maximum(simulate_months(generator, likelihood, curves, p), 0)
            found = {f"{group}_predictive": new[:, known].astype(np.float32)}
            if group == "posterior":
                terms = log_terms(likelihood, curves[:, known], p, months, np)
                found["log_likelihood"] = np.hstack(terms)
            if group == "posterior" and likelihood == "ar":
                found["log_likelihood_given_rest"] = given_the_rest(curves[:, known], p, months)
            arrays = arrays or {name: np.empty(shape, part.dtype) for name, part in found.items()}
            for name, part in found.items():
                arrays[name].reshape(-1, shape[-1])[rows] = part
        coordinates = {"chain": draws["chain"], "draw": draws["draw"], **observed.coords}
        for name, values in arrays.items():
            fitted[name] = xr.Dataset({"y": (("chain", "draw", "month"), values)}, coordinates)


def add_smoothed_maximum(
    generator: np.random.Generator,
    fitted: xr.DataTree,
    curve: Curve,
    likelihood: str,
    minimum: float,
) -> None:
    """Add the height and date of the smoothed maximum of a cycle simulated from each draw.

    SILSO's maximum is of noisy months, so the curve's own `peak` does not compare with it.
    """
    t = (np.floor(12 * minimum) + 0.5 + np.arange(PADDED_MONTHS)) / 12
    for group in _drawn(fitted):
        draws, found = fitted[group].to_dataset(), []
        for _, curves, p in _curves_by_draw(draws, curve, t):
            numbers = np.fmax(simulate_months(generator, likelihood, curves, p), 0) ** 2
            smoothed = convolve1d(numbers, SMOOTHING_WEIGHTS)[:, HALF_WINDOW:-HALF_WINDOW]
            found.append([smoothed.max(axis=1), t[HALF_WINDOW + smoothed.argmax(axis=1)]])
        height, date = np.hstack(found).reshape(2, draws.sizes["chain"], -1)
        added = {"smoothed_peak": height, "smoothed_tmax": date}
        fitted[group] = draws.assign({n: (("chain", "draw"), v) for n, v in added.items()})
    summary = fitted["summary"].to_dataset()
    rows = bayes.summarise(added, diagnostics="r_hat" in summary)
    fitted["summary"] = xr.concat([summary, rows], "parameter")


def _drawn(fitted: xr.DataTree) -> list[str]:
    """The groups of draws, with the posterior last. An improper prior has none."""
    return [group for group in ("prior", "posterior") if group in fitted]


def _curves_by_draw(
    draws: xr.Dataset, curve: Curve, t: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, Arrays]]:
    """Curves in rows and their parameters as columns, a few at a time to spare memory."""
    flat = {str(name): np.concatenate(values.to_numpy()) for name, values in draws.items()}
    for start in range(0, draws.sizes["chain"] * draws.sizes["draw"], BATCH):
        rows = slice(start, start + BATCH)
        some = {name: values[rows] for name, values in flat.items()}
        yield rows, curves_at(curve, t, some), {name: row[:, None] for name, row in some.items()}
