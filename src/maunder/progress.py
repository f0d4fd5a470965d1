"""Progress bars, on standard error or in a notebook."""

from typing import Any

from tqdm.auto import tqdm


def bar(label: str | None, total: int | None, *, done: int = 0, delay: float = 0) -> Any:
    """A context manager with `update(steps)`. It shows nothing when `label` is None."""
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        disable=label is None,
        delay=delay,
        mininterval=1.0,
        bar_format="{l_bar}{bar:24}| {elapsed}, {remaining} left"
        if total
        else "{desc}: {n} steps, {elapsed}",
    )
