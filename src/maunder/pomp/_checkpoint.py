"""A run's state on disk: a NumPy archive of plain arrays, replaced atomically."""

import dataclasses
import hashlib
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from maunder.errors import InputError
from maunder.files import replacing
from maunder.pomp._compile import jit
from maunder.pomp._filter import pfilter
from maunder.pomp._gradient import descent_step
from maunder.pomp._iterate import Method
from maunder.pomp._parameters import supports, unconstrain
from maunder.pomp._trees import named_leaves, pick, with_leaves

FORMAT_VERSION = 1


class Checkpoint:
    """The file of one run, which is known by its key, its starts and its method's settings."""

    def __init__(self, path: str | PathLike[str], key: Array, method: Method, starts: Any) -> None:
        self._path = Path(path)
        given = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
        given |= {"key": jax.random.key_data(key), "starts": starts}
        self._identity = {"method": np.asarray(type(method).__name__)}
        # Functions cannot be compared between runs, but what they compute can. The model comes
        # last, because it computes something else whenever the data or the starts differ.
        del given["model"]
        for name, value in given.items():
            is_optimizer = isinstance(value, optax.GradientTransformation)
            self._identity[name] = np.asarray((_optimizer_path if is_optimizer else _digest)(value))
        self._identity["model"] = np.asarray(_model_path(method, pick(starts, 0)))

    def exists(self) -> bool:
        return self._path.exists()

    def save(self, states: Any, trace: Any, done: int) -> None:
        if jax.process_index() == 0:
            content = {"identity": self._identity, "state": states, "trace": trace}
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                np.savez(file, format=FORMAT_VERSION, done=done, **named_leaves(content))

    def load(self, states: Any, row: Any, iterations: int) -> tuple[Any, Any, int]:
        """The stored states and trace, shaped as the given ones, and the iterations done."""
        stored = self._read()
        for name, expected in self._identity.items():
            if not _agree(stored.get(f"identity.{name}"), expected):
                raise InputError(
                    f"the checkpoint {self._path} is from a run with different {name}; "
                    "remove it or name another file"
                )
        if (done := int(stored["done"])) > iterations:
            raise InputError(f"the checkpoint {self._path} is already {done} iterations long")
        content = with_leaves({"state": states, "trace": row}, stored)
        return content["state"], content["trace"], done

    def _read(self) -> dict[str, np.ndarray]:
        try:
            with np.load(self._path, allow_pickle=False) as archive:
                stored = dict(archive)
            version = int(stored["format"])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{self._path} exists, but is not a checkpoint") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self._path} is from a later maunder; upgrade to resume from it")
        return stored


def _agree(stored: np.ndarray | None, expected: np.ndarray) -> bool:
    if stored is None or stored.shape != expected.shape:
        return False
    if expected.dtype.kind == "U":
        return bool(stored == expected)
    # Another machine rounds differently.
    return np.allclose(stored, expected, rtol=1e-4, equal_nan=True)


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    parts = jax.tree.leaves(value, is_leaf=lambda part: hasattr(part, "log_prob"))
    digest.update(
        repr([type(part).__name__ for part in parts if hasattr(part, "log_prob")]).encode()
    )
    for name, leaf in named_leaves(value).items():
        array = np.asarray(leaf)
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


@jit
def _model_path(method: Method, p: Any) -> Array:
    """The free parameters' transform, and one particle's total states and densities."""
    data = method.data if method.data.times.ndim == 1 else pick(method.data, 0)
    run = pfilter(jax.random.key(0), method.model, p, data, 1, save=lambda swarm: swarm.states)
    position = unconstrain(supports(method.model, p), p, method.free(p))
    parts = jax.tree.leaves((position, run.saved, run.cond_loglik))
    return jnp.stack([jnp.abs(jnp.where(jnp.isfinite(part), part, 0)).sum() for part in parts])


@jit
def _optimizer_path(optimizer: optax.GradientTransformation) -> Array:
    """How the optimiser descends a parabola, which shows its schedule too."""

    def step(carry: Any, _: None) -> tuple[Any, Array]:
        position, state, _ = descent_step(optimizer, lambda z: (jnp.sum(z**2), ()), *carry)
        return (position, state), position - carry[0]

    start = jnp.array([10.0, -20.0])
    return jax.lax.scan(step, (start, optimizer.init(start)), length=16)[1]
