"""Observations, and the grid of steps between them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from maunder._jax.compiling import is_traced, is_tracing
from maunder._jax.double import keep_double, kept
from maunder.errors import InputError
from maunder.pomp._model.covariates import Covariates, as_series
from maunder.pomp._model.times import (
    as_dates,
    as_duration,
    as_increasing_times,
    as_times,
    describe,
    rounding,
)
from maunder.pomp._trees import arrays_for, floats_as, pick, replaced, stack
from maunder.pomp._types import Datum, Table

MAX_STEPS = 10**7


class Grid(NamedTuple):
    """The arrays of `Data`. Inputs are the covariates with the time, `t`."""

    y: Datum
    times: Table
    t0: Table
    dt: Any  # infinite if none was given
    step_size: Any
    step_count: Any
    first_step: Any
    at_start: dict[str, Any]
    at_steps: dict[str, Any]  # with spare rows at the last time
    at_times: dict[str, Any]

    def astype(self, dtype: DTypeLike) -> "Grid":
        return floats_as(self, dtype)

    def is_blurred(self, dtype: DTypeLike) -> Any:
        """For each interval, whether its steps are too short for `dtype` to tell their times."""
        spacing = np.finfo(dtype).eps * abs(self.times)
        return (self.step_count > 0) & (self.step_size < spacing)


class Data(eqx.Module):
    """Observations `y` at `times`, from a process that starts at `t0`.

    Args:
        y: An array with time as its first axis, a dict of such arrays, or a pandas Series or
            DataFrame. NaN is a missing value. None gives times to simulate or forecast at.
        times: Increasing numbers or dates; by default the index of a pandas `y`. The model sees
            dates as days since 1970-01-01 UTC.
        t0: The time of the initial state, at or before the first observation.
        dt: The longest step. An interval is cut into the fewest equal steps no longer than this. By
            default each interval is one step.
        covariates: A `Covariates` table, a DataFrame indexed by time, or a dict of arrays on
            `times`. The last two are read linearly.

    Examples:
        >>> weekly = pomp.Data([12, np.nan, 31], [1, 2, 3], t0=0, dt=1 / 7)
        >>> dated = pomp.Data([12, 31], ["2024-03-08", "2024-03-15"], t0="2024-03-01", dt=1)
    """

    _grid: Grid  # in a form that the caller's `jit` or `vmap` cannot round to float32
    count: Any  # of the observations, if rows of padding follow them; or else None
    most_steps: int = eqx.field(static=True)
    regular: bool = eqx.field(static=True)
    dated: bool = eqx.field(static=True)

    def __init__(
        self, y: Datum, times: Table = None, *, t0: Table, dt: Any = None, covariates: Table = None
    ) -> None:
        if times is None and not hasattr(y, "iloc"):
            raise InputError("Data needs the times of the observations")
        if hasattr(covariates, "columns"):
            covariates = _from_frame(covariates, y, times)
        elif isinstance(covariates, Mapping):
            _require_same_rows(covariates, y, times)
        times = y.index if times is None else times
        given, (times, self.dated) = times, as_increasing_times(times, "times")
        start = _start(t0, times, self.dated)
        y = _observations(y, len(times))

        starts = np.append(start, times[:-1])
        slack = max(rounding(part, np.append(start, times)) for part in (given, t0, dt))
        counts = _step_counts(times - starts, dt, slack)
        step_size, first_step = (times - starts) / np.maximum(counts, 1), np.cumsum(counts) - counts
        self.regular = bool(counts.min() == counts.max())
        # Rounded up, so that most uneven grids of one length share a compilation.
        self.most_steps = int(counts.max()) if self.regular else _power_of_two(counts.max())

        interval = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(interval)) - first_step[interval]
        step_times = starts[interval] + within * step_size[interval]
        spare = len(counts) * _power_of_two(counts.mean()) - len(step_times)
        table = _table(covariates, times, self.dated)

        def inputs(times: np.ndarray) -> dict[str, Any]:
            return {"t": times, **(table.at(times, slack) if table else {})}

        grid = Grid(
            y,
            times,
            start,
            np.asarray(np.inf if dt is None else as_duration(dt), float),
            step_size,
            counts.astype(np.int32),
            first_step.astype(np.int32),
            at_start={name: value[0] for name, value in inputs(starts[:1]).items()},
            at_times=inputs(times),
            at_steps=inputs(np.append(step_times, np.full(spare, times[-1]))),
        )
        self._grid, self.count = keep_double(grid), None

    def __len__(self) -> int:
        return self._grid.step_count.shape[-1]

    @property
    def observations(self) -> Any:
        """How many there are, not counting any padding."""
        return len(self) if self.count is None else self.count

    @property
    def step_rows(self) -> int:
        return jax.tree.leaves(self._grid.at_steps)[0].shape[self.stacked]

    def reusable(self) -> "Data":
        """Padded, so that the code compiled for it serves nearby lengths too.

        Not under the caller's `jit`, which compiles for each length in any case.
        """
        if self.count is not None or is_tracing():
            return self
        rows = capacity(len(self))
        return self.padded(rows, self.step_rows // len(self) * rows)

    def padded(self, rows: int, step_rows: int) -> "Data":
        """With the last row repeated. The repeats take no steps, and no loop visits them."""
        grid = self._with_rows(rows, step_rows)
        count = np.full(grid.step_count.shape[:-1], len(self), np.int32)
        steps = arrays_for(grid.step_count).where(np.arange(rows) < len(self), grid.step_count, 0)
        return replaced(self, _grid=grid._replace(step_count=steps), count=count)

    def first_rows(self, rows: int) -> "Data":
        """Without its padding."""
        counts = self._grid.step_count
        each = self.most_steps if is_traced(counts) else _power_of_two(np.mean(counts[:rows]))
        return replaced(self, _grid=self._with_rows(rows, rows * each), count=None)

    def with_observations(self, y: Datum) -> "Data":
        """Put other observations on the same times and covariates.

        Args:
            y: Such as a simulation's.

        Returns:
            New data; these are unchanged.
        """
        return replaced(self, _grid=self._grid._replace(y=keep_double(_observations(y, len(self)))))

    def _with_rows(self, rows: int, step_rows: int) -> Grid:
        def take(tree: Any, old: int, new: int) -> Any:
            index = (*[slice(None)] * self.stacked, np.minimum(np.arange(new), old - 1))
            return jax.tree.map(lambda leaf: arrays_for(leaf).asarray(leaf)[index], tree)

        names = "y", "times", "step_size", "step_count", "first_step", "at_times"
        by_time = take({name: getattr(self._grid, name) for name in names}, len(self), rows)
        at_steps = take(self._grid.at_steps, self.step_rows, step_rows)
        return self._grid._replace(**by_time, at_steps=at_steps)

    @property
    def stacked(self) -> bool:
        return self._grid.step_count.ndim > 1

    @property
    def first_series(self) -> "Data":
        return pick(self, 0) if self.stacked else self

    def steps_to(self, n: Array) -> tuple[Array, Array]:
        """The index of the first step towards observation `n`, and their number."""
        return pick((self._grid.first_step, self._grid.step_count), n)

    @property
    def grid(self) -> Grid:
        return kept(self._grid)

    @property
    def y(self) -> Any:
        return kept(self._grid.y)

    @property
    def times(self) -> Any:
        return kept(self._grid.times)

    @property
    def t0(self) -> Any:
        return kept(self._grid.t0)

    @property
    def index(self) -> np.ndarray:
        """The times as they were given: numbers or dates."""
        return as_dates(self.times) if self.dated else np.asarray(self.times)


def capacity(length: int) -> int:
    """The rows that a series is padded to: 16, 32, 64, 128, 256, 384, 512, 768, 1024, ..."""
    rows = max(_power_of_two(length), 16)
    return rows * 3 // 4 if 256 < length <= rows * 3 // 4 else rows


def stack_unequal(series: Sequence[Data]) -> Data:
    """Series of any lengths and numbers of steps, padded to one shape and stacked."""
    rows = capacity(max(map(len, series)))
    step_rows = max(data.step_rows // len(data) * capacity(len(data)) for data in series)
    most = {data.most_steps for data in series}
    regular = len(most) == 1 and all(data.regular for data in series)
    steps = dict(regular=regular, most_steps=max(most) if regular else _power_of_two(max(most)))
    return stack([replaced(data.padded(rows, step_rows), **steps) for data in series])


def _start(t0: Table, times: np.ndarray, dated: bool) -> np.ndarray:
    start, is_date = as_times(t0, "t0")
    if is_date != dated or start.ndim:
        raise InputError(f"t0 must be one {'date' if dated else 'number'}, like the times")
    if start > times[0]:
        when, first = describe(start, dated), describe(times[0], dated)
        raise InputError(f"t0 = {when} comes after the first observation, at {first}")
    return start


def _table(covariates: Table, times: np.ndarray, dated: bool) -> Covariates | None:
    if covariates is not None and not isinstance(covariates, Covariates):
        covariates = Covariates(as_dates(times) if dated else times, covariates)
    if covariates and covariates.dated != dated:
        raise InputError("the data's and the covariates' times must both be dates or numbers")
    return covariates


def _observations(y: Datum, length: int) -> Datum:
    if isinstance(y, Mapping) or hasattr(y, "columns"):
        return {name: as_series(y[name], f"y[{name!r}]", length) for name in y}
    return None if y is None else as_series(y, "y", length)


def _from_frame(frame: Table, y: Datum, times: Table) -> Any:
    """Columns of the observations' own table go row by row. Otherwise the index is the time."""
    if any(hasattr(part, "iloc") and part.index.equals(frame.index) for part in (y, times)):
        return dict(frame.items())
    if frame.index.name is None and np.array_equal(frame.index, np.arange(len(frame))):
        raise InputError(
            "the covariates' index looks like row numbers, not times; "
            "use pomp.Covariates(times, frame), or a dict of arrays on the observations' times"
        )
    return Covariates(frame.index, frame)


def _require_same_rows(covariates: Mapping[str, Any], y: Datum, times: Table) -> None:
    """A dict's columns go row by row, which would misplace a Series with other times."""
    rows = [part.index for part in (y, times) if hasattr(part, "iloc")]
    for name, column in covariates.items():
        if rows and hasattr(column, "iloc") and not any(map(column.index.equals, rows)):
            raise InputError(
                f"covariate {name!r} has another index than the observations; give a DataFrame "
                "indexed by time, or an array with a value for each observation"
            )


def _power_of_two(least: float) -> int:
    return 2 ** math.ceil(math.log2(max(least, 1)))


def _step_counts(lengths: np.ndarray, dt: Any, slack: float) -> np.ndarray:
    if dt is None:
        return (lengths > 0).astype(int)
    if not 0 < (dt := as_duration(dt)) < np.inf:
        raise InputError(f"dt must be positive, not {dt}")
    # Rounding must not add a step. pomp's tolerance is too fine for times given in float32.
    counts = np.ceil((lengths - min(2 * slack, dt / 4)) / dt / (1 + 1.5e-8)).clip(lengths > 0)
    if counts.sum() > MAX_STEPS:
        raise InputError(f"dt = {dt:g} makes {counts.sum():,.0f} steps; the limit is {MAX_STEPS:,}")
    return counts.astype(int)
