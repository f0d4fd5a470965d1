"""The samplers by name. Each is called as `sampler(key, model, *arguments, progress=...)`."""

from collections.abc import Callable

import xarray as xr

from maunder.bayes._nested import nested
from maunder.bayes._nuts import nuts
from maunder.bayes._slice import ensemble_slice
from maunder.errors import InputError

SAMPLERS: dict[str, Callable[..., xr.DataTree]] = {
    "nuts": nuts,
    "slice": ensemble_slice,
    "nested": nested,
}
"""Each sampler under its name."""


def sampler(name: str) -> Callable[..., xr.DataTree]:
    """Find a sampler by its name.

    Args:
        name: "nuts", "slice" or "nested".

    Returns:
        The function `nuts`, `ensemble_slice` or `nested`.

    Raises:
        InputError: If no sampler has that name.
    """
    if name not in SAMPLERS:
        raise InputError(f"no sampler is called {name!r}; use {', '.join(SAMPLERS)}")
    return SAMPLERS[name]
