"""Probes: summaries of a series, for `probe`, `SyntheticLikelihood` and `abc`.

Each takes a vector, and leaves out what is NaN. For means, spreads and quantiles, `jnp.nanmean`,
`jnp.nanstd` and `jnp.nanquantile` do the same.
"""

from collections.abc import Sequence
from numbers import Integral

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from maunder.errors import InputError, check_count

__all__ = ["acf", "ccf", "marginal", "nlar", "period"]


def acf(y: ArrayLike, lags: Sequence[int], *, correlation: bool = False) -> Array:
    """The autocovariance of a series.

    Args:
        y: A series.
        lags: In observations.
        correlation: Whether to give correlations in place of covariances.

    Returns:
        A value for each lag.
    """
    return ccf(y, y, lags, correlation=correlation)


def ccf(x: ArrayLike, y: ArrayLike, lags: Sequence[int], *, correlation: bool = False) -> Array:
    """The covariance of `x[n]` with `y[n + lag]`.

    Args:
        x: A series.
        y: Another, of the same length.
        lags: In observations.
        correlation: Whether to give correlations in place of covariances.

    Returns:
        A value for each lag.
    """
    x, y = _centred(x), _centred(y)
    found = jnp.stack([jnp.nanmean(_lagged(x, lag) * y) for lag in lags])
    return _ratio(found, jnp.sqrt(jnp.nanmean(x**2) * jnp.nanmean(y**2))) if correlation else found


def nlar(y: ArrayLike, lags: Sequence[int], powers: Sequence[int]) -> Array:
    """A nonlinear autoregression of the centred `y[n]` on each `y[n - lags[k]] ** powers[k]`.

    Args:
        y: A series.
        lags: In observations.
        powers: One for each lag.

    Returns:
        The coefficients.
    """
    if len(lags) != len(powers):
        raise InputError("nlar needs one power for each lag")
    y = _centred(y)
    return _regression([_lagged(y, lag) ** k for lag, k in zip(lags, powers, strict=True)], y)


def marginal(y: ArrayLike, reference: ArrayLike, order: int = 3, differences: int = 1) -> Array:
    """The shape of a series' distribution beside that of another (Wood 2010).

    Both are differenced, centred and sorted, and the one is regressed on powers of the other.

    Args:
        y: A series.
        reference: Another of the same length, which is usually the data.
        order: The highest power.
        differences: How many times both are differenced.

    Returns:
        The coefficients of powers 1 to `order`.
    """
    y, reference = (jnp.sort(_centred(jnp.diff(_vector(x), differences))) for x in (y, reference))
    if len(y) != len(reference):
        raise InputError("the reference must be as long as the series")
    powers = range(1, check_count(order, "order") + 1)
    return _regression([_centred(reference**k) for k in powers], y)


def period(y: ArrayLike) -> Array:
    """Find where the periodogram is highest.

    Args:
        y: A series.

    Returns:
        That period, in observations.
    """
    y = jnp.nan_to_num(_centred(y))
    return len(y) / (1 + jnp.argmax(abs(jnp.fft.rfft(y)[1:]))).astype(y.dtype)


def _vector(y: ArrayLike) -> Array:
    y = jnp.asarray(y)
    if y.ndim != 1:
        raise InputError(f"a probe takes one series as a vector, not the shape {y.shape}")
    return y.astype(jnp.result_type(y, float))


def _centred(y: ArrayLike) -> Array:
    return _vector(y) - jnp.nanmean(_vector(y))


def _lagged(y: Array, lag: int) -> Array:
    """`y[n - lag]`, and NaN beyond its ends."""
    if not isinstance(lag, Integral) or abs(lag) >= len(y):
        raise InputError(f"a lag must be a whole number below the length, {len(y)}, not {lag}")
    source = jnp.arange(len(y)) - lag
    return jnp.where((source >= 0) & (source < len(y)), jnp.roll(y, lag), jnp.nan)


def _ratio(a: Array, b: Array) -> Array:
    """Zero for a series that is constant, as one that has died out is."""
    return a / jnp.where(b > 0, b, jnp.inf)


def _regression(columns: list[Array], target: Array) -> Array:
    rows = jnp.stack([*columns, target])
    rows = jnp.where(jnp.isnan(rows).any(axis=0), 0, rows)
    size = jnp.linalg.norm(rows[:-1], axis=1)
    scaled = _ratio(rows[:-1], size[:, None])
    ridge = 100 * jnp.finfo(rows.dtype).eps * jnp.eye(len(columns), dtype=rows.dtype)
    return _ratio(jnp.linalg.solve(scaled @ scaled.T + ridge, scaled @ rows[-1]), size)
