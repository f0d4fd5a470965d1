"""A run's state on disk: a NumPy archive of plain arrays, replaced atomically."""

import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from maunder.errors import InputError
from maunder.files import replacing
from maunder.pomp._infer.identity import difference, identify
from maunder.pomp._infer.iterate import Method
from maunder.pomp._model.failure import encode
from maunder.pomp._trees import named_leaves, resized, with_leaves
from maunder.pomp._types import Params, Row, State

FORMAT_VERSION = 2


class Checkpoint:
    """The file of one run."""

    def __init__(
        self, path: str | PathLike[str], key: Array, method: Method, starts: Params
    ) -> None:
        self._path, self._run = Path(path), (key, method, starts)
        self._identity = identify(*self._run)

    def exists(self) -> bool:
        return self._path.exists()

    def save(self, states: State, trace: Row, done: int) -> None:
        if jax.process_index() == 0:
            content = {"identity": self._identity, "state": states, "trace": trace}
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                np.savez(file, format=FORMAT_VERSION, done=done, **named_leaves(content))

    def load(self, states: State, row: Row, iterations: int) -> tuple[Any, Any, int]:
        """The stored states and trace, shaped as the given ones, and the iterations done."""
        stored = self._read()
        identity = {name[9:]: part for name, part in stored.items() if name[:9] == "identity."}
        if name := difference(identity, self._identity, *self._run):
            raise InputError(
                f"the checkpoint {self._path} is from a run with different {name}; "
                "remove it or name another file"
            )
        if (done := int(stored["done"])) > iterations:
            raise InputError(f"the checkpoint {self._path} is already {done} iterations long")
        like = {"state": states, "trace": row}
        content = jax.tree.map(lambda a, b: a.astype(b.dtype), with_leaves(like, stored), like)
        # What a state holds for each observation may have been stored with other padding.
        states = jax.tree.map(lambda a, b: resized(a, b.shape), content["state"], states)
        return states, content["trace"], done

    def _read(self) -> dict[str, np.ndarray]:
        try:
            with np.load(self._path, allow_pickle=False) as archive:
                stored = dict(archive)
            version = int(stored["format"])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{self._path} exists, but is not a checkpoint") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self._path} is from a later maunder; upgrade to resume from it")
        return _from_format_1(stored) if version == 1 else stored


def _from_format_1(stored: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """It marked a failure by its time alone. What else it lacks starts as in a new run."""
    time = stored["state.failure.time"]
    return stored | {
        "state.failure.cause": np.asarray(encode(["", "the run met NaN"], 1 - np.isnan(time))),
        "state.failure.time": np.where(np.isinf(time), np.nan, time),
    }
