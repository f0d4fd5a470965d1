"""The main job: parts saved as they finish, and published together with their page at the end."""

import ctypes
import gc
import platform
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path

import jax
import pandas as pd
import xarray as xr
from filelock import AcquireReturnProxy, FileLock, Timeout

from maunder import cache, data
from maunder.errors import InputError
from maunder.files import replacing
from maunder.kp.compartment._search import effort_named
from maunder.progress import bar
from maunder.report import _about, _worker
from maunder.report._blocks import Section
from maunder.report._kp_outlook import WHAT_KP_IS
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
    """Write the report: one page, with each part's result beside it.

    A part that an earlier run finished from the same data, settings and software is not computed
    again. After `pomp.use_all_cores()`, the compartment model is fitted in a second process.

    Args:
        folder: Where to write. Other files in it are left alone.
        window: The days that the compartment model is fitted to.
        daily: The days that Kp is forecast from, starting now.
        monthly: The sunspot record.
        effort: "quick", "standard" or "thorough", for the two analyses.
        seed: Of all the random numbers.
        progress: Whether to show progress bars.

    Returns:
        The path of the page.

    Raises:
        InputError: If the data cannot support one of the two analyses.
    """
    effort_named(effort)
    folder, now = Path(folder), data.moment(None)
    frames = {"Kp fit": window, "Kp outlook": daily, "Sunspot cycles": monthly}
    parts = parts_of(list(frames.values()), effort, seed, now)

    def draw(part: Part, result: xr.DataTree | Section) -> Drawn:
        return drawn(result if isinstance(result, Section) else part.section(result))

    # A part is drawn while the next is computed, much of which leaves a core idle.
    with _lock(folder, progress), ThreadPoolExecutor(1) as artist, ExitStack() as running:
        made: dict[str, xr.DataTree | Section] = {}
        drawings, workers = {}, {}
        for name, part in parts.items():
            apart = part.apart and _worker.has_room()
            if apart and _found(folder, name, _key(parts, name)) is None:
                job = partial(_make_apart, part._replace(uses={}), folder, name, progress)
                workers[name] = running.enter_context(_worker.Worker(job))
        # The analyses first: their refusal of the data should not wait for the forecasts.
        waiting = sorted(reversed(parts), key=lambda name: bool(parts[name].uses))
        while waiting:
            name = next((n for n in waiting if n not in workers or workers[n].done()), waiting[0])
            waiting.remove(name)
            part, key, result = parts[name], _key(parts, name), None
            if name in workers:
                workers[name].wait()
                result = _found(folder, name, key)
            used = {keyword: made[other] for keyword, other in part.uses.items()}
            made[name] = (
                _make(part, key, used, folder, name, progress) if result is None else result
            )
            drawings[name] = artist.submit(draw, part, made[name])
        saved = {name: parts[name].title for name in parts if isinstance(made[name], xr.DataTree)}
        with bar("Drawing the figures" if progress else None, 1) as shown:
            sections = [drawings[name].result() for name in parts]
            shown.update(1)
        sections.append(drawn(_about.section(frames, saved, effort, seed)))
        lead = f"Made on {now.day} {now:%B %Y} at {now:%H:%M} UTC."
        page = page_of("Space weather outlook", lead, sections, WHAT_KP_IS)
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


def _key(parts: Mapping[str, Part], name: str) -> str:
    part = parts[name]
    used = {keyword: _key(parts, other) for keyword, other in part.uses.items()}
    return cache.key(*part.frames, **part.settings, **used)


def _found(folder: Path, name: str, key: str) -> xr.DataTree | None:
    kept = (cache.find(place / f"{name}.nc", key) for place in (folder / _UNFINISHED, folder))
    return next((result for result in kept if result is not None), None)


def _make_apart(part: Part, folder: Path, name: str, progress: bool) -> None:
    """The key is made here, so a process with other code or arithmetic has its work ignored."""
    _make(part, _key({name: part}, name), {}, folder, name, progress)


def _make(
    part: Part,
    key: str,
    used: Mapping[str, xr.DataTree | Section],
    folder: Path,
    name: str,
    progress: bool,
) -> xr.DataTree | Section:
    """The part's result, kept among the unfinished, or a section that says why it has none."""
    for other in used.values():
        if isinstance(other, Section):
            return _left_out(part, f"it rests on the {other.title}")
    if (result := _found(folder, name, key)) is not None:
        bar(f"{part.title}, from an earlier run" if progress else None, 1, done=1).close()
    else:
        try:
            result = part.compute(part.frames[0], **part.settings, **used, progress=progress)
        except InputError as error:
            if not part.outlook:
                raise
            return _left_out(part, str(error))
        _release_memory()
    cache.keep(folder / _UNFINISHED / f"{name}.nc", key, result)
    return result


def _left_out(part: Part, reason: str) -> Section:
    return Section(part.title, [], f"Left out, because {reason}.", {part.title: "Left out."})


def _release_memory() -> None:
    """Let go of a part's compiled code, which no other part uses."""
    jax.clear_caches()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps some 300 MB a part from compiling
        ctypes.CDLL(None).malloc_trim(0)
