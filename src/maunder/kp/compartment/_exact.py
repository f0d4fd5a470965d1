"""The compartment model's likelihood, with no Monte Carlo error.

S1 to S6 are fixed by the sunspot numbers, so the hidden state is (S7, S8, I), and a forward
recursion over it is exact. That cube is never formed. The cohort in S7 has met chance only once,
so until the day's Kp is weighed the number it has activated is independent of everything else:

    P(new, gone, old | Kp so far) is proportional to fresh(new) * held(gone, old) * g(old + new)

Here `new` counts the active spots of the cohort in S7, `gone` the spots that the cohort in S8 has
lost to activation, `old` the other active spots, and g is the density of the day's Kp. Only the
matrix `held` is carried. Spots decay independently, so each day takes three matrix products and
two convolutions: the cube of the cut, in sums of positive terms that keep the tails accurate.

Counts are cut at `size` active spots and half as many activations from one cohort. That gives a
lower bound, and `covering` widens the cut until the bound stops moving.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from scipy.special import gammaln

from maunder.errors import FitError
from maunder.kp._scale import TOP
from maunder.kp.compartment._drivers import MAX_SUNSPOTS, Params, drivers, initial_count

MAX_SIZE = 512
SEARCH_TOLERANCE = 0.02  # for `covering`: searching needs fewer digits than reporting
_LOG_FACTORIAL = gammaln(np.arange(MAX_SUNSPOTS + 1) + 1)


class OutOfReach(FitError):
    """At `params`, the exact likelihood is too costly to follow."""

    def __init__(self, params: Params, widest: int) -> None:
        super().__init__(
            f"the exact likelihood is out of reach at these parameters: they keep over "
            f"{widest * 7 // 8} spots active, or give a day a probability under 1e-300"
        )
        self.params = params


class ExactLikelihood(eqx.Module):
    """The log-likelihood of one window as a function of the parameters, for `jit` and `grad`.

    Use it in float64: `with jax.enable_x64(True): ExactLikelihood.of(frame).covering(p)(p)`.
    The parameters `capable` and `dispersion`, where given, select those variants of the model.

    Attributes:
        thirds: Three times each day's maximum Kp.
        births: Each day's new spots.
        first_sunspots: The first day's sunspot number.
        size: Where the number of active spots is cut.
    """

    thirds: np.ndarray
    births: np.ndarray
    first_sunspots: np.ndarray
    size: int = eqx.field(static=True, default=16)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """Make the likelihood of some days.

        Args:
            frame: A window of `data.daily`.

        Returns:
            It, with the narrowest cut. `covering` widens that.
        """
        thirds, sunspots, births = drivers(frame)
        return cls(thirds, births, np.asarray(sunspots[0]))

    def __call__(self, params: Params) -> Array:
        return self.by_day(params).sum()

    def by_day(self, params: Params) -> Array:
        """The terms of the log-likelihood.

        Args:
            params: The model's parameters, by name.

        Returns:
            The log-likelihood of each day, given the days before it.
        """
        return _by_day(self, _as_arrays(params), self.size)

    def covering(self, params: Params, tolerance: float = 1e-3, widest: int = MAX_SIZE) -> Self:
        """Widen the cut as far as some parameters need.

        Args:
            params: The model's parameters, by name.
            tolerance: How much of the log-likelihood may lie beyond the cut.
            widest: The greatest `size` to try, past which it is an error.

        Returns:
            This likelihood with a cut that is wide enough, and no narrower than it was.
        """
        wider, params = self, _as_arrays(params)
        while wider.size <= widest:
            # The tails fall faster than geometrically, so where the last eighth of the range
            # adds under the tolerance, what lies beyond it adds far less.
            inner = float(_by_day(wider, params, wider.size * 7 // 8).sum())
            if np.isfinite(inner) and float(wider(params)) - inner < tolerance:
                return wider
            wider = replace(wider, size=2 * wider.size)
        raise OutOfReach(params, widest)

    def cohorts(self, params: Params) -> Array:
        """The spots in S8 on each day, and on the eight days after the last: S7 is one ahead."""
        shares = jnp.stack([params[f"init{stage}"] for stage in range(8, 0, -1)])
        return jnp.append(initial_count(shares, self.first_sunspots), self.births).astype(int)

    def scan(self, params: Params, read: Callable[..., Array], cut: int) -> Array:
        """Run the recursion below `cut`, and stack `read(day, chance, weight, held)` by day.

        `chance` is the day's likelihood, and `weight[new, old] * held[gone, old]` is the state's
        distribution once the day's Kp is known.
        """
        cohorts = self.cohorts(params)
        day6, day7, day8 = _hazards(params, len(cohorts))
        day6 = day6.at[1].set(0)  # the cohort that starts in S7 has had no day 6
        # No count of -1 has any chance, so a narrower cut needs no new compiling.
        active = jnp.where(jnp.arange(self.size) < cut, jnp.arange(self.size), -1)
        count = jnp.where(2 * jnp.arange(self.size // 2) < cut, jnp.arange(self.size // 2), -1)
        survive = _binomial(active, active[:, None], jnp.exp(-params["gamma"]))
        decay = _binomial(count, count[:, None], -jnp.expm1(-params["gamma"]))
        rows = len(count)

        def advance(held: Array, inputs: tuple) -> tuple[Array, Array]:
            day, density, in_s8, in_s7, p6, p7, p8 = inputs
            fresh = _binomial(count, in_s7, p6)
            by_total = _shear(jnp.broadcast_to(density, (rows, len(density))))
            weight = fresh[:, None] * by_total[::-1, rows - 1 : rows - 1 + self.size]
            chance = weight.sum(0) @ held.sum(0)
            weight /= jnp.where(chance > 0, chance, 1)

            from_s8 = held.T @ _binomial(count, in_s8 - count[:, None], p8)  # [old, arrivals]
            others = weight @ _convolve(from_s8, survive)  # [new, tomorrow's other active spots]
            # With the cohort's decayed spots taken off, adding all that it has activated gives
            # tomorrow's count. Column j stands for j - (rows - 1), which can be negative.
            net = _convolve(decay[:, ::-1], jnp.pad(others, ((0, 0), (0, rows - 1))))
            gone = _binomial(count[:, None] - count, in_s7 - count, p7) * (count[:, None] >= 0)
            tomorrow = _shear(gone @ net)[:, rows - 1 : rows - 1 + self.size] * (active >= 0)
            return tomorrow, read(day, chance, weight, held)

        start = initial_count(params["initI"], self.first_sunspots)
        held = jnp.outer(count == 0, active == start).astype(survive.dtype)
        # A last row of ones serves the days without Kp.
        densities = jnp.pad(kp_pmf(params, self.size + rows), ((0, 1), (0, 0)), constant_values=1)
        days = len(self.thirds)
        inputs = (
            jnp.arange(days),
            densities[jnp.nan_to_num(self.thirds, nan=TOP + 1).astype(int)],
            cohorts[:days],
            cohorts[1 : days + 1],
            day6[1 : days + 1],
            day7[1 : days + 1],
            day8[:days],
        )
        return jax.lax.scan(jax.checkpoint(advance, prevent_cse=False), held, inputs)[1]


def exact_loglik(params: Params, frame: pd.DataFrame) -> float:
    """The compartment model's log-likelihood, in float64 and with the cut chosen to suit.

    Args:
        params: By name, such as `compartment.TYPICAL`.
        frame: A window of `data.daily`.

    Returns:
        The log-likelihood of those days.
    """
    with jax.enable_x64(True):
        return float(ExactLikelihood.of(frame).covering(params)(params))


def kp_pmf(params: Params, size: int) -> Array:
    """The chance of each Kp (rows, in thirds) with 0 to `size` - 1 spots active (columns)."""
    rate = params["base"] + params["rho"] * jnp.arange(size)
    k = np.arange(TOP + 1)[:, None]
    log = _LOG_FACTORIAL[TOP] - _LOG_FACTORIAL[k] - _LOG_FACTORIAL[TOP - k]
    if "dispersion" in params:
        high = -jnp.expm1(-rate) / params["dispersion"]
        low = jnp.exp(-jnp.minimum(rate, 100)) / params["dispersion"]
        # Rising factorials, by k: they compile in a fraction of the beta function's time.
        factors = jnp.log(jnp.stack([high, low, high + low])[:, None] + k[:-1])
        highs, lows, both = jnp.pad(factors, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
        return jnp.exp(log + highs + lows[::-1] - both[-1])
    return jnp.exp(log + k * jnp.log(-jnp.expm1(-rate)) - (TOP - k) * rate)


def _as_arrays(params: Params) -> dict[str, Array]:
    # NumPy for plain numbers: sending each to the device costs more than a short window does.
    return {
        name: (jnp if isinstance(value, Array) else np).asarray(value, float)
        for name, value in params.items()
    }


@jax.jit
def _by_day(likelihood: ExactLikelihood, params: Params, cut: int) -> Array:
    return likelihood.scan(params, lambda day, chance, weight, held: jnp.log(chance), cut)


def _hazards(params: Params, cohorts: int) -> list[Array]:
    """For each cohort, the chance that a spot not yet active becomes so on day 6, 7 and 8."""
    capable = jnp.where(jnp.arange(cohorts) < 8, 1.0, params.get("capable", 1.0))
    inert = 1 - capable
    hazards = []
    for day in (6, 7, 8):
        rate = params[f"Beta_{day}"]
        hazards.append(-jnp.expm1(-rate) * capable / (capable + inert))
        capable *= jnp.exp(-jnp.minimum(rate, 100))  # or the next day's share is 0 / 0
    return hazards


def _binomial(k: Array, n: Array, p: Array) -> Array:
    """The binomial pmf, zero outside 0 <= k <= n, from a table: log-gamma would dominate."""
    table = jnp.asarray(_LOG_FACTORIAL)
    tiny = jnp.finfo(table.dtype).tiny
    log = table[n] - table[k] - table[n - k]
    log += k * jnp.log(jnp.maximum(p, tiny)) + (n - k) * jnp.log(jnp.maximum(1 - p, tiny))
    return jnp.exp(jnp.where((k >= 0) & (k <= n), log, -jnp.inf))


def _shear(matrix: Array) -> Array:
    """Move row i right by i places. A reshape does it; a gather's gradient is slow on a CPU."""
    rows, columns = matrix.shape
    return jnp.pad(matrix, ((0, 0), (0, rows + 1))).ravel()[:-rows].reshape(rows, rows + columns)


def _convolve(taps: Array, matrix: Array) -> Array:
    """Convolve each row of `matrix` with its own row of `taps`, keeping its width."""

    def horner(total: Array, tap: Array) -> tuple[Array, None]:
        return jnp.pad(total[:, :-1], ((0, 0), (1, 0))) + tap[:, None] * matrix, None

    return jax.lax.scan(horner, jnp.zeros_like(matrix), taps.T, reverse=True, unroll=8)[0]
