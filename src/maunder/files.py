"""Where files are kept, and writing them so that nobody ever meets half of one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The home of downloads, cached fits and compiled code. `MAUNDER_CACHE_DIR` moves it."""
    return Path(os.environ.get("MAUNDER_CACHE_DIR") or user_cache_path("maunder"))


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends without an error."""
    given = Path(path)
    if given.exists() and not given.is_file():
        raise FileExistsError(f"{given} exists and is not an ordinary file, so it is not replaced")
    target = given.resolve()  # or a link would be replaced, and not the file that it names
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, because a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / given.name
        yield scratch
        scratch.replace(target)
