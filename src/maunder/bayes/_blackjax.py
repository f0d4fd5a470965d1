"""blackjax, imported at first use: it computes on import, which fixes JAX's number of devices."""

from importlib import import_module
from types import ModuleType

import jax


def load_blackjax() -> ModuleType:
    with jax.ensure_compile_time_eval(), jax.enable_x64(False):
        return import_module("blackjax")
