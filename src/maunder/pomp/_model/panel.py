"""Independent units that follow one model, with some parameters shared and some their own."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from maunder._jax.compiling import is_tracing
from maunder.errors import InputError
from maunder.pomp._model import preflight
from maunder.pomp._model.data import Data, stack_unequal
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.long_table import require_index_of_units, split_units
from maunder.pomp._model.model import Model
from maunder.pomp._model.parameters import as_parameters, check_values, supports
from maunder.pomp._trees import (
    as_names,
    named_leaves,
    not_among,
    pick,
    replaced,
    select,
    stack,
    with_leaves,
)
from maunder.pomp._types import Datum, Params, Table, Tree


class Panel(eqx.Module):
    """Named series that are independent given the parameters. Give it in place of `Data`.

    Args:
        units: Each unit's `Data`. They may differ in length, times, `t0`, `dt` and the values of
            their covariates.
        specific: The parameters of which each unit has its own value. Each has a first axis of
            units, in the order of `names`. The model's functions see one unit's value.

    Examples:
        >>> panel = pomp.Panel({"north": data, "south": data}, specific="sd")
        >>> panel.by_unit(dict(south=2.0, north=1.0))
        array([1., 2.])
    """

    series: Data  # stacked, and padded to one length
    names: tuple[Hashable, ...] = eqx.field(static=True)
    specific: tuple[str, ...] = eqx.field(static=True)
    lengths: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, units: Mapping[Any, Data], specific: str | Iterable[str] = ()) -> None:
        if not isinstance(units, Mapping) or not units:
            raise InputError("a panel needs a dict from each unit's name to its Data")
        first = next(iter(units))
        for name, data in units.items():
            if not isinstance(data, Data) or data.stacked:
                kind = "several series" if isinstance(data, Data) else f"a {type(data).__name__}"
                raise InputError(f"unit {name!r} must be the Data of one series, not {kind}")
            if (own := _contents(data)) != (usual := _contents(units[first])):
                raise InputError(f"unit {name!r} has {own}, but unit {first!r} has {usual}")
        self.series = stack_unequal(list(units.values()))
        self.names, self.specific = jax.tree.map(_plain, tuple(units)), as_names(specific)
        self.lengths = tuple(map(len, units.values()))

    @staticmethod
    def from_frame(
        frame: Table,
        *,
        unit: str,
        time: str,
        y: str | Iterable[str],
        t0: Table,
        dt: Any = None,
        covariates: Table = None,
        interpolation: Literal["linear", "constant"] = "linear",
        specific: str | Iterable[str] = (),
    ) -> "Panel":
        """From a long DataFrame, with a row for each unit and time. Units keep their order.

        Args:
            frame: The table.
            unit: The column that names the unit.
            time: The column of times.
            y: The column of the observations, or a list of them, which makes each datum a dict.
            t0: One for all units, a dict or Series by unit, or a function of a unit's times.
            dt: As for `Data`.
            covariates: Columns of `frame`, or a DataFrame of its own with the column `time`. If
                that has no column `unit`, it serves every unit, as a `Covariates` does.
            interpolation: As for `Covariates`.
            specific: The parameters of which each unit has its own value.

        Returns:
            The panel.
        """
        units = {}
        for name, build in split_units(frame, unit, time, y, t0, covariates, interpolation):
            with _naming(name):
                units[name] = Data(**build(), dt=dt)
        return Panel(units, specific)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.names)

    def __getitem__(self, name: Hashable) -> Data:
        """One unit's data."""
        index = self.index(name)
        return pick(self.series, index).first_rows(self.lengths[index])

    def index(self, name: Hashable) -> int:
        """The unit's place along the first axis of a specific parameter."""
        known = list(map(str, self.names))
        if str(name) not in known:
            raise InputError(f"there is no unit {name!r}, {not_among(str(name), known)}")
        return known.index(str(name))

    def by_unit(self, values: Table) -> Tree:
        """Put values in the order of the units, as a specific parameter needs them.

        Args:
            values: A dict by unit, or a Series or DataFrame indexed by unit. Other units are left
                out.

        Returns:
            An array, or for a DataFrame, a dict of its columns.
        """
        require_index_of_units(values, len(self), "the values")
        if hasattr(values, "columns"):
            return {column: self.by_unit(values[column]) for column in values}
        if missing := [str(name) for name in self.names if name not in values]:
            raise InputError(f"there is no value for the unit {', '.join(missing)}")
        return stack([as_parameters(values[name], np.float64) for name in self.names])

    def parameters(self, p: Params, name: Hashable) -> Params:
        """Take out one unit's parameters, to use with its own data, `panel[name]`.

        Args:
            p: The panel's.
            name: The unit.

        Returns:
            The shared parameters, and its values of the specific ones.
        """
        p = as_parameters(p, np.float64)
        self.require_unit_axes(p)
        return self.seen_by(self.index(name), p)

    def with_observations(self, y: Mapping[Any, Datum]) -> "Panel":
        """Put other observations on the same times and covariates.

        Args:
            y: A dict by unit, such as a simulation's.

        Returns:
            A new panel; this one is unchanged.
        """
        units = {}
        for name in self.names:
            if name not in y:
                raise InputError(f"there are no observations for the unit {name}")
            with _naming(name):
                units[name] = self[name].with_observations(y[name])
        return Panel(units, self.specific)

    def reusable(self) -> "Panel":
        return self if is_tracing() else replaced(self, series=self.series.reusable(), lengths=())

    def own(self, p: Params) -> dict[str, Any]:
        """The leaves of `p` that are specific."""
        leaves = named_leaves(p)
        return {name: leaves[name] for name in select(self.specific, leaves, "specific")}

    def seen_by(self, index: Any, p: Params) -> Params:
        return with_leaves(p, pick(self.own(p), index))

    def checked(self, model: Model, p: Params, free: tuple[str, ...] = ()) -> Params:
        """`p` as arrays, if it and every unit suit the model."""
        p = as_parameters(p, model.dtype)
        self.require_unit_axes(p)
        check_values(supports(model, p), p, free)
        preflight.checked(model, self.seen_by(0, p), self.series.reusable())
        return p

    def blamed(self, index: Array, failure: Failure) -> Failure:
        """A unit's `failure`, with the unit's name before its cause."""
        labels = [f"in unit {str(name)[:30].replace(';', ',')}, ".encode() for name in self.names]
        table = np.array(labels, f"S{len(failure.cause)}")[:, None].view(np.uint8)
        label = jnp.asarray(table)[index]
        cause = jnp.where(label > 0, label, jnp.roll(failure.cause, jnp.count_nonzero(label)))
        return replaced(failure, cause=cause).only_if(failure.happened)

    def first_failure(self, failures: Failure, p: Params) -> Failure:
        """From each unit's, the panel's, which holds the parameters of all."""
        failure = pick(failures, index := jnp.argmax(failures.happened))
        theirs, own = named_leaves(failure.params), self.own(p)
        theirs |= {name: jnp.asarray(own[name]).at[index].set(theirs[name]) for name in own}
        return replaced(failure, params=with_leaves(p, theirs))

    def each(self, function: Callable[..., Tree], *arrays: Tree) -> Tree:
        """`function(index, *rows)` for each unit, stacked. A CPU is fastest with one at a time."""
        together = None if jax.default_backend() == "cpu" else len(self)
        rows = jnp.arange(len(self), dtype=jnp.int32), *arrays
        return lax.map(lambda row: function(*row), rows, batch_size=together)

    def require_unit_axes(self, p: Params) -> None:
        for name, value in self.own(p).items():
            if value.shape[:1] != (len(self),):
                raise InputError(
                    f"parameter {name} is specific, so it needs a first axis of {len(self)} units, "
                    f"but has shape {value.shape}; panel.by_unit orders values that go by name"
                )


def as_panel(data: Data | Panel) -> Panel | None:
    """Stacked data are a panel of numbered units that share every parameter."""
    if isinstance(data, Panel):
        return data
    if not data.stacked:
        return None
    names = tuple(range(len(data.times)))
    return replaced(object.__new__(Panel), series=data, names=names, specific=(), lengths=())


def checked(model: Model, p: Params, data: Data | Panel, free: tuple[str, ...] = ()) -> Params:
    """`p` as arrays, if it and the data suit the model."""
    if isinstance(data, Panel):
        return data.checked(model, p, free)
    p = as_parameters(p, model.dtype)
    if not isinstance(data, Data):
        raise InputError(f"the data must be a pomp.Data or a Panel, not a {type(data).__name__}")
    return preflight.checked(model, p, data.reusable(), free)


def require_one_series(data: Any, what: str) -> None:
    if isinstance(data, Panel):
        raise InputError(
            f"{what} takes one series: give it panel.parameters(p, name) and panel[name]"
        )


def _plain(name: Hashable) -> Hashable:
    """NumPy's scalars count as arrays, which a static field may not hold."""
    return name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name


def _contents(data: Data) -> str:
    """What all units must have alike."""
    grid = data.grid
    parts = dict(y=grid.y) | {name: x for name, x in grid.at_times.items() if name != "t"}
    shapes = (f"{name}{list(x.shape[1:]) or ''}" for name, x in named_leaves(parts).items())
    return ", ".join([*shapes, "dates" if data.dated else "times"])


@contextmanager
def _naming(unit: Hashable) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in unit {unit}, {error}") from None
