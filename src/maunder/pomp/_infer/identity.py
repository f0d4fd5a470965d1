"""How a checkpoint knows its run: by the key, the starts, the settings and the model.

A model is known by what it traces to. Other software may trace the same model differently, and
format 1 stored no trace. Then a trial must agree instead, within its Monte Carlo error.
"""

import copy
import dataclasses
import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpyro.distributions import Distribution

from maunder._jax.compiling import jit
from maunder._jax.numpyro_internals import data_fields, unpacked
from maunder.pomp._filter.particle_filter import ParticleFilter
from maunder.pomp._infer.iterate import Method
from maunder.pomp._infer.optimizers import descent_step
from maunder.pomp._trees import floats_as, named_leaves, pick
from maunder.pomp._types import MethodState, Params

_TRIAL_STEPS = 10_000

type Identity = Mapping[str, np.ndarray]


def identify(key: Array, method: Method, starts: Params) -> Identity:
    found = _settings(key, method, starts, np.float64)
    found |= dict(program=method.likelihood.program(pick(starts, 0)), software=_software())
    return {name: np.asarray(part) for name, part in found.items()} | dict(
        model=_trial(method, starts).mean(axis=(0, 1))
    )


def difference(stored: Identity, now: Identity, key: Array, method: Method, starts: Params) -> str:
    """The name of what the `stored` run had otherwise, or nothing."""
    given = now
    if "program" not in stored:  # format 1, whose precision was JAX's
        if not isinstance(method.likelihood, ParticleFilter):
            return "model"
        dtype = stored["model"].dtype
        model = copy.copy(method.likelihood.model)
        object.__setattr__(model, "precision", "single" if dtype == np.float32 else "double")
        method = eqx.tree_at(lambda method: method.likelihood._model, method, model)
        starts = floats_as(starts, dtype)
        given = _settings(key, method, starts, dtype)
    for name in [name for name in given if name not in ("program", "software", "model")]:
        if not _agree(stored.get(name), np.asarray(given[name])):
            return name
    if stored.get("program") == now["program"]:
        return ""
    if stored.get("software") == now["software"]:
        return "model"
    paths = np.asarray(_trial(method, starts))
    mean, se = paths.mean(axis=(0, 1)), np.sqrt(paths.var(0, ddof=1).mean(0) / paths.shape[1])
    if mean.shape != stored["model"].shape:
        return "model"
    # A state that never left zero may have done so, rarely, in the stored trial.
    agrees = (abs(stored["model"] - mean) <= 7 * se + 1e-4 * abs(mean)) | (mean == 0)
    return "" if agrees.all() else "model"


def _settings(key: Array, method: Method, starts: Params, dtype: Any) -> dict[str, Any]:
    given = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
    given |= given.pop("likelihood").settings() | dict(key=jax.random.key_data(key), starts=starts)
    found: dict[str, Any] = {"method": type(method).__name__}
    for name, value in given.items():
        if value is None:  # a setting that is not in use, and that older files may not know
            continue
        if isinstance(value, optax.GradientTransformation):
            with jax.enable_x64(dtype == np.float64):
                found[name] = _optimizer_trial(value)
        else:
            found[name] = _digest(unpacked(value))
    return found


def _agree(stored: np.ndarray | None, expected: np.ndarray) -> bool:
    if stored is None or stored.shape != expected.shape:
        return False
    if expected.dtype.kind == "U":
        return bool(stored == expected)
    # Another machine rounds differently.
    return np.allclose(stored, expected, rtol=1e-4, equal_nan=True)


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for name, leaf in named_leaves(value, lambda part: isinstance(part, Distribution)).items():
        # By name, because the order of a distribution's leaves differs between processes.
        if isinstance(leaf, Distribution):
            leaf = type(leaf).__name__ + _digest({k: vars(leaf).get(k) for k in data_fields(leaf)})
        array = np.asarray(leaf)
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _software() -> str:
    """All that decides what a model traces to, besides the model."""
    package = Path(__file__).parents[2]
    sources = sorted([*package.glob("pomp/**/*.py"), *package.glob("_jax/*.py")])
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return " ".join([*map(version, ("jax", "numpyro", "equinox")), code])


@jit
def _trial(method: Method, starts: Params) -> Array:
    return method.likelihood.trial(starts, method.free(pick(starts, 0)))


@jit
def _optimizer_trial(optimizer: optax.GradientTransformation) -> Array:
    """The optimiser's steps from one point of a parabola, again and again: its whole schedule."""
    start = jnp.array([0.0, 1.0])

    def step(state: MethodState, unused: None) -> tuple[Any, Array]:
        position, state, _, _ = descent_step(
            optimizer, lambda z: (jnp.sum((z - 3) ** 2), ()), start, state
        )
        return state, position - start

    _, moves = jax.lax.scan(step, optimizer.init(start), length=_TRIAL_STEPS)
    return moves.reshape(100, -1, 2).sum(axis=1)
