"""NumPyro's ensemble slice sampler (Karamanis and Beutler 2021), which needs no gradient."""

from collections.abc import Collection

import equinox as eqx
import jax
import numpy as np
import xarray as xr
from numpyro.infer import ESS

from maunder._jax.devices import replicate
from maunder.bayes._groups import add_groups, check_names
from maunder.bayes._result import Run, checked
from maunder.bayes._sites import Model, Tree
from maunder.bayes._target import Target, bind, starting_points
from maunder.errors import InputError
from maunder.progress import bar

ENSEMBLES = 2  # independent, so that R-hat also sees an ensemble that has settled in one place
CHUNK = 50  # draws from one compiled call


def ensemble_slice(
    key: jax.Array,
    model: Model,
    *arguments: object,
    warmup: int = 100,
    draws: int = 500,
    extra_groups: Collection[str] | None = None,
    progress: str | None = None,
    **keywords: object,
) -> xr.DataTree:
    """Sample the NumPyro `model(*arguments, **keywords)` in float64, without gradients.

    Each walker is a chain, and each of its draws lies as many steps after the last as the model
    has dimensions, twice over. A run that fails on R-hat or effective draws is repeated at twice
    the length.

    Args:
        key: A JAX random key, which alone decides the draws.
        model: A NumPyro model with continuous parameters.
        *arguments: The model's arguments. Arrays and floats are traced, so new values compile
            nothing.
        warmup: Draws of each walker that are discarded.
        draws: Draws of each walker that are kept, at least 100.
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
    if warmup < 0 or draws < 100:
        raise InputError("the slice sampler needs at least 100 draws, and a warm-up of 0 or more")
    check_names(extra_groups)

    def run(attempt: int) -> Run:
        chunks, walkers = -(-(warmup + draws) // CHUNK), 2 * target.size + 4
        start_key, *keys = jax.random.split(jax.random.fold_in(key, attempt), 1 + chunks)
        position = starting_points(start_key, target, ENSEMBLES * walkers)[0]
        position = position.reshape(walkers, ENSEMBLES, -1).swapaxes(0, 1)
        ensemble = eqx.Partial(_advance, target, np.array(2 * target.size * 2**attempt))
        pieces = []
        with bar(progress, chunks) as shown:
            for chunk_key in keys:
                pieces.append(np.asarray(replicate(ensemble, chunk_key, position)))
                position = pieces[-1][:, :, -1]
                shown.update(1)
        return np.concatenate(np.concatenate(pieces, axis=2)[:, :, -draws:]), {}

    with jax.enable_x64(True):
        target = bind(model, arguments, keywords)
        result, positions = checked("slice", target, run)
        add_groups(result, key, target, positions, extra_groups)
    return result


def _advance(target: Target, thinning: jax.Array, key: jax.Array, start: jax.Array) -> jax.Array:
    """CHUNK draws for each walker of one ensemble."""
    # A random split would shuffle the walkers, and so hide their autocorrelation from the
    # diagnostics. NumPyro never stops tuning the scale, so with it the walk is no Markov chain.
    kernel = ESS(
        potential_fn=lambda position: -target.log_density(position),
        randomize_split=False,
        tune_mu=False,
    )

    def draw(state: Tree, _: None) -> tuple[Tree, jax.Array]:
        state = jax.lax.fori_loop(0, thinning, lambda _, s: kernel.sample(s, (), {}), state)
        return state, state.z

    state = kernel.init(jax.random.split(key, len(start)), 0, start)
    return jax.lax.scan(draw, state, length=CHUNK)[1].swapaxes(0, 1)
