"""The main job: parts saved as they finish, and published together with their page at the end."""

import ctypes
import gc
import platform
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import jax
import pandas as pd
import xarray as xr
from filelock import AcquireReturnProxy, FileLock, Timeout

from maunder import cache
from maunder.errors import InputError
from maunder.files import replacing
from maunder.kp.compartment._search import effort_named
from maunder.progress import bar
from maunder.report import _about
from maunder.report._blocks import Section
from maunder.report._page import Drawn, drawn, page_of
from maunder.report._parts import Part, parts_of

_UNFINISHED = ".unfinished"  # where parts wait for the page, so that an earlier report stays whole


def build(
    folder: str | PathLike[str],
    window: pd.DataFrame,
    daily: pd.DataFrame,
    monthly: pd.DataFrame,
    *,
    effort: str = "standard",
    seed: int = 0,
    progress: bool = False,
) -> Path:
    """Write the report to `folder` and return the path of its page.

    `window` holds the days that the compartment model is fitted to, `daily` those that Kp is
    forecast from, and `monthly` the sunspot record. A part that an earlier run finished from the
    same data, settings and software is not computed again.
    """
    effort_named(effort)
    folder, today = Path(folder), pd.Timestamp.now("UTC").date()
    frames = {"Kp fit": window, "Kp outlook": daily, "Sunspot cycles": monthly}
    parts = parts_of(list(frames.values()), effort, seed, today)

    def draw(part: Part, result: xr.DataTree | Section) -> Drawn:
        return drawn(result if isinstance(result, Section) else part.section(result))

    # A part is drawn while the next is computed, much of which leaves a core idle.
    with _lock(folder, progress), ThreadPoolExecutor(1) as artist:
        made: dict[str, xr.DataTree | Section] = {}
        drawings = {}
        # The analyses first: their refusal of the data should not wait for the forecasts.
        for name, part in sorted(reversed(parts.items()), key=lambda item: bool(item[1].uses)):
            used = {keyword: made[other] for keyword, other in part.uses.items()}
            made[name] = _make(part, used, folder, name, progress)
            drawings[name] = artist.submit(draw, part, made[name])
        saved = {name: parts[name].title for name in parts if isinstance(made[name], xr.DataTree)}
        with bar("Drawing the figures" if progress else None, 1) as shown:
            sections = [drawings[name].result() for name in parts]
            shown.update(1)
        sections.append(drawn(_about.section(frames, saved, effort, seed)))
        lead = f"The outlook and two analyses, made on {today} (UTC)."
        page = page_of("Sunspots and geomagnetic activity", lead, sections)
        with replacing(folder / "index.html") as scratch:
            scratch.write_text(page, encoding="utf-8")
            for name in saved:
                (folder / _UNFINISHED / f"{name}.nc").replace(folder / f"{name}.nc")
            for name in parts.keys() - saved.keys():
                (folder / f"{name}.nc").unlink(missing_ok=True)
        shutil.rmtree(folder / _UNFINISHED)
    return folder / "index.html"


def _lock(folder: Path, progress: bool) -> AcquireReturnProxy:
    """The folder for this run alone, once any other run has finished with it."""
    lock = FileLock(folder / ".maunder-lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        with bar(f"Waiting for another report in {folder}" if progress else None, 1) as shown:
            held = lock.acquire()
            shown.update(1)
        return held


def _make(
    part: Part, used: Mapping[str, xr.DataTree | Section], folder: Path, name: str, progress: bool
) -> xr.DataTree | Section:
    """The part's result, kept among the unfinished, or a section that says why it has none."""
    for other in used.values():
        if isinstance(other, Section):
            return Section(part.title, [], f"Left out, because it rests on the {other.title}.")
    key = cache.key(*part.frames, **part.settings)
    unfinished = folder / _UNFINISHED / f"{name}.nc"
    for path in (unfinished, folder / unfinished.name):
        if (result := cache.find(path, key)) is not None:
            bar(f"{part.title}, from an earlier run" if progress else None, 1, done=1).close()
            break
    else:
        try:
            result = part.compute(part.frames[0], **part.settings, **used, progress=progress)
        except InputError as error:
            if not part.outlook:
                raise
            return Section(part.title, [], f"Left out, because {error}.")
        _release_memory()
    cache.keep(unfinished, key, result)
    return result


def _release_memory() -> None:
    """Let go of a part's compiled code, which no other part uses."""
    jax.clear_caches()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps some 300 MB a part from compiling
        ctypes.CDLL(None).malloc_trim(0)
