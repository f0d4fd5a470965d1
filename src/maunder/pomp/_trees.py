"""Pytrees by name. A leaf's name is its dotted path, and a name covers every leaf below it."""

import copy
import difflib
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import numpy as jnp
from jax.typing import DTypeLike

from maunder._jax.compiling import is_traced
from maunder.errors import InputError
from maunder.pomp._types import Tree


def named_leaves(tree: Tree, is_leaf: Callable[[Any], bool] | None = None) -> dict[str, Any]:
    """Name the arrays of a pytree as `support`, `rw_sd`, `fixed` and `prior` do.

    Args:
        tree: Such as nested parameters.
        is_leaf: Says which nodes not to look inside.

    Returns:
        Each leaf by its dotted name.

    Examples:
        >>> pomp.named_leaves(dict(a=1.0, net=dict(layers=[2.0, 3.0])))
        {'a': 1.0, 'net.layers.0': 2.0, 'net.layers.1': 3.0}
    """
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree, is_leaf)
    }


def with_leaves(tree: Tree, replacements: dict[str, Any]) -> Tree:
    """`tree` with the named leaves replaced."""
    leaves = [replacements.get(name, leaf) for name, leaf in named_leaves(tree).items()]
    return jax.tree.unflatten(jax.tree.structure(tree), leaves)


def copies[*Trees](*trees: *Trees) -> tuple[*Trees]:
    """The same leaves in new containers, so that a function's assignments stay its own."""
    return jax.tree.map(lambda leaf: leaf, trees)


def replaced[Module: eqx.Module](module: Module, **fields: Any) -> Module:
    """A copy with other fields, static ones too, and without a new call of its `__init__`."""
    module = copy.copy(module)
    for name, value in fields.items():
        object.__setattr__(module, name, value)
    return module


def arrays_for(*trees: Tree) -> Any:
    """NumPy where it will serve: outside `jit`, JAX compiles each operation for each new shape."""
    return jnp if is_traced(trees) else np


def first_rows[T](tree: T, count: int, axis: int = 0) -> T:
    """The start of each leaf along `axis`, cut without compiling."""
    index = (*[slice(None)] * axis, slice(count))

    def cut(leaf: Any) -> Any:
        if leaf.shape[axis] == count:
            return leaf
        on_device = isinstance(leaf, jax.Array) and not is_traced(leaf)
        if on_device and not jnp.issubdtype(leaf.dtype, jax.dtypes.extended):
            return jax.device_put(np.asarray(leaf)[index])
        return leaf[index]

    return jax.tree.map(cut, tree)


def resized(array: Any, shape: Sequence[int]) -> Any:
    """Cut, or filled up with zeros, along each axis."""
    array = np.asarray(array)[tuple(map(slice, shape))]
    missing = [(0, new - old) for old, new in zip(array.shape, shape, strict=True)]
    return np.pad(array, missing) if missing else array


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def covers(name: str, leaf: str) -> bool:
    return leaf == name or leaf.startswith(f"{name}.")


def select(names: str | Iterable[str], leaves: Collection[str], setting: str) -> dict[str, str]:
    """Map each leaf that `names` cover to the name that covers it. An unknown name is an error."""
    selected: dict[str, str] = {}
    for name in as_names(names):
        covered = [leaf for leaf in leaves if covers(name, leaf)]
        if not covered:
            raise InputError(f"{setting} names {name!r}, {not_among(name, leaves)}")
        selected |= dict.fromkeys(covered, name)
    return selected


def not_among(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    return f"which is not among {', '.join(known)}{hint}"


def choose[T](condition: Any, chosen: T, otherwise: T) -> T:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)


def floats_as[T](tree: T, dtype: DTypeLike) -> T:
    return jax.tree.map(lambda x: x.astype(dtype) if eqx.is_inexact_array(x) else x, tree)


def stack(trees: Sequence[Any]) -> Tree:
    """Join parameter sets, or data of one shape, along a new first axis.

    Args:
        trees: With the same names and shapes.

    Returns:
        One tree, as `vmap` and `replicate` take it.

    Examples:
        >>> pomp.stack([dict(a=1.0), dict(a=2.0)])
        {'a': array([1., 2.])}
    """
    if not trees:
        raise InputError("there is nothing to stack")
    try:
        return jax.tree.map(lambda *leaves: arrays_for(leaves).stack(leaves), *trees)
    except ValueError as error:
        raise InputError(f"only items with the same names and shapes stack: {error}") from None


def pick(tree: Tree, index: Any) -> Tree:
    """Take items from stacked parameters or results.

    Args:
        tree: With a first axis on every array.
        index: A position along that axis, or an array of them.

    Returns:
        The tree with each array indexed so.

    Examples:
        >>> print(pomp.pick(dict(a=np.array([1.0, 2.0])), 1)["a"])
        2.0
    """
    traced = is_traced(index)
    return jax.tree.map(lambda leaf: (jnp.asarray(leaf) if traced else leaf)[index], tree)
