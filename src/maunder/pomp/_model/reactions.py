"""A model's step as the exact simulation of a table of reactions (Gillespie 1977)."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from maunder._jax.programs import Program
from maunder.errors import InputError, check_count
from maunder.pomp._model.ode import ode
from maunder.pomp._model.skeleton import Means
from maunder.pomp._random.draw import Draw, tangent_only
from maunder.pomp._random.stream import Stream
from maunder.pomp._trees import copies, named_leaves, not_among, with_leaves
from maunder.pomp._types import Inputs, Params, State

type Reaction = tuple[Callable[[State, Params, Inputs], ArrayLike], Mapping[str, ArrayLike]]

_TOO_MANY = "a step has more than {value} events; shorten dt, raise most_events, or use Euler steps"


def gillespie(
    reactions: Mapping[str, Reaction], *, most_events: int = 10**6
) -> Callable[[Draw, State, Params, Inputs, Array], State]:
    """A model's `step` that simulates every event. Time and covariates are held within a step.

    Args:
        reactions: By name, a pair: the function `rate(x, p, u)`, and a dict of what one event adds
            to each state. A rate that is an array has a reaction for each element, which changes
            that element of the states.
        most_events: In one step of one particle. More is an error.

    Returns:
        A function to give as a `Model`'s `step`.

    Examples:
        >>> death = lambda x, p, u: p["mu"] * x["N"]
        >>> step = pomp.gillespie(dict(death=(death, dict(N=-1))))
    """
    if not isinstance(reactions, Mapping) or not reactions:
        raise InputError("gillespie needs a dict from each reaction's name to (rate, change)")
    for name, row in reactions.items():
        pair = isinstance(row, tuple | list) and len(row) == 2
        if not (pair and callable(row[0]) and isinstance(row[1], Mapping)):
            raise InputError(f"reaction {name} must be a function rate(x, p, u) and a dict")
    return _Reactions(reactions, check_count(most_events, "most_events")).step


class _Path(NamedTuple):
    added: dict[str, Array]  # to each state that reactions change
    elapsed: Array
    events: Array
    lowest: Array  # each reaction's least rate where the path ended
    slopes: dict[str, Array]  # of the path's log density


class _Reactions:
    def __init__(self, reactions: Mapping[str, Reaction], most_events: int) -> None:
        self._reactions, self._most = dict(reactions), most_events
        self._changed = sorted({state for _, change in reactions.values() for state in change})

    def step(self, draw: Draw, x: State, p: Params, u: Inputs, dt: Array) -> State:
        self._check(x, p, u)
        if isinstance(draw, Means):
            return ode(self._drift)(draw, x, p, u, dt)
        leaves = named_leaves(x)
        start = {name: leaves[name].astype(dt.dtype) for name in self._changed}
        whole = dict(x=with_leaves(x, start), p=p)
        given = named_leaves(whole)
        # Only what the rates read, so that the dry run still finds a parameter that nothing does.
        read = Program(lambda both: self._rates(**both, u=u), [whole], list(given)).reads
        smooth = {name: given[name] for name in sorted(read) if given[name].dtype == dt.dtype}

        held = with_leaves(whole, lax.stop_gradient({name: given[name] for name in sorted(read)}))

        def rates(smooth: dict[str, Array], added: dict[str, Array]) -> list[Array]:
            now = with_leaves(held, smooth)
            states = named_leaves(now["x"])
            x = with_leaves(now["x"], {name: states[name] + added[name] for name in added})
            return [rate.astype(dt.dtype) for rate in self._rates(x, now["p"], u)]

        path = self._simulate(draw.key(), rates, lax.stop_gradient(smooth), start, dt)
        for name, lowest in zip(self._reactions, path.lowest, strict=True):
            cause = f"reaction {name} has the rate {{value}}; it must be zero or positive"
            draw.watch.require(lowest >= 0, lowest, cause, fatal=True)
        draw.watch.require(path.events <= self._most, self._most, _TOO_MANY, fatal=True)
        # The loop has no reverse pass, so it sums its own slopes. Unused, they are compiled away.
        for name, slope in path.slopes.items():
            draw.score += tangent_only(jnp.sum(slope * smooth[name]))
        return with_leaves(x, {name: start[name] + path.added[name] for name in start})

    def _simulate(
        self, key: Array, rates: Callable[..., list[Array]], smooth: Any, like: Any, dt: Array
    ) -> _Path:
        (stream,) = Stream.several(key, 1)

        def next_event(path: _Path) -> _Path:
            each, slopes_of = jax.vjp(lambda smooth: rates(smooth, path.added), smooth)
            first, second = (stream.uniform(dt.dtype, 2 * path.events + i) for i in range(2))
            fired, total = _one_of(each, first)
            wait, left = -jnp.log(second) / total, dt - path.elapsed
            lowest = jnp.stack([rate.min() for rate in each])
            happens = (wait < left) & (lowest >= 0).all()
            fired = [jnp.asarray(chosen & happens, dt.dtype) for chosen in fired]
            (slopes,) = slopes_of(
                [
                    count / jnp.where(rate > 0, rate, 1) - jnp.minimum(wait, left)
                    for count, rate in zip(fired, each, strict=True)
                ]
            )
            return _Path(
                self._add(path.added, fired),
                jnp.where(happens, path.elapsed + wait, jnp.inf),
                path.events + happens,
                lowest,
                jax.tree.map(jnp.add, path.slopes, slopes),
            )

        added, slopes = jax.tree.map(jnp.zeros_like, (like, smooth))
        lowest = jnp.zeros(len(self._reactions), dt.dtype)
        return lax.while_loop(
            lambda path: (path.elapsed < jnp.inf) & (path.events <= self._most),
            next_event,
            _Path(added, jnp.zeros_like(dt), jnp.int32(0), lowest, slopes),
        )

    def _rates(self, x: State, p: Params, u: Inputs) -> list[Array]:
        return [jnp.asarray(rate(*copies(x, p, u))) for rate, _ in self._reactions.values()]

    def _add(self, totals: dict[str, Array], counts: list[Array]) -> dict[str, Array]:
        """`totals`, after so many events of each reaction."""
        totals = dict(totals)
        for count, (_, change) in zip(counts, self._reactions.values(), strict=True):
            for name, size in change.items():
                added = count * jnp.asarray(size, totals[name].dtype)
                totals[name] += added if totals[name].ndim else added.sum()
        return totals

    def _drift(self, x: State, p: Params, u: Inputs) -> State:
        still = jax.tree.map(jnp.zeros_like, x)
        return with_leaves(still, self._add(named_leaves(still), self._rates(x, p, u)))

    def _check(self, x: State, p: Params, u: Inputs) -> None:
        states, rates = named_leaves(x), jax.eval_shape(self._rates, x, p, u)
        for rate, (name, (_, change)) in zip(rates, self._reactions.items(), strict=True):
            for state, size in change.items():
                if state not in states:
                    raise InputError(
                        f"reaction {name} changes {state!r}, {not_among(state, states)}"
                    )
                if callable(size):
                    raise InputError(f"reaction {name} must change {state} by a fixed amount")
                # A state that is one number takes the sum over the rate's elements.
                shape = states[state].shape
                if _broadcast(rate.shape, np.shape(size)) != (shape or rate.shape):
                    raise InputError(
                        f"reaction {name} changes {state}, of shape {shape}, so its rate and that "
                        f"change cannot have the shapes {rate.shape} and {np.shape(size)}"
                    )


def _broadcast(*shapes: tuple[int, ...]) -> tuple[int, ...] | None:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        return None


def _one_of(rates: list[Array], u: Array) -> tuple[list[Array], Array]:
    """Masks with one element true among them, chosen in proportion to the rates; and their total.

    Rate by rate, since stacking a swarm's would cost more than all the rest.
    """
    ends, total = [], jnp.zeros_like(u)
    for rate in rates:
        ends.append(total + jnp.cumsum(rate.ravel()) if rate.ndim else total + rate)
        total = ends[-1].ravel()[-1]
    masks, passed = [], jnp.zeros((), bool)
    for rate, end in zip(rates, ends, strict=True):
        reached = (end >= u * total) & (rate > 0).reshape(end.shape) & ~passed
        first = reached & (jnp.arange(rate.size) == reached.argmax()) if rate.ndim else reached
        masks.append(first.reshape(rate.shape))
        passed |= reached.any()
    return masks, total
