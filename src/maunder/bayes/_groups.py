"""The groups that ArviZ needs beside a posterior, for cross-validation and for checking a model."""

import math
from collections.abc import Collection, Mapping
from functools import partial

import jax
import numpy as np
import xarray as xr

from maunder._jax.compiling import jit_unoptimised
from maunder.bayes import _sites
from maunder.bayes._target import Target, in_batches, prior_positions, site_values
from maunder.errors import InputError

EXTRA_GROUPS = (
    "log_likelihood",
    "observed_data",
    "posterior_predictive",
    "prior",
    "prior_predictive",
    "log_prior",
)
"""The groups that a sampler adds to its posterior for ArviZ, as `extra_groups` names them."""

PRIOR_DRAWS = 1000
MAX_NUMBERS = 2**24  # in a group that was not asked for by name: 128 MiB

_PREDICTIVE = {"posterior_predictive", "prior_predictive"}
_OF_DATA = {"log_likelihood", "observed_data", *_PREDICTIVE}
_OF_PRIOR = {"prior", "prior_predictive"}

type Draws = Mapping[str, np.ndarray]  # by name, with first axes of chain and draw


def check_names(asked: Collection[str] | None) -> None:
    if isinstance(asked, str | bool) or not set(asked or ()) <= set(EXTRA_GROUPS):
        raise InputError(f"extra_groups must list some of {', '.join(EXTRA_GROUPS)}, not {asked!r}")


def add_groups(
    result: xr.DataTree,
    key: jax.Array,
    target: Target,
    positions: np.ndarray,
    asked: Collection[str] | None,
) -> None:
    """Add the groups `asked` for, or else all that are small enough, where the model has them."""
    wanted = set(EXTRA_GROUPS if asked is None else asked)
    if target.improper:
        wanted -= _OF_PRIOR
    if target.widening is not None and target.widening[1] != 1:
        wanted.discard("log_prior")  # the sites' densities are not those of the stretched prior
    if asked is None and math.prod(positions.shape[:2]) * target.data_size > MAX_NUMBERS:
        wanted -= _OF_DATA
        result.attrs["left_out"] = " ".join(name for name in EXTRA_GROUPS if name in _OF_DATA)
    if not wanted:
        return
    # No sampler folds these numbers into its key.
    prior_key, *keys = (jax.random.fold_in(key, 2**30 + index) for index in range(3))
    of_data, predictive = bool(wanted & _OF_DATA), bool(wanted & _PREDICTIVE)

    def evaluate(key: jax.Array, positions: np.ndarray) -> tuple[Draws, Draws, Draws]:
        places = np.arange(math.prod(positions.shape[:2])).reshape(positions.shape[:2])
        return in_batches(partial(_evaluate, of_data, predictive, key), target, positions, places)

    found: dict[str, Draws] = {}
    if wanted & _OF_PRIOR:
        drawn = prior_positions(prior_key, target, PRIOR_DRAWS)[None]
        found["prior"] = site_values(target, drawn)
        if "prior_predictive" in wanted:
            found["prior_predictive"] = evaluate(keys[0], drawn)[2]
    if wanted - {"prior"}:
        names = "log_prior", "log_likelihood", "posterior_predictive"
        found |= zip(names, evaluate(keys[1], positions), strict=True)
    groups = {name: by_draw(draws) for name, draws in found.items()}
    if of_data:
        groups["observed_data"] = _labelled(jax.device_get(_observed(target, positions[0, 0])))
        groups |= _unmasked({name: groups[name] for name in _OF_DATA & groups.keys()})
    for name in EXTRA_GROUPS:
        if name in wanted and groups[name]:
            result[name] = groups[name]


def by_draw(draws: Draws) -> xr.Dataset:
    return _labelled(draws, "chain", "draw")


def _labelled(arrays: Mapping[str, np.ndarray], *first: str) -> xr.Dataset:
    """Arrays under the dimension names that ArviZ would give them."""
    group = xr.Dataset(
        {
            name: (
                (*first, *(f"{name}_dim_{axis}" for axis in range(value.ndim - len(first)))),
                value,
            )
            for name, value in arrays.items()
        }
    )
    return group.assign_coords({axis: np.arange(size) for axis, size in group.sizes.items()})


def _unmasked(groups: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Without masked data and padding, which ArviZ would count and draw as observations.

    What remains of a site lies along one axis, labelled by each datum's place in the flat array.
    """
    for name, terms in list(groups["log_likelihood"].items()):
        axes = terms.dims[2:]
        if not axes or (counts := terms.to_numpy().any(axis=(0, 1))).all():
            continue
        places = {"kept": np.flatnonzero(counts)}
        indices = [xr.DataArray(index, places) for index in np.nonzero(counts)]
        for label, group in groups.items():
            if name in group and set(axes) <= set(group[name].dims):
                kept = group.drop_vars(axes).isel(dict(zip(axes, indices, strict=True)))
                groups[label] = kept.rename(kept=axes[0])
    return groups


# Optimising this, and above all its random number generators, takes longer than running it.
@partial(jit_unoptimised, static_argnames=("of_data", "predictive"))
def _evaluate(
    of_data: bool,
    predictive: bool,
    key: jax.Array,
    target: Target,
    positions: jax.Array,
    places: jax.Array,
) -> tuple[Draws, Draws, Draws]:
    """For each position, the terms of its log prior and log likelihood, and new data."""

    def evaluate(position: jax.Array, place: jax.Array) -> tuple[Draws, Draws, Draws]:
        sites = target.sites(position)
        return (
            _sites.log_terms(sites, _sites.is_latent),
            _sites.log_terms(sites, _sites.is_observed) if of_data else {},
            _sites.new_data(jax.random.fold_in(key, place), sites) if predictive else {},
        )

    # One at a time, as a sampler's working arrays may be far larger than its draw.
    return jax.lax.map(lambda row: evaluate(*row), (positions, places))


@jit_unoptimised
def _observed(target: Target, position: jax.Array) -> Draws:
    return _sites.data(target.sites(position))
