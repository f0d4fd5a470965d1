"""The No-U-Turn sampler (Hoffman and Gelman 2014), with a warm-up that the chains share.

One compiled function advances every chain. Its step size, metric, acceptance target and number of
steps are all traced, so warm-up, sampling and any stronger rerun use the same code. Between
warm-up windows the host fits one dense metric to all the chains' draws and gradients.
"""

from collections.abc import Collection
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from maunder._jax.devices import replicate
from maunder.bayes._blackjax import load_blackjax
from maunder.bayes._groups import add_groups, check_names
from maunder.bayes._result import Run, checked
from maunder.bayes._sites import Model, Tree
from maunder.bayes._target import Target, bind, starting_points
from maunder.errors import InputError
from maunder.progress import bar

# Shares of the warm-up. The metric is refitted after each window but the last.
WINDOWS = (0.04, 0.04, 0.06, 0.11, 0.2, 0.35, 0.2)
CHUNK = 500  # most draws from one compiled call
# Under ArviZ's names, in the order of `_advance`'s records.
STATISTICS = {
    "lp": float,
    "energy": float,
    "acceptance_rate": float,
    "step_size": float,
    "n_steps": int,
    "diverging": bool,
}


class Tuning(NamedTuple):
    """Chains move in z, where position = start + factor @ z."""

    factor: np.ndarray
    step_size: np.float64
    target_accept: np.float64


def nuts(
    key: jax.Array,
    model: Model,
    *arguments: object,
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    target_accept: float = 0.8,
    extra_groups: Collection[str] | None = None,
    progress: str | None = None,
    **keywords: object,
) -> xr.DataTree:
    """Sample the posterior of the NumPyro `model(*arguments, **keywords)` in float64.

    A run that fails on R-hat, effective draws or divergences is repeated, twice as long and with
    shorter steps.

    Args:
        key: A JAX random key, which alone decides the draws.
        model: A NumPyro model with continuous parameters.
        *arguments: The model's arguments. Arrays and floats are traced, so new values compile
            nothing.
        chains: How many chains to run, at least 2.
        warmup: Steps of each chain that tune the sampler and are discarded, at least 100.
        draws: Steps of each chain that are kept, at least 100.
        target_accept: The acceptance rate that the step size is tuned to.
        extra_groups: Which of `EXTRA_GROUPS` to add for ArviZ. By default all are, except those
            of the data where each would hold more than 2**24 numbers.
        progress: The label of a progress bar, or None for no bar.
        **keywords: The model's keyword arguments.

    Returns:
        A DataTree with `posterior`, `sample_stats`, `summary` and the extra groups. Its attributes
            include `max_rhat`, `min_ess`, `divergences` and `attempts`.

    Raises:
        InputError: If the settings or the model cannot be used.
        FitError: If three runs fail their checks, or the prior rules the data out.
    """
    if chains < 2 or warmup < 100 or draws < 100:
        raise InputError("NUTS needs at least 2 chains, each with 100 warm-up steps and 100 draws")
    if not 0 < target_accept < 1:
        raise InputError(f"target_accept must lie between 0 and 1, not {target_accept}")
    check_names(extra_groups)

    def run(attempt: int) -> Run:
        accept = 1 - (1 - target_accept) / 4**attempt
        lengths = warmup * 2**attempt, draws * 2**attempt
        return _run(jax.random.fold_in(key, attempt), target, chains, *lengths, accept, progress)

    with jax.enable_x64(True):
        target = bind(model, arguments, keywords)
        result, positions = checked("nuts", target, run)
        add_groups(result, key, target, positions, extra_groups)
    return result


def _run(
    key: jax.Array,
    target: Target,
    chains: int,
    warmup: int,
    draws: int,
    target_accept: float,
    progress: str | None,
) -> Run:
    position, spread = starting_points(jax.random.fold_in(key, 0), target, chains)
    tuning = Tuning(np.diag(spread), np.float64(0.1), np.float64(target_accept))
    windows = [round(share * warmup) for share in WINDOWS]
    done = 0

    def advance(steps: int, adapt: bool) -> list[np.ndarray]:
        """Positions, gradients and statistics, by chain and draw."""
        nonlocal position, tuning, done
        pieces = []
        for count in np.diff([*range(0, steps, CHUNK), steps]):
            done += count
            chain = eqx.Partial(_advance, target, tuning, np.array(count), np.array(adapt))
            advanced = replicate(chain, jax.random.fold_in(key, done), position)
            step_sizes, records = jax.device_get(advanced)
            pieces.append(records[:, :count])
            position = pieces[-1][:, -1, : target.size]
            if adapt:
                tuning = tuning._replace(step_size=np.exp(np.log(step_sizes).mean()))
            shown.update(count)
        return np.split(np.hstack(pieces), [target.size, 2 * target.size], axis=2)

    with bar(progress, sum(windows) + draws) as shown:
        for steps in windows[:-1]:
            positions, gradients, _ = advance(steps, adapt=True)
            tuning = tuning._replace(factor=_fit_metric(positions, gradients, tuning.factor))
        advance(windows[-1], adapt=True)
        positions, _, statistics = advance(draws, adapt=False)
    return positions, {
        name: statistics[..., column].astype(kind)
        for column, (name, kind) in enumerate(STATISTICS.items())
    }


def _advance(
    target: Target,
    tuning: Tuning,
    count: jax.Array,
    adapt: jax.Array,
    key: jax.Array,
    start: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """Take `count` steps of one chain. Returns its adapted step size, and a record of each step.

    The records are rows of one array, because each array that comes back from a device costs time.
    """
    blackjax = load_blackjax()
    kernel = blackjax.nuts.build_kernel()
    averager = blackjax.adaptation.step_size.dual_averaging_adaptation(tuning.target_accept)
    begin_averaging, average, averaged_step = averager

    def log_density(z: jax.Array) -> jax.Array:
        return target.log_density(start + tuning.factor @ z)

    def step(index: jax.Array, carry: Tree) -> Tree:
        state, averaging, records = carry
        step_size = jnp.where(adapt, jnp.exp(averaging.log_step_size), tuning.step_size)
        state, info = kernel(
            jax.random.fold_in(key, index), state, log_density, step_size, jnp.ones_like(start)
        )
        statistics = (
            state.logdensity,
            info.energy,
            info.acceptance_rate,
            step_size,
            info.num_integration_steps,
            info.is_divergent,
        )
        position = start + tuning.factor @ state.position
        record = jnp.hstack([position, state.logdensity_grad, *statistics])
        return state, average(averaging, info.acceptance_rate), records.at[index].set(record)

    state = blackjax.nuts.init(jnp.zeros_like(start), log_density)
    records = jnp.zeros((CHUNK, 2 * target.size + len(STATISTICS)))
    carry = state, begin_averaging(tuning.step_size), records
    _, averaging, records = jax.lax.fori_loop(0, count, step, carry)
    return averaged_step(averaging), records


def _fit_metric(positions: np.ndarray, gradients: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The factor of the covariance that brings draws and gradients nearest to a standard normal's.

    That is the geometric mean of the draws' covariance and the inverse of the gradients', which is
    exact for a Gaussian after only as many draws as there are dimensions. `gradients` are in z.
    """
    gradients = gradients @ np.linalg.inv(factor)
    # Each chain about its own mean: chains that have not yet met say nothing of the local shape.
    x, g = (np.concatenate(a - a.mean(axis=1, keepdims=True)) for a in (positions, gradients))
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.sqrt(x.std(axis=0) / g.std(axis=0))
    if not (np.isfinite(scale) & (scale > 0)).all():
        return factor
    # The ridge leaves directions that the window did not explore at their diagonal scale.
    ridge = np.eye(len(scale)) * 0.1 * len(scale) / len(x)
    x_cov, g_cov = (a.T @ a / len(a) + ridge for a in (x / scale, g * scale))
    root = _matrix_power(g_cov, 0.5)
    return scale[:, None] * (_matrix_power(g_cov, -0.5) @ _matrix_power(root @ x_cov @ root, 0.25))


def _matrix_power(symmetric: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(symmetric)
    return vectors * np.maximum(values, 1e-14 * values.max()) ** power @ vectors.T
