"""A fitted curve and its bands, from joint posterior draws."""

from functools import partial

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder.cycle._fitting.models import PADDED_MONTHS, roots, simulate_months
from maunder.cycle._fitting.shapes import Curve, Parameters

DRAWS = 2000
BATCH = 500  # draws whose curves are computed together


def joint_draws(generator: np.random.Generator, fitted: xr.DataTree) -> dict[str, np.ndarray]:
    """DRAWS of the posterior's draws, each with all of its parameters."""
    posterior = fitted["posterior"].to_dataset()
    chain, draw = (
        generator.integers(posterior.sizes[axis], size=DRAWS) for axis in ("chain", "draw")
    )
    return {str(name): values.to_numpy()[chain, draw] for name, values in posterior.items()}


def bands(
    generator: np.random.Generator,
    curve: Curve,
    likelihood: str,
    draws: Parameters,
    window: pd.DataFrame,
) -> xr.Dataset:
    """By month, for y: the data, the mean curve, and 90% bands for the curve and for new data."""
    t, y = roots(window)
    curves = curves_at(curve, t, draws)
    columns = {name: values[:, None] for name, values in draws.items()}
    new = np.maximum(simulate_months(generator, likelihood, curves, columns), 0)
    rows = {"observed": y, "mean": curves.mean(axis=0)}
    for name, values in (("curve", curves), ("predictive", new)):
        rows[f"{name}_q05"], rows[f"{name}_q95"] = np.quantile(values, [0.05, 0.95], axis=0)
    return by_month(window, rows)


def by_month(window: pd.DataFrame, rows: dict[str, np.ndarray]) -> xr.Dataset:
    coordinates = {
        "month": pd.DatetimeIndex(window.index).tz_localize(None).to_numpy(),  # netCDF has no zones
        "decimal_year": ("month", window["decimal_year"].to_numpy()),
    }
    return xr.Dataset({name: ("month", row) for name, row in rows.items()}, coordinates)


def curves_at(curve: Curve, t: np.ndarray, draws: Parameters) -> np.ndarray:
    """A row for each draw. Months and batches are padded, so that all share one compilation."""
    count, padded = len(next(iter(draws.values()))), np.pad(t, (0, -len(t) % PADDED_MONTHS), "edge")
    batches = np.arange(count + -count % BATCH).reshape(-1, BATCH) % count
    with jax.enable_x64(True):
        curves = [
            _curves(curve, padded, {n: v[rows] for n, v in draws.items()}) for rows in batches
        ]
    return np.concatenate(curves)[:count, : len(t)]


@partial(jax.jit, static_argnums=0)
def _curves(curve: Curve, t: jax.Array, draws: Parameters) -> jax.Array:
    return jax.vmap(lambda p: curve(t, p))(draws)
