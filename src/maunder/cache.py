"""Keeping what is slow to make. A result is reused only if nothing that it depends on differs."""

import hashlib
import platform
import re
import warnings
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import jax
import pandas as pd
import xarray as xr

from maunder import results
from maunder.errors import InputError
from maunder.files import cache_folder

_JAX_SETTINGS = (
    "jax_enable_x64",
    "jax_default_matmul_precision",
    "jax_default_prng_impl",
    "jax_threefry_partitionable",
)
_JAX_WARNING = r"Error (reading|writing) persistent compilation cache entry for '(.*?)'"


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
    arithmetic = [jax.default_backend(), *(jax.config.values[name] for name in _JAX_SETTINGS)]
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


def keep_compiled_code() -> None:
    """Turn on JAX's own cache for this process, and have its damaged entries replaced.

    JAX warns of an entry that it cannot read and compiles again, but never overwrites one. So the
    warning is the moment to remove it. A cache that cannot be written costs only time.
    """
    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    folder, show = Path(jax.config.jax_compilation_cache_dir), warnings.showwarning

    def mend_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
        if not (trouble := re.match(_JAX_WARNING, str(message))):
            show(message, *details, **named)
        elif trouble[1] == "reading":
            with suppress(OSError):
                for entry in folder.glob(f"{trouble[2]}-*"):  # only the function is named
                    entry.unlink(missing_ok=True)

    warnings.filterwarnings("always", _JAX_WARNING)
    warnings.showwarning = mend_or_show
