"""The report's folder: parts saved as they finish, and published together at the end."""

import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import jax
import pandas as pd
import xarray as xr

from maunder import __version__, results
from maunder.errors import InputError
from maunder.files import replacing

PAGE = "index.html"


class Store:
    """Until `publish`, everything goes to a hidden folder, so an earlier report stays whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unfinished = folder / ".unfinished"
        self._unfinished.mkdir(parents=True, exist_ok=True)

    def find(self, name: str, made_from: str) -> xr.DataTree | None:
        """The part that an interrupted or earlier run made from the same inputs, if any did."""
        for folder in (self._unfinished, self.folder):
            with suppress(InputError):  # absent or unreadable, so it is made anew
                result = results.load(folder / f"{name}.nc")
                if result.attrs.get("made_from") == made_from:
                    return result
        return None

    def keep(self, name: str, made_from: str, result: xr.DataTree) -> None:
        result.attrs["made_from"] = made_from
        results.save(result, self._unfinished / f"{name}.nc")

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


def fingerprint(frame: pd.DataFrame, settings: dict[str, object]) -> str:
    """A digest of all that a part depends on: the data, the settings and the software."""
    digest = hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    digest.update(repr((frame.attrs, settings, __version__, jax.__version__)).encode())
    return digest.hexdigest()
