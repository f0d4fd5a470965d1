"""The report's folder: parts saved as they finish, and published together at the end."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr
from filelock import FileLock, Timeout

from maunder import cache
from maunder.files import replacing
from maunder.progress import bar

PAGE = "index.html"


class Store:
    """Until `publish`, everything goes to a hidden folder, so an earlier report stays whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unfinished = folder / ".unfinished"

    def find(self, name: str, key: str) -> xr.DataTree | None:
        """The part that an interrupted or earlier run made from the same inputs, if any did."""
        for folder in (self._unfinished, self.folder):
            if (result := cache.find(folder / f"{name}.nc", key)) is not None:
                return result
        return None

    def keep(self, name: str, key: str, result: xr.DataTree) -> None:
        cache.keep(self._unfinished / f"{name}.nc", key, result)

    def publish(self, page: str, names: Iterable[str], absent: Iterable[str]) -> Path:
        """Put the page and the named parts in place, and remove earlier copies of `absent` ones."""
        with replacing(self.folder / PAGE) as scratch:
            scratch.write_text(page, encoding="utf-8")
            for name in names:
                (self._unfinished / f"{name}.nc").replace(self.folder / f"{name}.nc")
            for name in absent:
                (self.folder / f"{name}.nc").unlink(missing_ok=True)
        shutil.rmtree(self._unfinished)
        return self.folder / PAGE


@contextmanager
def opened(folder: Path, *, progress: bool) -> Iterator[Store]:
    """The folder for this run alone, once any other run has finished with it."""
    lock = FileLock(folder / ".maunder-lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        with bar(f"Waiting for another report in {folder}" if progress else None, 1) as shown:
            held = lock.acquire()
            shown.update(1)
    with held:
        yield Store(folder)
