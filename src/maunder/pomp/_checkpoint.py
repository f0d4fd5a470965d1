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
from numpyro.distributions import Distribution

from maunder.errors import InputError
from maunder.files import replacing
from maunder.pomp._compile import jit
from maunder.pomp._gradient import descent_step
from maunder.pomp._iterate import Method
from maunder.pomp._parameters import supports, unconstrain
from maunder.pomp._process import Process
from maunder.pomp._trees import named_leaves, pick, with_leaves

FORMAT_VERSION = 1
_TRIAL_PATHS = 256
_TRIAL_STEPS = 10_000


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
            self._identity[name] = np.asarray(
                (_optimizer_trial if is_optimizer else _digest)(value)
            )
        self._identity["model"] = np.asarray(_model_trial(method, starts))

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
    for name, leaf in named_leaves(value, lambda part: isinstance(part, Distribution)).items():
        # By name, because the order of a distribution's leaves differs between processes.
        if isinstance(leaf, Distribution):
            fields = {field: vars(leaf).get(field) for field in leaf.gather_pytree_data_fields()}
            leaf = type(leaf).__name__ + _digest(fields)
        array = np.asarray(leaf)
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


@jit
def _model_trial(method: Method, starts: Any) -> Array:
    """Sums over unfiltered paths from all the starts: of each state, the densities and the
    transformed parameters. With no resampling, rounding hardly moves them."""
    data = method.data if method.data.times.ndim == 1 else pick(method.data, 0)
    process = Process(jax.random.key(0), method.model, pick(starts, 0), data)

    def size(x: Array) -> Array:
        return jnp.nan_to_num(jnp.arcsinh(jnp.abs(x).astype(process.dtype)), posinf=0).sum()

    def path(lane: Array) -> Any:
        p = pick(starts, lane % len(jax.tree.leaves(starts)[0]))

        def interval(x: Any, n: Array) -> Any:
            x, _ = process.advance(n, lane, x, p)
            return x, jax.tree.map(size, (x, process.weigh(n, x, p)))

        _, sizes = jax.lax.scan(interval, process.start(lane, p)[0], jnp.arange(len(data)))
        position = unconstrain(supports(method.model, p), p, method.free(p))
        return jnp.stack(
            [part.sum() for part in jax.tree.leaves((sizes, jax.tree.map(size, position)))]
        )

    return jax.vmap(path)(jnp.arange(_TRIAL_PATHS)).mean(axis=0)


@jit
def _optimizer_trial(optimizer: optax.GradientTransformation) -> Array:
    """The optimiser's steps from one point of a parabola, again and again: its whole schedule."""
    start = jnp.array([0.0, 1.0])

    def step(state: Any, _: None) -> tuple[Any, Array]:
        position, state, _ = descent_step(
            optimizer, lambda z: (jnp.sum((z - 3) ** 2), ()), start, state
        )
        return state, position - start

    _, moves = jax.lax.scan(step, optimizer.init(start), length=_TRIAL_STEPS)
    return moves.reshape(100, -1, 2).sum(axis=1)
