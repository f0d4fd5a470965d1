"""One request to a server. Nothing else in maunder touches the network."""

import time
from http.client import HTTPException, IncompleteRead
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from maunder import __version__
from maunder.data._contents import MAX_BYTES, TOO_LARGE
from maunder.errors import InputError

_TIMEOUTS_PER_FILE = 10


class UnreachedError(InputError):
    """No request can have arrived."""


class _Unredirected(HTTPRedirectHandler):
    def redirect_request(self, *arguments: object) -> None:
        return None


def fetch(address: str, timeout: float, *, redirects: bool) -> bytes:
    """The whole body of a reply with status 200, or else an InputError that says what happened."""
    deadline, contents = time.monotonic() + _TIMEOUTS_PER_FILE * timeout, bytearray()
    opener = build_opener(HTTPRedirectHandler if redirects else _Unredirected)
    try:
        request = Request(address, headers={"User-Agent": f"maunder/{__version__}"})
        with opener.open(request, timeout=timeout) as reply:
            if reply.status != 200:
                raise HTTPError(address, reply.status, reply.reason, reply.headers, None)
            while len(contents) + (reply.length or 0) <= MAX_BYTES:
                if time.monotonic() > deadline:
                    raise TimeoutError
                if not (chunk := reply.read1(2**16)):
                    if reply.length:
                        raise IncompleteRead(b"")
                    return bytes(contents)
                contents += chunk
        problem = f"the reply cannot be used: {TOO_LARGE}"
    except HTTPError as error:
        error.close()
        moved = f", and points to {error.headers['Location']}" * ("Location" in error.headers)
        problem = f"the server answered with status {error.code} {error.reason}{moved}"
    except TimeoutError:
        problem = f"the server timed out after {len(contents):,} bytes"
    except (IncompleteRead, ConnectionResetError):
        problem = f"the connection was cut after {len(contents):,} bytes"
    except (URLError, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise UnreachedError(f"the server cannot be reached: {cause}") from None
    except (OSError, HTTPException) as error:
        problem = f"the reply cannot be read: {error}"
    raise InputError(problem)
