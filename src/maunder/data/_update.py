"""Downloads into the cache folder, within each provider's rules."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._fetch import UnreachedError, fetch
from maunder.data._files import parse, read_file
from maunder.data._observed import now
from maunder.data._source import KP, Cutoffs, Kind, Source
from maunder.data._vetting import refuse_contradiction, refuse_impossible, refuse_shorter
from maunder.errors import InputError
from maunder.files import cache_folder, replacing
from maunder.progress import bar


@dataclass(frozen=True)
class _Feed:
    address: str
    kind: Kind
    column: str
    rolling: bool = False  # it drops old days as it gains new ones
    rest_hours: int = 0  # a provider that limits requests also forbids following its redirects
    whole: "_Feed | None" = None  # for when this file's five years do not reach the record

    @property
    def file_name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def path(self) -> Path:
        return cache_folder() / "data" / self.file_name


_Status = Literal["updated", "unchanged", "skipped", "failed"]
_GFZ = "https://kp.gfz.de/app/files/Kp_ap_Ap_SN_F107"
_SWPC = "https://services.swpc.noaa.gov/text/3-day-geomag-forecast.txt"
_CELESTRAK = _Feed("https://celestrak.org/SpaceData/SW-All.csv", "daily", KP[0], rest_hours=3)
FEEDS = {
    "silso": _Feed("https://www.sidc.be/SILSO/DATA/SN_m_tot_V2.0.csv", "monthly", "sunspots"),
    "gfz": _Feed(f"{_GFZ}_since_1932.txt", "daily", KP[0]),
    "gfz-nowcast": _Feed(f"{_GFZ}_nowcast.txt", "daily", KP[0], rolling=True),
    "celestrak": replace(
        _CELESTRAK,
        address=_CELESTRAK.address.replace("All", "Last5Years"),
        rolling=True,
        whole=_CELESTRAK,
    ),
    "swpc": _Feed(_SWPC, "forecast", KP[0], rolling=True),
}


@dataclass(frozen=True)
class Download:
    """What became of one source. Unless it is "updated", the cached copy is as it was."""

    source: str
    status: _Status
    message: str
    path: Path


def update(
    sources: Mapping[str, str | None] | None = None,
    *,
    mirror: str | None = None,
    timeout: float = 30.0,
    progress: bool = False,
) -> list[Download]:
    """Download the current records. One source's failure does not stop the others.

    `sources` limits the download to the names given, each with its address or None for the usual
    one. `mirror` is a folder's address that has the files under the providers' names.
    A server may be silent for `timeout` seconds, and take ten times that over a whole file.
    """
    if not 0 < timeout <= 3600:
        raise InputError(f"the timeout is {timeout} seconds, but must be above 0 and at most 3600")
    requests = []
    for name, address in (sources or dict.fromkeys(FEEDS)).items():
        if name not in FEEDS:
            raise InputError(f"{name!r} is not a source; they are {', '.join(FEEDS)}")
        feed = _least(FEEDS[name])
        usual = feed.address if mirror is None else f"{mirror.rstrip('/')}/{feed.file_name}"
        address = usual if address is None else address
        if not address.lower().startswith(("http://", "https://")):
            raise InputError(f"{address!r} is not an http:// or https:// address")
        requests.append((name, feed, address))
    results = []
    with bar("Downloading" if progress else None, len(requests)) as shown:
        for name, feed, address in requests:
            results.append(Download(name, *_outcome(name, feed, address, timeout), feed.path))
            shown.update(1)
    return results


def downloaded(kind: Kind) -> tuple[list[Source], list[str]]:
    """The cached files that can give daily or monthly values, and a note on each unreadable one."""
    sources, notes = [], []
    for name, usual in FEEDS.items():
        for feed in filter(None, (usual.whole, usual)):
            if feed.kind in ("daily", kind) and os.path.exists(feed.path):
                try:
                    sources.append(replace(_cached(feed), name=f"the {name} download"))
                except InputError as error:
                    notes.append(
                        f"The {name} download is left out; run `maunder data update`. {error}."
                    )
    return sources, notes


def _cached(feed: _Feed) -> Source:
    """A row that was in the future when it came does not become an observation by waiting."""
    written = None
    with suppress(OSError):  # reading it then says why
        written = min(now(), pd.Timestamp(feed.path.stat().st_mtime, unit="s", tz="UTC"))
    return _vetted(read_file(feed.path, cutoffs=Cutoffs(written=written)), feed)


def _usable(feed: _Feed) -> Source | None:
    try:
        return _cached(feed)
    except InputError:
        return None


def _least(feed: _Feed) -> _Feed:
    """The last five years, if they begin where the definitive values on hand end, or before."""
    if feed.whole is None:
        return feed
    needed = now() - pd.DateOffset(years=4)  # a year is spare, for provisional values
    if bundled("daily").frame.index[-1] >= needed:
        return feed
    whole = _usable(feed.whole)
    return feed if whole and whole.frame.index[-1] >= needed else feed.whole


def _vetted(source: Source, feed: _Feed) -> Source:
    if source.kind != feed.kind or feed.column not in source.frame or source.sunspot_scale == 1:
        old = " with version 1 sunspot numbers" * (source.sunspot_scale == 1)
        raise InputError(f"it is a {source.format} file{old}, not {feed.file_name}")
    if feed.kind != "forecast":
        refuse_contradiction(source, bundled(feed.kind))
        refuse_impossible(source)
    return source


def _outcome(name: str, feed: _Feed, address: str, timeout: float) -> tuple[_Status, str]:
    """Refresh a file, unless its provider was asked too lately. It counts failed requests too."""
    visit = _Visit(feed, address)
    if minutes := visit.minutes_to_rest():
        wait = f"it may be asked once in {feed.rest_hours} hours; try again in {minutes} minutes"
        if visit.failure is None and os.path.exists(feed.path):
            return "skipped", wait
        return "failed", f"at the last attempt {visit.failure or 'nothing was kept'}; {wait}"
    try:
        visit.record("the download was interrupted")
        outcome = _refresh(name, feed, fetch(address, timeout, redirects=not feed.rest_hours))
        visit.record(None)
    except InputError as error:
        with suppress(InputError):  # the first failure is the one to tell
            visit.record(str(error), counts=not isinstance(error, UnreachedError))
        return "failed", f"{error}{'; the cached copy is kept' * os.path.exists(feed.path)}"
    return outcome


def _refresh(name: str, feed: _Feed, contents: bytes) -> tuple[_Status, str]:
    old = _usable(feed)
    if old and feed.path.read_bytes() == contents:
        return "unchanged", f"runs to {old.frame.index[-1].date()}"
    try:
        new = _vetted(parse(name, contents), feed)
    except InputError as error:
        raise InputError(f"the reply cannot be used: {error}") from None
    others = [other for other in FEEDS.values() if other.kind == feed.kind and other != feed]
    for cached in filter(None, [old, *map(_usable, others)]):
        try:
            refuse_contradiction(new, cached)
            if cached is old:
                refuse_shorter(new, old, feed.column, rolling=feed.rolling)
        except InputError as error:
            remedy = f"if {cached.name} is at fault, delete it"
            raise InputError(f"the reply cannot be used: {error}; {remedy}") from None
    _save(feed.path, contents)
    return "updated", f"runs to {new.frame.index[-1].date()}"


def _save(path: Path, contents: bytes) -> None:
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(contents)
    except OSError as error:
        remedy = "MAUNDER_CACHE_DIR moves the cache"
        raise InputError(
            f"{path} cannot be written ({error.strerror or error}); {remedy}"
        ) from None


class _Visit:
    """The last request to a provider that limits them, and what came of it."""

    def __init__(self, feed: _Feed, address: str) -> None:
        whole = feed.whole or feed  # both of a provider's files share one limit
        self.path = whole.path.with_name(f"{whole.file_name}.asked.json")
        self.address = address.replace(feed.file_name, whole.file_name)
        self.rest = 3600 * feed.rest_hours
        self.time, self.failure = 0.0, None
        with suppress(OSError, ValueError, KeyError, TypeError):
            last = json.loads(self.path.read_text())
            if last["address"] == self.address:
                self.time, self.failure = float(last["time"]), last.get("failure")

    def minutes_to_rest(self) -> int:
        elapsed = time.time() - self.time
        return int(-((elapsed - self.rest) // 60)) if 0 <= elapsed < self.rest else 0

    def record(self, failure: str | None, *, counts: bool = True) -> None:
        if self.rest:
            visit = {"address": self.address, "time": time.time() * counts, "failure": failure}
            _save(self.path, json.dumps(visit).encode())
