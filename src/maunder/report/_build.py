"""The main job: the outlook and both analyses, as one page with its results beside it."""

import ctypes
import gc
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import pandas as pd
import xarray as xr

from maunder import cache, cycle, data, kp
from maunder.errors import InputError
from maunder.kp.compartment._search import effort_named
from maunder.progress import bar
from maunder.report import _about, cycle_outlook, cycle_section, kp_outlook, kp_section
from maunder.report._blocks import Section
from maunder.report._page import render
from maunder.report._store import Store, opened


@dataclass(frozen=True)
class Part:
    """A result, `compute(frame, **settings)`, saved as `name`.nc, and the section it gives.

    An outlook that the data cannot support is left out with the reason; an analysis is an error.
    `record` reads what else `compute` may draw on, where the frame is short or has gaps.
    """

    name: str
    title: str
    compute: Callable[..., xr.DataTree]
    frame: pd.DataFrame
    settings: dict[str, Any]
    section: Callable[[xr.DataTree], Section]
    outlook: bool = False
    record: Callable[[], pd.DataFrame] = pd.DataFrame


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
    today = pd.Timestamp.now("UTC").date()
    parts = _parts(window, daily, monthly, effort, seed, today)
    frames = {"Kp fit": window, "Kp outlook": daily, "Sunspot cycles": monthly}
    lead = f"The outlook and two analyses, made on {today} (UTC)."
    with opened(Path(folder), progress=progress) as store:
        # The analyses first: their refusal of the data should not wait for the forecasts.
        outcomes = {part.name: _outcome(part, store, progress) for part in reversed(parts)}
        saved = {p.name: p.title for p in parts if not isinstance(outcomes[p.name], str)}
        about = _about.section(frames, saved, effort, seed)
        sections = chain(_sections(parts, outcomes, progress), [about])
        page = render("Sunspots and geomagnetic activity", lead, sections)
        return store.publish(page, saved, outcomes.keys() - saved.keys())


def _sections(
    parts: list[Part], outcomes: dict[str, xr.DataTree | str], progress: bool
) -> Iterator[Section]:
    with bar("Drawing the figures" if progress else None, len(parts)) as shown:
        for part in parts:
            outcome = outcomes[part.name]
            yield (
                Section(part.title, [], outcome)
                if isinstance(outcome, str)
                else part.section(outcome)
            )
            shown.update(1)


def _parts(
    window: pd.DataFrame,
    daily: pd.DataFrame,
    monthly: pd.DataFrame,
    effort: str,
    seed: int,
    today: date,
) -> list[Part]:
    """In the order of the page."""
    analysis = dict(effort=effort, seed=seed)
    coming_days = dict(as_of=today - timedelta(days=1), days=27, seed=seed)
    return [
        Part(
            "kp_outlook",
            "Kp and aurora outlook",
            kp.forecast,
            daily,
            coming_days,
            kp_outlook.section,
            outlook=True,
            record=data.daily,
        ),
        Part(
            "cycle_outlook",
            "Sunspot cycle outlook",
            cycle.forecast,
            monthly,
            dict(seed=seed),
            cycle_outlook.section,
            outlook=True,
            record=data.monthly,
        ),
        Part("kp_fit", "Compartment model of Kp", kp.fit, window, analysis, kp_section.section),
        Part(
            "cycle_study",
            "Study of 1924 to 1964",
            cycle.study,
            monthly,
            analysis,
            cycle_section.section,
            record=data.monthly,
        ),
    ]


def _outcome(part: Part, store: Store, progress: bool) -> xr.DataTree | str:
    """The part's result, or the reason why an outlook has none."""
    key = cache.key(part.frame, part.record(), **part.settings)
    result = store.find(part.name, key)
    if result is not None:
        bar(f"{part.title}, from an earlier run" if progress else None, 1, done=1).close()
    else:
        try:
            result = part.compute(part.frame, **part.settings, progress=progress)
        except InputError as error:
            if not part.outlook:
                raise
            return f"Left out, because {error}."
        _release_memory()
    store.keep(part.name, key, result)
    return result


def _release_memory() -> None:
    """Let go of a part's compiled code, which no other part uses."""
    jax.clear_caches()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps some 300 MB a part from compiling
        ctypes.CDLL(None).malloc_trim(0)
