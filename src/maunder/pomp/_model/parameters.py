"""Parameters: their checks, and the unconstrained scale on which they are searched."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike
from numpyro.distributions import biject_to, constraints
from numpyro.distributions.constraints import Constraint

from maunder._jax.compiling import is_traced
from maunder.errors import InputError
from maunder.pomp._model.data import Data
from maunder.pomp._model.model import Parametric
from maunder.pomp._random.numpyro_laws import bounds
from maunder.pomp._trees import covers, named_leaves, select, stack, with_leaves
from maunder.pomp._types import Params


def as_parameters(p: Params, dtype: DTypeLike) -> Params:
    """`p` as arrays of the model's `dtype`."""
    if isinstance(p, Data):
        raise InputError("the parameters come before the data")
    if hasattr(p, "to_dict"):
        p = p.to_dict()
    p = jax.tree.map(
        lambda leaf: _array(leaf) if _is_number_list(leaf) else leaf, p, is_leaf=_is_number_list
    )
    leaves = named_leaves(p)
    for name, leaf in leaves.items():
        if not isinstance(leaf, int | float | np.generic | np.ndarray | Array):
            raise InputError(f"parameter {name} must be a number or array, not {leaf!r}")
    return jax.tree.map(lambda leaf: _array(leaf).astype(dtype), p)


def as_points(points: Params, dtype: DTypeLike) -> tuple[Any, int]:
    """Parameter sets, from a list, a DataFrame or stacked arrays, stacked; and how many."""
    if hasattr(points, "columns"):
        points = {name: np.asarray(points[name]) for name in points}
    if isinstance(points, list):
        points = stack([as_parameters(point, dtype) for point in points])
    points = as_parameters(points, dtype)
    lengths = {leaf.shape[:1] for leaf in jax.tree.leaves(points)}
    if len(lengths) != 1 or lengths & {(), (0,)}:
        raise InputError("give a list of parameter sets, or arrays with one row for each set")
    return points, lengths.pop()[0]


def supports(model: Parametric, p: Params) -> dict[str, Constraint]:
    """The constraint on every leaf of `p`."""
    leaves = named_leaves(p)
    found = dict.fromkeys(leaves, constraints.real)
    for name, constraint in model.support.items():
        covered = [leaf for leaf in leaves if covers(name, leaf)]
        if not covered:
            raise InputError(f"parameter {name} is missing; given are {', '.join(leaves)}")
        found |= dict.fromkeys(covered, constraint)
    return found


def check_values(support: Mapping[str, Constraint], p: Params, free: Iterable[str] = ()) -> None:
    """Refuse a value outside its support. A `free` parameter may not sit on the boundary either."""
    leaves = named_leaves(p)
    for name, constraint in support.items():
        if is_traced((leaves[name], constraint)):
            continue
        value = np.asarray(leaves[name])
        low, high = map(np.asarray, bounds(constraint))
        on_boundary = (value == low) | (value == high)
        if value.ndim < constraint.event_dim:
            raise InputError(f"{_shown(name, value)} must be an array, to lie in {constraint}")
        with jax.ensure_compile_time_eval():
            inside = np.asarray(constraint(value))
        if not np.all(
            inside if constraint.event_dim else inside | on_boundary & np.isfinite(value)
        ):
            where = constraint if constraint.event_dim else f"its range, {low} to {high}"
            raise InputError(f"{_shown(name, value)} is outside {where}")
        if name in free and on_boundary.any():
            fix = "fix all of it" if value.ndim else "fix it"
            raise InputError(f"{_shown(name, value)} is on its boundary; {fix}, or start it inside")


def _shown(name: str, value: np.ndarray) -> str:
    return f"parameter {name} = {np.array2string(value, threshold=8, separator=', ')}"


def free_names(p: Params, fixed: str | Iterable[str]) -> tuple[str, ...]:
    leaves = named_leaves(p)
    held = select(fixed, leaves, "fixed")
    if len(held) == len(leaves):
        raise InputError("every parameter is fixed, so there is nothing to estimate")
    return tuple(name for name in leaves if name not in held)


def unconstrain(
    support: Mapping[str, Constraint], p: Params, names: Iterable[str]
) -> dict[str, Array]:
    leaves = named_leaves(p)
    return {name: biject_to(support[name]).inv(leaves[name]) for name in names}


def constrain(
    support: Mapping[str, Constraint], p: Params, position: Mapping[str, Array]
) -> Params:
    """`p` with the leaves in `position` brought back to their natural scale."""
    leaves = named_leaves(p)
    natural = {
        name: biject_to(support[name])(z).astype(leaves[name].dtype) for name, z in position.items()
    }
    return with_leaves(p, natural)


def _is_number_list(leaf: Any) -> bool:
    return type(leaf) is list and all(
        isinstance(item, int | float) or getattr(item, "shape", None) == () for item in leaf
    )


def _array(value: Any) -> Any:
    # NumPy where it can be: each new JAX operation outside jit would be compiled.
    return jnp.asarray(value) if is_traced(value) else np.asarray(value)
