"""Keeping compiled code between runs."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax

from maunder.files import cache_folder

_JAX_WARNING = r"Error (reading|writing) persistent compilation cache entry for '(.*?)'"


def keep_compiled_code() -> None:
    """Keep compiled code on disk, so that a script's next run compiles nothing. Call it first.

    It goes in `jax` under the cache folder, unless JAX has been given a folder of its own.
    A damaged entry is replaced, and a cache that cannot be written costs only time.
    """
    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    folder, show = Path(jax.config.jax_compilation_cache_dir), warnings.showwarning

    # JAX warns of an entry that it cannot read and compiles again, but never overwrites one.
    def mend_or_show(message: Warning | str, *details: Any, **named: Any) -> None:
        if not (trouble := re.match(_JAX_WARNING, str(message))):
            show(message, *details, **named)
        elif trouble[1] == "reading":
            with suppress(OSError):
                for entry in folder.glob(f"{trouble[2]}-*"):  # only the function is named
                    entry.unlink(missing_ok=True)

    warnings.filterwarnings("always", _JAX_WARNING)
    warnings.showwarning = mend_or_show
