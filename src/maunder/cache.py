"""Keeping what is slow to make. A result is reused only if nothing that it depends on differs."""

import hashlib
import platform
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

import jax
import pandas as pd
import xarray as xr

from maunder import results
from maunder.errors import InputError

JAX_SETTINGS = (
    "jax_enable_x64",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
)


def _software() -> str:
    """The package's every file and every library's version: a shorter list would miss one."""
    package = Path(__file__).parent
    versions = sorted({f"{library.name} {library.version}" for library in distributions()})
    digest = hashlib.sha256(repr((platform.python_version(), versions)).encode())
    for path in sorted(package.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


# On import, because the files may change while the code that was read from them still runs.
_SOFTWARE = _software()


def key(*frames: pd.DataFrame, **settings: object) -> str:
    """A digest of the data, the settings (by their `repr`), the software and JAX's arithmetic."""
    arithmetic = [jax.default_backend(), *(jax.config.values[name] for name in JAX_SETTINGS)]
    digest = hashlib.sha256(repr((_SOFTWARE, arithmetic, sorted(settings.items()))).encode())
    for frame in frames:
        digest.update(repr((list(frame.columns), frame.attrs)).encode())
        digest.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    return digest.hexdigest()


def find(path: Path, key: str) -> xr.DataTree | None:
    """The result at `path`, unless it is absent, damaged or was kept under another key."""
    with suppress(InputError):
        result = results.load(path)
        if result.attrs.get("made_from") == key:
            return result
    return None


def keep(path: Path, key: str, result: xr.DataTree) -> None:
    stamped = result.copy()
    stamped.attrs["made_from"] = key
    results.save(stamped, path)
