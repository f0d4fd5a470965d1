"""A second process, which makes one part while the first makes the others.

It only saves time: it leaves its result where a finished part is looked for. If it fails, for
whatever reason, the first process finds nothing there, makes the part itself and meets the error.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from threading import Thread
from typing import Any

import jax

from maunder import cache, pomp

_SETTINGS = (*cache.JAX_SETTINGS, "jax_num_cpu_devices", "jax_compilation_cache_dir")


def has_room() -> bool:
    """Whether JAX was given several cores. An accelerator's memory is not to be shared."""
    alone = jax.process_count() == 1 and bool(sys.executable)
    return alone and jax.default_backend() == "cpu" and jax.device_count() > 1


class Worker(AbstractContextManager):
    """Runs `job` in a process that never outlives the `with` block."""

    def __init__(self, job: Callable[[], object]) -> None:
        orders = pickle.dumps(({name: jax.config.values[name] for name in _SETTINGS}, job))
        # Not multiprocessing, which would run the caller's script again.
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | dict(PYTHONIOENCODING="utf-8", PYTHONPATH=os.pathsep.join(sys.path)),
        )
        # From a thread, because the pipe is read only after the other's imports.
        Thread(target=self._send, args=[orders], daemon=True).start()

    def _send(self, orders: bytes) -> None:
        with suppress(OSError, ValueError):  # it has ended, or been stopped
            self._process.stdin.write(orders)
            self._process.stdin.flush()

    def done(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> None:
        """Show its progress bars, which were held back so as not to cross this process's."""
        with io.TextIOWrapper(self._process.stderr, "utf-8", "replace", newline="") as said:
            for letter in iter(partial(said.read, 1), ""):
                print(letter, end="", file=sys.stderr, flush=True)

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stderr):
            with suppress(OSError):
                pipe.close()


def serve() -> None:
    with suppress(Exception, KeyboardInterrupt):
        settings, job = pickle.load(sys.stdin.buffer)
        Thread(target=_end_with_the_parent, daemon=True).start()
        for name, value in settings.items():
            jax.config.update(name, value)
        if settings["jax_compilation_cache_dir"]:
            pomp.keep_compiled_code()
        job()


def _end_with_the_parent() -> None:
    """Its end of the pipe closes even if it is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
