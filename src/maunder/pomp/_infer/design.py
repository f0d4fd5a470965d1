"""Starting points that cover a box evenly."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
from jax import Array

from maunder.errors import InputError, check_count
from maunder.pomp._model.parameters import as_parameters
from maunder.pomp._trees import named_leaves, select, with_leaves
from maunder.pomp._types import Params


def starts_in_box(
    key: Array,
    p: Params,
    box: Mapping[str, tuple[Any, Any]],
    count: int,
    *,
    log: str | Iterable[str] = (),
) -> Params:
    """Spread starts evenly through a box, by a scrambled Sobol sequence.

    Args:
        key: A JAX random key.
        p: The parameters. Those outside the box keep these values.
        box: By parameter, its lowest and highest value. Each element of an array, and so each
            unit's value of a specific parameter, is a dimension of its own.
        count: How many starts.
        log: Parameters to spread evenly on the log scale.

    Returns:
        Copies of `p`, stacked, as `run` and `maximise` take them.

    Examples:
        >>> starts = pomp.starts_in_box(key, p, dict(sd=(0.1, 10)), 16, log="sd")
    """
    from scipy.stats import qmc  # slow to import

    p, count = as_parameters(p, np.float64), check_count(count, "count")
    leaves = named_leaves(p)
    boxed = select(box, leaves, "the box")
    logged, sizes = select(log, boxed, "log"), [leaves[name].size for name in boxed]
    if not 0 < sum(sizes) <= qmc.Sobol.MAXDIM:
        raise InputError(f"a box needs from 1 to {qmc.Sobol.MAXDIM:,} dimensions, not {sum(sizes)}")
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    # The whole of a power of two, or SciPy warns that the rest would have made it more even.
    points = qmc.Sobol(sum(sizes), rng=rng).random_base2((count - 1).bit_length())[:count]
    starts = {name: np.repeat(leaf[None], count, axis=0) for name, leaf in leaves.items()}
    for name, shares in zip(boxed, np.split(points, np.cumsum(sizes)[:-1], axis=1), strict=True):
        low, high = _limits(name, box[boxed[name]], leaves[name].shape, name in logged)
        shares = shares.reshape(starts[name].shape)
        starts[name] = (
            low * (high / low) ** shares if name in logged else low + (high - low) * shares
        )
    return with_leaves(p, starts)


def _limits(name: str, given: Any, shape: tuple[int, ...], positive: bool) -> tuple[Any, Any]:
    try:
        low, high = (np.broadcast_to(np.asarray(limit, float), shape) for limit in given)
    except (TypeError, ValueError):
        raise InputError(f"the box of {name} must be (low, high), for the shape {shape}") from None
    if not np.all((low <= high) & np.isfinite(high - low) & ((low > 0) | (not positive))):
        kind = "positive" if positive else "finite"
        raise InputError(f"the box of {name} must be {kind}, and go from low to high")
    return low, high
