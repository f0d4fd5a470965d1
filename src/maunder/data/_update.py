"""Downloads into the cache folder. Nothing else in maunder touches the network."""

import json
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, replace
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import Literal
from urllib.error import HTTPError, URLError

from maunder import __version__
from maunder.data._files import MAX_BYTES, TOO_LARGE, parse, read_file
from maunder.data._source import KP, Kind, Source
from maunder.errors import InputError
from maunder.files import cache_folder, replacing
from maunder.progress import bar


@dataclass(frozen=True)
class _Feed:
    address: str
    kind: Kind
    column: str
    rolling: bool = False  # it drops old days as it gains new ones
    rest_hours: int = 0

    @property
    def file_name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def path(self) -> Path:
        return cache_folder() / "data" / self.file_name


_GFZ = "https://kp.gfz.de/app/files/Kp_ap_Ap_SN_F107"
_SWPC = "https://services.swpc.noaa.gov/text/3-day-geomag-forecast.txt"
FEEDS = {
    "silso": _Feed("https://www.sidc.be/SILSO/DATA/SN_m_tot_V2.0.csv", "monthly", "sunspots"),
    "gfz": _Feed(f"{_GFZ}_since_1932.txt", "daily", KP[0]),
    "gfz-nowcast": _Feed(f"{_GFZ}_nowcast.txt", "daily", KP[0], rolling=True),
    "celestrak": _Feed("https://celestrak.org/SpaceData/SW-All.csv", "daily", KP[0], rest_hours=3),
    "swpc": _Feed(_SWPC, "forecast", KP[0], rolling=True),
}
_TIMEOUTS_PER_FILE = 10


@dataclass(frozen=True)
class Download:
    """What became of one source. Unless it is "updated", the cached copy is as it was."""

    source: str
    status: Literal["updated", "unchanged", "skipped", "failed"]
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
    addresses = {}
    for name, address in (sources or dict.fromkeys(FEEDS)).items():
        if name not in FEEDS:
            raise InputError(f"{name!r} is not a source; they are {', '.join(FEEDS)}")
        feed = FEEDS[name]
        usual = feed.address if mirror is None else f"{mirror.rstrip('/')}/{feed.file_name}"
        addresses[name] = usual if address is None else address
        if not addresses[name].lower().startswith(("http://", "https://")):
            raise InputError(f"{addresses[name]!r} is not an http:// or https:// address")
    results = []
    with bar("Downloading" if progress else None, len(addresses)) as shown:
        for name, address in addresses.items():
            results.append(_refresh(name, address, timeout))
            shown.update(1)
    return results


def downloaded(kind: Kind) -> tuple[list[Source], list[str]]:
    """The cached files that can give daily or monthly values, and a note on each unreadable one."""
    sources, notes = [], []
    for name, feed in FEEDS.items():
        if feed.kind in ("daily", kind) and feed.path.exists():
            try:
                source = _checked(read_file(feed.path), feed)
                sources.append(replace(source, name=f"the {name} download"))
            except InputError as error:
                notes.append(
                    f"The {name} download is left out; run `maunder data update`. {error}."
                )
    return sources, notes


def _refresh(name: str, address: str, timeout: float) -> Download:
    feed = FEEDS[name]
    if (minutes := _minutes_to_rest(feed, address)) > 0:
        message = f"it may be asked once in {feed.rest_hours} hours; try again in {minutes} minutes"
        return Download(name, "skipped", message, feed.path)
    try:
        contents = _fetch(feed, address, timeout)
        try:
            new = _checked(parse(name, contents), feed)
        except InputError as error:
            raise InputError(f"the reply cannot be used: {error}") from None
        _refuse_shorter(new, feed)
    except InputError as error:
        kept = "; the cached copy is kept" if feed.path.exists() else ""
        return Download(name, "failed", f"{error}{kept}", feed.path)
    message = f"runs to {new.frame.index[-1].date()}"
    if feed.path.exists() and feed.path.read_bytes() == contents:
        return Download(name, "unchanged", message, feed.path)
    with replacing(feed.path) as scratch:
        scratch.write_bytes(contents)
    return Download(name, "updated", message, feed.path)


def _fetch(feed: _Feed, address: str, timeout: float) -> bytes:
    deadline = time.monotonic() + _TIMEOUTS_PER_FILE * timeout
    contents = bytearray()
    try:
        request = urllib.request.Request(address, headers={"User-Agent": f"maunder/{__version__}"})
        with urllib.request.urlopen(request, timeout=timeout) as reply:
            _record_visit(feed, address)
            while chunk := reply.read1(2**16):
                contents += chunk
                if len(contents) + (reply.length or 0) > MAX_BYTES:
                    raise InputError(f"the reply cannot be used: {TOO_LARGE}")
                if time.monotonic() > deadline:
                    raise TimeoutError
            if reply.length:
                raise IncompleteRead(b"")
    except HTTPError as error:
        error.close()
        _record_visit(feed, address)
        raise InputError(f"the server answered with status {error.code} {error.reason}") from None
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise InputError(f"the server timed out after {len(contents):,} bytes") from None
        if isinstance(cause, IncompleteRead | ConnectionResetError):
            raise InputError(f"the connection was cut after {len(contents):,} bytes") from None
        raise InputError(f"the server cannot be reached: {cause}") from None
    return bytes(contents)


def _checked(source: Source, feed: _Feed) -> Source:
    if source.kind != feed.kind or feed.column not in source.frame or source.sunspot_scale == 1:
        old = " with version 1 sunspot numbers" * (source.sunspot_scale == 1)
        raise InputError(f"it is a {source.format} file{old}, not {feed.file_name}")
    return source


def _refuse_shorter(new: Source, feed: _Feed) -> None:
    try:
        old = _checked(read_file(feed.path), feed)
    except InputError:
        return  # there is no copy worth keeping
    columns = KP if feed.column in KP else [feed.column]
    had, has = (source.frame[columns].stack().dropna() for source in (old, new))
    last_had, last_has = had.index[-1], has.index[-1]
    if last_has < last_had or (len(has) < len(had) and (not feed.rolling or last_has == last_had)):
        raise InputError(
            f"the reply is shorter than the cached copy: {len(has):,} values to "
            f"{last_has[0].date()}, against {len(had):,} to {last_had[0].date()}"
        )


def _visits_path(feed: _Feed) -> Path:
    return feed.path.with_name(f"{feed.file_name}.asked.json")


def _record_visit(feed: _Feed, address: str) -> None:
    """A provider that limits requests counts every one it answers, even with an error."""
    if feed.rest_hours:
        with replacing(_visits_path(feed)) as scratch:
            scratch.write_text(json.dumps({"address": address, "time": time.time()}))


def _minutes_to_rest(feed: _Feed, address: str) -> int:
    try:
        visit = json.loads(_visits_path(feed).read_text())
        elapsed = time.time() - visit["time"]
        if visit["address"] != address or elapsed < 0:
            return 0
    except (OSError, ValueError, KeyError, TypeError):
        return 0
    return int(-((elapsed - 3600 * feed.rest_hours) // 60))
