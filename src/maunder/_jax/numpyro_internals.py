"""What we need of NumPyro's distributions beyond their public interface."""

import copy
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
from numpyro.distributions import Distribution, constraints


def confine_to_support(copied: Any, *, allow_zero: bool = False) -> None:
    """Restore zero density outside a support, which is lost when JAX copies a distribution.

    It changes every distribution in the pytree `copied`.
    `allow_zero` adds zero to positive supports.
    """
    for law in jax.tree.leaves(copied, lambda node: isinstance(node, Distribution)):
        if not isinstance(law, Distribution):
            continue
        if law._validate_args is None:
            law._validate_args = True
        if allow_zero and type(law).support is constraints.positive:
            law.__dict__["support"] = constraints.nonnegative
        confine_to_support(vars(law), allow_zero=allow_zero)


def unchecked(law: Distribution) -> Distribution:
    """A copy that spends no time on whether a value is in its support."""
    law = copy.copy(law)
    law._validate_args = False
    return law


def data_fields(law: Distribution) -> tuple[str, ...]:
    """The names of its leaves, in an order that differs between processes."""
    return law.gather_pytree_data_fields()


class _Packed(eqx.Module):
    fields: dict[str, Any]
    kind: type[Distribution] = eqx.field(static=True)
    names: tuple[str, ...] = eqx.field(static=True)
    settings: Any = eqx.field(static=True)


def packed(tree: Any) -> Any:
    """`tree` with its distributions in a form whose leaves have one order in every process.

    Otherwise each process would trace a program of its own, which no cache could find again.
    """

    def pack(node: Any) -> Any:
        if not isinstance(node, Distribution):
            return node
        values, settings = node.tree_flatten()
        # Numbered past its declared fields, for a class that flattens itself another way.
        names = (*data_fields(node), *map(str, range(len(values))))[: len(values)]
        return _Packed(dict(zip(names, packed(values), strict=True)), type(node), names, settings)

    return jax.tree.map(pack, tree, is_leaf=lambda node: isinstance(node, Distribution))


def unpacked(tree: Any) -> Any:
    def unpack(node: Any) -> Any:
        if not isinstance(node, _Packed):
            return node
        values = unpacked(tuple(node.fields[name] for name in node.names))
        return node.kind.tree_unflatten(node.settings, values)

    return jax.tree.map(unpack, tree, is_leaf=lambda node: isinstance(node, _Packed))


def map_arguments(function: Callable[[Any], Any], law: Distribution) -> Distribution:
    """`jax.tree.map`, in the same order in every process."""
    return unpacked(jax.tree.map(function, packed(law)))
