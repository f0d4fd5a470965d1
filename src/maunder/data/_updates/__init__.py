"""Downloads into the cache folder, within each provider's rules."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from maunder.data._bundled import bundled
from maunder.data._files import read_download, read_file, read_official
from maunder.data._quantities import COLUMNS, KP, SUNSPOTS, WIND, Quantity
from maunder.data._source import Kind, Source, Standing
from maunder.data._tables.table import Options, now
from maunder.data._updates import archive
from maunder.data._updates.vetting import (
    refuse_contradiction,
    refuse_older,
    refuse_shorter,
    refuse_stuck,
)
from maunder.data._window import When, moment
from maunder.errors import InputError, MaunderError
from maunder.files import cache_folder, replacing
from maunder.notes import Note
from maunder.progress import bar

type Status = Literal["updated", "unchanged", "skipped", "failed"]


@dataclass(frozen=True)
class _Feed:
    address: str
    kind: Kind = "daily"
    quantity: Quantity = KP
    fresh_hours: float = 24  # for how long `refresh` leaves a copy alone
    rolling: bool = False  # it drops old days as it gains new ones
    rest_hours: int = 0  # a provider that limits requests also forbids following its redirects
    whole: "_Feed | None" = None  # for when this file's five years do not reach the record

    @property
    def path(self) -> Path:
        return cache_folder() / "data" / self.address.rpartition("/")[2]

    @property
    def gives(self) -> Kind | Literal["wind"]:
        return "wind" if self.quantity in WIND else self.kind


_GFZ = "https://kp.gfz.de/app/files/Kp_ap_Ap_SN_F107"
_SWPC = "https://services.swpc.noaa.gov/text/3-day-geomag-forecast.txt"
_RTSW = "https://services.swpc.noaa.gov/json/rtsw/rtsw"
_CELESTRAK = "https://celestrak.org/SpaceData/SW"
_ALL = _Feed(f"{_CELESTRAK}-All.csv", rest_hours=3)
FEEDS = {
    "silso": _Feed("https://www.sidc.be/SILSO/DATA/SN_m_tot_V2.0.csv", "monthly", SUNSPOTS),
    "gfz": _Feed(f"{_GFZ}_since_1932.txt", fresh_hours=7 * 24),  # the nowcast has a month
    "gfz-nowcast": _Feed(f"{_GFZ}_nowcast.txt", fresh_hours=0.25, rolling=True),
    "celestrak": replace(_ALL, address=f"{_CELESTRAK}-Last5Years.csv", rolling=True, whole=_ALL),
    "rtsw-mag": _Feed(
        f"{_RTSW}_mag_1m.json", quantity=COLUMNS["bz"], fresh_hours=0.05, rolling=True
    ),
    "rtsw-wind": _Feed(
        f"{_RTSW}_wind_1m.json", quantity=COLUMNS["speed"], fresh_hours=0.05, rolling=True
    ),
    "swpc": _Feed(_SWPC, "forecast", fresh_hours=1, rolling=True),
}


@dataclass(frozen=True)
class Download:
    """What became of one source.

    Attributes:
        source: Its name.
        status: "updated", "unchanged", "skipped" or "failed". Unless it is "updated", the cached
            copy is as it was.
        message: What happened, in words.
        path: Where the cached copy is kept.
    """

    source: str
    status: Status
    message: str
    path: Path


class Downloads(list[Download]):
    """What became of each source."""

    def summary(self) -> dict[str, object]:
        return {"sources": {one.source: asdict(one) | {"path": str(one.path)} for one in self}}

    def check(self) -> None:
        """Raise an error that names each source that failed, if any did."""
        if failed := [one for one in self if one.status == "failed"]:
            raise MaunderError(". ".join(f"{f.source} is not updated: {f.message}" for f in failed))


def update(
    sources: Mapping[str, str | None] | None = None,
    *,
    mirror: str | None = None,
    timeout: float = 30.0,
    progress: bool = False,
) -> Downloads:
    """Download the current records. One source's failure does not stop the others.

    Args:
        sources: Limits the download to these names, each with its address or None for the usual
            one.
        mirror: The address of a folder that has the files under the providers' names.
        timeout: Seconds for which a server may be silent. It may take ten times that over a whole
            file.
        progress: Whether to show a progress bar.

    Returns:
        A list with a `Download` for each source. Its `summary()` is the command's JSON, and its
            `check()` raises if one failed.

    Raises:
        InputError: If a name, an address or the timeout cannot be used.
    """
    if not 0 < timeout <= 3600:
        raise InputError(f"the timeout is {timeout} seconds, but must be above 0 and at most 3600")
    requests = []
    for name, address in (sources or dict.fromkeys(FEEDS)).items():
        if (name := name.lower()) not in FEEDS:
            raise InputError(f"{name!r} is not a source; they are {', '.join(FEEDS)}")
        feed = _least(FEEDS[name])
        usual = feed.address if mirror is None else f"{mirror.rstrip('/')}/{feed.path.name}"
        address = usual if address is None else address
        if not address.lower().startswith(("http://", "https://")):
            raise InputError(f"{address!r} is not an http:// or https:// address")
        requests.append((name, feed, address))
    results = Downloads()
    with bar("Downloading" if progress else None, len(requests)) as shown:
        for name, feed, address in requests:
            results.append(Download(name, *_outcome(name, feed, address, timeout), feed.path))
            shown.update(1)
    return results


def refresh(
    *, monthly: bool = False, mirror: str | None = None, progress: bool = False
) -> list[Note]:
    """Download whatever is stale, as `--update` does.

    Args:
        monthly: Ask only the sources of monthly sunspot numbers.
        mirror: As in `update`. By default it is `MAUNDER_MIRROR`.
        progress: Whether to show a progress bar.

    Returns:
        A note on each source that could not be had.
    """
    kinds = ("monthly", "daily") if monthly else {feed.gives for feed in FEEDS.values()}
    stale = [
        name for name, feed in FEEDS.items() if feed.gives in kinds and _is_stale(_least(feed))
    ]
    if not stale:
        return []
    mirror = mirror or os.environ.get("MAUNDER_MIRROR") or None
    results = update(dict.fromkeys(stale), mirror=mirror, timeout=10, progress=progress)
    return [
        Note("not_updated", f"{one.source} is not updated: {one.message}.", source=one.source)
        for one in results
        if one.status == "failed"
    ]


def _is_stale(feed: _Feed) -> bool:
    with suppress(OSError):
        return abs(time.time() - feed.path.stat().st_mtime) > 3600 * feed.fresh_hours
    return True


def downloaded(
    kind: Kind | Literal["wind"], options: Options | None = None
) -> tuple[list[Source], list[Note]]:
    """The cached files that can give such values, and a note on each unreadable one.

    `options` give the moment at which real-time minutes are cut, before they are averaged.
    """
    sources, notes, wanted = [], [], (kind, "daily" if kind == "monthly" else kind)
    for name, usual in FEEDS.items():
        for feed in filter(None, (usual.whole, usual)):
            readers = {feed.path: partial(_cached, feed, options and options.until)}
            readers[archive.path_of(feed.path)] = partial(archive.read, feed.path)
            for path in filter(os.path.exists, readers if feed.gives in wanted else ()):
                try:
                    sources.append(replace(readers[path](), name=f"the {name} download"))
                except InputError as error:
                    text = f"The {name} download is left out; run `maunder data update`. {error}."
                    notes.append(Note("unusable_download", text, source=name))
    return sources, notes


def current_official(as_of: When | None = None) -> pd.Series | None:
    """The downloaded 3-day forecast of NOAA's, if it was current at a given time.

    Args:
        as_of: That time, as `moment` takes it.

    Returns:
        The forecast as `read_official` gives it. None if there is none, or it had not been issued
            or had run out.
    """
    with suppress(InputError):
        official = read_official(FEEDS["swpc"].path)
        if official.attrs["issued"] <= moment(as_of) < official.index[-1] + pd.Timedelta(hours=3):
            return official
    return None


def _cached(feed: _Feed, until: pd.Timestamp | None = None) -> Source:
    """A row that was in the future when it came does not become an observation by waiting."""
    written = now()
    with suppress(OSError):  # reading it then says why
        written = min(written, pd.Timestamp(feed.path.stat().st_mtime, unit="s", tz="UTC"))
    source = _vetted(read_file(feed.path, Options(until=until, written=written)), feed)
    return replace(source, standing=Standing.ROLLING) if feed.gives == "wind" else source


def _usable(feed: _Feed) -> Source | None:
    with suppress(InputError):
        return _cached(feed)
    return None


def _least(feed: _Feed) -> _Feed:
    """The last five years, if they begin where the definitive values on hand end, or before."""
    needed = now() - pd.DateOffset(years=4)  # a year is spare, for provisional values
    if feed.whole is None or bundled("daily").frame.index[-1] >= needed:
        return feed
    whole = _usable(feed.whole)
    return feed if whole and whole.frame.index[-1] >= needed else feed.whole


def _vetted(source: Source, feed: _Feed) -> Source:
    columns = feed.quantity.intervals or feed.quantity.columns
    if source.kind != feed.kind or columns[0] not in source.frame or source.sunspot_scale == 1:
        old = " with version 1 sunspot numbers" * (source.sunspot_scale == 1)
        raise InputError(f"it is a {source.format} file{old}, not {feed.path.name}")
    if feed.gives not in ("forecast", "wind"):
        refuse_contradiction(source, bundled(feed.kind))
        refuse_stuck(source)
    return source


def _outcome(name: str, feed: _Feed, address: str, timeout: float) -> tuple[Status, str]:
    """Refresh a file, unless its provider was asked too lately. It counts failed requests too."""
    from maunder.data._updates.fetch import UnreachedError, fetch  # urllib is slow to import

    whole = (feed.whole or feed).path  # both of a provider's files share one limit
    log, asked = Path(f"{whole}.asked.json"), address.replace(feed.path.name, whole.name)

    def record(failure: str | None, *, counts: bool = True) -> None:
        if feed.rest_hours:
            visit = {"address": asked, "time": time.time() * counts, "failure": failure}
            _save(log, json.dumps(visit).encode())

    with suppress(OSError, ValueError, KeyError, TypeError):
        last, rest = json.loads(log.read_text()), 60 * feed.rest_hours
        if last["address"] == asked and 0 <= (ago := (time.time() - last["time"]) // 60) < rest:
            wait = (
                f"it may be asked once in {rest // 60} hours; try again in {rest - ago:g} minutes"
            )
            if (failure := last.get("failure")) is None and os.path.exists(feed.path):
                return "skipped", wait
            return "failed", f"at the last attempt {failure or 'nothing was kept'}; {wait}"
    try:
        record("the download was interrupted")
        outcome = _refresh(name, feed, fetch(address, timeout, redirects=not feed.rest_hours))
        record(None)
    except InputError as error:
        with suppress(InputError):  # the first failure is the one to tell
            record(str(error), counts=not isinstance(error, UnreachedError))
        return "failed", f"{error}{'; the cached copy is kept' * os.path.exists(feed.path)}"
    return outcome


def _refresh(name: str, feed: _Feed, contents: bytes) -> tuple[Status, str]:
    if (old := _usable(feed)) and feed.path.read_bytes() == contents:
        with suppress(OSError):
            feed.path.touch()  # it is as fresh as a new copy
        return "unchanged", _span(old)
    others = [other for other in FEEDS.values() if other.gives == feed.gives and other != feed]
    remedy = ""
    try:
        new = _vetted(read_download(name, contents), feed)
        if feed.gives == "wind":  # spacecraft change and minutes drop out, but time moves on
            refuse_older(new, old)
        for cached in filter(None, [] if feed.gives == "wind" else [old, *map(_usable, others)]):
            remedy = f"; if {cached.name} is at fault, delete it"
            refuse_contradiction(new, cached)
            if cached is old:
                refuse_shorter(new, old, feed.quantity, rolling=feed.rolling)
    except InputError as error:
        raise InputError(f"the reply cannot be used: {error}{remedy}") from None
    if feed.gives == "wind":
        _save(archive.path_of(feed.path), archive.extended(feed.path, new))
    _save(feed.path, contents)
    return "updated", _span(new)


def _span(source: Source) -> str:
    last = source.measured_to
    return (
        f"runs to {last:%Y-%m-%d %H:%M} UTC" if last else f"runs to {source.frame.index[-1].date()}"
    )


def _save(path: Path, contents: bytes) -> None:
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(contents)
    except OSError as error:
        problem = f"{path} cannot be written ({error.strerror or error})"
        raise InputError(f"{problem}; MAUNDER_CACHE_DIR moves the cache") from None
