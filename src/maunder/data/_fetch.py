"""One request to a server. Nothing else in maunder touches the network."""

import time
import urllib.request
from http.client import HTTPException, IncompleteRead
from typing import Any
from urllib.error import HTTPError, URLError

from maunder import __version__
from maunder.data._files import MAX_BYTES, TOO_LARGE
from maunder.errors import InputError

_TIMEOUTS_PER_FILE = 10


class UnreachedError(InputError):
    """No request can have arrived."""


class _Unredirected(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> None:
        return None


def fetch(address: str, timeout: float, *, redirects: bool) -> bytes:
    """The whole body of a reply with status 200, or else an InputError that says what happened."""
    deadline = time.monotonic() + _TIMEOUTS_PER_FILE * timeout
    opener = urllib.request.build_opener(*([] if redirects else [_Unredirected]))
    contents = bytearray()
    try:
        request = urllib.request.Request(address, headers={"User-Agent": f"maunder/{__version__}"})
        with opener.open(request, timeout=timeout) as reply:
            if reply.status != 200:
                raise HTTPError(address, reply.status, reply.reason, reply.headers, None)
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
        moved = f", and points to {error.headers['Location']}" * ("Location" in error.headers)
        raise InputError(
            f"the server answered with status {error.code} {error.reason}{moved}"
        ) from None
    except InputError:
        raise
    except TimeoutError:
        raise InputError(f"the server timed out after {len(contents):,} bytes") from None
    except (IncompleteRead, ConnectionResetError):
        raise InputError(f"the connection was cut after {len(contents):,} bytes") from None
    except (URLError, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise UnreachedError(f"the server cannot be reached: {cause}") from None
    except (OSError, HTTPException) as error:
        raise InputError(f"the reply cannot be read: {error}") from None
    return bytes(contents)
